import json
from pathlib import Path

from radbench.sections.paper import parse_mimic_cxr, parse_mimic_iii
from radbench.sections.radiologist_table import RadiologistTable, read_radiologist_table
from tests.helpers import refused, write

TABLE = RadiologistTable({}, {"impresion": "impression"}, {"CT_head": {"findings": 0, "ct head": 1}}, {})


def test_the_authors_faults_are_kept():
    shifted = parse_mimic_iii("FINAL REPORT\n IMPRESION: Normal.\n\n FINDINGS: Clear.\n", "CT_head", TABLE)
    assert (shifted.findings, shifted.impression) == ("normal.", "normal.")
    hidden = parse_mimic_iii("FINAL REPORT\n CT HEAD:\n FINDINGS: Clear.\n IMPRESSION: Normal.\n", "CT_head", TABLE)
    assert hidden.findings == "findings: clear."


def test_mimic_cxr_takes_the_last_filled_section_of_each_name():
    report = parse_mimic_cxr(
        "\n PA AND LATERAL: One.\n\n FINDINGS: Two.\n\n CHEST HISTORY: Three.\n\n CONCLUSION: Four.\n"
    )
    assert (report.findings, report.impression) == ("Two.", "Four.")


def test_the_notebook_is_read_and_never_run():
    cells = [
        "!mkdir OUT\nopen('ran', 'w')\nmapping = {'CT_head': ['CT HEAD']}",
        "this is not Python",
        "section_map = {'a': ['x'], 'b': ['x'], 'c': ['y'], 'c': ['z']}\nmapping = dict(open('ran', 'w'))",
        "findings_mapping = {'CT_head': [('findings', 9), ('ct head', 1), ('findings', 1)]}",
        "train_splits = {'OUT/CT_head/train.findings.tok': '1'}\nonly_test_splits = {'OUT/MR_neck_test_findings': '2'}",
    ]
    notebook = {"cells": [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]}
    assert read_radiologist_table(write("map.ipynb", json.dumps(notebook))) == RadiologistTable(
        {"CT HEAD": "CT_head"},
        {"x": "b", "z": "c"},
        TABLE.preferences,
        {"CT_head_train_findings": "1", "MR_neck_test_findings": "2"},
    )
    assert not Path("ran").exists()


def test_other_json_is_refused():
    with refused("not the radiologist's table"):
        read_radiologist_table(write("map.json", "[1]"))
