import os
import signal
import subprocess
import sys
import time
from itertools import count

import psutil
import pytest

from radbench.core import workers
from radbench.core.errors import RadbenchError, RadbenchWarning, warn
from radbench.core.workers import parallel_map, worker_count


@pytest.fixture(autouse=True)
def no_process_is_left():
    before = set(psutil.Process().children())
    yield
    assert set(psutil.Process().children()) <= before


def test_a_worker_starts_no_workers_of_its_own():
    assert list(parallel_map(worker_count, [None] * 4, 2)) == [1] * 4


def test_values_come_in_order_from_other_processes_with_one_thread_each():
    def work(number):
        time.sleep(0.02 * (number % 3 == 0))
        os.write(1, b"not a reply")
        return number, os.getpid(), os.environ["OPENBLAS_NUM_THREADS"]

    numbers, processes, threads = zip(*parallel_map(work, range(12), 2), strict=True)
    assert numbers == tuple(range(12)) and set(threads) == {"1"}
    assert len(set(processes) - {os.getpid()}) == 2


@pytest.mark.parametrize(("items", "given"), [(5, 1), (1, 4), (5, None), (0, 4)])
def test_one_worker_or_little_work_starts_no_process(items, given, monkeypatch):
    monkeypatch.setattr(workers, "START_SECONDS", 1e9)
    assert list(parallel_map(lambda _: os.getpid(), range(items), given)) == [os.getpid()] * items


def test_by_default_long_work_moves_to_workers(monkeypatch):
    monkeypatch.setattr(workers, "START_SECONDS", 1e-12)
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    assert [each == os.getpid() for each in parallel_map(lambda _: os.getpid(), range(4))] == [True] + [False] * 3


def test_only_a_few_items_are_read_ahead():
    items = count()
    values = parallel_map(abs, items, 2)
    assert next(values) == 0
    values.close()
    assert next(items) <= 6


def test_errors_and_warnings_are_those_of_one_process_and_no_worker_prints_them(capfd):
    def work(number):
        if number == 1:
            warn("One is odd.")
        return {}["Secret report text."] if number == 2 else number

    def items():
        yield from range(4)
        raise RadbenchError("A later fault.")

    values = []
    with pytest.warns(RadbenchWarning, match="One is odd"), pytest.raises(KeyError):
        values.extend(parallel_map(work, items(), 2))
    assert values == [0, 1] and capfd.readouterr() == ("", "")


def test_a_worker_that_is_killed_within_its_reply_gives_one_error():
    class Fatal:
        def __reduce__(self):
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(RadbenchError, match="worker process ended"):
        list(parallel_map(lambda _: [bytes(2**20), Fatal()], range(9), 2))


@pytest.mark.parametrize("given", [0, -1, 1.5, "2"])
def test_a_senseless_number_is_refused(given):
    with pytest.raises(RadbenchError, match="1 or more"):
        worker_count(given)


UNGUARDED = """
import itertools, multiprocessing, os, signal
from radbench.core.workers import parallel_map
signal.signal(signal.SIGINT, signal.default_int_handler)
multiprocessing.set_start_method("spawn")
def work(number):
    return os.getpid()
seen = set()
try:
    for process in parallel_map(work, itertools.count(), 2):
        if process not in seen:
            seen.add(process)
            print(process, flush=True)
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.parametrize(("ending", "said"), [(signal.SIGINT, "stopped\n"), (signal.SIGKILL, "")])
def test_a_script_without_a_main_guard_works_and_its_workers_end_with_it(ending, said, tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], **options) as script:
        assert len({int(script.stdout.readline()), int(script.stdout.readline()), script.pid}) == 3
        os.killpg(script.pid, ending)
        # The workers share its stderr, which therefore ends only when they all have.
        assert script.communicate(timeout=60) == (said, "")
