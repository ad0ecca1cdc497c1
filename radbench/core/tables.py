"""One reader for every table that a user hands in: CSV, TSV, JSON, JSON Lines, Parquet, Excel or a data frame."""

import json
import math
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from radbench.core import delimited, limits
from radbench.core.columns import Column, is_header, locate, positions
from radbench.core.errors import RadbenchError
from radbench.core.files import PathLike
from radbench.core.text_files import (
    incomplete,
    lines_of,
    open_bytes,
    open_text,
    parse_json,
    read_json,
    suffix_of,
    unix_lines,
)

TABLE_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx"}


class Record(NamedTuple):
    """A row's place, such as `line 7`, and its cells as text. A column that the table lacks has no key."""

    place: str
    cells: dict[str, str]


def read_table(path: PathLike, columns: Sequence[Column]) -> Iterator[Record]:
    """Stream the rows of a file, leaving out the empty ones."""
    readers = {"parquet": _parquet, "excel": _excel, "json": _json, "delimited": _delimited}
    return readers[format_of(path)](path, columns)


def read_objects(rows: Any, columns: Sequence[Column], source: str) -> Iterator[Record]:
    """The same for a pandas or polars data frame, or any dictionaries."""
    if hasattr(rows, "iter_rows"):
        rows = rows.iter_rows(named=True)
    elif hasattr(rows, "reset_index"):
        index_is_a_column = rows.index.name is not None and rows.index.name not in rows.columns
        frame = rows.reset_index() if index_is_a_column else rows
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return _objects(((f"row {number}", row) for number, row in enumerate(rows, 1)), columns, source)


def format_of(path: PathLike) -> str:
    """Judged by content, since names lie."""
    with open_bytes(path) as stream:
        magic = stream.read(4)
    if magic == b"PAR1":
        return "parquet"
    if magic == b"PK\x03\x04":
        return "excel"
    if magic == b"\xd0\xcf\x11\xe0":
        raise RadbenchError(f"{path} is an old or encrypted Excel file. Save it as .xlsx or CSV.")
    with open_text(path) as text:
        start = "".join(text.read(4096).split())[:2]
    looks_like_json = start in ('{"', "[{") or (start[:1] in ("{", "[") and "json" in suffix_of(path))
    return "json" if looks_like_json else "delimited"


def is_plain_lines(path: PathLike, columns: Sequence[Column]) -> bool:
    """Whether a file is one text a line, with no header."""
    if suffix_of(path) in TABLE_SUFFIXES or format_of(path) != "delimited":
        return False
    if not any(line.strip() for line in lines_of(path)):
        return True
    return len(locate(delimited.find_layout(path, columns).header, columns)) < 2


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


def _grid(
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
        yield Record(
            place, {name: as_text(row[at], source, place) if at < len(row) else "" for name, at in found.items()}
        )


def _delimited(path: PathLike, columns: Sequence[Column]) -> Iterator[Record]:
    layout = delimited.find_layout(path, columns)
    rows = ((f"line {line}", cells) for line, cells in delimited.rows_of(path, layout))
    return _grid(layout.header, rows, columns, path)


def _parquet(path: PathLike, columns: Sequence[Column]) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with open_bytes(path) as stream:
            file = pq.ParquetFile(stream)
            names = file.schema_arrow.names
            wanted = [names[at] for at in positions(names, columns, path).values()]
            rows = chain.from_iterable(batch.to_pylist() for batch in file.iter_batches(4096, columns=wanted))
            yield from read_objects(rows, columns, str(path))
    except (pa.ArrowException, OSError):
        raise incomplete(path) from None


def _excel(path: PathLike, columns: Sequence[Column]) -> Iterator[Record]:
    import openpyxl

    from radbench.core.archives import check_unpacked_size

    with open_bytes(path) as stream:
        try:
            check_unpacked_size(path, [member.file_size for member in zipfile.ZipFile(stream).infolist()])
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        except zipfile.BadZipFile:
            raise incomplete(path) from None
        except (KeyError, OSError):
            raise RadbenchError(f"{path} is a zip archive, not a table. Unpack it and name the file inside.") from None
        tops = [
            (sheet, number, row)
            for sheet in book.worksheets
            for number, row in enumerate(islice(sheet.values, delimited.HEADER_SEARCH_LINES), 1)
            if any(cell is not None for cell in row)
        ]
        if not tops:
            raise RadbenchError(f"{path} is empty. Check that it is the right file.")
        sheet, number, header = max(tops, key=lambda top: (is_header(top[2], columns), len(locate(top[2], columns))))
        rows = (
            (f"row {at}", [_unescaped(cell) for cell in row] + [None] * (len(header) - len(row)))
            for at, row in islice(enumerate(sheet.values, 1), number, None)
        )
        yield from _grid([cell or "" for cell in header], rows, columns, path)


def _unescaped(cell: Any) -> Any:
    return cell.replace("_x000D_", "\r") if isinstance(cell, str) else cell


def _json(path: PathLike, columns: Sequence[Column]) -> Iterator[Record]:
    if _is_json_lines(path, columns):
        lines = ((number, line) for number, line in enumerate(lines_of(path), 1) if line.strip())
        return _objects(((f"line {n}", parse_json(line, path, n)) for n, line in lines), columns, path)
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


def _objects(rows: Iterable[tuple[str, Any]], columns: Sequence[Column], source: object) -> Iterator[Record]:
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
        cells = {name: as_text(row[key], source, place) for name, key in keys_by_shape[shape].items()}
        if any(cells.values()) or len(cells) == 1:
            yield Record(place, cells)
