"""The rows of any table, as text under radbench's own column names."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from radbench.core import limits
from radbench.core.columns import Column, positions
from radbench.core.errors import RadbenchError
from radbench.core.text_files import (
    unix_lines,
)


class Record(NamedTuple):
    """A row's place, such as `line 7`, and its cells as text. A column that the table lacks has no key."""

    place: str
    cells: dict[str, str]


def read_objects(rows: Any, columns: Sequence[Column], source: str) -> Iterator[Record]:
    """The records of a pandas or polars data frame, or any dictionaries."""
    if hasattr(rows, "iter_rows"):
        rows = rows.iter_rows(named=True)
    elif hasattr(rows, "reset_index"):
        index_is_a_column = rows.index.name is not None and rows.index.name not in rows.columns
        frame = rows.reset_index() if index_is_a_column else rows
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return records_of_objects(((f"row {number}", row) for number, row in enumerate(rows, 1)), columns, source)


def as_text(value: Any, source: object, place: str) -> str:
    if isinstance(value, str):
        if len(value) > limits.REPORT_CHARACTERS:
            raise RadbenchError(
                f"{source}, {place}: a text of {len(value):,} characters is over the limit of "
                f"{limits.REPORT_CHARACTERS:,}. Shorten it, or check the file's quoting."
            )
        # JSON can hold half of a surrogate pair, which no other format can.
        return unix_lines(value if value.isascii() else value.encode(errors="replace").decode())
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list | tuple) and len(value) == 1 and isinstance(value[0], str):
        return as_text(value[0], source, place)
    if isinstance(value, list | tuple | dict | bytes):
        raise RadbenchError(f"{source}, {place}: a cell holds {type(value).__name__}, not text. Give one text a cell.")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def records_of_grid(
    header: Sequence[Any], rows: Iterable[tuple[str, Sequence[Any]]], columns: Sequence[Column], source: object
) -> Iterator[Record]:
    found = positions(header, columns, source)
    needed = max((found[column.name] for column in columns if column.required), default=0)
    for place, row in rows:
        if all(cell is None or not str(cell).strip() for cell in row):
            continue
        if len(row) <= needed:
            raise RadbenchError(
                f"{source}, {place}: {len(row)} of {len(header)} fields. Fill in the row or remove it, "
                "and put text that has line breaks in double quotes."
            )
        yield _record({name: row[at] if at < len(row) else "" for name, at in found.items()}, source, place)


def records_of_objects(rows: Iterable[tuple[str, Any]], columns: Sequence[Column], source: object) -> Iterator[Record]:
    keys_by_shape: dict[tuple[Any, ...], dict[str, Any]] = {}
    for place, row in rows:
        if not isinstance(row, Mapping):
            raise RadbenchError(
                f"{source}, {place}: expected an object with named fields, such as '{columns[0].name}'."
            )
        if not row:
            continue
        shape = tuple(row)
        if shape not in keys_by_shape:
            found = positions(shape, columns, f"{source}, {place},")
            keys_by_shape[shape] = {name: shape[at] for name, at in found.items()}
        record = _record({name: row[key] for name, key in keys_by_shape[shape].items()}, source, place)
        if any(record.cells.values()) or len(record.cells) == 1:
            yield record


def _record(values: Mapping[str, Any], source: object, place: str) -> Record:
    cells = {name: as_text(value, source, place) for name, value in values.items()}
    return Record(place, {name: plain_id(text) if name.endswith("id") else text for name, text in cells.items()})


def plain_id(text: str) -> str:
    """pandas writes the id 52 as `52.0` if its column has a gap. Leading zeros are part of an id."""
    text = text.strip()
    return match[1] if "." in text and (match := re.fullmatch(r"(\d+)\.0+", text)) else text
