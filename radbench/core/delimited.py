"""CSV and its relatives: find the separator and the header, then read the rows."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from radbench.core import limits
from radbench.core.columns import Column, is_header, locate
from radbench.core.errors import RadbenchError
from radbench.core.files import PathLike
from radbench.core.text_files import lines_of

SEPARATORS = ",\t;|"
HEADER_SEARCH_LINES = 30


@dataclass(frozen=True)
class Layout:
    separator: str
    lines_above: int
    header: list[str]


def find_layout(path: PathLike, columns: Sequence[Column]) -> Layout:
    """The first line that names the columns under some separator, or failing that the nearest miss."""
    csv.field_size_limit(limits.LINE_CHARACTERS)
    candidates = [
        Layout(separator, number, next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True), []))
        for number, line in enumerate(islice(lines_of(path), HEADER_SEARCH_LINES))
        if line.strip() and not re.fullmatch(r'"?sep=.?"?\s*', line)
        for separator in SEPARATORS
    ]
    if not candidates:
        raise RadbenchError(f"{path} is empty. Check that it is the right file and was written to the end.")

    def fit(layout: Layout) -> tuple[bool, int, int, int]:
        return (
            is_header(layout.header, columns),
            len(locate(layout.header, columns)),
            -layout.lines_above,
            len(layout.header),
        )

    return max(candidates, key=fit)


def rows_of(path: PathLike, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Each row below the header, with the line that it starts on."""
    # Many programs write tab-separated text without quoting, so that a quotation mark is part of the text.
    quoted = layout.separator != "\t" or _is_well_quoted(path, layout)
    reader = csv.reader(
        islice(lines_of(path), layout.lines_above + 1, None),
        delimiter=layout.separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=layout.separator != "\t" and is_padded(path, layout),
        strict=True,
    )
    line = first = layout.lines_above + 2
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(layout.header) :]):
                raise RadbenchError(
                    f"{path}, line {line}: {len(cells)} fields under {len(layout.header)} column names. "
                    f"Put text that holds {layout.separator!r} in double quotes."
                )
            yield line, cells
            line = first + reader.line_num
    except csv.Error:
        raise RadbenchError(
            f"{path}, line {line}: a quoted field is not closed properly. "
            'Double each " inside a text; if this is the last row, the file is incomplete.'
        ) from None


def is_padded(path: PathLike, layout: Layout) -> bool:
    return f"{layout.separator} " in next(islice(lines_of(path), layout.lines_above, None))


def _is_well_quoted(path: PathLike, layout: Layout) -> bool:
    try:
        for _ in csv.reader(islice(lines_of(path), layout.lines_above, None), delimiter="\t", strict=True):
            pass
    except csv.Error:
        return False
    return True
