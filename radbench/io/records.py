"""A table of any format, and its rows as text under radbench's own column names."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

from radbench.core import limits
from radbench.core.errors import RadbenchError
from radbench.core.text_files import unix_lines
from radbench.io.columns import Column, plain, positions

# The cell of a row that does not have the column at all, as opposed to an empty one.
ABSENT: Any = type("Absent", (), {"__repr__": lambda self: "ABSENT"})()
_UNKNOWN_PATIENT = {"na", "n/a", "<na>", "#n/a", "nan", "null", "none", "unknown", "\\n", "-", ".", "?"}
_SAMPLE_ROWS = 1000

# A row's place, such as `line 7`, and its cells.
PlacedCells = tuple[str, Sequence[Any]]


class Record(NamedTuple):
    """A row's place, such as `line 7`, and its cells as text. A column that the table lacks has no key."""

    place: str
    cells: dict[str, str]


@dataclass
class Table:
    source: str
    # For rows that name their own fields, as in JSON, it grows as they are read.
    header: list[str]
    rows: Iterable[PlacedCells]

    @classmethod
    def of_objects(cls, objects: Iterable[tuple[str, Any]], source: str) -> "Table":
        table = cls(source, [], ())
        table.rows = table._aligned(objects)
        table.sample()
        return table

    @classmethod
    def of_frame(cls, rows: Any, source: str) -> "Table":
        """From a pandas or polars data frame, or any dictionaries."""
        if hasattr(rows, "iter_rows"):
            rows = rows.iter_rows(named=True)
        elif hasattr(rows, "reset_index"):
            index_is_a_column = rows.index.name is not None and rows.index.name not in rows.columns
            frame = rows.reset_index() if index_is_a_column else rows
            cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
            return cls(source, list(map(str, frame.columns)), numbered(cells))
        return cls.of_objects(numbered(rows), source)

    def _aligned(self, objects: Iterable[tuple[str, Any]]) -> Iterator[PlacedCells]:
        places_by_shape: dict[tuple[Any, ...], list[int]] = {}
        whole_shape = None  # that of a row with all columns so far, in their order
        for place, row in objects:
            if type(row) is not dict and not isinstance(row, Mapping):
                raise RadbenchError(f"{self.source}, {place}: expected an object with named fields, such as 'id'.")
            if (shape := tuple(row)) == whole_shape:
                yield place, [*row.values()]
                continue
            if shape not in places_by_shape:
                places_by_shape[shape] = self._places_of(shape)
                whole_shape = shape if places_by_shape[shape] == [*range(len(self.header))] else None
            cells = [ABSENT] * len(self.header)
            for at, value in zip(places_by_shape[shape], row.values(), strict=True):
                cells[at] = value
            yield place, cells

    def _places_of(self, names: Sequence[Any]) -> list[int]:
        places: list[int] = []
        for name in names:
            same = (at for at, known in enumerate(self.header) if plain(known) == plain(name) and at not in places)
            places.append(next(same, len(self.header)))
            if places[-1] == len(self.header):
                self.header.append(str(name))
        return places

    def sample(self) -> Sequence[PlacedCells]:
        """The first rows, or all of a table that is held in a list. They are still there to be read."""
        if isinstance(self.rows, list):
            return self.rows
        rest = iter(self.rows)
        first = list(islice(rest, _SAMPLE_ROWS))
        self.rows = chain(first, rest)
        return first

    def values(self, column: int) -> list[Any]:
        """A column's cells in the sample."""
        return [cells[column] for _, cells in self.sample() if column < len(cells) and cells[column] is not ABSENT]

    def texts_at(self, column: int) -> list[str]:
        """A required column of a table that is held in a list and has no empty rows, as `records_at` would give it."""
        texts = [row[column] if column < len(row) else ABSENT for _, row in self.rows]
        most = limits.REPORT_CHARACTERS
        if all(type(text) is str and text.isascii() and "\r" not in text and len(text) <= most for text in texts):
            return texts  # the usual case, in which `as_text` would change nothing
        for at, (place, _) in enumerate(self.rows):
            if texts[at] is ABSENT:
                raise self._lacks(place, column)
            texts[at] = as_text(texts[at], self.source, place)
        return texts

    def _lacks(self, place: str, column: int) -> RadbenchError:
        return RadbenchError(
            f"{self.source}, {place}, has no column '{self.header[column]}'. Fill in the row or remove it, "
            "and put text that has line breaks in double quotes."
        )

    def records(self, columns: Sequence[Column]) -> Iterator[Record]:
        return self.records_at(positions(self.header, columns, self.source), [c.name for c in columns if c.required])

    def records_at(self, found: Mapping[str, int], required: Sequence[str] = ()) -> Iterator[Record]:
        """The rows that are not empty."""
        for place, row in self.rows:
            if is_blank(row):
                continue
            cells = {}
            for name, at in found.items():
                value = row[at] if at < len(row) else ABSENT
                if value is ABSENT and name in required:
                    raise self._lacks(place, at)
                text = as_text(value, self.source, place)
                cells[name] = plain_id(text) if name.endswith("id") else text
            if cells.get("patient_id", "").lower() in _UNKNOWN_PATIENT:
                cells["patient_id"] = ""
            yield Record(place, cells)


def numbered(rows: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"row {number}", row) for number, row in enumerate(rows, 1))


def is_blank(cells: Iterable[Any]) -> bool:
    for cell in cells:
        if cell.strip() if isinstance(cell, str) else cell is not None and cell is not ABSENT:
            return False
    return True


def as_text(value: Any, source: object, place: str) -> str:
    if isinstance(value, str):
        if len(value) > limits.REPORT_CHARACTERS:
            raise RadbenchError(
                f"{source}, {place}: a text of {len(value):,} characters is over the limit of "
                f"{limits.REPORT_CHARACTERS:,}. Shorten it, or check the file's quoting."
            )
        # JSON can hold half of a surrogate pair, which no other format can.
        return unix_lines(value if value.isascii() else value.encode(errors="replace").decode())
    if value is None or value is ABSENT or (isinstance(value, float) and math.isnan(value)):
        return ""
    if hasattr(value, "tolist"):
        return as_text(value.tolist(), source, place)
    if isinstance(value, list | tuple) and len(value) == 1 and isinstance(value[0], str):
        return as_text(value[0], source, place)
    if isinstance(value, list | tuple | dict | bytes):
        raise RadbenchError(f"{source}, {place}: a cell holds {type(value).__name__}, not text. Give one text a cell.")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def plain_id(text: str) -> str:
    """pandas writes the id 52 as `52.0` if its column has a gap. Leading zeros are part of an id."""
    text = text.strip()
    return match[1] if "." in text and (match := re.fullmatch(r"(\d+)\.0+", text)) else text


def looks_like_an_id(cell: object) -> bool:
    return bool(re.fullmatch(r"\S*\d\S*(?<!\.)", str(cell).strip()))
