"""One reader for every table that a user hands in: CSV, TSV, JSON, JSON Lines, Parquet or Excel."""

from collections.abc import Iterator, Sequence
from itertools import chain

from radbench.core import delimited
from radbench.core.columns import Column, locate, positions
from radbench.core.errors import RadbenchError
from radbench.core.files import PathLike
from radbench.core.json_tables import read_json_table
from radbench.core.records import Record, read_objects, records_of_grid
from radbench.core.text_files import (
    incomplete,
    lines_of,
    open_bytes,
    open_text,
    suffix_of,
)
from radbench.core.workbooks import read_workbook

TABLE_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx"}


def read_table(path: PathLike, columns: Sequence[Column]) -> Iterator[Record]:
    """Stream the rows of a file, leaving out the empty ones."""
    readers = {"parquet": _parquet, "excel": read_workbook, "json": read_json_table, "delimited": _delimited}
    return readers[format_of(path)](path, columns)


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


def _delimited(path: PathLike, columns: Sequence[Column]) -> Iterator[Record]:
    layout = delimited.find_layout(path, columns)
    rows = ((f"line {line}", cells) for line, cells in delimited.rows_of(path, layout))
    return records_of_grid(layout.header, rows, columns, path)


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
