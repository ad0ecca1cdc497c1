"""What release 0.1.0 stored still opens, and a program written against it still runs.

These tests never change. They use only what that release's manual named, and nothing from the other tests.
"""

import inspect
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import duckdb
import pytest

import radbench

HERE = Path(__file__).parent
with tarfile.open(HERE / "stored.tar.xz") as stored:
    EXPECTED = json.load(stored.extractfile("./expected.json"))
RUNS = [
    "l2", "warm-start", "seq2seq", "chat", "scst", "transformer", "show-attend-tell", "adaptive-attention", "coherence",
    "chexpert-cnn", "chexpert-lstm",
]  # fmt: skip

pytestmark = pytest.mark.filterwarnings("ignore::radbench.RadbenchWarning")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(HERE / "stored.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(unpacked, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(unpacked, tmp_path / "release"))
    monkeypatch.setenv("RADBENCH_CACHE", str(tmp_path / "cache"))


def read(path):
    return json.loads(Path(path).read_text())


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def only(keys, rows):
    return [{key: row[key] for key in keys} for row in rows]


def rows_of(name):
    return json.loads(radbench.load_dataset(name).to_json(orient="records"))


def assert_same_scores(now, then, tolerance):
    for key, score in then.items():
        # The rule labeler's rules may grow. What they make of the plain sentences that are scored here may not change.
        pattern = r"\|rules:.*" if key.startswith("chexpert") else "$"
        assert re.sub(pattern, "", now[key]["signature"]) == re.sub(pattern, "", score["signature"])
        numbers = ["value"] if key.startswith("chexpert") else score.keys() - {"signature"}
        for number in numbers:
            assert now[key][number] == pytest.approx(score[number], abs=tolerance), (key, number)


@pytest.mark.parametrize("name", EXPECTED["rows"])
def test_a_dataset_opens_whole(name):
    then = EXPECTED["rows"][name]
    assert only(then[0], rows_of(name)) == then
    assert radbench.stats(name)


def test_a_rebuild_over_the_stored_folder_gives_the_same_datasets():
    fingerprints = {name: read(f"data/{name}/manifest.json")["fingerprint"] for name in EXPECTED["rows"]}
    radbench.build_dataset(reports="sources/clinic.csv")
    with duckdb.connect("data/radbench.duckdb", read_only=True) as sql:
        kept = {name for (name,) in sql.sql("SELECT dataset FROM reports UNION SELECT dataset FROM images").fetchall()}
    assert kept >= fingerprints.keys()
    manifests = radbench.build_dataset(**EXPECTED["build"]).manifests
    for name, then in EXPECTED["rows"].items():
        keys = ("id", "patient_id", "split", "findings")
        assert only(keys, rows_of(name)) == only(keys, then)
        # An image dataset holds the rule labeler's labels, so its fingerprint follows the rules.
        assert name.endswith("-images") or manifests[name]["fingerprint"] == fingerprints[name]


@pytest.mark.parametrize("name", EXPECTED["predictions"])
def test_the_predictions_are_the_stored_ones(name):
    predictions = radbench.predict(**EXPECTED["predictions"][name])
    assert only(("id", "prediction"), predictions) == read_lines(f"predictions/{name}.jsonl")


@pytest.mark.parametrize("name", EXPECTED["labels"])
def test_a_trained_labeler_gives_the_stored_labels(name):
    then = EXPECTED["labels"][name]
    assert only(then["labels"][0], radbench.label(then["texts"], labeler=f"runs/{name}")) == then["labels"]


@pytest.mark.parametrize("name", RUNS)
def test_a_run_resumes(name):
    config, log = read(f"runs/{name}/config.json"), read_lines(f"runs/{name}/log.jsonl")
    more = {"epochs": log[-1]["epoch"] + 1, "patience": 100}
    radbench.train(config["model"], list(config["datasets"]), f"runs/{name}", settings=more, resume=True)
    *earlier, last = read_lines(f"runs/{name}/log.jsonl")
    assert earlier == log and last["epoch"] == more["epochs"] and last["step"] > log[-1]["step"]


@pytest.mark.parametrize("name", ["l2", "warm-start", "seq2seq", "chat", "transformer"])
def test_a_fine_tuning_starts_from_the_stored_weights(name):
    config = read(f"runs/{name}/config.json")
    settings = {"init": f"runs/{name}", "max_steps": 1, "batch_size": 16}
    radbench.train(config["model"], list(config["datasets"]), "tuned", settings=settings)
    best = max(read_lines(f"runs/{name}/log.jsonl"), key=lambda entry: entry["validation"][config["monitor"]])
    before, after = read_lines("tuned/log.jsonl")
    assert before["validation"]["loss"] == pytest.approx(best["validation"]["loss"], abs=1e-3) and after["step"] == 1


@pytest.mark.parametrize("name", EXPECTED["results"])
def test_the_scores_and_signatures_are_the_stored_ones(name):
    now, then = radbench.evaluate(**EXPECTED["results"][name]), read(f"results/{name}.json")
    tolerance = 1e-2 if name == "neural" else 1e-9
    assert now["schema_version"] == then["schema_version"]
    assert_same_scores(now.get("mean", {}).get("scores"), then.get("mean", {}).get("scores", {}), tolerance)
    keys = ("dataset", "split", "subset", "n", "fingerprint")
    assert only(keys, now["results"]) == only(keys, then["results"])
    for new, old in zip(now["results"], then["results"], strict=True):
        assert_same_scores(new["scores"], old["scores"], tolerance)
        for floor, scores in old["audit"].get("floors", {}).items():
            if (name, floor) != ("images", "1nn"):
                assert_same_scores(new["audit"]["floors"][floor], scores, tolerance)


def test_the_stored_suite_is_not_trained_again():
    def weights():
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in Path("suite").rglob("*.safetensors")}

    before, results = weights(), {path: read(path) for path in Path("suite").rglob("result.json")}
    done = radbench.run_suite("suite.toml", out="suite")
    assert len(done.outcomes) == len(results) == 5 and not done.failed
    assert len(before) == 6 and weights() == before
    for path, then in results.items():
        for new, old in zip(read(path)["results"], then["results"], strict=True):
            assert new["scores"]["rougeL"]["value"] == pytest.approx(old["scores"]["rougeL"]["value"])
    assert {outcome.status for outcome in radbench.run_suite("suite.toml", out="suite").outcomes} == {"up to date"}


@pytest.mark.parametrize("site", ["site", "new-site"])
def test_the_board_takes_stored_results_and_checks_and_builds(site):
    radbench.add_to_leaderboard(["results/pairs.json", "results/neural.json"], "Later")
    radbench.add_to_leaderboard("suite/tuned/seed-1/result.json", "Tuned")
    radbench.add_to_leaderboard("predictions/1nn-mimic-iii.jsonl", "Nearest", metrics="rouge")
    names = {"Nearest", "Reported", "Two seeds", "Later", "Tuned"}
    assert {entry.name for entry in radbench.check_leaderboard()} == names
    radbench.build_leaderboard(site, title="Built again")
    pages = " ".join(path.read_text() for path in Path(site).rglob("*.html"))
    score = read("results/clinic.json")["results"][0]["scores"]["rougeL"]["value"]
    assert all(text in pages for text in (*names, "Built again", f"{score:.2f}")) and "A stored board" not in pages


def test_the_rule_file_is_read():
    report = radbench.explain_sections("Befund: Lunge frei.\nBeurteilung: Normal.\n", section_map="hospital.toml")
    assert (report.findings, report.impression) == ("Lunge frei.", "Normal.")


@pytest.mark.parametrize("name", EXPECTED["parameters"])
def test_a_function_takes_every_argument_that_it_took(name):
    then, now = EXPECTED["parameters"][name], inspect.signature(getattr(radbench, name))
    in_order, by_name = then["positional_or_keyword"], dict.fromkeys(then["keyword_only"])
    assert list(now.bind(*in_order, **by_name).arguments)[: len(in_order)] == in_order


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("command", EXPECTED["flags"])
def test_a_command_takes_every_flag_that_it_took(command, monkeypatch, capsys):
    def knows(flag):
        """Click refuses an unknown flag before it looks at any value, or at `--help`."""
        monkeypatch.setattr("sys.argv", ["radbench", *command.split(), flag, "1", "--help"])
        with pytest.raises(SystemExit):
            runpy.run_module("radbench", run_name="__main__")
        return "No such option" not in capsys.readouterr().err

    assert not knows("--never-a-flag")
    assert [flag for flag in EXPECTED["flags"][command] if not knows(flag)] == []


def test_a_program_written_against_the_release_runs():
    home = str(Path(radbench.__file__).parents[1])
    done = subprocess.run(
        [sys.executable, HERE / "program.py"],
        env=os.environ | {"PYTHONPATH": home, "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and done.stdout.endswith("All done.\n"), done.stderr[-4000:]
