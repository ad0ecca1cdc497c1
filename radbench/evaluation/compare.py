"""Scoring several submissions on the same examples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any, Literal

from radbench.core.errors import RadbenchError
from radbench.core.files import PathLike
from radbench.core.outputs import claim
from radbench.core.rendering.figures import FIGURE
from radbench.core.workers import takes_workers
from radbench.datasets.store import Names
from radbench.evaluation.comparison import Comparison
from radbench.evaluation.counts_plot import plot_counts
from radbench.evaluation.differences import comparison_of, comparison_of_means
from radbench.evaluation.evaluate import entry_of
from radbench.evaluation.pages import ERROR_PAGE
from radbench.evaluation.results import RESULT_FILE
from radbench.evaluation.scoring import resampled, score_all
from radbench.evaluation.selection import Selection
from radbench.evaluation.submissions.doubts import warn_of_empty
from radbench.evaluation.submissions.scope import Scope
from radbench.evaluation.uncertainty.resampling import Resampling
from radbench.io.server.address import takes_allow_remote
from radbench.io.submissions import TextInput, is_path
from radbench.metrics.settings import shorthands_among
from radbench.schema.task import Target


@takes_allow_remote
@takes_workers
def compare(
    systems: Sequence[TextInput] | Mapping[str, TextInput] | TextInput,
    references: TextInput | None = None,
    *,
    metrics: str | Sequence[str] | None = None,
    preset: str | None = None,
    clean: Literal["llm"] | None = None,
    settings: Mapping[str, Any] | None = None,
    dataset: Names | None = None,
    split: str | None = None,
    subset: str = "all",
    by: str | Sequence[str] | None = None,
    target: Target | None = None,
    data: PathLike = "data",
    key: PathLike | None = None,
    id_column: str | None = None,
    prediction_column: str | Sequence[str] | None = None,
    reference_column: str | None = None,
    resamples: int = 10_000,
    seed: int = 0,
    out: PathLike | None = None,
    html: PathLike | None = None,
    plot: PathLike | None = None,
    tokenize: str | None = None,
    radgraph_model: str | None = None,
    radgraph_case: str | None = None,
    radgraph_path: PathLike | None = None,
    chexbert_path: PathLike | None = None,
    bertscore_path: PathLike | None = None,
    prediction_labels: Sequence[PathLike] = (),
    reference_labels: PathLike | None = None,
    batch_tokens: int | None = None,
    workers: int | None = None,
    allow_remote: bool = False,
) -> Comparison:
    """Test whether systems differ significantly from the first, with a paired confidence interval and a p-value.

    The test is corrected for the number of systems, as on a leaderboard. On several datasets, their mean is tested too.

    Args:
        systems: The predictions of each system, as a list or by name, in any form that `evaluate` takes. Or one
            table, if `prediction_column` names several of its columns.
        references: The reference texts. By default, those of the built dataset that has the predictions' ids.
        metrics: Names of metrics or of single scores, as a list or joined by commas.
        preset: Score as a paper or a leaderboard does, such as `r2gen`. With `metrics`, those are scored with the
            preset's settings.
        clean: `llm` removes reasoning, small talk, Markdown and section labels from a language model's answers.
        settings: Settings of the metrics, as in `{"bleu.tokenize": "none"}`.
        dataset: Look for the ids only in these datasets.
        split: Look for the ids only in this split.
        subset: `all`; `unseen`, for the examples whose findings are not in the training data; or `unseen-patients`.
        by: Also score each group of examples that share a value of this column, in the dataset or the references.
            `normal` makes two groups, the normal and the abnormal references. It may be a list.
        target: The section to score against.
        data: The folder of built datasets.
        key: For a shared task: the file that maps the test set's ids back to the real ones, as `export` wrote it.
        id_column: The column of ids, if radbench cannot tell it from its name.
        prediction_column: The column of predictions: one for all systems, or one for each.
        reference_column: The column of references.
        resamples: The number of bootstrap samples and permutations of the patients. Whether a system is called better
            or worse depends on the first 1,000 only, as on a leaderboard.
        seed: The seed of the resampling.
        out: A file to write the comparison to, as JSON.
        html: A file for a web page that shows each prediction beside its reference, with its errors marked. It will
            hold report text.
        plot: A file to draw each system's numbers of RadGraph entities and relations in, beside the references'.
            The comparison then has them too, as each system's `counts`.
        tokenize: The tokenizer of BLEU, CIDEr, METEOR and COCO's ROUGE-L.
        radgraph_model: Which RadGraph model to use.
        radgraph_case: `keep` or `ignore` letter case in RadGraph's entities.
        radgraph_path: A local copy of RadGraph's weights.
        chexbert_path: A local copy of `chexbert.pth`.
        bertscore_path: A local copy of BERTScore's model.
        prediction_labels: For `chexpert`, another labeler's labels of each system's predictions, in their order.
        reference_labels: For `chexpert`, the same labeler's labels of the references.
        batch_tokens: How many tokens a neural metric reads at once. It changes no score.
        workers: The number of processes for a large input. By default, one for each core. It changes no score.
        allow_remote: Let a model's server be on another machine. Check your data use agreement first.

    Returns:
        A `Comparison`.
    """
    options = shorthands_among(locals())
    columns = [prediction_column] if isinstance(prediction_column, str) else list(prediction_column or [])
    inputs = _by_name(systems, columns)
    if len(inputs) < 2:
        raise RadbenchError("compare needs two systems or more. For one, use evaluate.")
    if not resamples:
        raise RadbenchError("A difference cannot be tested with no resamples. Leave out --resamples.")
    if len(columns) not in (0, 1, len(inputs)):
        raise RadbenchError("Give --prediction-column once, or once for each system, in the same order.")
    if len(prediction_labels) not in (0, len(inputs)):
        raise RadbenchError("Give --prediction-labels once for each system, in the same order.")
    claim(
        [(out, RESULT_FILE), (html, ERROR_PAGE), (plot, FIGURE)],
        [*inputs.values(), references, *prediction_labels, reference_labels],
    )
    label_files: Sequence[PathLike | None] = prediction_labels or (None,)
    selections = [
        Selection(metrics, preset, options | {"prediction_labels": file}, settings or {}, clean) for file in label_files
    ]
    scope = Scope(references, dataset, split, subset, data, target, id_column, None, reference_column, by, key)
    matched = [
        replace(scope, prediction_column=column).match(each)
        for each, column in zip(inputs.values(), cycle(columns or [None]))
    ]
    (first, benchmarks), resampling = matched[0], Resampling(resamples, seed)
    for texts, others in matched[1:]:
        if [(each.fingerprint, each.ids) for each in others] != [(each.fingerprint, each.ids) for each in benchmarks]:
            raise RadbenchError(
                f"{texts.origin} and {first.origin} cover different datasets, splits or references. "
                "Compare them on the same ids, and name one file of references with --references."
            )
    if plot and not all("radgraph" in selections[0].metrics_for(benchmark) for benchmark in benchmarks):
        raise RadbenchError("--plot draws RadGraph's entities and relations. Add radgraph to --metrics.")
    entries = []
    for at, benchmark in enumerate(benchmarks):
        warn_of_empty(benchmark.ids, benchmark.references, "reference", benchmark.name)
        entries += [entry_of(texts, own[at], selection) for (texts, own), selection in zip(matched, cycle(selections))]
    scored = iter(score_all(entries))
    groups = [dict(zip(inputs, resampled([next(scored) for _ in inputs], resampling), strict=True)) for _ in benchmarks]
    results, mean = list(map(comparison_of, groups)), comparison_of_means(groups)
    comparison = Comparison({"results": results, "mean": mean, "skipped": selections[0].skipped})
    for group, result in zip(groups, comparison["results"], strict=True) if plot else ():
        for system in result["systems"]:
            system["counts"] = group[system["name"]].counts()
    if out:
        comparison.save(out)
    if html:
        from radbench.evaluation.pages.error_page import write_error_page

        write_error_page(html, [scored for group in groups for scored in group.values()], list(inputs) * len(groups))
    if plot:
        plot_counts(comparison["results"], Path(plot))
    return comparison


def _by_name(systems: Any, columns: Sequence[str]) -> dict[str, TextInput]:
    """Each system is named after its file. If two files have one name, their folders are used."""
    if isinstance(systems, Mapping):
        return dict(systems)
    inputs = [systems] if is_path(systems) or hasattr(systems, "columns") else list(systems)
    if len(inputs) == 1 and len(columns) > 1:
        return dict.fromkeys(columns, inputs[0])
    paths = [Path(each if is_path(each) else f"system {at}") for at, each in enumerate(inputs, 1)]
    stems = [path.name.partition(".json")[0] for path in paths]
    differences = [
        "/".join(part for part in path.parts if not all(part in other.parts for other in paths)) for path in paths
    ]
    numbered = [f"{stem} ({at})" for at, stem in enumerate(stems, 1)]
    names = next(names for names in (stems, differences, numbered) if all(names) and len(set(names)) == len(names))
    return dict(zip(names, inputs, strict=True))
