import shutil

import pytest

import radbench
from radbench import run_suite
from radbench.synthetic.source_files import write_reports
from radbench.training.suite import read_suite, shipped_suites
from tests.helpers import cli, refused, snapshot, write

SUITE = """
train = ["clinic"]
seeds = [1, 2]
metrics = ["rouge"]
settings = { hidden_size = 16, max_steps = 2, batch_size = 8 }

[[system]]
model = "constant"

[[system]]
name = "Small"
model = "l2"
settings = { lr = 0.01 }
predict = { max_length = 4 }

[[system]]
name = "Tuned"
init = "Small"
seeds = [2]
settings = { objective = "scst", rewards = "rougeL" }
"""


@pytest.fixture
def stages():
    radbench.build_dataset(reports=write_reports("clinic.csv", 100))
    return lambda text=SUITE, **options: [
        each.detail for each in run_suite(write("suite.toml", text), out="out", **options).outcomes
    ]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", shipped_suites())
def test_every_suite_passes_a_smoke_run_and_a_second_does_no_work(name):
    assert {outcome.status for outcome in run_suite(name, smoke=True).outcomes} == {"done"}
    before = snapshot("runs")
    assert {outcome.status for outcome in run_suite(name, smoke=True).outcomes} == {"up to date"}
    assert snapshot("runs") == before


def test_only_what_a_change_touches_is_redone(stages):
    everything = ["predict, score", *["train, predict, score"] * 3]
    assert stages(dry_run=True) == stages() == everything
    assert stages() == [""] * 4
    assert stages(SUITE.replace('["rouge"]', '["bleu"]'), dry_run=True) == ["score"] * 4
    assert stages(SUITE.replace("max_length = 4", "max_length = 5"), dry_run=True) == ["", *["predict, score"] * 3]
    assert stages(SUITE.replace("lr = 0.01", "lr = 0.02")) == ["", *everything[1:]]
    radbench.build_dataset(reports=write_reports("clinic.csv", 100, seed=1))
    assert stages(SUITE.replace("lr = 0.01", "lr = 0.02")) == everything


def test_one_job_runs_with_what_it_needs(stages):
    assert len(stages(job=4)) == 2
    assert [bool(detail) for detail in stages(dry_run=True)] == [True, True, False, False]
    with refused("jobs 1 to 4"):
        stages(job=5)


def test_a_failed_job_is_named_and_the_rest_go_on(stages):
    write("suite.toml", SUITE.replace("lr = 0.01", "lr = -1") + '[[system]]\nmodel = "copy"\n')
    result = cli("run", "suite.toml", code=1)
    assert "3 jobs failed: job 2 (Small, seed 1)" in result.stderr and "needs the run of job 3" in result.stdout
    assert [line.split()[1] for line in result.stdout.splitlines() if " done " in line] == ["constant", "copy"]


def test_results_end_beside_the_published_figures(data):
    shutil.copytree(data / "mimic-iii-ct-head", "data/mimic-iii-ct-head")
    output = cli("run", write("suite.toml", '[[system]]\nmodel = "copy"\ntest = "*head"\nmetrics = "rouge"')).stdout
    assert (
        output.index("copy") < output.index("quoted from the paper") < output.index("L4 (NLL, CT Head)")
        and "35.3" in output
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds = [1, 2]", "seed = 1", "Did you mean 'seeds'"),
        ("seeds = [1, 2]", 'seeds = ["one"]', "whole numbers"),
        ('"l2"', '"l3"', "system 2: Unknown model"),
        ('init = "Small"', 'init = "Large"', "trained system above it"),
        ('"Tuned"', '"small!"', "is taken"),
        ('train = ["clinic"]', "", "names no dataset"),
        ('train = ["clinic"]', "schema_version = 9", "newer radbench"),
    ],
)
def test_a_bad_suite_is_refused(old, new, message):
    with refused(message):
        read_suite(write("suite.toml", SUITE.replace(old, new)))


def test_a_suite_saved_on_windows_is_the_same():
    assert read_suite(write("a/suite.toml", SUITE.replace("\n", "\r\n").encode("utf-16"))) == read_suite(
        write("suite.toml", SUITE)
    )
