import json
import logging
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import radbench
from radbench.synthetic.source_files import write_mimic_iii
from tests.helpers import ROOT, TINY, as_flags, cli, command, in_subprocess, read_lines, write

IMPORTS = "import sys; from radbench.cli.main import main"


def test_the_main_job_from_the_command_line():
    write_mimic_iii("mimic", 60, ["CT HEAD", "MR SPINE"])
    assert re.search(r"mimic-iii-ct-head +60 ", cli("build-dataset", "--mimic-dir", "mimic").stdout)
    assert (
        "patients in train" in cli("stats").stdout
        and "mimic-iii-mr-spine" in json.loads(cli("stats", "--json").stdout)["datasets"]
    )
    for name in ("1nn", "copy"):
        cli("predict", name, "--dataset", "mimic-iii-ct-head", "mimic-iii-mr-spine", "--out", f"{name}.jsonl")
    result = cli("evaluate", "1nn.jsonl")
    assert "Mean of 2 datasets" in result.stdout and result.stderr.count("Warning: Left out: radgraph") == 1
    assert json.loads(cli("evaluate", "1nn.jsonl", "--json", "--out", "result.json").stdout) == json.loads(
        Path("result.json").read_text()
    )
    assert (
        "allow for all pairs of the 3 systems"
        in cli("compare", "copy.jsonl", "1nn.jsonl", "copy.jsonl", "--metrics", "rouge", "--html", "both.html").stdout
    )
    cli("export", "mimic-iii-ct-head", "--format", "jsonl", "--out", "rows.jsonl")
    assert len(cli("label", "rows.jsonl").stdout.splitlines()) == len(read_lines("rows.jsonl")) + 1
    cli("leaderboard", "add", "result.json", "--name", "Mine")
    assert "1 entry" in cli("leaderboard", "check").stdout
    assert Path(cli("leaderboard", "build", "--out", "site").stdout.strip()).is_file()


def test_sections_shows_each_rule():
    output = cli("sections", write("report.txt", "CT HEAD: Clear.\nIMPRESION: Normal.")).stdout
    assert (
        "CT HEAD -> findings, by rule: exam 'ct'" in output
        and "IMPRESION -> impression, by rule: keyword 'impression'" in output
    )
    output = cli("sections", "report.txt", "--dataset", "mimic-iii-ct-head").stdout
    assert "CT HEAD -> findings" in output and "Dropped: no_final_report" in output


def test_train_shows_its_settings_and_size(data):
    assert re.search(r"batch_size +128.*33\.\d\dM", cli("train", "l2", "--help").stdout, re.DOTALL)
    words = ("train", "l2", "--dataset", "clinic", "--data", data, "--out", "run", *as_flags(TINY | {"max_steps": 1}))
    planned = cli(*words, "--dry-run").stdout
    assert not Path("run").exists()
    assert "best validation rougeL" in cli(*words).stdout
    assert f"{json.loads(Path('run/config.json').read_text())['parameters']:,} parameters" in planned


def test_a_mistake_gives_one_line_and_no_traceback():
    for words, code in (
        (["evaluate", "predz.txt", "--references", "refs.txt"], 1),
        (["build-dataset"], 1),
        (["train", "l2", "--set", "x"], 2),
    ):
        result = in_subprocess(*words)
        assert (result.returncode, result.stdout, result.stderr.count("Error: ")) == (
            code,
            "",
            1,
        ) and "Traceback" not in result.stderr


def test_the_demo_says_that_it_is_invented_and_needs_no_torch():
    script = f"{IMPORTS}; main(['demo'], standalone_mode=False); assert 'torch' not in sys.modules"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "invented" in output.splitlines()[0] and [
        line.split()[:2] for line in output.splitlines() if re.match(r" +\d(\N{EN DASH}\d)?  ", line)
    ] == [
        ["1\N{EN DASH}2", "consensus"], ["1\N{EN DASH}2", "1nn"], ["3\N{EN DASH}4", "constant"],
        ["3\N{EN DASH}4", "typical"], ["5", "copy"],
    ]  # fmt: skip
    assert re.search(r"Small right .* 83  Wrong place: pleural effusion, right for left\n.* 29  None\n", output)
    assert re.search(r"metric +constant +1nn +difference", output)
    assert cli("demo").stdout == output


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], {"numpy", "rich", "pyarrow"}),
        (
            ["evaluate", "a.txt", "--references", "a.txt", "--metrics", "rouge,bleu,cider"],
            {"torch", "spacy", "pandas", "pyarrow", "nltk", "duckdb"},
        ),
    ],
)
def test_quick_commands_import_nothing_heavy(words, unwanted):
    write("a.txt", "one\ntwo\n")
    script = f"{IMPORTS}; main({words}, standalone_mode=False); print(*sys.modules)"
    assert not unwanted & set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_a_closed_pipe_ends_quietly(data):
    process = subprocess.Popen(
        command("predict", "copy", "--dataset", "clinic", "--data", data),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_terminal_gets_a_progress_bar_and_ctrl_c_ends_quietly():
    write("texts.txt", "".join(f"No edema {number}.\n" for number in range(400_000)))
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        command("label", "texts.txt", "--out", "labels.csv"), stderr=theirs, env=os.environ | {"TERM": "xterm"}
    )
    os.close(theirs)
    shown = b""
    while not re.search(rb"Labelling.* [1-9]%", shown):
        shown += os.read(ours, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130 and b"Traceback" not in os.read(ours, 2**16) and not Path("labels.csv").exists()


def test_only_the_command_line_prints_or_exits():
    sources = [path for path in (ROOT / "radbench").rglob("*.py") if "cli" not in path.parts]
    assert not [
        path.name for path in sources if re.search(r"\bprint\(|sys\.exit|import click|SystemExit", path.read_text())
    ]


def test_a_reports_escape_codes_and_rare_characters_harm_no_terminal():
    write("report.txt", "FINDINGS: \x1b]0;title\x07\x1b[2J A mass ≥ 5 mm.\nIMPRESSION: Mass.")
    result = in_subprocess("sections", "report.txt", env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True)
    assert r"\x1b]0;title\x07\x1b[2J A mass \u2265 5 mm." in result.stdout


def test_a_file_name_that_is_not_utf_8_is_read():
    name = os.fsdecode(b"r\xe9sum\xe9.csv")
    write(name, "id,findings,impression,prediction\n" + "".join(f"{n},Clear {n}.,Normal.,Fine.\n" for n in range(30)))
    for words in (
        ["evaluate", name, "--metrics", "rouge", "--out", f"{name}.json", "--html", "errors.html"],
        ["leaderboard", "add", f"{name}.json", "--name", "Mine"],
        ["label", name, "--text-column", "findings"],
        ["build-dataset", "--reports", name],
        ["stats", "--json"],
    ):
        done = in_subprocess(*words, errors="replace")  # real streams, which must be able to print that name
        assert done.returncode == 0, done.stderr
    assert len(radbench.load_dataset("r-sum")) == 30


def test_ctrl_c_at_start_up_ends_quietly():
    write("click.py", "raise KeyboardInterrupt")
    result = in_subprocess("--help")
    assert (result.returncode, result.stderr) == (130, "")


def test_stats_takes_several_datasets(data):
    output = cli("stats", "--dataset", "clinic", "*head", "--data", data, "--json").stdout
    assert list(json.loads(output)["datasets"]) == ["clinic", "mimic-iii-ct-head"]


def test_a_file_nested_beyond_reason_gives_a_message():
    rules, result = write("rules.toml", "a = " + "[" * 5000), write("result.json", '{"results": ' + "[" * 100_000)
    assert "nested" in cli("sections", write("r.txt", "A."), "--section-map", rules, code=1).stderr
    assert "nested" in cli("leaderboard", "add", result, "--name", "Mine", code=1).stderr


def test_a_command_that_a_program_calls_leaves_its_logging_as_it_was(caplog):
    log = logging.getLogger("radbench")
    with caplog.at_level(logging.DEBUG, "radbench"):
        cli("stats", code=1)
        assert (log.level, log.propagate) == (logging.DEBUG, True)
