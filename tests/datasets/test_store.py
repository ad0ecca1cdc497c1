import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import radbench
from tests.helpers import read_lines, refused, write


def test_other_tools_read_a_split_as_it_is(data):
    path = data / "clinic/test.parquet"
    columns = ["id", "patient_id", "modality", "anatomy", "findings", "impression", "background"]
    assert list(pd.read_parquet(path).columns) == duckdb.read_parquet(str(path)).columns == columns


def test_a_glob_takes_the_datasets_that_have_the_split(data):
    assert set(radbench.load_dataset("mimic-iii-*", "validate", data=data).dataset) == {
        "mimic-iii-ct-head",
        "mimic-iii-ct-chest",
    }
    with refused("no train rows in mimic-iii-mr-spine"):
        radbench.load_dataset("*spine", "train", data=data)
    with refused("Did you mean 'clinic'"):
        radbench.load_dataset("clinik", data=data)


def test_a_newer_or_damaged_dataset_says_so(data, edit_json):
    shutil.copytree(data / "clinic", "data/clinic")
    write("data/clinic/test.parquet", "PAR1")
    with refused("missing or damaged"):
        radbench.load_dataset("clinic")
    edit_json("data/clinic/manifest.json", lambda manifest: manifest.update(schema_version=2))
    with refused("newer radbench"):
        radbench.load_dataset("clinic")


def test_exports_hold_the_rows_in_order(data):
    frame = radbench.load_dataset("clinic", "validation", data=data)
    radbench.export("clinic", "rows.jsonl", split="validation", data=data)
    assert [row["id"] for row in read_lines("rows.jsonl")] == list(frame.id)
    assert len(radbench.export("clinic", "tok", format="tok", data=data)) == 6
    assert (
        Path("tok/validate.impression.tok").read_text() == "\n".join(frame.impression)
        and Path("tok/.gitignore").exists()
    )


def test_stats_count_words_and_leakage():
    rows = "id,patient_id,split,findings,impression\n1,a,train,Clear lungs.,Normal.\n"
    rows += "2,a,test,clear  lungs,Normal study.\n3,b,test,A left mass here.,Mass.\n"
    radbench.build_dataset(reports=write("clinic.csv", rows))
    stats = radbench.stats(plot="figure.png")["datasets"]["clinic"]
    assert stats["sections"]["findings"] == {
        "mean_words": pytest.approx(8 / 3),
        "median_words": 2,
        "max_words": 4,
        "vocabulary": 6,
    }
    assert stats["leakage"] == {"test": {"rows": 2, "patients": 2, "patients_in_train": 1, "sources_in_train": 1}}
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")
