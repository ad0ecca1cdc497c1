"""CSV that a spreadsheet opens as text, never as formulas."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from radbench.core.files import PathLike, write_text

_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def with_header(records: Sequence[Mapping[str, Any]]) -> list[list[Any]]:
    """The first record's keys, then the values of each."""
    return [list(records[0]), *(list(record.values()) for record in records)]


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def write_csv(path: PathLike, rows: Iterable[Sequence[Any]]) -> None:
    write_text(path, csv_text(rows))
