"""Timing for the benchmarks. Each side runs in a process of its own, so that its peak memory is its own."""

import os
import pickle
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
# A forked process inherits its parent's peak, so the parent of whatever is measured must be small.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
open(sys.argv[1], "w").write(f"{time.perf_counter() - start} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_gb: float
    output: Any


def time_command(words: Sequence[object], repeats: int = 1) -> Timing:
    """The median of the repeats. The output is the command's stdout."""
    timings = []
    with tempfile.NamedTemporaryFile("r") as usage:
        for _ in range(repeats):
            done = subprocess.run(
                [sys.executable, "-c", _LAUNCHER, usage.name, *map(str, words)], capture_output=True, text=True
            )
            if done.returncode:
                sys.exit(done.stderr)
            seconds, peak = map(float, Path(usage.name).read_text().split())
            timings.append(Timing(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9, done.stdout))
    return sorted(timings, key=lambda timing: timing.seconds)[repeats // 2]


def time_radbench(*words: object, repeats: int = 1) -> Timing:
    return time_command([Path(sys.executable).with_name("radbench"), *words], repeats)


def time_function(function: Callable[..., Any], *arguments: Any) -> Timing:
    """A function of the running script, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        call = Path(folder) / "call"
        call.write_bytes(pickle.dumps(arguments))
        timing = time_command([sys.executable, __file__, Path(sys.argv[0]).stem, function.__name__, call])
        return Timing(timing.seconds, timing.peak_gb, pickle.loads(call.read_bytes()))


def clocked(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def report(work: str, ours: Timing, peer: Timing) -> None:
    print(
        f"{work}: radbench {ours.seconds:.2f} s, {ours.peak_gb:.2f} GB; peer {peer.seconds:.2f} s, "
        f"{peer.peak_gb:.2f} GB; "
        f"{peer.seconds / ours.seconds:.2f} times as fast",
        flush=True,
    )


def require_agreement(agrees: bool, what: str) -> None:
    if not agrees:
        sys.exit(f"radbench and its peer disagree on {what}.")


def describe_machine() -> None:
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}", flush=True)


if __name__ == "__main__":
    from importlib import import_module

    sys.path.insert(0, str(ROOT))
    module, name, call_file = sys.argv[1:]
    value = getattr(import_module(module), name)(*pickle.loads(Path(call_file).read_bytes()))
    Path(call_file).write_bytes(pickle.dumps(value))
