"""A result with its bootstrap replicates, which let a leaderboard test two systems in pairs without their predictions.

A replicate is the score of a whole resampled test set, so it tells nothing about any one patient.
"""

import base64
import binascii
from typing import Any

import numpy as np

from radbench.core.files import digest
from radbench.evaluation.evaluate import Evaluation
from radbench.evaluation.results import Result
from radbench.evaluation.scoring import Scored
from radbench.metrics.base import Array


def result_with_replicates(evaluation: Evaluation) -> Result:
    result = evaluation.result()
    for entry, scored, audit in zip(result["results"], evaluation.scored, evaluation.audits, strict=True):
        # Replicates pair up only if they come from the same draws, which another NumPy might not make.
        patients = np.arange(len(scored.patient_rows), dtype=float)[:, None]
        entry["resampling"]["draws_hash"] = digest(scored.resampling.bootstrap(patients).tolist())
        _attach(entry["scores"], scored)
        for name, floor in audit.floors.items():
            _attach(entry["audit"]["floors"][name], floor)
    return result


def _attach(scores: dict[str, dict[str, Any]], scored: Scored) -> None:
    for key in (metric.headline[0] for metric in scored.metrics.values()):
        scores[key]["replicates"] = pack(scored.replicates[key] - scored.values[key])


def pack(deviations: Array) -> str:
    """Each replicate's distance from the score, in half precision."""
    return base64.b64encode(deviations.astype("<f2").tobytes()).decode()


def unpack(text: str) -> Array | None:
    try:
        deviations = np.frombuffer(base64.b64decode(text, validate=True), "<f2").astype(float)
    except (binascii.Error, ValueError):
        return None
    return deviations if np.isfinite(deviations).all() else None
