"""The builds against the authors' own output, and against real Open-i."""

import gzip
import hashlib
import json
import re
import tarfile
from pathlib import Path

import pytest

import radbench
from radbench.core.files import digest
from tests.helpers import write


def expected(shared, name):
    with gzip.open(shared / "conformance" / f"{name}.jsonl.gz") as file:
        return list(map(json.loads, file))


def test_the_paper_recipe_gives_the_authors_rows_and_md5s(shared):
    md5s = json.loads((shared / "conformance/expected-md5.json").read_text())
    table = json.loads((shared / "reference/radiologist-map.json").read_text()) | {"md5_on_mimic_iii_1_4": md5s}
    build = radbench.build_dataset(
        mimic_dir=shared / "conformance", recipe="paper", section_map=write("map.json", json.dumps(table))
    )
    for name, glob in (("expected-mimic-iii", "mimic-iii-*"), ("expected-mimic-cxr", "mimic-cxr")):
        wanted = expected(shared, name)
        built = radbench.load_dataset(glob)[list(wanted[0])].to_dict("records")
        assert sorted(built, key=lambda row: (row["dataset"], row["split"])) == sorted(
            wanted, key=lambda row: (row["dataset"], row["split"])
        )
    found = {}
    for path in radbench.export("mimic-iii-*", "tok", format="tok"):
        modality, anatomy = path.parent.name.removeprefix("mimic-iii-").split("-", 1)
        found[f"{modality.upper()}_{anatomy}_{path.stem.replace('.', '_')}"] = hashlib.md5(
            path.read_bytes()
        ).hexdigest()
    assert found == md5s
    assert build.remarks[0].startswith("All 46 MD5s match")


def test_other_notes_are_not_called_the_published_dataset(shared):
    table = shared / "reference/radiologist-map.json"
    assert (
        "not the published"
        in radbench.build_dataset(mimic_dir=shared / "conformance", recipe="paper", section_map=table).remarks[0]
    )


def test_the_clean_recipe_finds_what_the_notes_truly_hold(shared):
    manifests = radbench.build_dataset(mimic_dir=shared / "conformance").manifests
    # The rules for hospitals' exports do not apply to these sources, whose datasets stay as the release built them.
    released = {name: each["fingerprint"] for name, each in manifests.items() if each["unit"] == "report"}
    assert (len(released), digest(released)) == (12, "eaa8529c2f4e6710")
    assert manifests["mimic-cxr-studies"]["attrition"]["kept"] == 485
    frame = radbench.load_dataset("mimic-iii-*")
    built = {row.id: (row.findings, row.impression) for row in frame.itertuples()}
    notes = {f"mimic-iii:{note['row_id']}": note for note in expected(shared, "truth")}
    usable = {
        key: (re.sub(r"\[\*\*.*?\*\*\]", "___", " ".join(note["findings"])), note["impression"])
        for key, note in notes.items()
        if note["usable"]
    }
    assert built.keys() <= usable.keys()
    assert (sum(built.get(key) == pair for key, pair in usable.items()), len(usable)) == (1764, 1767)
    training_pairs = frame[frame.dataset.isin(frame[frame.split == "train"].dataset)]
    assert training_pairs.dataset.nunique() == 6 and training_pairs.groupby("patient_id").split.nunique().max() == 1


def test_openi_is_the_same_from_its_archive_its_folder_and_kaggle(shared, openi):
    manifest = json.loads((openi / "openi/manifest.json").read_text())
    assert manifest["attrition"] == {
        "candidates": 3955,
        "kept": 3419,
        "dropped": {"no_findings": 502, "no_impression": 34},
    }
    assert manifest["fingerprint"] == "66bfe27f5aa2fb1b"  # that of the results in benchmarks/
    with tarfile.open(shared / "openi/NLMCXR_reports.tgz") as archive:
        archive.extractall("unpacked", filter="data")
    assert radbench.build_dataset(openi="unpacked").manifests["openi"]["fingerprint"] == manifest["fingerprint"]
    radbench.build_dataset(openi=shared / "openi/kaggle/indiana_reports.csv")
    kaggle, xml = (radbench.load_dataset("openi", data=folder).set_index("id") for folder in ("data", openi))
    columns = ["findings", "impression", "split"]  # a spreadsheet has spoilt three of Kaggle's indications
    assert len(kaggle) > 3300 and kaggle[columns].equals(xml.loc[kaggle.index, columns])


@pytest.mark.filterwarnings("ignore:openi-images leaves out")
def test_openi_follows_r2gens_split_and_kaggles_views(shared):
    folder = shared / "openi"
    build = radbench.build_dataset(
        openi=folder / "NLMCXR_reports.tgz",
        splits=folder / "r2gen/annotation.json",
        images=folder / "images",
        views=folder / "kaggle/indiana_projections.csv",
    )
    listed = {
        f"openi:{row['id'].partition('_')[0]}": split
        for split, rows in json.loads((folder / "r2gen/annotation.json").read_text()).items()
        for row in rows
    }
    assert all(row.split.startswith(listed[row.id]) for row in radbench.load_dataset("openi").itertuples())
    assert build.manifests["openi"]["counts"]["test"] > 580
    images = radbench.load_dataset("openi-images")
    assert set(images.view) == {"Frontal", "Lateral"} and all(Path(path).is_file() for path in images.image)
