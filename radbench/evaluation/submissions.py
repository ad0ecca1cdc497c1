"""Predictions and references, from files, lists, dictionaries or data frames, as texts by id."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from radbench.core.columns import ID, PATIENT, Column
from radbench.core.errors import RadbenchError, count_of, first_few
from radbench.core.records import Record, as_text, read_objects
from radbench.core.tables import is_plain_lines, read_table
from radbench.core.text_files import lines_of

# A path; a list of texts; a dictionary or series from id to text; or a data frame or list of rows with named columns.
Source = Any

PREDICTION = Column(
    "prediction",
    ("predictions", "pred", "predicted", "hypothesis", "hyp", "candidate", "output", "generated", "generation",
     "generated_report", "generated_text", "model_output", "response", "summary", "impression", "report", "text"),
)  # fmt: skip
REFERENCE = Column(
    "reference",
    ("references", "ref", "target", "ground_truth", "gt", "gold", "truth", "label", "impression", "summary", "findings",
     "report", "text"),
)  # fmt: skip


@dataclass(frozen=True)
class Texts:
    origin: str
    by_id: dict[str, str]
    # Whether the ids are only line numbers.
    by_position: bool = False
    patients: dict[str, str] = field(default_factory=dict)


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def read_texts(source: Source, column: Column) -> Texts:
    columns, origin = [ID, column, PATIENT], str(source) if is_path(source) else f"the {column.name}s"
    if is_path(source):
        if is_plain_lines(source, columns):
            return _numbered((line.removesuffix("\n") for line in lines_of(source)), origin)
        return _keyed(read_table(source, columns), column, origin)
    if hasattr(source, "columns"):
        return _keyed(read_objects(source, columns, origin), column, origin)
    is_series = hasattr(source, "isna")
    values = source.astype(object).where(source.notna(), None) if is_series else source
    # A pandas series is keyed only if its index is named, or is text: row numbers are no ids.
    if isinstance(source, Mapping) or (is_series and (source.index.name or source.index.dtype.kind not in "iu")):
        rows = ({"id": key, column.name: text} for key, text in values.items())
        return _keyed(read_objects(rows, columns, origin), column, origin)
    items = list(values)
    if items and isinstance(items[0], Mapping):
        return _keyed(read_objects(items, columns, origin), column, origin)
    return _numbered(items, origin)


def _numbered(texts: Iterable[Any], origin: str) -> Texts:
    by_id = {str(number): as_text(text, origin, f"line {number}") for number, text in enumerate(texts, 1)}
    return Texts(origin, _require_some(by_id, origin), by_position=True)


def _keyed(records: Iterable[Record], column: Column, origin: str) -> Texts:
    by_id, patients, doubled = {}, {}, Counter[str]()
    for place, cells in records:
        if not (key := cells["id"]):
            raise RadbenchError(f"{origin}, {place}: the id is empty. Fill it in, or remove the row.")
        if key in by_id:
            doubled[key] += 1
        by_id[key] = cells[column.name]
        if patient := cells.get("patient_id", ""):
            patients[key] = patient
    if doubled:
        raise RadbenchError(
            f"Found {count_of(len(doubled), 'duplicate id')} in {origin}: {first_few(doubled)}. "
            "An id may not stand more than once; keep one row for each."
        )
    return Texts(origin, _require_some(by_id, origin), patients=patients)


def _require_some(by_id: dict[str, str], origin: str) -> dict[str, str]:
    if not by_id:
        raise RadbenchError(
            f"There are no rows in {origin}. Check that it is the right input, and was written to the end."
        )
    return by_id
