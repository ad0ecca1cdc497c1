"""Scoring one submission."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from radbench.core.errors import RadbenchError
from radbench.core.files import PathLike
from radbench.core.outputs import claim
from radbench.core.workers import takes_workers
from radbench.datasets.store import Names
from radbench.evaluation.audit import audited
from radbench.evaluation.benchmark import Benchmark
from radbench.evaluation.pages import ERROR_PAGE
from radbench.evaluation.results import RESULT_FILE, Result
from radbench.evaluation.scoring import Entry, Scored
from radbench.evaluation.selection import Selection
from radbench.evaluation.submissions.doubts import warn_of_doubts, warn_of_empty
from radbench.evaluation.submissions.scope import Scope
from radbench.evaluation.uncertainty.resampling import Resampling
from radbench.io.server.address import takes_allow_remote
from radbench.io.submissions import TextInput, Texts
from radbench.io.table_output import TableKind, write_table
from radbench.metrics.settings import shorthands_among
from radbench.schema.task import Target

_PER_EXAMPLE = TableKind.of("a table of scores", r"id(,[\w-]+)+(?<!prediction)(?<!reference)", ".csv")


@takes_allow_remote
@takes_workers
def evaluate(
    predictions: TextInput | None = None,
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
    prediction_column: str | None = None,
    reference_column: str | None = None,
    resamples: int = 1000,
    seed: int = 0,
    floors: bool | None = None,
    counts: bool = False,
    out: PathLike | None = None,
    html: PathLike | None = None,
    per_example: PathLike | None = None,
    tokenize: str | None = None,
    radgraph_model: str | None = None,
    radgraph_case: str | None = None,
    radgraph_path: PathLike | None = None,
    chexbert_path: PathLike | None = None,
    bertscore_path: PathLike | None = None,
    prediction_labels: PathLike | None = None,
    reference_labels: PathLike | None = None,
    batch_tokens: int | None = None,
    workers: int | None = None,
    allow_remote: bool = False,
) -> Result:
    """Score predictions, with 95% confidence intervals.

    Args:
        predictions: A file, a list of texts, a dictionary from id to text, or a data frame.
        references: The reference texts, in any of those forms. By default, those of the built dataset that has the
            predictions' ids. If no dataset has them, the table of predictions may hold the references too.
        metrics: Names of metrics or of single scores, as a list or joined by commas. By default, those of the task
            that are installed.
        preset: Score as a paper or a leaderboard does, such as `r2gen`. With `metrics`, those are scored with the
            preset's settings.
        clean: `llm` removes reasoning, small talk, Markdown and section labels from a language model's answers.
        settings: Settings of the metrics, as in `{"bleu.tokenize": "none"}`.
        dataset: Look for the ids only in these datasets. The source's own ids, such as `CXR2`, then do as well.
        split: Look for the ids only in this split.
        subset: `all`; `unseen`, for the examples whose findings are not in the training data; or `unseen-patients`.
        by: Also score each group of examples that share a value of this column, in the dataset or the references.
            `normal` makes two groups, the normal and the abnormal references. It may be a list.
        target: The section to score against. By default the dataset's, or a table's impression.
        data: The folder of built datasets.
        key: For a shared task: the file that maps the test set's ids back to the real ones, as `export` wrote it.
        id_column: The column of ids, if radbench cannot tell it from its name.
        prediction_column: The column of predictions, likewise.
        reference_column: The column of references, likewise.
        resamples: The number of bootstrap samples of the patients, for the intervals. 0 leaves the intervals out.
        seed: The seed of the resampling.
        floors: Whether to score the floors too: trivial baselines, such as always giving the commonest training report,
            that a system should beat. By default yes, except with costly metrics such as GREEN.
        counts: Whether to count RadGraph's entities and relations by type.
        out: A file to write the result to, as JSON.
        html: A file for a web page that shows each prediction beside its reference, with its errors marked. It will
            hold report text.
        per_example: A CSV, JSON Lines or Parquet file to write each example's id and scores to.
        tokenize: The tokenizer of BLEU, CIDEr, METEOR and COCO's ROUGE-L.
        radgraph_model: Which RadGraph model to use.
        radgraph_case: `keep` or `ignore` letter case in RadGraph's entities.
        radgraph_path: A local copy of RadGraph's weights.
        chexbert_path: A local copy of `chexbert.pth`.
        bertscore_path: A local copy of BERTScore's model.
        prediction_labels: For `chexpert`, another labeler's labels of the predictions. With `reference_labels`, it
            can take the place of the texts.
        reference_labels: For `chexpert`, the same labeler's labels of the references.
        batch_tokens: How many tokens a neural metric reads at once. It changes no score.
        workers: The number of processes for a large input. By default, one for each core. It changes no score.
        allow_remote: Let a model's server be on another machine. Check your data use agreement first.

    Returns:
        A `Result`. Its `scores` are the plain values, and `to_frame()` gives them with their intervals.
    """
    options = shorthands_among(locals())
    outputs = [(out, RESULT_FILE), (html, ERROR_PAGE), (per_example, _PER_EXAMPLE)]
    claim(outputs, [predictions, references, key, *options.values(), *(settings or {}).values()])
    if predictions is None:
        if not (prediction_labels and reference_labels):
            raise RadbenchError("Name the predictions, or give both --prediction-labels and --reference-labels.")
        predictions, references = prediction_labels, reference_labels if references is None else references
        metrics = metrics or (None if preset else "chexpert")
    if counts and "radgraph" not in str(metrics or "radgraph").lower():
        raise RadbenchError("--counts counts RadGraph's entities and relations. Add radgraph to --metrics.")
    selection = Selection(metrics, preset, options, settings or {}, clean)
    scope = Scope(
        references, dataset, split, subset, data, target, id_column, prediction_column, reference_column, by, key
    )
    systems = score_submission(predictions, [scope], selection, Resampling(resamples, seed), floors)
    result = Result.of(systems, selection.skipped)
    for scored, part in zip(systems, result["results"], strict=True) if counts else ():
        part["counts"] = scored.counts()
    if out:
        result.save(out)
    if html:
        from radbench.evaluation.pages.error_page import write_error_page

        write_error_page(html, systems)
    if per_example:
        write_table(per_example, _PER_EXAMPLE, [row for scored in systems for row in _example_rows(scored)])
    return result


def score_submission(
    predictions: TextInput,
    scopes: Sequence[Scope],
    selection: Selection,
    resampling: Resampling,
    floors: bool | None = None,
) -> list[Scored]:
    """One for each dataset that the submission answers, in each scope."""
    matched = [scope.match(predictions) for scope in scopes]
    answered = [(texts, benchmark) for texts, benchmarks in matched for benchmark in benchmarks]
    for _, benchmark in answered:
        warn_of_empty(benchmark.ids, benchmark.references, "reference", benchmark.name)
    return audited([entry_of(texts, benchmark, selection) for texts, benchmark in answered], resampling, floors)


def entry_of(texts: Texts, benchmark: Benchmark, selection: Selection) -> Entry:
    predictions = [texts.by_id[key] for key in benchmark.ids]
    warn_of_doubts(predictions, benchmark, texts.origin, selection.cleaning_for(benchmark))
    return Entry(predictions, benchmark, selection.metrics_for(benchmark))


def _example_rows(scored: Scored) -> list[dict[str, Any]]:
    """Under the ids that the submission used, so that its author can join them to their own table."""
    benchmark = scored.benchmark
    columns = {"id": [benchmark.submitted_ids.get(key, key) for key in benchmark.ids]}
    columns |= {key: values.tolist() for key, values in scored.per_example().items()}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return sorted(rows, key=lambda row: row["id"]) if benchmark.key else rows
