"""Worker processes that apply one function to the items that they are sent.

A worker is a fresh interpreter that never imports the caller's script, so notebooks and scripts without a main guard
work. It has pipes of its own, whose end tells either side that the other has died. The pools of multiprocessing and
loky share one pipe, and wait for ever on a worker that was killed while it sent a result.
"""

import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any

from radbench.core.errors import RadbenchError, RadbenchWarning
from radbench.core.garbage import rare_collections

# After each read from a pipe, its thread must wait for the interpreter's lock, so reads should be few.
_PIPE_BYTES = 2**20
# The last is what `worker_count` goes by, so a worker starts no workers of its own.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1"
)
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from radbench.core.pool import _serve; _serve()"


class Pool:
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
