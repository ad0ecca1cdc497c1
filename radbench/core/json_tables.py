"""Tables as JSON Lines, as a JSON array, or as an object from id to value."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from radbench.core import limits
from radbench.core.columns import Column, locate
from radbench.core.files import PathLike
from radbench.core.records import Record, read_objects, records_of_objects
from radbench.core.text_files import (
    lines_of,
    open_text,
    parse_json,
    read_json,
    suffix_of,
)


def read_json_table(path: PathLike, columns: Sequence[Column]) -> Iterator[Record]:
    if _is_json_lines(path, columns):
        lines = ((number, line) for number, line in enumerate(lines_of(path), 1) if line.strip())
        return records_of_objects(((f"line {n}", parse_json(line, path, n)) for n, line in lines), columns, path)
    return read_objects(_rows_in(read_json(path), columns), columns, str(path))


def _is_json_lines(path: PathLike, columns: Sequence[Column]) -> bool:
    with open_text(path) as text:
        first, _, rest = text.read(2 * limits.REPORT_CHARACTERS).lstrip().partition("\n")
    try:
        value = json.loads(first, strict=False)
    except (ValueError, RecursionError):
        return first.startswith('{"') and suffix_of(path) in (".jsonl", ".ndjson")
    if not isinstance(value, dict):
        return False
    is_flat = not any(isinstance(cell, dict) or (isinstance(cell, list) and len(cell) > 1) for cell in value.values())
    return bool(rest.strip()) or (is_flat and bool(locate(list(value), columns)))


def _rows_in(document: Any, columns: Sequence[Column]) -> list[Any]:
    """The rows of a JSON array, of arrays under keys, or of an object from id to value."""
    if isinstance(document, list):
        return document
    groups = {key: rows for key, rows in document.items() if isinstance(rows, list) and rows}
    if groups and all(isinstance(rows[0], dict) for rows in groups.values()):
        named = len(groups) > 1
        return [
            {"split": key, **row} if named and isinstance(row, dict) else row for key in groups for row in groups[key]
        ]
    if locate(list(document), columns):
        return [document]
    key, value = columns[0].name, columns[1].name
    return [{key: name, **row} if isinstance(row, dict) else {key: name, value: row} for name, row in document.items()]
