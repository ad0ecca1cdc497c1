"""Running an iterator ahead of its reader, in a thread."""

import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")
# The thread needs the interpreter only between calls into C, and by default waits 5 ms for it each time.
_SWITCH_SECONDS = 1e-4


def in_background(items: Iterator[T], ahead: int) -> Iterator[T]:
    ready: queue.Queue[tuple[bool, Any]] = queue.Queue(ahead)
    abandoned = threading.Event()

    def work() -> None:
        try:
            for item in items:
                ready.put((False, item))
                if abandoned.is_set():
                    return
            ready.put((True, None))
        except Exception as error:
            ready.put((True, error))

    thread, switch_seconds = threading.Thread(target=work, daemon=True), sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    thread.start()
    try:
        while not (message := ready.get())[0]:
            yield message[1]
        if message[1]:
            raise message[1]
    finally:
        sys.setswitchinterval(switch_seconds)
        abandoned.set()
        with suppress(queue.Empty):
            ready.get_nowait()  # makes room, so that the thread gets to see that it can stop
        thread.join(timeout=2)
