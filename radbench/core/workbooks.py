"""Excel workbooks: the first sheet and row that name the columns."""

import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from radbench.core import delimited
from radbench.core.columns import Column, is_header, locate
from radbench.core.errors import RadbenchError
from radbench.core.files import PathLike
from radbench.core.records import Record, records_of_grid
from radbench.core.text_files import (
    incomplete,
    open_bytes,
)


def read_workbook(path: PathLike, columns: Sequence[Column]) -> Iterator[Record]:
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
        yield from records_of_grid([cell or "" for cell in header], rows, columns, path)


def _unescaped(cell: Any) -> Any:
    return cell.replace("_x000D_", "\r") if isinstance(cell, str) else cell
