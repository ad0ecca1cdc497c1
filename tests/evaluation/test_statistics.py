import numpy as np
import pytest
from scipy import stats

import radbench
from benchmarks.simulated_boards import Given
from radbench.evaluation.benchmark import Benchmark
from radbench.evaluation.differences import differences
from radbench.evaluation.scoring import Scored, resampled
from radbench.evaluation.uncertainty.resampling import Resampling, holm, mcnemar
from tests.helpers import refused

TRIALS, PATIENTS = 1500, 150


def simulated(trial, systems, by_patient=True):
    """Equal systems with a true score of 50. One patient's reports share most of their noise."""
    random = np.random.default_rng(trial)
    patients = np.repeat(np.arange(PATIENTS), random.integers(1, 7, PATIENTS))
    benchmark = Benchmark("", "", list(patients), list(patients), list(patients) if by_patient else None)
    difficulty = random.normal(0.5, 0.1, PATIENTS)
    values = [
        (difficulty + random.normal(0, 0.1, PATIENTS))[patients] + random.normal(0, 0.05, len(patients))
        for _ in range(systems)
    ]
    return resampled([Scored.of(each, benchmark, {"given": Given()}) for each in values], Resampling(500, trial))


def coverage(trials, by_patient):
    scores = [simulated(trial, 1, by_patient)[0].scores()["score"] for trial in range(trials)]
    return np.mean([score.ci_low <= 50 <= score.ci_high for score in scores])


def test_intervals_cover_the_truth_95_times_in_100_only_by_patient():
    assert 0.93 <= coverage(TRIALS, by_patient=True) <= 0.97
    assert coverage(200, by_patient=False) < 0.8


def test_the_paired_test_rejects_equal_systems_5_times_in_100():
    p_values = np.array([differences(simulated(trial, 2))["score"]["p_value"] for trial in range(TRIALS)])
    assert 0.03 <= np.mean(p_values < 0.05) <= 0.07


def test_the_paired_test_and_interval_are_scipys():
    first, second = np.random.default_rng(0).normal([[0.5], [0.53]], 0.1, (2, 80))
    benchmark = Benchmark("", "", list(first), list(first), None)
    ours = differences(
        resampled([Scored.of(each, benchmark, {"given": Given()}) for each in (first, second)], Resampling(20_000))
    )["score"]
    sample, options = [100 * (second - first)], {"n_resamples": 20_000, "random_state": 0}
    assert ours["p_value"] == pytest.approx(
        stats.permutation_test(sample, np.mean, permutation_type="samples", **options).pvalue, abs=0.01
    )
    assert [ours["ci_low"], ours["ci_high"]] == pytest.approx(
        stats.bootstrap(sample, np.mean, method="percentile", **options).confidence_interval, abs=0.1
    )


@pytest.mark.parametrize("patients", [1, 300, 20_000])
def test_each_resample_sums_the_rows_that_numpy_draws(patients):
    """Stored results pair up with new ones only as long as these draws stay the same."""
    rows, random = np.random.default_rng(1).random((patients, 2)), np.random.default_rng([7, 0])
    expected = [rows[random.integers(patients, size=patients)].sum(axis=0) for _ in range(1000)]
    assert Resampling(seed=7).bootstrap(rows) == pytest.approx(np.array(expected), rel=1e-12)


def test_mcnemar_and_holm():
    first = np.array([True] * 3 + [False] * 12 + [True] * 5)
    second = np.array([False] * 3 + [True] * 17)
    assert mcnemar(first, second)["p_value"] == pytest.approx(stats.chi2.sf(8**2 / 15, 1))
    assert mcnemar(first, first)["p_value"] == 1
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_compare_tells_real_differences_from_none(data):
    systems = {
        name: radbench.predict(name.split()[0], "clinic", data=data) for name in ("constant", "1nn", "constant again")
    }
    (result,) = radbench.compare(systems, data=data, metrics="rouge,bleu,chexpert", resamples=999)["results"]
    better, same = result["comparisons"]
    gain = better["differences"]["bleu4"]
    assert gain["value"] == pytest.approx(
        result["systems"][1]["scores"]["bleu4"]["value"] - result["systems"][0]["scores"]["bleu4"]["value"]
    )
    assert (
        (gain["p_value"], gain["p_holm"]) == (0.001, 0.002)
        and gain["ci_low"] > 0
        and better["mcnemar"]["chexpert"]["p_holm"] < 1e-4
    )
    assert same["differences"]["bleu4"] == {"value": 0, "ci_low": 0, "ci_high": 0, "p_value": 1, "p_holm": 1}
    with refused("1 missing id"):
        radbench.compare([systems["1nn"], systems["constant"][1:]], data=data, metrics="rouge")


def test_a_metric_that_gives_no_number_names_the_examples():
    with refused("given gives no finite number for the ids b"):
        Scored.of([0.5, np.nan], Benchmark("", "", ["a", "b"], ["", ""], None), {"given": Given()})
