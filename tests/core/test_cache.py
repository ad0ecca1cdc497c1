import sqlite3
import subprocess
import sys

import pytest

from radbench import RadbenchWarning
from radbench.core import cache
from radbench.core.cache import Cache
from tests.helpers import write

pytestmark = pytest.mark.usefixtures("empty_cache")


def shout(store, texts):
    """The values, and the texts that had to be computed."""
    computed = []
    values = store.through(texts, lambda new: computed.extend(new) or ((text, text.upper().encode()) for text in new))
    assert values == [text.upper().encode() for text in texts]
    return computed


def test_each_text_is_computed_once_for_each_model():
    assert shout(Cache("work", "model 1"), ["a", "b", "a"]) == ["a", "b"]
    assert shout(Cache("work", "model 1"), ["b", "c"]) == ["c"]
    assert shout(Cache("work", "model 2"), ["b"]) == ["b"]


def test_a_damaged_entry_is_recomputed():
    store = Cache("work")
    shout(store, ["a", "b"])
    with sqlite3.connect(store.path) as database:
        database.execute("UPDATE work SET value = x'00' WHERE value = CAST('A' AS BLOB)")
    assert shout(store, ["a", "b"]) == ["a"]


def test_a_damaged_file_is_started_again():
    store = Cache("work")
    shout(store, ["a"])
    store.path.write_bytes(b"rubbish" * 1000)
    assert (shout(store, ["a"]), shout(store, ["a"])) == (["a"], [])


def test_a_cache_that_cannot_be_written_only_warns(empty_cache):
    write(empty_cache, "a file in the way")
    with pytest.warns(RadbenchWarning, match="RADBENCH_CACHE"):
        assert shout(Cache("work"), ["a"]) == ["a"]


def test_the_oldest_entries_go_when_it_is_full(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 100_000)
    store = Cache("work")
    for number in range(40):
        store.put({str(number): bytes(10_000)})
    assert list(store.get(["0", "39"])) == ["39"]


def test_two_processes_share_it():
    script = "import sys; from radbench.core.cache import Cache\n"
    script += "for n in range(int(sys.argv[1]), 200): Cache('work').put({f't{n}': b'T%d' % n})"
    workers = [subprocess.Popen([sys.executable, "-W", "error", "-c", script, start]) for start in ("0", "50")]
    assert [worker.wait() for worker in workers] == [0, 0]
    assert shout(Cache("work"), [f"t{number}" for number in range(200)]) == []
