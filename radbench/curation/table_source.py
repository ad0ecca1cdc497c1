"""A source that is one table, with a report in each row."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import count, tee
from pathlib import Path
from typing import Any, ClassVar

from radbench.core.errors import RadbenchError, count_of, first_few, warn
from radbench.core.progress import track
from radbench.core.text_files import suffix_of
from radbench.core.workers import parallel_map
from radbench.curation.batched_source import in_batches
from radbench.curation.source import Candidate, ImageFile, Source, Tally, files_at, report_hash
from radbench.curation.sources.list_cells import items_in, with_lists_as_text
from radbench.curation.split_files import read_split, read_splits
from radbench.curation.table_columns import USUAL_COLUMNS, fields_in, other_columns_in
from radbench.datasets.store import SPLIT_SPELLINGS
from radbench.io.columns import Column, shown_name
from radbench.io.records import Table, as_text, is_blank
from radbench.io.tables import TABLE_SUFFIXES, open_table_of_texts
from radbench.sections.exams import Exam
from radbench.sections.section import BACKGROUND, FINDINGS, IMPRESSION, Report, as_given, one_line

# A row's text under the names of radbench's fields. A field that the table lacks has no key.
Cells = Mapping[str, str]
# A row's number among all tables, its place in its file, its fields and its other cells.
_Row = tuple[int, str, Cells, Mapping[str, str | None]]
_NO_VALUE = {"", "na", "n/a", "nan", "none", "null", "unknown"}


class TableSource(Source):
    """One table of any format, or a folder of tables named after their splits, such as `train.jsonl`.

    The fields `id`, `patient_id`, `split`, `text`, `findings`, `impression`, `background`, `description`, `modality`,
    `anatomy`, `images` and `views` are found under their usual names. With `images`, the source also gives a study
    dataset. The table's other columns are kept in its datasets.

    The methods that get a row's `cells` may run in worker processes, so they must change nothing in the source.

    Attributes:
        column_names: From a field to the column that holds it. Fields of your own reach `report_of` and `images_of`.
        usual_columns: The columns that are looked for besides. If there are none, only `column_names` are read.
        modality: Of every report. By default, it is read from each row.
        anatomy: Likewise.
    """

    takes_split_file = True
    column_names: ClassVar[Mapping[str, str | Column]] = {}
    usual_columns: ClassVar[Sequence[Column]] = USUAL_COLUMNS
    modality: ClassVar[str | None] = None
    anatomy: ClassVar[str | None] = None

    @property
    def dataset(self) -> str:
        """The name of its text dataset."""
        return self.name

    def fields_of(self, cells: Cells) -> Cells:
        """A row's fields, with those that must be derived from others, such as an id from a path."""
        return cells

    def report_of(self, cells: Cells) -> Report:
        """A row's report, from its sections or else from its whole text."""
        has_parts = FINDINGS in cells and IMPRESSION in cells
        if "text" in cells and not (has_parts and (cells[FINDINGS].strip() or cells[IMPRESSION].strip())):
            report = self.parse_report(cells["text"], self.request.recipe, self.dataset)
            is_bare = "images" in cells and not any(section.header for section in report.sections)
            if report.drop_reason != "no_impression" or not (is_bare or cells.get(IMPRESSION, "").strip()):
                return report
            # The impression has a column of its own, or a study has only findings, as in R2Gen's files.
            cells = {BACKGROUND: report.background, **cells, FINDINGS: report.findings or cells["text"]}
        texts = {role: cells.get(role, "") for role in (FINDINGS, IMPRESSION, BACKGROUND)}
        return as_given(texts) if self._is_prepared else self.request.recipe.parse_columns(**texts)

    @cached_property
    def _is_prepared(self) -> bool:
        """A table for each split is how benchmarks are handed out, and not how hospitals export."""
        return self.path.is_dir()

    def images_of(self, cells: Cells) -> Sequence[ImageFile] | None:
        """A row's images, or None if the table is not one of studies."""
        if "images" not in cells:
            return None
        names, views = items_in(cells["images"]), items_in(cells.get("views", ""), ",")
        if len(names) == 1 and "," in cells.get("views", "") and not cells["views"].lstrip().startswith("["):
            views = [cells["views"].strip()]  # such as "AP, portable"
        if not any(map(_given, views)):
            views = [""] * len(names)
        if any(map(_given, names)) and len(views) != len(names):
            raise RadbenchError(
                f"it has {count_of(len(names), 'image')} but {count_of(len(views), 'view')}. Give each image one."
            )
        return [ImageFile(name, _given(view)) for name, view in zip(names, views, strict=False) if _given(name)]

    def other_columns_of(self, cells: Mapping[str, str | None]) -> Mapping[str, str | None]:
        """Which of a row's other cells are kept, by the names of their columns. An empty one is None."""
        return cells

    def tables(self) -> Mapping[Path, str | None]:
        """Each file, with the split that its name gives."""
        if not self.path.is_dir():
            return {self.path: None}
        tables = [path for path in sorted(self.path.iterdir()) if suffix_of(path) in TABLE_SUFFIXES]
        if files := {path: split for path in tables if (split := SPLIT_SPELLINGS.get(stem_of(path).lower()))}:
            return files
        raise RadbenchError(f"{self.path} has no train, validation or test table. Name one file of reports.")

    def input_files(self) -> Sequence[Path]:
        return list(self.tables())

    def find_images(self, names: Sequence[str]) -> list[str | None]:
        beside = self.path if self.path.is_dir() else self.path.parent
        return files_at(names, [*self.request.images, beside, beside / "images"])

    def listed_splits(self) -> Mapping[str, str] | None:
        return read_splits(self.request.splits) if self.request.splits and self.takes_split_file else None

    def candidates(self) -> Iterator[Candidate | Tally]:
        identities: dict[str, tuple[str, str | None]] = {}
        splits: dict[str, str | None] = {}
        in_two_splits: set[str] = set()
        for each in self._rows():
            if isinstance(each, Tally):
                yield each
                continue
            # A table may repeat a report, as for each of its images.
            identity = (each.patient_id, each.text_hash)
            is_repeat, identities[each.id] = identities.get(each.id) == identity, identity
            if each.split and splits.setdefault(each.id, each.split) != each.split and is_repeat:
                in_two_splits.add(each.id)
            yield as_repeat(each) if is_repeat else each
        if in_two_splits:
            warn(
                f"{self.path} puts {count_of(len(in_two_splits), 'report')} in two splits: "
                f"{first_few(sorted(in_two_splits))}. Each stays in the split of its first row."
            )

    def _rows(self) -> Iterator[Candidate | Tally]:
        positions, first_tables = count(1), dict[str, Path]()
        for path, split_of_file in self.tables().items():
            table, found = self._open(path)
            if split_of_file and "id" not in found and not self.column_names:
                _warn_if_second(path, first_tables.setdefault(split_of_file, path), split_of_file)
            if "study_id" in found and "study_id" not in self.column_names:
                found = self._with_one_id(found)
            read = {name: at for name, at in found.items() if name != "image_id"}
            yield Tally(columns={name: shown_name(table.header[at]) for name, at in read.items()})
            rows = track(self._read(table, found, positions), f"Reading {path.name}")
            parse = partial(self._candidates_of, path, split_of_file, self.dataset)
            for candidates in parallel_map(parse, in_batches(rows)):
                yield from candidates

    def _read(self, table: Table, found: Mapping[str, int], positions: Iterator[int]) -> Iterator[_Row]:
        has_studies = "images" in found or type(self).images_of is not TableSource.images_of
        lists = [found[name] for name in ("images", "views") if name in found]
        rows, copies = tee(row for row in with_lists_as_text(table, lists).rows if not is_blank(row[1]))
        width, others = 0, dict[str, int]()
        for (place, cells), (_, row) in zip(replace(table, rows=rows).records_at(found), copies, strict=True):
            if width != len(table.header):  # the rows of a JSON file may bring new columns
                width, others = len(table.header), other_columns_in(table.header, found, has_studies)
            yield next(positions), place, cells, {name: _kept(row, at) for name, at in others.items()}

    def _candidates_of(self, path: Path, split: str | None, dataset: str, rows: Sequence[_Row]) -> list[Candidate]:
        """This runs in a worker process. `split` is the one that the file's name gives."""
        reads_splits, candidates = not (self.request.splits and self.takes_split_file), []
        for position, place, read_cells, others in rows:
            try:
                cells = self.fields_of(read_cells)
                candidate = self._candidate(cells, dataset, position)
            except RadbenchError as error:
                raise RadbenchError(f"{path}, {place}: {error}") from None
            has_split, kept = reads_splits and cells.get("split", "").strip(), self.other_columns_of(others)
            candidates.append(
                candidate._replace(
                    split=read_split(cells["split"], path, place) if has_split else split,
                    other_columns=json.dumps(kept) if kept else None,
                )
            )
        return candidates

    def _candidate(self, cells: Cells, dataset: str, position: int) -> Candidate:
        if not (key := cells.get("id", f"{dataset}:{position}")):
            raise RadbenchError("the id is empty. Fill it in, or remove the id column.")
        report, images, exam = self.report_of(cells), self.images_of(cells), self._exam_of(cells)
        return Candidate(
            dataset,
            key,
            # Without a patient, equal texts may well be two people's normal studies.
            patient_id=cells.get("patient_id") or key,
            modality=self.modality or exam.modality,
            anatomy=self.anatomy or exam.anatomy,
            position=position,
            report=report,
            description=cells.get("description"),
            text_hash=report_hash(report),
            study_id=None if images is None else key,
            images=images or (),
        )

    def _exam_of(self, cells: Cells) -> Exam:
        """A column of modalities or anatomies comes before the description. A value that no rule knows is kept."""
        modality, anatomy = (_given(cells.get(name, "")) for name in ("modality", "anatomy"))
        exam_of = self.request.recipe.exams.exam_of
        exam = exam_of(cells.get("description", ""), modality or "")
        if modality and not exam_of("", modality).modality:
            exam = exam._replace(modality=modality)
        if anatomy:
            exam = exam._replace(anatomy=exam_of(anatomy, exam.modality or "").anatomy or anatomy.lower())
        return exam

    def _open(self, path: Path) -> tuple[Table, dict[str, int]]:
        named = {field: Column(name) if isinstance(name, str) else name for field, name in self.column_names.items()}
        usual = [column for column in self.usual_columns if column.name not in named]
        table, _ = open_table_of_texts(path, [*named.values(), *usual], "text")
        return table, fields_in(table, named, usual)

    def _with_one_id(self, found: Mapping[str, int]) -> dict[str, int]:
        """A table of images may have ids for both the image and its study. A report's id is the study's."""
        fields = dict(found)
        study = fields.pop("study_id")
        return fields | {"id": study, "image_id": fields.get("id", study)} if self._has_ids_of_images else fields

    @cached_property
    def _has_ids_of_images(self) -> bool:
        """Whether rows with different ids share a study, and the rows of a study always share their report."""
        first_rows: dict[str, tuple[str | None, int]] = {}
        is_shared = False
        for table, found in map(self._open, self.tables()):
            fields = ("study_id", "id", "patient_id", "text", FINDINGS, IMPRESSION)
            for _, cells in table.records_at({name: found[name] for name in fields if name in found}):
                study, key = cells.pop("study_id", ""), cells.pop("id", None)
                report = hash(one_line(" ".join(cells.values())))
                first_key, first_report = first_rows.setdefault(study, (key, report))
                if not study or report != first_report:
                    return False
                is_shared |= key is None or key != first_key
        return is_shared


def _warn_if_second(table: Path, first: Path, split: str) -> None:
    """Without ids, nothing shows that two tables are one table saved in two formats."""
    if table != first:
        warn(
            f"Both {first.name} and {table.name} are read into the {split} split. If they hold the same reports, "
            f"each now counts twice: move one of them out of {table.parent}, and build again."
        )


def as_repeat(candidate: Candidate) -> Candidate:
    """Marked to be dropped as a repeated report. Its images still join the study."""
    return candidate._replace(report=candidate.report._replace(drop_reason="repeated_report"))


def stem_of(path: Path) -> str:
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name).stem


def _given(cell: str) -> str | None:
    return None if cell.strip().lower() in _NO_VALUE else cell.strip()


def _kept(row: Sequence[Any], at: int) -> str | None:
    """A cell as text, whatever it holds: a column that is merely kept must never stop a build."""
    cell = row[at] if at < len(row) else None
    if isinstance(cell, list | tuple | dict | bytes):
        cell = json.dumps(cell, ensure_ascii=False, default=str)
    text = cell.encode(errors="replace").decode() if isinstance(cell, str) else as_text(cell, "", "")
    return text.strip() or None
