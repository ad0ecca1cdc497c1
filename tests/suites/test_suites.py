import csv
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest
import torch

import radbench
from radbench import run_suite
from radbench.io.observations import OBSERVATIONS
from radbench.metrics.registry import metric_class
from radbench.models.run import Run
from radbench.suites.suite import read_suite, shipped_suites
from radbench.synthetic.source_files import write_reports
from radbench.training.loop import Loop
from tests.helpers import ROOT, cli, refused, snapshot, write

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
    write("suite.toml", SUITE.replace("lr = 0.01", "lr = 1e30") + '[[system]]\nmodel = "copy"\n')
    result = cli("run", "suite.toml", code=1)
    assert "3 jobs failed: job 2 (Small, seed 1)" in result.stderr and "needs the run of job 3" in result.stdout
    assert [line.split()[1] for line in result.stdout.splitlines() if " done " in line] == ["constant", "copy"]


def test_results_end_beside_the_published_figures(data):
    shutil.copytree(data / "mimic-iii-ct-head", "data/mimic-iii-ct-head")
    output = cli("run", write("suite.toml", '[[system]]\nmodel = "copy"\ntest = "*head"\nmetrics = "rouge"')).stdout
    assert output.index("copy") < output.index("L4 (NLL, CT Head) (quoted)") and "35.3" in output


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds = [1, 2]", "seed = 1", "Did you mean 'seeds'"),
        ("seeds = [1, 2]", 'seeds = ["one"]', r"seeds\[0\] must be a whole number"),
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


ONE = """
train = ["clinic"]
metrics = ["rouge"]
[[system]]
model = "l2"
settings = { hidden_size = 16, heads = 2, max_steps = 2, batch_size = 8 }
predict = { max_length = 4 }
"""
JOB = Path("out/l2/seed-0")


@pytest.mark.parametrize("mistakes", [("heads = 5", "heads = 7"), ("heads = 2, lr = 1e30", "heads = 2, lr = 1e31")])
def test_a_job_that_cannot_train_costs_no_run(mistakes, stages):
    stages(ONE.replace("heads = 2", "heads = 4"))
    stages(ONE)
    before = snapshot("out")
    assert {JOB / name / "best.safetensors" for name in ("run", "previous-run")} <= set(Path("out").rglob("*"))
    for mistake in mistakes:
        cli("run", write("suite.toml", ONE.replace("heads = 2", mistake)), "--out", "out", code=1)
    assert snapshot("out") == before
    assert stages(ONE) == [""]


def test_a_users_files_outlive_each_retraining(stages):
    stages(ONE)
    own = [write(JOB / name, "mine") for name in ("notes", "run/notes", "run/model/notes", "previous-run/model/mine")]
    for heads in (4, 8):
        replaced = (JOB / "run/best.safetensors").read_bytes()
        assert stages(ONE.replace("heads = 2", f"heads = {heads}")) == ["train, predict, score"]
        assert (JOB / "previous-run/best.safetensors").read_bytes() == replaced
    assert [path.read_text() for path in own] == ["mine"] * 4
    assert radbench.predict(JOB / "previous-run", "clinic", settings={"max_length": 2})


@pytest.mark.parametrize("is_of_the_release", [False, True])
def test_training_further_by_hand_makes_all_that_follows_stale(is_of_the_release, stages):
    if is_of_the_release:
        with tarfile.open(ROOT / "tests/release/stored.tar.xz") as archive:
            archive.extractall("release", filter="data")
        os.chdir("release")
        Path("suite").rename("out")
        suite, run = Path("suite.toml").read_text(), "out/narrow-l2/seed-1/run"
        stale = {"Narrow L2, seed 1": "predict, score", "Tuned, seed 1": "train, predict, score"}
    else:
        suite, run = SUITE, "out/small/seed-2/run"
        stale = {"Small, seed 2": "predict, score", "Tuned, seed 2": "train, predict, score"}
    stages(suite)
    radbench.train("l2", "clinic", run, settings={"max_steps": 30, "epochs": 30}, resume=True)
    further = snapshot(run)
    done = {str(each.job): each.detail for each in run_suite("suite.toml", out="out").outcomes if each.detail}
    assert done.items() >= stale.items() and len(done) == 2 + is_of_the_release
    assert snapshot(run) == further and not any(stages(suite))


def test_a_run_that_was_replaced_by_hand_is_not_the_jobs(stages):
    stages(ONE)
    radbench.train("l2", "clinic", JOB / "run", settings={"hidden_size": 8, "max_steps": 1}, overwrite=True)
    assert stages(ONE) == ["train, predict, score"]
    assert [Run.open(JOB / name).config["settings"]["hidden_size"] for name in ("run", "previous-run")] == [16, 8]


def test_a_changed_signature_makes_the_score_stale(stages, monkeypatch, chexbert_weights):
    suite = '[[system]]\nmodel = "copy"\ntest = "clinic"\nmetrics = ["rouge", "chexbert"]'
    monkeypatch.setenv(
        "RADBENCH_CHEXBERT", str(shutil.copytree(chexbert_weights.parent, "weights") + "/" + chexbert_weights.name)
    )
    assert (stages(suite), stages(suite)) == (["predict, score"], [""])
    rouge = metric_class("rouge")
    monkeypatch.setattr(rouge, "signature", lambda self, key: f"{key}|v:99")
    assert (stages(suite), stages(suite)) == (["score"], [""])
    path = Path("weights", chexbert_weights.name)
    torch.save(torch.load(path, weights_only=True) | {"epoch": 99}, path)
    assert (stages(suite), stages(suite)) == (["score"], [""])
    monkeypatch.delenv("RADBENCH_CHEXBERT")
    assert stages(suite) == [""]


@pytest.mark.parametrize("name", ["stamps.json", "predictions.jsonl", "result.json"])
def test_a_damaged_file_of_a_job_is_made_again_without_training(name, stages, monkeypatch):
    stages(ONE)
    (JOB / "run/last.safetensors").unlink()
    before = snapshot(JOB)
    monkeypatch.delattr(Loop, "fit")
    for content in (before[Path(name)][:40], "", "[]", "7", '{"train": [], "begun": 1, "results": 1}'):
        write(JOB / name, content)
        (detail,) = stages(ONE)
        if name != "stamps.json" and detail.endswith("delete it first."):  # past recognition, it may be a user's file
            (JOB / name).unlink()
            (detail,) = stages(ONE)
        assert detail.endswith("score") and stages(ONE) == [""]
        after = snapshot(JOB)
        assert all(after[path] == before[path] for path in before if path.name != "stamps.json")


@pytest.mark.parametrize("name", ["config.json", "best.safetensors"])
def test_a_jobs_damaged_run_is_named_with_a_cure(name, stages):
    stages(ONE)
    write(JOB / "run" / name, "")
    assert stages(ONE)[0].endswith(f"or move {JOB / 'run'} away and train again.")
    (JOB / "run").rename("away")
    assert stages(ONE) == ["train, predict, score"]


def test_a_setting_goes_to_each_system_and_stage_that_has_it():
    overrides = {"seeds": "2,3", "epochs": "3", "beam_size": "2", "predict.batch_size": "5", "rouge.cut": "9"}
    constant, small, tuned = read_suite(write("suite.toml", SUITE), overrides).systems
    assert (constant.seeds, constant.settings, constant.predict) == ([0], {}, {})
    assert (small.seeds, small.settings["epochs"], small.settings["batch_size"]) == ([2, 3], 3, 8)
    assert tuned.predict == {"max_length": 4, "beam_size": 2, "batch_size": 5}
    assert constant.scoring == {"rouge.cut": "9"} and "rouge.cut" in tuned.settings
    with refused("No system of this suite has the setting 'epoch'"):
        read_suite("suite.toml", {"epoch": 3})


def test_other_threads_train_nothing_again_and_a_protocol_only_scores(stages):
    small = SUITE.partition('[[system]]\nname = "Tuned"')[0].replace("[1, 2]", "[1]")
    stages(small.replace("max_steps", "threads = 1, max_steps"))
    assert stages(small.replace("max_steps", "threads = 2, max_steps")) == ["", ""]
    assert stages('protocol = "generation-authors"' + small) == ["score", "score"]
    plain, authors = (Path("out/small/seed-1", name).read_text() for name in ("result.json", "result-authors.json"))
    assert "generation-authors" in authors and "generation-authors" not in plain


LABELLED = """
train = ["clinic"]
metrics = ["chexpert"]
[[system]]
model = "1nn"
[[system]]
model = "chexpert-cnn"
settings = { hidden_size = 8, embedding_size = 8, max_steps = 1 }
"""


def score_of(folder, key):
    return json.loads(Path("out", folder, "seed-0/result.json").read_text())["results"][0]["scores"][key]


def test_chexbert_is_named_once_for_training_and_scoring(stages, chexbert_weights):
    stages(f'labels = "chexbert:{chexbert_weights}"' + LABELLED)
    assert Run.open("out/chexpert-cnn/seed-0/run").config["labels"]["kind"] == "chexbert"
    assert "labeler:chexbert|" in score_of("1nn", "chexpert-micro-f1")["signature"]


def test_with_a_label_file_the_suite_waits_for_that_labelers_labels_of_the_predictions(stages):
    def label_as_edema(path, key, values):
        rows = [[value, *("1" if name == "Edema" else "" for name in OBSERVATIONS)] for value in values]
        with Path(path).open("w", newline="") as file:
            csv.writer(file).writerows([[key, *OBSERVATIONS], *rows])

    label_as_edema("stanford.csv", "id", radbench.load_dataset("clinic").id)
    suite = 'labels = "stanford.csv"' + LABELLED
    waiting, trained = stages(suite)
    assert "save its output as out/1nn/seed-0/prediction-labels.csv" in waiting and trained == "train, score"
    texts = [text for (text,) in csv.reader(Path("out/1nn/seed-0/predictions-to-label.csv").read_text().splitlines())]
    label_as_edema("out/1nn/seed-0/prediction-labels.csv", "Reports", texts)
    assert stages(suite) == ["score", ""] and stages(suite) == ["", ""]
    assert score_of("1nn", "chexpert-edema-f1")["value"] == score_of("1nn", "chexpert-micro-f1")["value"] == 100
