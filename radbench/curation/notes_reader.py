"""Streaming NOTEEVENTS, which is 4 GB of text, in blocks of a few megabytes.

One thread unzips, a second parses, and the caller's thread gets only the rows that it asked for.
"""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq
from isal import igzip, igzip_lib, igzip_threaded

from radbench.core import limits
from radbench.core.columns import Column, positions
from radbench.core.delimited import Layout, find_layout, is_padded
from radbench.core.errors import RadbenchError
from radbench.core.progress import progress, track
from radbench.core.tables import format_of, read_table
from radbench.core.text_files import GZIP_MAGIC, encoding_of, incomplete, open_bytes

T = TypeVar("T")
BLOCK_BYTES = 4 * 2**20
COLUMNS = (
    Column("row_id", ("id", "note_id")),
    Column("subject_id", ("patient_id",)),
    Column("category"),
    Column("description"),
    Column("iserror", required=False),
    Column("text", ("note_text", "note")),
)


def read_notes(path: Path, select: Callable[[pa.Table], pa.Table]) -> Iterator[pa.Table]:
    """What `select` keeps of each block. Cells are bytes, since only those that are kept are worth decoding."""
    return _in_background(map(select, _blocks(path)))


def _blocks(path: Path) -> Iterator[pa.Table]:
    kind = format_of(path)
    if kind == "parquet":
        return _parquet_blocks(path)
    if kind == "delimited":
        layout = find_layout(path, COLUMNS)
        with open_bytes(path) as stream:
            head = stream.read(2**16)
        if (
            encoding_of(head) == "utf-8-sig"
            and b"\n" in head
            and b"\r" not in head.partition(b"\n")[0][:-1]
            and not is_padded(path, layout)
        ):
            return _csv_blocks(path, layout)
    return _converted_blocks(path)


def _parquet_blocks(path: Path) -> Iterator[pa.Table]:
    try:
        file = pq.ParquetFile(path, pre_buffer=False, buffer_size=BLOCK_BYTES)
        names = file.schema_arrow.names
        found = positions(names, COLUMNS, path)
        with progress(f"Reading {path.name}", file.metadata.num_rows) as advance:
            for batch in file.iter_batches(4096, columns=[names[at] for at in found.values()]):
                yield pa.table(
                    {
                        name: batch[names[at]].cast(pa.string()).cast(pa.binary()).fill_null(b"")
                        for name, at in found.items()
                    }
                )
                advance(batch.num_rows)
    except (pa.ArrowException, OSError):
        raise incomplete(path) from None


def _converted_blocks(path: Path) -> Iterator[pa.Table]:
    """Forms that Arrow cannot parse, such as UTF-16 or a workbook."""
    records = track(read_table(path, COLUMNS), f"Reading {path.name}")
    while rows := [record.cells for record in islice(records, 4096)]:
        yield pa.table({name: pa.array([row.get(name, "") for row in rows], pa.binary()) for name in rows[0]})


def _csv_blocks(path: Path, layout: Layout) -> Iterator[pa.Table]:
    found = positions(layout.header, COLUMNS, path)
    name_at = {at: name for name, at in found.items()}
    names = [name_at.get(at, f"unused {at}") for at in range(len(layout.header))]
    parsing = arrow_csv.ParseOptions(
        delimiter=layout.separator,
        newlines_in_values=True,
        invalid_row_handler=lambda row: "error" if row.text.strip(f' \t\r\n"{layout.separator}') else "skip",
    )
    converting = arrow_csv.ConvertOptions(include_columns=list(found), column_types=dict.fromkeys(found, pa.binary()))
    rows = 0
    for block in _whole_rows(path, layout.lines_above + 1):
        reading = arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1)
        try:
            table = arrow_csv.read_csv(pa.BufferReader(block), reading, parsing, converting)
        except pa.ArrowInvalid:  # its message quotes the row
            raise RadbenchError(
                f"{path}: after {rows:,} good rows, a block has a row without the header's {len(names)} fields. "
                "The file is incomplete or was edited; download or export it again."
            ) from None
        rows += table.num_rows
        yield table


def _whole_rows(path: Path, header_lines: int) -> Iterator[memoryview]:
    """Blocks that end at a line break outside quotes."""
    with ExitStack() as stack:
        raw = stack.enter_context(path.open("rb"))
        advance = stack.enter_context(progress(f"Reading {path.name}", path.stat().st_size))
        stream: IO[bytes] = raw
        if raw.peek(2).startswith(GZIP_MAGIC):
            stream = stack.enter_context(igzip_threaded.open(raw, "rb", threads=1, block_size=BLOCK_BYTES))
        rest, position = b"", 0
        try:
            for _ in range(header_lines):
                stream.readline()
            while True:
                buffer = bytearray(len(rest) + BLOCK_BYTES)
                buffer[: len(rest)] = rest
                if not (size := stream.readinto(memoryview(buffer)[len(rest) :])):  # type: ignore[attr-defined]
                    break
                size += len(rest)
                end = _last_row_end(buffer, size)
                rest = bytes(memoryview(buffer)[end:size])
                if len(rest) > limits.LINE_CHARACTERS:
                    raise RadbenchError(
                        f"{path} has a row of over {limits.LINE_CHARACTERS:,} characters, which is the limit. "
                        "A quotation mark is probably unpaired; download or export the file again."
                    )
                if end:
                    yield memoryview(buffer)[:end]
                advance(-position + (position := raw.tell()))
        except (EOFError, igzip_lib.IsalError, igzip.BadGzipFile):
            raise incomplete(path) from None
    if rest.count(b'"') % 2:
        raise incomplete(path)
    if rest.strip():
        yield memoryview(rest + b"\n")


def _last_row_end(buffer: bytearray, size: int) -> int:
    quotes = np.count_nonzero(np.frombuffer(buffer, np.uint8, size) == ord('"'))
    end = size
    while (line_break := buffer.rfind(b"\n", 0, end)) >= 0:
        quotes -= buffer.count(b'"', line_break, end)
        if quotes % 2 == 0:
            return line_break + 1
        end = line_break
    return 0


def _in_background(items: Iterator[T]) -> Iterator[T]:
    """Run an iterator a few items ahead, in a thread."""
    ready: queue.Queue[tuple[bool, Any]] = queue.Queue(maxsize=8)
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

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        while not (message := ready.get())[0]:
            yield message[1]
        if message[1]:
            raise message[1]
    finally:
        abandoned.set()
        while thread.is_alive():
            with suppress(queue.Empty):
                ready.get(timeout=0.01)
