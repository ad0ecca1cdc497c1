import random

import pytest

import radbench
from radbench.core import workers
from radbench.labelers.reader import bulk
from radbench.synthetic.reports import invent_study
from tests.helpers import cli, refused, write

TEXTS = [f"{invent_study(random.Random(seed)).findings} There is a left widget." for seed in range(40)]
CALLS = {
    "label": lambda **more: radbench.label(TEXTS, explain=True, **more),
    "chest-ct": lambda **more: radbench.label(TEXTS, labeler="chest-ct", **more),
    "facts": lambda **more: radbench.facts(TEXTS, vocabulary=["chest-xray", "own.toml"], **more),
    "evaluate": lambda **more: radbench.evaluate(
        TEXTS, TEXTS[::-1], metrics="chexpert,facts", settings={"facts.vocabulary": "chest-xray,own.toml"}, **more
    )["results"],
}


@pytest.fixture
def answered(monkeypatch):
    """The batches that a worker answered. Even this little work is given to workers."""
    monkeypatch.setattr(bulk, "_TEXTS_PER_BATCH", 10)
    monkeypatch.setattr(bulk, "_START_SECONDS", 0)
    replies, call = [], workers.Pool._call
    monkeypatch.setattr(workers.Pool, "_call", lambda *given: replies.append(reply := call(*given)) or reply)
    return replies


@pytest.mark.filterwarnings("ignore:The labeler chest-ct knows only")
@pytest.mark.parametrize("name", CALLS)
def test_workers_read_by_the_same_rules(name, answered):
    write("own.toml", 'format = 1\n[findings.widget]\nmentions = ["widget"]\n')
    alone = CALLS[name](workers=1)
    assert not answered
    assert CALLS[name](workers=2) == alone
    assert answered and all(answered)
    assert ("widget" in str(alone)) == (name in ("facts", "evaluate"))


@pytest.mark.parametrize("words", [["label"], ["facts"], ["evaluate", "--references", "a.txt", "--metrics", "facts"]])
def test_commands_take_a_number_of_workers(words, answered):
    cli(*words, write("a.txt", "\n".join(TEXTS)), "--workers", 1)
    assert not answered


def test_no_workers_at_all_is_refused():
    with refused("1 or more"):
        radbench.label(TEXTS, workers=0)
