"""An ordered map over worker processes.

A worker is a fresh interpreter that never imports the caller's script, so notebooks and scripts without a main guard
work. It has pipes of its own, whose end tells either side that the other has died. The pools of multiprocessing and
loky share one pipe, and wait for ever on a worker that was killed while it sent a result.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from itertools import chain, islice
from typing import IO, Any, ParamSpec, TypeVar

from radbench.core.errors import RadbenchError, RadbenchWarning

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Value = TypeVar("Value")

# Starting the workers takes about this long, so work that ends sooner is not worth it.
START_SECONDS = 0.3
_ITEMS_PER_WORKER = 3
# After each read from a pipe, its thread must wait for the interpreter's lock, so reads should be few.
_PIPE_BYTES = 2**20
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1"
)
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from radbench.core.workers import _serve; _serve()"
_LIMIT: ContextVar[int | None] = ContextVar("workers", default=None)


def worker_count(workers: int | None = None) -> int:
    """`workers`, or by default the number of cores that this process may use, by its affinity and its cgroup."""
    if workers is None:
        from loky import cpu_count

        return _LIMIT.get() or cpu_count()
    if not isinstance(workers, int) or workers < 1:
        raise RadbenchError(f"--workers must be a whole number, 1 or more, and not {workers!r}.")
    return workers


@contextmanager
def limited_to(workers: int | None) -> Iterator[None]:
    """Make `workers` the default number within this block, for work that lies many calls deep. None changes nothing."""
    token = _LIMIT.set(_LIMIT.get() if workers is None else worker_count(workers))
    try:
        yield
    finally:
        _LIMIT.reset(token)


@contextmanager
def rare_collections() -> Iterator[None]:
    """For work that makes millions of objects and few cycles, where the garbage collector would search in vain."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and 200_000)
    try:
        yield
    finally:
        # This makes the new objects old ones at no cost. Otherwise the next collection would search them all.
        gc.freeze()
        gc.unfreeze()
        gc.set_threshold(*before)


def takes_workers(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """For a function with the keyword-only argument `workers`, which then holds for all that it calls."""

    @wraps(function)
    def limited(*arguments: Arguments.args, **named: Arguments.kwargs) -> Value:
        workers: Any = named.get("workers")
        with limited_to(workers):
            return function(*arguments, **named)

    return limited


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def map_batches(
    function: Callable[[Sequence[Item]], Value], items: Sequence[Item], size: int, start_seconds: float = START_SECONDS
) -> Iterator[Value]:
    """The function's value for each batch of `size` items. Workers take over if the rest of the work is worth it.

    Args:
        function: As for `parallel_map`.
        items: Since their number is known, the time that they will take is known after a few batches.
        size: The number of items in a batch.
        start_seconds: About how long a new process needs to import and load what the function uses.
    """
    starts = range(0, len(items), size)
    for done, start in enumerate(starts, 1):
        began = time.perf_counter()
        value = function(items[start : start + size])
        seconds_left = (time.perf_counter() - began) * (len(starts) - done)
        yield value
        # The first batch may have paid for loading something. Two workers save half the time, less their start.
        if done > 1 and seconds_left > 3 * start_seconds:
            yield from parallel_map(function, (items[at : at + size] for at in starts[done:]), worker_count())
            return


def threaded_map(function: Callable[[Item], Value], items: Sequence[Item]) -> Iterator[Value]:
    """`map` on as many threads as there would be workers. For NumPy and Arrow, which let threads run side by side."""
    if len(items) < 2 or (count := worker_count()) == 1:
        yield from map(function, items)
    else:
        with ThreadPoolExecutor(count) as threads:
            yield from threads.map(function, items)


def parallel_map(
    function: Callable[[Item], Value], items: Iterable[Item], workers: int | None = None
) -> Generator[Value, None, None]:
    """`map(function, items)`, in the same order and with the same errors, on several processes.

    Args:
        function: It is sent to each worker once, so let it hold what all items share, as a `partial` or a bound method.
            It must have no side effects: an item that raises or warns in a worker is done again in this process, so no
            error is ever sent or printed by a worker.
        items: Make each a batch of 20 ms to a second of work. Only a few for each worker are read ahead.
        workers: The number of processes. With 1, or with one item, none is started. By default there is one for each
            core, and they are started only once the work has proved long enough.
    """
    count, remaining = worker_count(workers), iter(items)
    spent = 0.0 if workers is None else START_SECONDS
    if count == 1 or spent < START_SECONDS:
        for item in remaining:
            start = time.perf_counter()
            value = function(item)
            spent += time.perf_counter() - start
            yield value
            if count > 1 and spent >= START_SECONDS:
                break
    first = list(islice(remaining, 2))
    yield from map(function, first) if len(first) < 2 else _spread(function, chain(first, remaining), count)


def _spread(function: Callable[[Item], Value], items: Iterator[Item], count: int) -> Iterator[Value]:
    pool = _Pool(function, count)
    pending: deque[tuple[Item, Future[list[Value]]]] = deque()

    def oldest() -> Value:
        item, reply = pending.popleft()
        return values[0] if (values := reply.result()) else function(item)

    try:
        while True:
            try:
                item = next(items)
            except StopIteration:
                break
            except Exception:
                while pending:  # an earlier item's error comes first, as it would without workers
                    yield oldest()
                raise
            pending.append((item, pool.submit(item)))
            while pending and (len(pending) >= _ITEMS_PER_WORKER * count or pending[0][1].done()):
                yield oldest()
        while pending:
            yield oldest()
    finally:
        pool.close()


class _Pool:
    """A thread for each worker, which starts it when it is first needed, and then carries its items and values."""

    def __init__(self, function: Callable[[Any], Any], count: int) -> None:
        import cloudpickle  # unlike pickle, it can send what a notebook or a script defines

        self._function = cloudpickle.dumps(function, pickle.HIGHEST_PROTOCOL)
        self._threads = ThreadPoolExecutor(count)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}

    def submit(self, item: Any) -> Future[list[Any]]:
        return self._threads.submit(self._call, item)

    def _call(self, item: Any) -> list[Any]:
        thread = threading.get_ident()
        if is_new := thread not in self._processes:
            self._processes[thread] = _start()
        process = self._processes[thread]
        assert process.stdin and process.stdout
        try:
            if is_new:
                process.stdin.write(self._function)
            _send(item, process.stdin)
            return pickle.load(process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise RadbenchError(
                "A worker process ended unexpectedly. The system may have killed it for lack of memory: "
                "try again with more memory, or with fewer --workers."
            ) from None

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in list(self._processes.values()):
            process.kill()
        self._threads.shutdown()
        for process in self._processes.values():
            with suppress(BrokenPipeError), process:  # closes its pipes, and waits for it
                process.kill()
            process.wait()


def _start() -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
        bufsize=_PIPE_BYTES,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ONE_THREAD,
        process_group=0,  # Ctrl-C reaches only this process, which then ends the workers
    )
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # a user's pipes have a quota, on which Popen's own `pipesize` would fail
            for pipe in filter(None, (process.stdin, process.stdout)):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return process


def _send(value: Any, pipe: IO[bytes]) -> None:
    pickle.dump(value, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve() -> None:
    """A worker's whole life. It answers each item with a list of its value, or with an empty one."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what the function prints must not be taken for a reply
    _LIMIT.set(1)  # a worker starts no workers of its own
    warnings.simplefilter("ignore", RadbenchWarning)  # the caller saw these when it made the function
    with rare_collections(), suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):  # the caller has gone
        function = pickle.load(sys.stdin.buffer)
        warnings.simplefilter("error", RadbenchWarning)
        while True:
            item = pickle.load(sys.stdin.buffer)
            try:
                reply = [function(item)]
            except Exception:
                reply = []
            _send(reply, replies)
    os._exit(0)
