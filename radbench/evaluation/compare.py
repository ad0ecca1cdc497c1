"""Whether the difference between systems is real."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from radbench.core.errors import RadbenchError
from radbench.core.files import PathLike, refuse_to_overwrite, write_json
from radbench.datasets.store import Names
from radbench.evaluation.audit import distinct_share
from radbench.evaluation.evaluate import Scope, score, warn_of_empty
from radbench.evaluation.resampling import Resampling, holm, mcnemar, randomization_p
from radbench.evaluation.results import describe, document
from radbench.evaluation.scoring import Scored, estimate, resample_together
from radbench.evaluation.selection import Selection
from radbench.evaluation.submissions import PREDICTION, Source, is_path, read_texts
from radbench.metrics.label_metric import LabelMetric


def compare(
    systems: Sequence[Source] | Mapping[str, Source],
    references: Source = None,
    *,
    metrics: str | Sequence[str] | None = None,
    preset: str | None = None,
    subset: str = "all",
    dataset: Names | None = None,
    split: str | None = None,
    data: PathLike = "data",
    resamples: int = 10_000,
    seed: int = 0,
    out: PathLike | None = None,
    html: PathLike | None = None,
    prediction_labels: Sequence[PathLike] = (),
    **options: Any,
) -> dict[str, Any]:
    """Each system's difference from the first, with a paired interval and test. The options are those of `evaluate`."""
    sources = dict(systems) if isinstance(systems, Mapping) else _named([systems] if is_path(systems) else systems)
    if len(sources) < 2:
        raise RadbenchError("compare needs two systems or more. For one, use radbench evaluate.")
    if prediction_labels and len(prediction_labels) != len(sources):
        raise RadbenchError("Give --prediction-labels once for each system, in the same order.")
    refuse_to_overwrite([out, html], [source for source in (*sources.values(), references) if is_path(source)])
    selections = [Selection(metrics, preset, options | {"prediction_labels": file}) for file in prediction_labels]
    selections = selections or [Selection(metrics, preset, options)] * len(sources)
    scope, resampling = Scope(references, dataset, split, subset, data), Resampling(resamples, seed)
    submissions = [read_texts(source, PREDICTION) for source in sources.values()]
    benchmarks = scope.benchmarks(submissions[0])
    for other in submissions[1:]:
        if other.by_id.keys() != submissions[0].by_id.keys() or other.by_position != submissions[0].by_position:
            scope.benchmarks(other)  # this names the ids that are wrong, if any are
            raise RadbenchError(
                f"{other.origin} and {submissions[0].origin} cover different datasets or splits. "
                "Compare them on the same ids."
            )
    results, pages = [], []
    for benchmark in benchmarks:
        warn_of_empty(benchmark.ids, benchmark.references, "reference", benchmark.name)
        scored = [
            score(texts, benchmark, selection, resampling)
            for texts, selection in zip(submissions, selections, strict=True)
        ]
        results.append(_compare_on(dict(zip(sources, scored, strict=True))))
        pages += scored
    comparison = document(results, skipped=selections[0].skipped)
    if out:
        write_json(out, comparison)
    if html:
        from radbench.evaluation.error_page import write_error_page

        write_error_page(html, pages, list(sources) * len(benchmarks))
    return comparison


def _named(sources: Sequence[Source]) -> dict[str, Source]:
    """Files go by their names, or if two are alike by the parts in which their paths differ."""
    paths = [Path(source if is_path(source) else f"system {at}") for at, source in enumerate(sources, 1)]
    stems = [path.name.partition(".json")[0] for path in paths]
    differences = [
        "/".join(part for part in path.parts if not all(part in other.parts for other in paths)) for path in paths
    ]
    numbered = [f"{stem} ({at})" for at, stem in enumerate(stems, 1)]
    names = next(names for names in (stems, differences, numbered) if all(names) and len(set(names)) == len(names))
    return dict(zip(names, sources, strict=True))


def _compare_on(systems: dict[str, Scored]) -> dict[str, Any]:
    resample_together(list(systems.values()))
    (baseline_name, baseline), *others = systems.items()
    comparisons: list[dict[str, Any]] = [
        {"system": name, "differences": _differences(baseline, system), "mcnemar": _mcnemar_tests(baseline, system)}
        for name, system in others
    ]
    for kind in ("differences", "mcnemar"):
        for key in comparisons[0][kind]:
            tests = [comparison[kind][key] for comparison in comparisons]
            for test, adjusted in zip(tests, holm([test["p_value"] for test in tests]), strict=True):
                test["p_holm"] = adjusted
    return describe(baseline) | {
        "baseline": baseline_name,
        "systems": [
            {"name": name, "scores": each.scores(), "distinct_predictions": distinct_share(each)}
            for name, each in systems.items()
        ],
        "comparisons": comparisons,
    }


def _differences(baseline: Scored, system: Scored) -> dict[str, dict[str, float]]:
    moved = baseline.resampling.swaps(system.patient_rows - baseline.patient_rows)
    first, second = baseline.scores_of(baseline.totals + moved), baseline.scores_of(system.totals - moved)
    differences = {}
    for key, value in system.values.items():
        observed = value - baseline.values[key]
        differences[key] = estimate(observed, system.replicates[key] - baseline.replicates[key]) | {
            "p_value": randomization_p(observed, second[key] - first[key])
        }
    return differences


def _mcnemar_tests(baseline: Scored, system: Scored) -> dict[str, dict[str, float]]:
    def is_right(scored: Scored, name: str) -> Any:
        metric = scored.metrics[name]
        assert isinstance(metric, LabelMetric)
        return np.equal(*metric.decisions(scored.pairs))

    names = [name for name, metric in baseline.metrics.items() if isinstance(metric, LabelMetric)]
    return {name: mcnemar(is_right(baseline, name), is_right(system, name)) for name in names}
