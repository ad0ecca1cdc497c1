"""From result documents to an entry's results. Several results for one dataset are seeds, and become one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from radbench.core.errors import RadbenchError
from radbench.core.formats import check_version
from radbench.evaluation.replicates import pack, unpack
from radbench.evaluation.resampling import interval
from radbench.evaluation.results import SCHEMA_VERSION
from radbench.leaderboard.entry import SELF_REPORTED, BoardResult, Score, parse_entry
from radbench.metrics.registry import is_headline

_COPIED = ("dataset", "fingerprint", "split", "subset", "n", "task", "modality", "anatomy")
_SCORE_FIELDS = ("value", "signature", "ci_low", "ci_high", "replicates")


def results_in(document: Any, source: str) -> list[BoardResult]:
    """Only known fields are taken over, and of the scores those that tables show."""
    check_version(document, source, "result", SCHEMA_VERSION)
    try:
        results = [_fields_of(result) for result in document["results"]]
    except (KeyError, TypeError, AttributeError):
        raise RadbenchError(f"{source} is not a whole result. Write one with radbench evaluate --out.") from None
    return parse_entry(
        {"name": "unnamed", "date": "2000", "standing": SELF_REPORTED, "results": results}, source
    ).results


def _fields_of(result: Mapping[str, Any]) -> dict[str, Any]:
    audit, resampling = result.get("audit", {}), result.get("resampling", {})
    return {key: result[key] for key in _COPIED if key in result} | {
        "scores": _shown(result["scores"]),
        "floors": {name: _shown(scores) for name, scores in audit.get("floors", {}).items()},
        "distinct_predictions": audit.get("distinct_predictions"),
        **({key: resampling[key] for key in ("draws", "draws_hash")} if "draws_hash" in resampling else {}),
    }


def _shown(scores: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    return {
        key: {name: score[name] for name in _SCORE_FIELDS if name in score}
        for key, score in scores.items()
        if is_headline(key)
    }


def merge_seeds(results: Sequence[BoardResult]) -> list[BoardResult]:
    by_place: dict[tuple[str, str, str], list[BoardResult]] = {}
    for result in results:
        by_place.setdefault(result.place, []).append(result)
    return [seeds[0] if len(seeds) == 1 else _merged(seeds) for seeds in by_place.values()]


def _merged(seeds: Sequence[BoardResult]) -> BoardResult:
    first = seeds[0]

    def terms(result: BoardResult) -> tuple[Any, ...]:
        return result.fingerprint, result.n, {key: score.signature for key, score in result.scores.items()}

    if any(terms(other) != terms(first) for other in seeds):
        raise RadbenchError(
            f"The results for {first.dataset} differ in fingerprint, metrics or signatures, so they are not "
            "seeds of one "
            "system. Score them all in the same way, or add them under different names."
        )
    weights = [result.seeds for result in seeds]
    is_paired = len({result.draws_hash for result in seeds}) == 1
    shares = [result.distinct_predictions for result in seeds if result.distinct_predictions is not None]
    return replace(
        first,
        scores={key: _mean([result.scores[key] for result in seeds], weights, is_paired) for key in first.scores},
        distinct_predictions=fmean(shares, weights) if len(shares) == len(seeds) else None,
    )


def _mean(scores: Sequence[Score], weights: Sequence[int], is_paired: bool) -> Score:
    """The interval is that of the mean over resampled patients, or without replicates the mean of the intervals."""
    values = [value for score in scores for value in score.seeds or [score.value]]
    mean = replace(scores[0], value=fmean(values), seeds=values, replicates=None)
    if is_paired and all(score.replicates for score in scores):
        deviations = np.average(np.array([unpack(score.replicates or "") for score in scores]), axis=0, weights=weights)
        low, high = interval(mean.value + deviations)
        return replace(mean, ci_low=low, ci_high=high, replicates=pack(deviations))
    low, high = np.average(np.array([(score.ci_low, score.ci_high) for score in scores]), axis=0, weights=weights)
    return replace(mean, ci_low=float(low), ci_high=float(high))
