"""What format version 1 left unsaid is filled in when it is read. The files are those that the release stored."""

import json
import tarfile

import pytest

import radbench
from radbench.leaderboard.entry import read_entry
from radbench.leaderboard.tables.ranking import make_tables
from radbench.schema.task import IMAGE_GENERATION, SUMMARIZATION
from tests.helpers import ROOT


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(ROOT / "tests/release/stored.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def test_a_manifest_gets_its_task_and_stays_as_it_is_on_disk(stored):
    for name, task in (("openi", SUMMARIZATION), ("openi-images", IMAGE_GENERATION)):
        (manifest,) = stored.glob(f"**/data/{name}/manifest.json")
        assert radbench.Dataset.named(name, manifest.parents[1]).task == task
        assert "target" not in json.loads(manifest.read_text())


def test_an_entry_without_descriptions_is_shown_with_those_of_its_metrics(stored):
    paths = sorted(stored.glob("**/board/*.json"))
    assert {json.loads(path.read_text())["schema_version"] for path in paths} == {1}
    table = next(table for table in make_tables(map(read_entry, paths)) if "rougeL" in table.keys)
    assert table.describe("rougeL").label == "ROUGE-L" and table.describe("rougeL").higher_is_better
