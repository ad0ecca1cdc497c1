"""Scoring one submission."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from radbench.core.errors import RadbenchError, count_of, first_few, warn
from radbench.core.files import PathLike, refuse_to_overwrite
from radbench.datasets.store import Names
from radbench.evaluation.audit import Audit, audit
from radbench.evaluation.matching import Benchmark, benchmark_of_references, benchmarks_of_datasets
from radbench.evaluation.resampling import Resampling
from radbench.evaluation.results import Result, describe, document, mean_of
from radbench.evaluation.scoring import Scored
from radbench.evaluation.selection import Selection
from radbench.evaluation.submissions import PREDICTION, REFERENCE, Source, Texts, is_path, read_texts


@dataclass(frozen=True)
class Scope:
    """Where the references come from."""

    references: Source = None
    dataset: Names | None = None
    split: str | None = None
    subset: str = "all"
    data: PathLike = "data"

    def benchmarks(self, predictions: Texts) -> list[Benchmark]:
        if self.references is None:
            found = benchmarks_of_datasets(predictions, self.dataset, self.split, self.data)
        elif self.dataset or self.split:
            raise RadbenchError("Give either --references, or --dataset and --split, not both.")
        else:
            found = [benchmark_of_references(predictions, read_texts(self.references, REFERENCE))]
        return [benchmark.narrowed_to(self.subset) for benchmark in found]


@dataclass(frozen=True)
class Evaluation:
    """A submission's scores with their statistics, one for each benchmark."""

    scored: list[Scored]
    audits: list[Audit]
    skipped: dict[str, str]

    def result(self, with_counts: bool = False) -> Result:
        results = []
        for scored, checked in zip(self.scored, self.audits, strict=True):
            result = describe(scored) | {"scores": scored.scores(), "audit": checked.as_json()}
            if with_counts:
                result["counts"] = {
                    name: found for name, metric in scored.metrics.items() if (found := metric.counts(scored.pairs))
                }
            results.append(result)
        return Result(document(results, mean=mean_of(self.scored), skipped=self.skipped))


def evaluate(
    predictions: Source,
    references: Source = None,
    *,
    metrics: str | Sequence[str] | None = None,
    preset: str | None = None,
    subset: str = "all",
    dataset: Names | None = None,
    split: str | None = None,
    data: PathLike = "data",
    resamples: int = 1000,
    seed: int = 0,
    floors: bool = True,
    counts: bool = False,
    out: PathLike | None = None,
    html: PathLike | None = None,
    **options: Any,
) -> Result:
    """Score predictions, with 95% intervals.

    Predictions and references are each a file, a list of texts, a dictionary from id to text, or a data frame. Without
    references, the ids say which splits of the datasets in `data` are meant. `options` are those of the metrics, such
    as `tokenize` and `radgraph_path`.
    """
    refuse_to_overwrite([out, html], [source for source in (predictions, references) if is_path(source)])
    selection = Selection(metrics, preset, options)
    if counts and "radgraph" not in str(metrics or "radgraph").lower():
        raise RadbenchError("--counts counts RadGraph's entities and relations. Add radgraph to --metrics.")
    scope = Scope(references, dataset, split, subset, data)
    evaluation = run_evaluation(predictions, scope, selection, Resampling(resamples, seed), floors)
    result = evaluation.result(counts)
    if out:
        result.save(out)
    if html:
        from radbench.evaluation.error_page import write_error_page

        write_error_page(html, evaluation.scored)
    return result


def run_evaluation(
    predictions: Source, scope: Scope, selection: Selection, resampling: Resampling, floors: bool = True
) -> Evaluation:
    texts = read_texts(predictions, PREDICTION)
    benchmarks = scope.benchmarks(texts)
    for benchmark in benchmarks:
        warn_of_empty(benchmark.ids, benchmark.references, "reference", benchmark.name)
    scored = [score(texts, benchmark, selection, resampling) for benchmark in benchmarks]
    return Evaluation(scored, [audit(each, floors) for each in scored], selection.skipped)


def score(texts: Texts, benchmark: Benchmark, selection: Selection, resampling: Resampling) -> Scored:
    predictions = [texts.by_id[key] for key in benchmark.ids]
    warn_of_empty(benchmark.ids, predictions, "prediction", texts.origin)
    return Scored.of(predictions, benchmark, selection.metrics_for(benchmark), resampling)


def warn_of_empty(ids: Sequence[str], texts: Sequence[str], kind: str, place: str) -> None:
    if empty := [key for key, text in zip(ids, texts, strict=True) if not text.strip()]:
        warn(
            f"Found {count_of(len(empty), f'empty {kind}')} in {place} (id {first_few(empty)}). "
            "Empty texts are scored, and count in n."
        )
