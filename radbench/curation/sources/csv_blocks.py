"""A large CSV file as blocks of rows whose cells are located, but not yet read.

Nearly all of NOTEEVENTS is quoted text that a build does not want. A parser looks at each of those bytes; here they
cost one vectorized search for quotation marks, and only the few bytes outside quotes are searched for separators.
That is why pyarrow's reader is not used: a whole build is markedly slower with it.
"""

import os
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from radbench.core import limits
from radbench.core.errors import RadbenchError
from radbench.core.progress import progress
from radbench.core.text_files import encoding_of, incomplete, open_bytes
from radbench.io.formats.delimited import Layout

BLOCK_BYTES = 8 * 2**20
_PIECE_BYTES = 2**18
_QUOTE, _LINE_BREAK, _RETURN = b'"\n\r'
# Each buffer begins with this much free space, for the row that the last block left unfinished.
_ROOM = limits.LINE_CHARACTERS
_BUFFERS = 8


class CsvBlock:
    def __init__(self, content: NDArray[np.uint8], edges: NDArray[np.int32], first_cells: NDArray[np.int64]) -> None:
        """Cell i runs from `edges[i]` to `edges[i + 1]`, with its separator. A row's cells follow its first."""
        self._cells = _stretches(content, edges)
        self._first_cells = first_cells

    def distinct(self, column: int) -> tuple[NDArray[np.int32], list[str]]:
        """A column's distinct values, and which of them each row has."""
        encoded = self._cells.take(self._first_cells + column).dictionary_encode()
        return encoded.indices.to_numpy(), texts_of(encoded.dictionary)

    def cells(self, column: int, rows: NDArray[np.int64] | slice) -> pa.Array:
        """A copy of their bytes, which `texts_of` reads."""
        return self._cells.take(self._first_cells[rows] + column)


def texts_of(cells: pa.Array) -> list[str]:
    content = bytes(cells.buffers()[2] or b"")[: cells.total_values_length]
    if not content.isascii() or 0 in content:
        texts = [cell.decode(encoding_of(cell)) for cell in cells.to_pylist()]
    elif content and _QUOTE not in content and _RETURN not in content:
        return content.decode().split(chr(content[-1]))[:-1]  # each cell ends in its separator, and holds no other
    else:
        texts = cells.view(pa.string()).to_pylist()
    return list(map(_unquoted, texts))


def _unquoted(cell: str) -> str:
    if cell[0] != '"':
        return cell[:-1].removesuffix("\r")
    text = cell[1 : -3 if cell[-2] == "\r" else -2]
    return text.replace('""', '"') if '"' in text else text  # one character is found much faster than two


def csv_blocks(path: Path, layout: Layout) -> Iterator[CsvBlock]:
    """Buffers are used again, so each block is valid only until the next."""
    rest, rows = np.empty(0, np.uint8), 0
    with closing(_read_ahead(path, layout.lines_above + 1)) as stretches:
        for buffer, size in stretches:
            if not size:
                buffer[_ROOM] = _LINE_BREAK  # the last row may lack one
            data = buffer[_ROOM - len(rest) : _ROOM + (size or 1)]
            data[: len(rest)] = rest
            quotes = _without_inch_marks(data, _quotes_in(data), ord(layout.separator))
            edges, last_cells = _locate_cells(data, quotes, ord(layout.separator))
            first_cells = np.concatenate([[0], last_cells + 1])
            is_whole = np.diff(first_cells) == len(layout.header)
            for row in np.flatnonzero(~is_whole):
                line = data[edges[first_cells[row]] : edges[first_cells[row + 1]]].tobytes()
                if line.strip(f' \t\r\n"{layout.separator}'.encode()):
                    raise _ragged(path, rows + int(is_whole[:row].sum()) + 1, layout)
            rows += int(is_whole.sum())
            yield CsvBlock(data, edges, first_cells[:-1][is_whole])
            rest = data[edges[first_cells[-1]] :].copy()
            if len(rest) > limits.LINE_CHARACTERS:
                raise RadbenchError(
                    f"{path} has a row of over {limits.LINE_CHARACTERS:,} characters, which is the limit. "
                    "A quotation mark is probably unpaired; download or export the file again."
                )
    if len(rest):
        raise incomplete(path)


def _ragged(path: Path, row: int, layout: Layout) -> RadbenchError:
    return RadbenchError(
        f"{path}, row {row:,}: it does not have the header's {len(layout.header)} fields. "
        "The file is incomplete or was edited; download or export it again."
    )


def _quotes_in(data: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Piece by piece, so that the comparison's result stays in the processor's cache."""
    starts = range(0, len(data), _PIECE_BYTES)
    return np.concatenate([(data[at : at + _PIECE_BYTES] == _QUOTE).nonzero()[0] + at for at in starts])


def _without_inch_marks(data: NDArray[np.uint8], quotes: NDArray[np.int64], separator: int) -> NDArray[np.int64]:
    """A quotation mark opens a quote only at the start of a cell, or right after one that closed it."""
    opening = quotes[::2]
    before = data[opening - 1]
    if ((before == separator) | (before == _LINE_BREAK) | (before == _QUOTE) | (opening == 0)).all():
        return quotes
    starts_cell = (quotes == 0) | np.isin(data[quotes - 1], (separator, _LINE_BREAK))
    kept: list[int] = []
    for place, is_at_start in zip(quotes.tolist(), starts_cell.tolist(), strict=True):
        if len(kept) % 2 or is_at_start or (kept and kept[-1] == place - 1):
            kept.append(place)
    return np.array(kept, np.int64)


def _locate_cells(
    data: NDArray[np.uint8], quotes: NDArray[np.int64], separator: int
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The edges of the cells, and the numbers of those that end a row."""
    # Every other stretch lies outside quotes. Those are put end to end, searched, and the finds are shifted back.
    bounds = np.concatenate([[0], quotes, [len(data)]], dtype=np.int32)
    outside = _stretches(data, bounds).take(np.arange(0, len(bounds) - 1, 2))
    offsets = np.frombuffer(outside.buffers()[1], np.int32, len(outside) + 1)
    characters = np.frombuffer(outside.buffers()[2], np.uint8, offsets[-1])
    marks = np.flatnonzero((characters == separator) | (characters == _LINE_BREAK))
    ends = marks + np.repeat(bounds[:-1:2] - offsets[:-1] + 1, np.diff(marks.searchsorted(offsets)))
    return np.concatenate([[0], ends], dtype=np.int32), np.flatnonzero(characters[marks] == _LINE_BREAK)


def _stretches(data: NDArray[np.uint8], edges: NDArray[np.int32]) -> pa.Array:
    return pa.Array.from_buffers(pa.binary(), len(edges) - 1, [None, pa.py_buffer(edges), pa.py_buffer(data)])


def _read_ahead(path: Path, header_lines: int) -> Generator[tuple[NDArray[np.uint8], int], None, None]:
    """Buffers, each with the number of its new bytes, of which the last has none. A thread unzips into them."""
    with (
        open_bytes(path) as stream,
        progress(f"Reading {path.name}", path.stat().st_size) as advance,
        ThreadPoolExecutor(1) as thread,
    ):
        for _ in range(header_lines):
            stream.readline()

        def fill(buffer: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], int]:
            # A gzip file's own `readinto` would make a copy of all that it unzips.
            unzipped: Any = getattr(stream, "_buffer", stream)
            return buffer, unzipped.readinto(buffer[_ROOM:].data)

        filling = deque(thread.submit(fill, np.empty(_ROOM + BLOCK_BYTES, np.uint8)) for _ in range(_BUFFERS))
        position, size = 0, 1
        while size:
            buffer, size = filling.popleft().result()
            previous, position = position, os.lseek(stream.fileno(), 0, os.SEEK_CUR)
            advance(position - previous)
            yield buffer, size
            filling.append(thread.submit(fill, buffer))
