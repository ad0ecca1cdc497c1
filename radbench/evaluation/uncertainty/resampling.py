"""Intervals and tests from per-example statistics. Patients are resampled whole, since their reports are alike."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radbench.core.errors import RadbenchError
from radbench.core.workers import worker_count
from radbench.metrics.base import Array
from radbench.schema.measurement import LEAST_DRAWS

_CELLS_PER_BLOCK = 2**20
_CELLS_FOR_A_THREAD = 2**24
_PATIENTS_PER_PIECE = 1024


@dataclass(frozen=True)
class Resampling:
    draws: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.draws <= 1_000_000 or self.seed < 0:
            raise RadbenchError("Give between 0 and 1,000,000 resamples, and a seed of 0 or more.")

    def bootstrap(self, rows: Array) -> Array:
        """From [patients, statistics] to the totals of each draw [draws, statistics]. Equal sizes get equal draws."""
        size, random = len(rows), np.random.default_rng([self.seed, 0])
        blocks: Iterator[NDArray] = (random.integers(size, size=(count, size)) for count in self._blocks(size))
        with ExitStack() as stack:
            if size * self.draws > _CELLS_FOR_A_THREAD:
                from threadpoolctl import threadpool_limits

                stack.enter_context(threadpool_limits(1, "blas"))  # its idle threads would spin on the other core
                blocks = _one_ahead(blocks) if worker_count() > 1 else blocks
            return np.concatenate([_totals(drawn, rows) for drawn in blocks])

    def swaps(self, differences: Array) -> Array:
        """For each trial, the sum of the rows of a random half of the patients: [draws, statistics]."""
        size, random = len(differences), np.random.default_rng([self.seed, 1])
        blocks = (random.integers(256, size=(count, -(-size // 8)), dtype=np.uint8) for count in self._blocks(size))
        return np.concatenate(
            [np.unpackbits(block, axis=1, count=size).astype(float) @ differences for block in blocks]
        )

    def _blocks(self, size: int) -> Iterator[int]:
        step = max(8, _CELLS_PER_BLOCK // size)
        return (min(step, self.draws - start) for start in range(0, self.draws, step))


def _totals(drawn: NDArray[np.int64], rows: Array) -> Array:
    """For each row of `drawn`, the sum of the `rows` that it names. Done in small pieces, which stay in the cache."""
    times = np.empty(drawn.shape, np.uint8)  # the chance that a patient is drawn 256 times is below 1 in 256 factorial
    for row, patients in zip(times, drawn, strict=True):
        row[:] = np.bincount(patients, minlength=len(rows))
    pieces = (slice(start, start + _PATIENTS_PER_PIECE) for start in range(0, len(rows), _PATIENTS_PER_PIECE))
    return reduce(np.add, (times[:, piece].astype(float) @ rows[piece] for piece in pieces))


def _one_ahead(blocks: Iterator[NDArray]) -> Iterator[NDArray]:
    """The draws come from one stream, so all that a second thread can do is make the next block meanwhile."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = thread.submit(next, blocks, None)
            yield block


def by_patient(rows: Array, patients: Sequence[str] | None) -> Array:
    if patients is None:
        return rows
    numbers: dict[str, int] = {}
    groups = np.array([numbers.setdefault(patient, len(numbers)) for patient in patients])
    totals = np.zeros((len(numbers), rows.shape[1]))
    np.add.at(totals, groups, rows)
    return totals


def interval(replicates: Array | None, value: float | None = None) -> tuple[Any, Any]:
    """The 2.5th and 97.5th percentiles, or two Nones if too little was resampled.

    Some scores are biased in a resample, as a macro-F1 is when it misses a rare label. Their interval is stretched to
    hold their `value`.
    """
    if replicates is None or len(replicates) < LEAST_DRAWS:
        return None, None
    ordered = np.sort(replicates)
    low, high = np.interp(np.array([0.025, 0.975]) * (len(ordered) - 1), np.arange(len(ordered)), ordered)
    return (float(low), float(high)) if value is None else (min(float(low), value), max(float(high), value))


def randomization_p(observed: float, shuffled: Array) -> float:
    at_least = np.count_nonzero(np.abs(shuffled) >= abs(observed) - 1e-9)  # equal differences may differ by rounding
    return float(at_least + 1) / (len(shuffled) + 1)


def mcnemar(first_right: NDArray[np.bool_], second_right: NDArray[np.bool_]) -> dict[str, float]:
    """With Edwards' correction, over all decisions. It tests accuracy, and takes no account of patients."""
    only_first, only_second = int((first_right & ~second_right).sum()), int((second_right & ~first_right).sum())
    total = only_first + only_second
    statistic = (abs(only_first - only_second) - 1) ** 2 / total if total else 0.0
    return {
        "only_baseline_right": only_first,
        "only_system_right": only_second,
        "statistic": statistic,
        "p_value": math.erfc(math.sqrt(statistic / 2)),
    }


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, highest = [0.0] * len(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[at] = highest = min(1.0, max(highest, (len(p_values) - rank) * p_values[at]))
    return adjusted
