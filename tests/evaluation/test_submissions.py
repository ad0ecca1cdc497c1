"""The right text is scored, whatever the file's shape and its columns' names, and the result says which."""

import csv
import json
import logging
import random
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import radbench
from radbench import RadbenchError, RadbenchWarning
from radbench.io.observations import OBSERVATIONS
from tests.helpers import cli, refused, write, write_lines

IDS = ["a1", "a2", "a3", "a4"]
GOLD = ["No acute disease.", "Small left effusion.", "Mild edema, stable.", "Clear lungs.\nNormal heart."]
FINDINGS = [f"The chest was imaged in two views, number {number}." for number in range(4)]
MINE = [*GOLD[:1], "banana", "banana", "banana"]  # ROUGE 25


def table(name="t.csv", **columns):
    frame = pd.DataFrame(columns)
    frame.to_csv(name, index=False) if name.endswith(".csv") else write_lines(name, frame.to_dict("records"))
    return name


def scored(predictions, references=None, **options):
    (result,) = radbench.evaluate(predictions, references, metrics="rouge", resamples=1, **options)["results"]
    return result["scores"]["rouge1"]["value"], result


@pytest.fixture
def gold():
    return table("gold.csv", id=IDS, reference=GOLD)


@pytest.mark.parametrize("name", ["predicted_impression", "generated_impression", "prediction_text", "Model Output"])
def test_the_prediction_is_scored_and_not_the_gold_beside_it(name, gold):
    both = table(id=IDS, findings=FINDINGS, impression=GOLD, **{name: MINE})
    for references, column in ((gold, "reference"), (None, "impression"), (both, "impression")):
        value, result = scored(both, references)
        assert (value, result["columns"]["prediction"], result["columns"]["reference"]) == (25, name, column)
    assert f"Scored the column '{name}' against the column 'impression' of t" in cli("evaluate", both).stdout


def test_an_unknown_text_beside_a_vague_name_is_refused_until_a_column_is_named(gold):
    both = table(case=IDS, report=GOLD, ours=MINE)
    with refused("'report' or 'ours'. Say which with prediction_column="):
        scored(both, gold, id_column="case")
    assert scored(both, gold, id_column="case", prediction_column="ours")[0] == 25
    assert scored(both, prediction_column="ours", reference_column="report")[0] == 25
    with refused("'case' could be one"):
        scored(table(case=IDS, prediction=MINE), table("r.csv", case=IDS[::-1], reference=GOLD[::-1]))
    with refused("no column 'cases'.*It has: case, prediction"):
        scored("t.csv", gold, id_column="cases")


@pytest.mark.filterwarnings("ignore:Found 4 empty")
def test_a_prediction_under_any_name_among_decoys_is_right_or_refused(gold):
    rng, outcomes = random.Random(0), []
    decoys = ["findings", "impression", "report", "text", "summary", "reference", "label", "target", "output", "notes"]
    words = ["predicted", "pred", "generated", "model", "my", "gpt4", "ours", "output", "report", "text", "v2", "y_hat"]
    for _ in range(400):
        name = rng.choice(["_", " ", ""]).join(rng.sample(words, rng.randint(1, 3)))
        columns = [("id", IDS), *((decoy, GOLD) for decoy in rng.sample(decoys, rng.randint(0, 4)) if decoy != name)]
        columns.append((name, rng.choice([MINE, ["banana"] * 4, [""] * 4])))
        expected = 25 * (columns[-1][1] is MINE)
        rng.shuffle(columns)
        try:
            value, result = scored(table(rng.choice(["t.csv", "t.jsonl"]), **dict(columns)), gold)
            assert (value, result["columns"]["prediction"]) == (expected, name)
            outcomes.append("right")
        except RadbenchError as error:
            assert "prediction_column=" in str(error)
            outcomes.append("refused")
    assert min(outcomes.count("right"), outcomes.count("refused")) > 40


def test_one_file_for_both_sides_gives_two_columns_or_a_refusal():
    both = table(report=GOLD, predicted_report=MINE)
    assert scored(both, both)[0] == scored(both)[0] == 25
    with refused("both predictions and references"):
        scored(table(id=IDS, findings=FINDINGS, impression=GOLD), "t.csv")


@pytest.mark.parametrize("labels", [[0, 1, 1, 0], ["normal", "abnormal"] * 2])
def test_a_class_label_is_no_reference(labels):
    assert scored(dict(zip(IDS, MINE, strict=True)), table(id=IDS, report=GOLD, label=labels))[0] == 25


def test_the_target_chooses_the_section_and_is_said():
    references = table(id=IDS, findings=FINDINGS, impression=GOLD)
    whole = [f"Findings: {first} Impression: {second}" for first, second in zip(FINDINGS, GOLD, strict=True)]
    for target, texts in ((None, GOLD), ("findings", FINDINGS), ("report", whole)):
        value, result = scored(dict(zip(IDS, texts, strict=True)), references, target=target)
        assert (value, result["target"]) == (100, target or "impression")
    with refused("no column 'findings'"):
        scored(dict.fromkeys(IDS, "x"), table(id=IDS, impression=GOLD), target="findings")


def test_a_datasets_references_win_over_a_tables_own_with_a_warning(data):
    frame = radbench.load_dataset("clinic", "test", data=data)
    own = frame[["id"]].assign(prediction="banana", reference="banana")
    with pytest.warns(RadbenchWarning, match="'reference' of the predictions differs .* in 56 of 56 rows"):
        assert scored(own, data=data)[0] == 0
    with pytest.warns(RadbenchWarning, match="Every prediction .* equals its reference"):
        assert scored(own, data=data, reference_column="reference")[0] == 100


def test_findings_scored_against_impressions_get_a_warning(data):
    frame = radbench.load_dataset("clinic", "test", data=data)
    findings = dict(zip(frame.id, frame.findings + " Stable.", strict=True))
    with pytest.warns(RadbenchWarning, match='look like the findings.*target="findings"'):
        low, wrong = scored(findings, data=data)
    high, right = scored(findings, data=data, target="findings")
    assert low < 50 and high > 95 and (wrong["target"], right["target"]) == ("impression", "findings")
    assert wrong["fingerprint"] != right["fingerprint"] and list(right["audit"]["floors"]) == ["constant", "typical"]


def batch(key, text):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return {"id": f"batch_req_{key}", "custom_id": key, "response": {"body": {"choices": [choice]}}, "error": None}


PAIRS = list(zip(IDS, MINE, strict=True))
SHAPES = {
    "llava.jsonl": [
        {
            "question_id": key,
            "prompt": "Describe it.",
            "text": text,
            "answer_id": "kTq",
            "model_id": "llava",
            "metadata": {},
        }
        for key, text in PAIRS
    ],
    "batch.jsonl": [batch(*pair) for pair in PAIRS],
    "coco.json": [{"image_id": key, "caption": text} for key, text in PAIRS],
    "rexrank.json": {
        key: {
            "image_path": [f"{key}/0.png", f"{key}/1.png"],
            "frontal_lateral": ["frontal", "lateral"],
            "context": "Indication: Cough.",
            "section_impression": float("nan"),
            "report": gold,
            "model_prediction": text,
        }
        for (key, text), gold in zip(PAIRS, GOLD, strict=True)
    },
    "pandas.json": json.loads(pd.DataFrame({"id": IDS, "prediction": MINE}).to_json()),
}


@pytest.mark.parametrize("name", SHAPES)
def test_the_fields_files_are_read_as_they_are(name, gold):
    path = write_lines(name, SHAPES[name]) if name.endswith("l") else write(name, json.dumps(SHAPES[name]))
    assert scored(path, gold)[0] == 25


def test_failed_requests_of_a_batch_are_counted(gold):
    rows = [*SHAPES["batch.jsonl"][:3], {"custom_id": "a4", "response": None, "error": {"code": "expired"}}]
    with refused("1 request in batch.jsonl failed.*: a4"):
        scored(write_lines("batch.jsonl", rows), gold)


@pytest.mark.parametrize("with_ids", [False, True])
def test_tables_with_no_header_are_read_by_position(with_ids):
    for name, texts in (("res.csv", MINE), ("gts.csv", [*GOLD[:3], "FINDINGS:\nIMPRESSION:\nClear."])):
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows(zip(IDS, texts, strict=True) if with_ids else zip(texts))
    value, result = scored("res.csv", "gts.csv")
    assert (value, result["n"]) == (25, 4)
    with refused("no column 'prediction'. It has: my_model"):
        scored(write("named.csv", "my_model\nNo edema.\n"), ["No edema."])


def test_r2gens_annotation_is_scored_on_the_split_that_was_answered():
    rows = [{"id": key, "report": text, "image_path": ["0.png", "1.png"]} for key, text in zip(IDS, GOLD, strict=True)]
    annotation = write("annotation.json", json.dumps({"train": rows[2:3], "val": rows[3:], "test": rows[:2]}))
    value, result = scored(dict(PAIRS[:2]), annotation)
    assert (value, result["split"]) == (50, "test")
    with refused(r"annotation.json test, found 1 missing id \(a2\)"):
        scored(dict(PAIRS[:1]), annotation)


def test_two_files_of_chexberts_labels_are_enough():
    def labels(name, texts, edema):
        return table(name, **{"Report Impression": texts}, **dict.fromkeys(OBSERVATIONS) | {"Edema": edema})

    files = ["--prediction-labels", labels("p.csv", FINDINGS, [1, 1, 0, 0]), "--reference-labels"]
    results = [
        json.loads(cli("evaluate", *files, labels("r.csv", GOLD, edema), "--json").stdout)["results"][0]["scores"]
        for edema in ([1, 0, 0, 0], [1, 1, 0, 0])
    ]
    first, second = (scores["chexpert-micro-f1"] for scores in results)
    assert (first["value"], second["value"]) == pytest.approx((200 / 3, 100))
    assert first["signature"] != second["signature"]


def test_a_submissions_patients_do_not_change_the_benchmark(gold):
    plain, keyed = table("a.csv", id=IDS, prediction=MINE), table("b.csv", id=IDS, prediction=GOLD, patient_id=[1] * 4)
    with pytest.warns(RadbenchWarning, match="patient ids of b.csv are not used"):
        one, two = (
            radbench.compare(pair, gold, metrics="rouge")["results"][0] for pair in ([plain, keyed], [keyed, plain])
        )
    assert one["fingerprint"] == two["fingerprint"] == scored(plain, gold)[1]["fingerprint"]
    assert len({each["comparisons"][0]["differences"]["rouge1"]["p_value"] for each in (one, two)}) == 1


def test_columns_of_one_table_are_compared():
    both = table(id=IDS, reference=GOLD, old=MINE, new=GOLD)
    (result,) = radbench.compare(both, prediction_column=["old", "new"], metrics="rouge")["results"]
    assert [(each["name"], each["scores"]["rouge1"]["value"]) for each in result["systems"]] == [
        ("old", 25),
        ("new", 100),
    ]
    with refused("different datasets, splits or references"):
        radbench.compare(
            [table(f"{n}.csv", id=IDS, prediction=MINE, reference=side) for n, side in enumerate([GOLD, FINDINGS])]
        )


def test_part_of_a_split_or_of_the_named_datasets_is_told(data):
    head, chest = (radbench.predict("copy", name, data=data) for name in ("*head", "*chest"))
    with refused(rf"found {len(chest) - 2} missing ids \([^)]*\) in"):
        radbench.evaluate(head + chest[:2], data=data, metrics="rouge")
    with pytest.warns(RadbenchWarning, match="covers 1 of the 3 datasets"):
        radbench.evaluate(head, dataset="mimic-iii-*", data=data, metrics="rouge")


def test_label_says_what_it_read_and_how_to_read_more(caplog):
    both = table(id=["-a1", "@b"], findings=["Edema.", "Clear."], impression=["Clear.", "Pneumonia."])
    with pytest.warns(RadbenchWarning, match=r'Only the column .findings.*text_column="findings\+impression"'):
        assert [row["Pneumonia"] for row in radbench.label(both)] == [None, None]
    assert [row["Pneumonia"] for row in radbench.label(both, text_column="findings+impression")] == [None, 1]
    with caplog.at_level(logging.INFO, "radbench"):
        assert len(radbench.label(write("report.txt", "There is no\npneumothorax and\nno edema."))) == 3
    assert "3 texts from report.txt, one from each line" in caplog.text


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".csv.gz"])
def test_labels_are_written_as_named_and_read_back(suffix):
    texts = {"-a1": "Edema.", "@b": "No edema.", "'=c": "Edema."}
    for _ in range(2):
        radbench.label(texts, out=f"labels{suffix}")
    files = dict.fromkeys(("prediction_labels", "reference_labels"), f"labels{suffix}")
    assert (
        radbench.evaluate(dict.fromkeys(texts, "x"), texts, **files, metrics="chexpert").scores["chexpert-edema-f1"]
        == 100
    )
    if suffix == ".xlsx":
        assert [cell.value for cell in openpyxl.load_workbook("labels.xlsx").active["A"]] == ["id", *texts]


def test_rouge_warns_of_a_script_that_it_cannot_read():
    with pytest.warns(RadbenchWarning, match="2 texts in another script"):
        assert scored(["Лёгкие чистые"], ["心脏大小正常"])[0] == 0


@pytest.mark.parametrize("text", ["Secret report.", "Secret.", "Secret mass " * 200, "Secret\nmass.csv"])
def test_a_text_in_place_of_a_file_is_not_quoted(text):
    with refused("give texts as a list") as error:
        radbench.evaluate(text, "Another.")
    assert "Secret" not in str(error.value)


@pytest.mark.parametrize("content", ["7,Jane Secret,Secretitis\n8,Joe,None\n", "Secret,Mass\nDoe,None\n"])
def test_a_first_row_of_data_is_not_quoted(content, gold):
    path = write("t.csv", content)
    for step in (
        lambda: scored(path, gold),
        lambda: radbench.label(path),
        lambda: radbench.build_dataset(reports=path),
    ):
        with refused("may have no header") as error:
            step()
        assert "Secret" not in str(error.value)
