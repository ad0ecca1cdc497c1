"""Tables on stdout; warnings, notes and progress on stderr."""

import json
import logging
import os
import re
import sys
import threading
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from radbench.core import progress
from radbench.core.errors import RadbenchWarning, count_of
from radbench.core.rendering.display import table_lines

_SECONDS_BETWEEN_LINES = 30
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """A user's text may hold escape codes, which a terminal would obey. They are spelled out."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str = "", **style: Any) -> None:
    click.secho(harmless(text), **style)


def heading(text: str) -> None:
    say(text, bold=True)


def show_document(text: str) -> None:
    """What is meant for a file is UTF-8, whatever the terminal's encoding."""
    click.echo(harmless(text).encode(), nl=False)


def show_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=1))


def show_json_lines(rows: Sequence[Any], noun: str, written_to: str | None) -> None:
    """Rows that went to a file are only counted."""
    if written_to:
        note(f"Wrote {count_of(len(rows), noun)} to {written_to}.")
    else:
        click.echo("\n".join(map(json.dumps, rows)))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str) -> None:
    for number, line in enumerate(table_lines(header, rows, align)):
        say(line, dim=number == 0)


def note(text: str) -> None:
    sys.stderr.write(f"{harmless(text)}\n")  # not click.echo, which would write under a progress bar


def is_first_process() -> bool:
    """Of several training processes, only the first speaks."""
    return os.environ.get("RANK", "0") == "0"


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def reporting_to_stderr() -> Iterator[None]:
    is_first = is_first_process()
    said: set[str] = set()

    def show_warning(message: Warning | str, category: type[Warning], *_: Any) -> None:
        if is_first and str(message) not in said:
            said.add(str(message))
            note(f"Warning: {message}")

    handler, level, propagates = _Notes(), progress.log.level, progress.log.propagate
    progress.log.setLevel(logging.INFO if is_first else logging.ERROR)
    progress.log.addHandler(handler)
    progress.log.propagate = False
    try:
        with (
            warnings.catch_warnings(),
            progress.shown_with(_Bars().show if is_first and sys.stderr.isatty() else _lines),
        ):
            warnings.simplefilter("always", RadbenchWarning)
            warnings.showwarning = show_warning  # type: ignore[assignment]
            yield
    finally:
        progress.log.removeHandler(handler)
        progress.log.setLevel(level)
        progress.log.propagate = propagates


class _Bars:
    """Progress bars that vanish when their work is done."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bars: Any = None

    @contextmanager
    def show(self, description: str, total: int | None) -> Iterator[progress.Advance]:
        from rich import progress as rich
        from rich.console import Console

        with self._lock:
            if self._bars is None:
                columns = (
                    rich.TextColumn("{task.description}", markup=False),
                    rich.BarColumn(),
                    rich.TaskProgressColumn(text_format_no_percentage="{task.completed:,.0f}"),
                    rich.TimeRemainingColumn(),
                )
                self._bars = rich.Progress(
                    *columns,
                    console=Console(stderr=True),
                    transient=True,
                    redirect_stdout=False,
                    speed_estimate_period=300,
                    refresh_per_second=4,
                )
                self._bars.start()
            bars, task = self._bars, self._bars.add_task(harmless(description), total=total)
        try:
            yield lambda steps: bars.advance(task, steps)
        finally:
            with self._lock:
                bars.remove_task(task)
                if not bars.tasks:
                    bars.stop()
                    self._bars = None


@contextmanager
def _lines(description: str, total: int | None) -> Iterator[progress.Advance]:
    """For a log file: a line now and then."""
    start = last = time.monotonic()
    done = already = 0

    def advance(steps: int) -> None:
        nonlocal done, already, last
        now = time.monotonic()
        already += steps if not done and now - start < 0.01 else 0  # resumed work says nothing about the speed
        done += steps
        if now - last > _SECONDS_BETWEEN_LINES and done > already:
            last = now
            left = (now - start) * ((total or 0) - done) / (done - already) / 60
            progress.log.info(
                "%s: %s", description, f"{done / total:.0%}, about {left:.1f} min left" if total else f"{done:,}"
            )

    yield advance
