"""Finding a table's columns under the names that people give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from radbench.core.errors import RadbenchError, first_few


@dataclass(frozen=True)
class Column:
    """A column by its own name and its usual other names, in order of preference."""

    name: str
    aliases: tuple[str, ...] = ()
    required: bool = True

    def optional(self) -> "Column":
        return Column(self.name, self.aliases, required=False)


ID = Column(
    "id", ("report_id", "example_id", "sample_id", "uid", "row_id", "note_id", "dicom_id", "study_id", "image_id",
           "accession", "accession_number", "idx", "key", "index"),
)  # fmt: skip
PATIENT = Column("patient_id", ("subject_id", "patient", "subject", "mrn", "pid"), required=False)
SPLIT = Column("split", ("set", "partition", "subset", "fold"))
TEXT = Column("text", ("report", "report_text", "reports", "full_text", "note", "note_text", "body", "content"))


def plain(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold())


def locate(header: Sequence[object], columns: Sequence[Column]) -> dict[str, int]:
    """The position of each column that the header has. No cell serves two columns."""
    cells = [plain(cell) for cell in header]
    found: dict[str, int] = {}
    own_names = [(column, column.name) for column in columns]
    other_names = [(column, alias) for column in columns for alias in column.aliases]
    for column, name in own_names + other_names:
        if column.name not in found and plain(name) in cells and cells.index(plain(name)) not in found.values():
            found[column.name] = cells.index(plain(name))
    return found


def is_header(cells: Sequence[object], columns: Sequence[Column]) -> bool:
    found = locate(cells, columns)
    return bool(found) and all(column.name in found for column in columns if column.required)


def positions(header: Sequence[object], columns: Sequence[Column], source: object) -> dict[str, int]:
    """As `locate`, but a missing or doubled column is an error."""
    found = locate(header, columns)
    missing = [column for column in columns if column.required and column.name not in found]
    if missing or not found:
        column = (missing or columns)[0]
        names = f"'{column.name}'" + (f" (or {', '.join(column.aliases[:4])})" if column.aliases else "")
        raise RadbenchError(
            f"{source} has no column {names}. It has: {first_few(header, 12) or 'nothing'}. "
            f"Add the column, or rename one to '{column.name}'."
        )
    cells = [plain(cell) for cell in header]
    for name, position in found.items():
        if cells.count(cells[position]) > 1:
            raise RadbenchError(f"{source} has two columns for '{name}'. Remove or rename one.")
    return found
