"""Predictions and references, from files, lists, dictionaries or data frames, as texts by id."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeGuard

from radbench.core.errors import RadbenchError, count_of, first_few, masked, warn
from radbench.core.files import PathLike
from radbench.core.garbage import rare_collections
from radbench.core.progress import log
from radbench.core.text_files import lines_of
from radbench.io.columns import ID, PATIENT, SPLIT, Column, listing, locate, plain, shown_name
from radbench.io.formats.zipped_tables import tables_in, unzipped
from radbench.io.records import ABSENT, Table, as_text, is_blank, numbered, plain_id
from radbench.io.tables import is_plain_lines, open_table_of_texts
from radbench.io.text_columns import (
    PREDICTION,
    SECTIONS,
    Role,
    choose_text,
    column_named,
    header_columns,
    no_column,
    other_texts,
    section_in,
    unknown_columns,
)

# A path; a list of texts; a dictionary or series from id to text; or a data frame or list of rows with named columns.
TextInput = PathLike | Mapping[Any, Any] | Iterable[Any]


def is_path(source: object) -> TypeGuard[PathLike]:
    return isinstance(source, str | os.PathLike)


def whole_report(findings: str, impression: str) -> str:
    """As ReXrank joins the two sections."""
    return f"Findings: {findings or None} Impression: {impression or None}"


@dataclass(frozen=True)
class Texts:
    """One column of texts, by id."""

    sheet: "Sheet"
    by_id: dict[str, str]
    positions: list[int]

    @property
    def origin(self) -> str:
        return self.sheet.table.source

    @property
    def column(self) -> str | None:
        """Its name, if the input names its columns."""
        return "+".join(map(self.sheet.name_of, self.positions)) if self.sheet.has_header else None

    @property
    def section(self) -> str | None:
        """Which part of a report the column's name says that these are."""
        sections = [section_in(self.sheet.table.header[at]) for at in self.positions]
        return "report" if sections == ["findings", "impression"] else sections[0] if len(sections) == 1 else None


class Sheet:
    """A user's table of texts, held whole. Without an id column, its rows go by their numbers."""

    @rare_collections()
    def __init__(self, source: TextInput, role: Role, id_column: str | None = None, *named: str | None) -> None:
        """`named` are the text columns that the user chose, which tell the header from a title above it."""
        self.table, self.has_header = _table_of(source, role, header_columns(role, id_column, *named))
        self.is_lines = is_path(source) and not self.has_header and len(self.table.header) == 1
        rows = list(self.table.rows)
        # In a single column, an empty row is an empty text.
        self.table.rows = rows if len(self.table.header) == 1 else [row for row in rows if not is_blank(row[1])]
        if not self.table.rows:
            raise RadbenchError(
                f"There are no rows in {self.table.source}. Check that it is the right input, "
                "and was written to the end."
            )
        self._known = locate(self.table.header, [ID, PATIENT, SPLIT])
        self.has_named_id = bool(id_column) and (at := column_named(self.table, id_column or "")) is not None
        if self.has_named_id and at is not None:
            self._known = {name: other for name, other in self._known.items() if other != at} | {"id": at}

    @property
    def by_position(self) -> bool:
        return "id" not in self._known

    @property
    def id_column(self) -> str | None:
        return self.name_of(self._known["id"]) if self.has_header and not self.by_position else None

    def name_of(self, column: int) -> str:
        return shown_name(self.table.header[column])

    @cached_property
    def ids(self) -> list[str]:
        if self.by_position:
            return [str(number) for number in range(1, len(self.table.sample()) + 1)]
        ids = list(map(plain_id, self.table.texts_at(self._known["id"])))
        if "" in ids:
            place = self.table.sample()[ids.index("")][0]
            raise RadbenchError(f"{self.table.source}, {place}: the id is empty. Fill it in, or remove the row.")
        if len(set(ids)) < len(ids):
            doubled = [key for key, count in Counter(ids).items() if count > 1]
            raise RadbenchError(
                f"Found {count_of(len(doubled), 'duplicate id')} in {self.table.source}: {first_few(doubled)}. "
                "Keep one row for each id, or name another column with --id-column."
            )
        return ids

    def values_of(self, column: Column) -> dict[str, str]:
        """The cells of an optional column that are filled, by id."""
        found = self._known if column in (PATIENT, SPLIT) else locate(self.table.header, [column])
        if column.name not in found:
            return {}
        records = self.table.records_at({column.name: found[column.name]})
        return {
            key: cells[column.name] for key, (_, cells) in zip(self.ids, records, strict=True) if cells[column.name]
        }

    def cells_at(self, column: int) -> dict[str, Any]:
        """As they stand in the table, by id."""
        cells = (row[column] if column < len(row) else ABSENT for _, row in self.table.rows)
        return {key: None if cell is ABSENT else cell for key, cell in zip(self.ids, cells, strict=True)}

    def possible_ids(self) -> list[str]:
        """In a table with no known id column, the columns that could be one."""
        taken = [*self._known.values()]
        columns = [at for at, name in enumerate(self.table.header) if plain(name).endswith(("id", "path", "file"))]
        columns += unknown_columns(self.table, taken)
        distinct = {at: set(map(str, self.table.values(at))) for at in columns if at not in taken}
        return [self.name_of(at) for at, cells in distinct.items() if len(cells) == len(self.ids) > 1]

    def find(
        self, role: Role, name: str | None, target: str | None = None, taken: Collection[int] = ()
    ) -> Texts | None:
        """The texts under `name`, or under the one name that fits the role. `a+b` joins two columns."""
        table, taken = self.table, [*taken, *([] if self.by_position else [self._known["id"]])]
        if not self.has_header:
            return None if len(table.header) - 1 in taken else self._texts([len(table.header) - 1])
        if name:
            parts = [name] if column_named(table, name) is not None else name.split("+")
            found = [column_named(table, part) for part in parts]
            return None if None in found else self._texts([at for at in found if at is not None])
        chosen = choose_text(table, role.of_section(target), taken)
        if target == "report" and (chosen is None or not re.fullmatch(SECTIONS["report"], plain(table.header[chosen]))):
            findings, impression = (self._section(role, section, taken) for section in ("findings", "impression"))
            if findings is not None and impression is not None:
                return self._texts([findings, impression], whole_report)
        return None if chosen is None else self._texts([chosen])

    def read(self, role: Role, name: str | None, target: str | None = None, taken: Collection[int] = ()) -> Texts:
        if (texts := self.find(role, name, target, taken)) is None:
            raise no_column(self.table, role, name or (target if role.name == "reference" else None))
        return texts

    def _section(self, role: Role, section: str, taken: Collection[int]) -> int | None:
        found = choose_text(self.table, role.of_section(section), taken)
        return found if found is not None and section_in(self.table.header[found]) == section else None

    def _texts(self, columns: Sequence[int], join: Any = lambda *parts: "\n\n".join(filter(None, parts))) -> Texts:
        if len(self.table.header) == 1:
            texts = [as_text(cells[0] if cells else "", self.table.source, place) for place, cells in self.table.rows]
        elif len(columns) == 1:
            texts = self.table.texts_at(columns[0])
        else:
            texts = list(map(join, *map(self.table.texts_at, columns)))
        return Texts(self, dict(zip(self.ids, texts, strict=True)), list(columns))


def require_id_column(name: str | None, *sheets: Sheet) -> None:
    """Two files may call their ids differently, so one of them with the column is enough."""
    if name and not any(sheet.has_named_id for sheet in sheets):
        table = sheets[0].table
        is_header = len(unknown_columns(table)) < len(table.header)
        raise RadbenchError(
            f"{table.source} has no column '{name}'. {listing(table.header, is_header)} Correct --id-column."
        )


def read_texts(source: TextInput, role: Role, column: str | None = None, id_column: str | None = None) -> Texts:
    """For a command that reads one input. It says what was read, and what was not."""
    sheet = Sheet(source, role, id_column, column)
    require_id_column(id_column, sheet)
    texts = sheet.read(role, column)
    amount = count_of(len(texts.by_id), "text")
    if sheet.is_lines:
        log.info(
            "Read %s from %s, one from each line. For reports of several lines, use a table.", amount, texts.origin
        )
    elif texts.column:
        ids = f"with the ids in '{sheet.id_column}'" if sheet.id_column else "numbered by row, as it has no id column"
        log.info("Read %s from the column '%s' of %s, %s.", amount, texts.column, texts.origin, ids)
    if not column and sheet.has_header and (others := other_texts(sheet.table, texts.positions)):
        warn(
            f"Only the column '{texts.column}' of {texts.origin} is read, not {', '.join(map(repr, others))}. "
            f"Choose with {role.option}, or read both with {role.option} '{texts.column}+{others[0]}'."
        )
    return texts


def read_predictions(
    source: TextInput, id_column: str | None = None, column: str | None = None, target: str | None = None
) -> list[tuple[str, Texts]]:
    """A submission's tables, each with its file's name. A zip archive may have one for each dataset."""
    return [
        (name, _predictions_in(each, id_column, column, target)) for name, each in _sheets(source, id_column, column)
    ]


def submission_sheet(
    source: TextInput, id_column: str | None, column: str | None, reference_column: str | None, target: str | None
) -> Sheet:
    """A submission as one table. Of a zip archive with several, it has only the ids and the predictions."""
    sheets = [sheet for _, sheet in _sheets(source, id_column, column, reference_column)]
    if len(sheets) == 1:
        return sheets[0]
    homes: dict[str, Texts] = {}
    for sheet in sheets:
        if sheet.by_position:
            raise RadbenchError(
                f"There are no ids in {sheet.table.source}. Add an 'id' column, or leave the table out."
            )
        texts = _predictions_in(sheet, id_column, column, target)
        if doubled := [key for key in texts.by_id if homes.setdefault(key, texts) is not texts]:
            raise RadbenchError(
                f"Both {homes[doubled[0]].origin} and {texts.origin} have the id {masked(doubled[0])}. "
                "Give one prediction for each id, and leave other tables out of the archive."
            )
    rows = [{id_column or "id": key, column or "prediction": texts.by_id[key]} for key, texts in homes.items()]
    joined = Sheet(rows, PREDICTION, id_column, column)
    joined.table.source = str(source)
    return joined


def _sheets(source: TextInput, id_column: str | None, *named: str | None) -> list[tuple[str, Sheet]]:
    with tables_in(source) if is_path(source) else nullcontext([("", source)]) as tables:
        return [(name, Sheet(table, PREDICTION, id_column, *named)) for name, table in tables]


def _predictions_in(sheet: Sheet, id_column: str | None, column: str | None, target: str | None) -> Texts:
    require_id_column(id_column, sheet)
    return sheet.read(PREDICTION, column, target)


def _table_of(source: Any, role: Role, columns: Sequence[Column]) -> tuple[Table, bool]:
    origin = f"the {role.name}s"
    if is_path(source):
        with unzipped(source) as file:
            return _table_in(file, role, columns)
    if hasattr(source, "columns"):
        return Table.of_frame(source, origin), True
    if not isinstance(source, Iterable):
        raise RadbenchError(f"Give {origin} as a file, a list of texts, a dictionary from id to text, or a data frame.")
    series: Any = source if hasattr(source, "isna") else None
    values: Any = source if series is None else series.astype(object).where(series.notna(), None)
    # A pandas series is keyed only if its index is named, or is text: row numbers are no ids.
    if isinstance(source, Mapping) or (
        series is not None and (series.index.name or series.index.dtype.kind not in "iu")
    ):
        pairs = list(values.items())
        if pairs and isinstance(pairs[0][1], Mapping):
            return Table.of_frame(({"id": key, **row} for key, row in pairs), origin), True
        return Table(origin, ["id", role.name], numbered(pairs)), False
    items = list(values)
    if items and isinstance(items[0], Mapping):
        return Table.of_frame(items, origin), True
    return Table(origin, [role.name], ((f"line {number}", [text]) for number, text in enumerate(items, 1))), False


def _table_in(file: PathLike, role: Role, columns: Sequence[Column]) -> tuple[Table, bool]:
    """Read to its end, since the file may be a temporary one."""
    if is_plain_lines(file, columns):
        lines = [(f"line {number}", [line.removesuffix("\n")]) for number, line in enumerate(lines_of(file), 1)]
        return Table(str(file), [role.name], lines), False
    table, has_header = open_table_of_texts(file, columns, role.name)
    table.rows = _without_last_blank_lines(table.rows) if len(table.header) == 1 else list(table.rows)
    return table, has_header


def _without_last_blank_lines(rows: Iterable[Any]) -> list[Any]:
    kept = list(rows)
    while kept and not kept[-1][1]:
        kept.pop()
    return kept
