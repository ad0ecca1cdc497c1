"""Ranges of ranks, the leader's lead, and the overall table."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest

import radbench
from benchmarks import simulated_boards
from radbench.evaluation.results import without_replicates
from radbench.leaderboard.config import BoardConfig
from radbench.leaderboard.entry import Entry
from radbench.leaderboard.published import published_entries
from radbench.leaderboard.tables.exports import as_csv, as_markdown, overall_files
from radbench.leaderboard.tables.overall import make_overall
from radbench.leaderboard.tables.overview import make_overviews
from radbench.leaderboard.tables.ranking import make_tables
from radbench.schema.measurement import Measurement, Score, packed
from radbench.schema.scores import ScoreDescription
from tests.helpers import ROOT, cli, write, write_lines

pytestmark = pytest.mark.filterwarnings("ignore:Every prediction")


def score(value, seed):
    """The difference of two has a standard error of 1."""
    return Score(
        value, "signed", value - 1.4, value + 1.4, [], packed(np.random.default_rng(seed).normal(0, 0.707, 1000))
    )


def entry(name, value, datasets=("clinic",), key="rougeL", **more):
    fields = {"split": "test", "n": 500, "draws": 1000, "draws_hash": "same"}
    results = [
        Measurement(each, **fields | {"fingerprint": "abc", "scores": {key: score(value, list(name.encode()))}} | more)
        for each in datasets
    ]
    return Entry(name, "2026-01-01", "verified", results)


def ranges(table):
    return {row.name: (row.rank, row.worst_rank) for row in table.rows}


def test_among_twenty_equal_systems_every_range_includes_1_on_nine_boards_in_ten():
    assert simulated_boards.all_may_be_first(100, 20, 100) >= 0.9


def test_a_real_lead_is_still_found():
    assert simulated_boards.lead_is_found(20, 20, 200) >= 0.9


def test_two_hundred_equal_systems_may_each_be_first_or_last():
    assert set(ranges(simulated_boards.board(0, 200, 100)).values()) == {(1, 200)}


@pytest.mark.parametrize("sign", [1, -1])
def test_a_rank_is_a_range_since_not_told_apart_is_not_transitive(sign):
    described = {"key": "own", "descriptions": {"own": ScoreDescription("Own", higher_is_better=sign > 0)}}
    values = {"a": 54, "b": 52, "c": 50, "d": 40}
    (table,) = make_tables(entry(name, sign * value, **described) for name, value in values.items())
    assert ranges(table) == {"a": (1, 2), "b": (1, 3), "c": (2, 3), "d": (4, 4)}
    differences = [table.difference(table.rows[2], other, table.ranked_by) for other in table.rows]
    assert [each and each.verdict for each in differences] == ["worse", "not told apart", None, "better"]
    assert table.lead.startswith("a leads b by 2.00 in Own (95% interval -0.") and "may be chance" in table.lead
    first = next(csv.DictReader(io.StringIO(as_csv([table]))))
    assert (first["rank"], first["worst_rank"]) == ("1", "2") and "| 1\N{EN DASH}2 | a |" in as_markdown([table])


def test_the_shipped_board_does_not_tell_l2_from_1nn():
    tables = make_tables(radbench.check_leaderboard(ROOT / "benchmarks/board"))
    table = next(each for each in tables if each.title == "openi, test")
    rows = {row.name.lower(): row for row in table.rows}
    assert rows["1nn"].is_floor and rows["1nn"].rank <= rows["l2"].worst_rank
    assert table.difference(rows["l2"], rows["1nn"], "rougeL").verdict == "not told apart"


@pytest.mark.parametrize("value", [30, 51, 70])
def test_an_entry_without_replicates_is_marked_and_changes_no_other_rank(value):
    both = [
        entry(name, 0, scores={"radgraph": score(own, own), "rougeL": score(50, own)})
        for name, own in (("a", 55), ("b", 50))
    ]
    plain = Score(value, "signed", value - 30, value + 30)
    for keys in (["rougeL"], ["rougeL", "radgraph"]):
        old = entry("old", 0, scores=dict.fromkeys(keys, plain), draws_hash=None)
        tables = make_tables([*both, old])
        assert ranges(tables[0]).items() >= {"a": (1, 1), "b": (2, 2)}.items() and "lead is real" in tables[0].lead
        (row,) = (row for row in tables[-1].rows if row.name == "old")
        assert row.is_unpaired and row.rank is None and tables[-1].unpaired_note


def test_an_entry_named_like_a_floor_does_not_replace_it():
    floors = {"floors": {"constant": {"rougeL": score(40, 0)}}}
    tables = make_tables([entry("constant", 20, **floors)])
    assert [(row.standing, row.is_floor, row.rank) for row in tables[0].rows] == [
        ("floor", True, 1),
        ("verified", False, 2),
    ]
    assert len(make_overviews(tables)[0].lines) == 2
    (itself,) = make_tables([entry("constant", 40, **floors)])[0].rows
    assert itself.is_floor and itself.entry


def test_quoted_rows_have_overviews_of_their_own():
    own = [entry(key, 50, [key], key, task="summarization") for key in ("rougeL", "radgraph")]
    for overview in make_overviews(make_tables([*own, *published_entries()])):
        assert {line.row.standing for line in overview.lines} == {"quoted" if overview.is_quoted else "verified"}


def written(name, right):
    """Against `written("true", [10, ...])`, each text's ROUGE is ten times its number in `right`."""
    rows = [{"id": f"r{at}", "text": " ".join("abcdefghij"[:each].ljust(10, "x"))} for at, each in enumerate(right)]
    return write_lines(f"{name}.jsonl", rows)


def test_compare_and_a_board_give_the_same_numbers_by_any_score_from_any_file():
    right = np.random.default_rng(1).integers([[2], [3], [2]], [[9], [10], [9]], (3, 40))
    files = {name: written(name, each) for name, each in zip("abc", right, strict=True)}
    options = {"references": written("true", [10] * 40), "metrics": "rouge"}
    radbench.evaluate(files["b"], out="b.json", **options)
    for name, file in (files | {"b": "b.json"}).items():
        radbench.add_to_leaderboard(file, name, **options)
    comparisons = radbench.compare(files, **options)["results"][0]["comparisons"]
    for key in ("rouge1", "rougeL"):
        (table,) = make_tables(radbench.check_leaderboard(), key)
        rows = {row.name: row for row in table.rows}
        for each in comparisons:
            _, *numbers, verdict = table.difference(rows[each["system"]], rows["a"], key)
            assert numbers == pytest.approx(list(each["tests"][key].values())) and verdict == each["verdicts"][key]


def test_a_result_without_replicates_gains_its_rank_when_it_is_added_again():
    result = radbench.evaluate(
        written("mine", [2, 5, 7, 9]), written("true", [10] * 4), metrics="rouge", out="new.json"
    )
    write("old.json", json.dumps(without_replicates(result)).replace("draws_hash", "unknown"))
    for file, rank in (("old.json", None), ("new.json", 1)):
        said = cli("leaderboard", "add", file, "--name", "mine").stderr
        assert make_tables(radbench.check_leaderboard())[0].rows[0].rank == rank
        assert ("will have no rank" in said) == (rank is None)


def test_three_reports_of_one_patient_get_no_rank():
    rows = [{"id": f"r{at}", "reference": "a b c d", "patient_id": "p"} for at in range(3)]
    for name, right in (("good", 4), ("bad", 1)):
        radbench.add_to_leaderboard(
            written(name, [right] * 3), name, references=write_lines("true.jsonl", rows), metrics="rouge"
        )
    (table,) = make_tables(radbench.check_leaderboard())
    assert not (table.ranked or table.lead or table.unpaired_note) and "1 patient is too few" in table.no_ranks


def test_the_overall_table_ranks_the_entries_that_cover_all_and_lists_the_others():
    both = ["ct-head", "ct-neck", "ct-spine", "mr"]
    stale = entry("stale", 90, both)
    stale.results[3] = replace(stale.results[3], fingerprint="old")
    tables = make_tables([entry("a", 51.6, [*both, "other"]), entry("b", 50, both), entry("part", 99, both[1:]), stale])
    overall = make_overall(tables, BoardConfig(datasets=["CT-*", "mr"]))
    assert overall.datasets == both and ranges(overall) == {"a": (1, 1), "b": (2, 2)}
    assert ranges(tables[0])["a"] == ranges(tables[0])["b"]
    files = overall_files(overall)
    assert [(row["name"], row["rank"], row["lacks"]) for row in csv.DictReader(io.StringIO(files["csv"]))] == [
        ("a", "1", ""), ("b", "2", ""), ("part", "", "ct-head"),
        ("stale", "", "mr (its dataset has the fingerprint old, not abc)"),
    ]  # fmt: skip
    assert json.loads(files["json"])["rows"][0]["mean"] == 51.6 and "It lacks ct-head." in files["tex"]
    assert make_overall(tables, BoardConfig()) is None
    nobody = make_overall(tables, BoardConfig(datasets=["mr", "us-*"]))
    assert "no entry covers" in overall_files(nobody)["md"] and nobody.incomplete[0].lacks == ["us-*"]


def test_the_same_patients_twice_are_no_more_evidence():
    entries = [entry(name, value, "wxyz", patients_hash="same") for name, value in (("a", 51.6), ("b", 50))]
    assert set(ranges(make_overall(make_tables(entries), BoardConfig(datasets=["*"]))).values()) == {(1, 2)}


def test_compare_tests_the_mean_as_the_overall_table_does(data):
    datasets, options = ["mimic-iii-ct-head", "clinic"], {"data": data, "metrics": "rougeL"}
    for name in ("copy", "1nn"):
        radbench.predict(name, datasets, data=data, out=f"{name}.jsonl")
        radbench.add_to_leaderboard(f"{name}.jsonl", name, **options)
    comparison = radbench.compare(["copy.jsonl", "1nn.jsonl"], **options)
    overall = make_overall(make_tables(radbench.check_leaderboard(data=data)), BoardConfig(datasets=datasets))
    rows, (mean,) = {row.name: row for row in overall.rows}, comparison["mean"]["comparisons"]
    value, *numbers, verdict = overall.difference(rows["1nn"], rows["copy"], "rougeL")
    assert numbers == pytest.approx(list(mean["tests"]["rougeL"].values())) and verdict == mean["verdicts"]["rougeL"]
    of_datasets = [each["comparisons"][0]["differences"]["rougeL"]["value"] for each in comparison["results"]]
    assert [value, mean["differences"]["rougeL"]["value"]] == pytest.approx([np.mean(of_datasets)] * 2)
    assert sorted(row.name for row in overall.rows if row.is_floor) == ["1nn", "consensus", "constant", "typical"]
    assert "Mean of 2 datasets" in comparison.to_table() and comparison.to_frame().dataset.iloc[-1] == "overall"
