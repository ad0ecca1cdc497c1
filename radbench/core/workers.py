"""Ordered maps over worker processes and threads, and how many of those there are."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from itertools import chain, islice
from typing import Any, ParamSpec, TypeVar

from radbench.core.errors import RadbenchError
from radbench.core.pool import Pool

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Value = TypeVar("Value")

# Starting the workers takes about this long, so work that ends sooner is not worth it.
START_SECONDS = 0.3
_ITEMS_PER_WORKER = 3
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
    pool = Pool(function, count)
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
