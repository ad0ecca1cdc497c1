"""Built datasets on disk: `data/<name>/{train,validation,test}.parquet` and a manifest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radbench.core.errors import RadbenchError, first_few, unknown, warn
from radbench.core.files import PathLike
from radbench.core.outputs import finish_update
from radbench.core.rendering.display import Summarized, Summary
from radbench.datasets.integrity import parse_split, verified_content
from radbench.io.frames import Backend, to_frame
from radbench.io.submissions import whole_report
from radbench.schema.example import Example
from radbench.schema.manifest import MANIFEST, SPLITS, is_dataset, read_manifest, task_in
from radbench.schema.task import Target, Task

if TYPE_CHECKING:
    import pyarrow as pa

SPLIT_SPELLINGS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "validate", "valid", "val", "dev", "development"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_BUILD = ("source", "source_hashes", "recipe", "rules")
_MIMIC_III_TRAINING_SETS = 6

Names = str | Sequence[str]


def split_named(name: str) -> str:
    if name.strip().lower() not in SPLIT_SPELLINGS:
        raise unknown("split", name, SPLITS)
    return SPLIT_SPELLINGS[name.strip().lower()]


def population_of(source: str) -> str:
    """MIMIC-CXR's patients are MIMIC-IV's, under the same ids. MIMIC-III numbers them in another way."""
    return "mimic-iv" if source == "mimic-cxr" else source


@dataclass(frozen=True, repr=False)
class Dataset(Summarized):
    """A built dataset. Open one with `Dataset.named("openi")`.

    Attributes:
        folder: Where its files lie.
        manifest: The content of its `manifest.json`.
    """

    folder: Path
    manifest: dict[str, Any]
    # The content of each split's file, once it is known to be what the manifest describes.
    _verified: dict[str, bytes] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def open(cls, folder: Path) -> "Dataset":
        return cls(folder, read_manifest(folder))

    @classmethod
    def named(cls, name: str, data: PathLike = "data") -> "Dataset":
        """Open a dataset.

        Args:
            name: Its name, or a glob that only it fits.
            data: The folder of built datasets.
        """
        first, *others = find_datasets(name, data)
        if others:
            raise RadbenchError(f"{name} fits {first_few(each.name for each in (first, *others))}. Name one of them.")
        return first

    @cached_property
    def task(self) -> Task:
        """What a system reads and writes on it, as a `Task`."""
        return task_in(self.manifest)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def fingerprint(self) -> str:
        """A short hash of its rows and their splits. Equal fingerprints mean equal data."""
        return self.manifest["fingerprint"]

    @property
    def splits(self) -> list[str]:
        """The names of the splits that have rows."""
        return [split for split in SPLITS if self.manifest["counts"].get(split)]

    @property
    def other_columns(self) -> list[str]:
        """The columns that were kept from the source's table, such as `Sex`. An `Example` does not hold them."""
        return self.manifest.get("other_columns", [])

    @property
    def population(self) -> str:
        """Whose patient ids it uses. An id means the same patient in two datasets only if this is equal."""
        source = self.manifest["source"]
        # Each of a user's tables may be another hospital's.
        return f"reports:{self.name.removesuffix('-studies')}" if source == "reports" else population_of(source)

    def path(self, split: str) -> Path:
        split = split_named(split)
        if split not in self.splits:
            raise RadbenchError(f"{self.name} has no {split} rows. Choose from: {', '.join(self.splits)}.")
        return self.folder / f"{split}.parquet"

    def table(self, split: str, columns: Sequence[str] | None = None) -> "pa.Table":
        """Rows that are certain to be those of the fingerprint."""
        path = self.path(split)
        if path.stem not in self._verified:
            self._verified[path.stem] = verified_content(path, self.manifest)
        return parse_split(self._verified[path.stem], path, columns)

    def peek_at_ids(self, split: str) -> list[str]:
        """Quick, and not verified: for choosing among many datasets, of which most are then not read."""
        return parse_split(self.path(split), self.path(split), ["id"])["id"].to_pylist()

    def column(self, split: str, name: str) -> list[Any]:
        return self.table(split, [name])[name].to_pylist()

    def rows(self, split: str) -> list[dict[str, Any]]:
        """The stored columns of each row."""
        return self.table(split).to_pylist()

    def examples(self, split: str, target: str | None = None) -> list[Example]:
        """The rows of a split.

        Args:
            split: `train`, `validation` or `test`.
            target: The section that a system is to write, if not the dataset's usual one.
        """
        writes = self.task.writing(target).target
        return [Example.of_row(row, writes) for row in self.table(split).drop_columns(self.other_columns).to_pylist()]

    def targets(self, split: str, target: Target) -> list[str]:
        """That section of each row."""
        if target == "report":
            return list(map(whole_report, self.column(split, "findings"), self.column(split, "impression")))
        return self.column(split, target)

    def to_frame(self, split: str | None = None, backend: Backend = "pandas") -> Any:
        """Its rows as a data frame, with `dataset` and `split` columns added.

        Args:
            split: One split, or by default all.
            backend: `pandas` or `polars`.
        """
        return _frame_of([self], split, backend)

    def summary(self) -> Summary:
        task = self.task
        title = f"Dataset {self.name}: {' and '.join(task.reads)} to {task.target}, fingerprint {self.fingerprint}"
        return Summary(title, ["split", "examples"], [(split, self.manifest["counts"][split]) for split in self.splits])

    def training_sets(self) -> list["Dataset"]:
        """Where its baselines learn: itself, or for a test-only dataset those that its manifest names."""
        return [self] if "train" in self.splits else self._other_training_sets

    @cached_property
    def _other_training_sets(self) -> list["Dataset"]:
        if (recorded := self.manifest.get("training_sets")) is None:
            return self._unrecorded_training_sets()
        sets = [each for each in all_datasets(self.folder.parent) if recorded.get(each.name) == each.fingerprint]
        if gone := sorted(recorded.keys() - {each.name for each in sets}):
            raise RadbenchError(
                f"{self.name} takes its training data from {first_few(gone)}, now missing or built from other files. "
                "Run radbench build-dataset again."
            )
        return sets

    def _unrecorded_training_sets(self) -> list["Dataset"]:
        """Older manifests name none. A test-only MIMIC-III dataset then draws on the others of its build."""
        if self.manifest["source"] != "mimic-iii":
            return []
        sets = [
            other
            for other in all_datasets(self.folder.parent)
            if "train" in other.splits and all(other.manifest.get(key) == self.manifest.get(key) for key in _BUILD)
        ]
        if len(sets) < _MIMIC_III_TRAINING_SETS:
            warn(
                f"{self.name} does not record its training data, so its floors and subsets rest on what lies beside it "
                f"now: {first_few(each.name for each in sets) or 'nothing'}. Build it again to record them."
            )
        return sets

    def training_column(self, name: str) -> list[Any]:
        if not (sets := self.training_sets()):
            raise RadbenchError(f"{self.name} has no train split to draw on. Build it with one.")
        return [value for dataset in sets for value in dataset.column("train", name)]


def dataset_folders(data: PathLike) -> dict[str, Path]:
    finish_update(Path(data))
    found = sorted(manifest.parent for manifest in Path(data).glob(f"*/{MANIFEST}"))
    return {folder.name: folder for folder in found if not folder.name.startswith(".") and is_dataset(folder)}


def all_datasets(data: PathLike) -> list[Dataset]:
    """A damaged dataset is skipped with a warning, so that it stops no work on the others."""
    datasets = []
    for folder in dataset_folders(data).values():
        try:
            datasets.append(Dataset.open(folder))
        except RadbenchError as error:
            warn(f"{folder.name} is passed over. {error}")
    return datasets


def find_datasets(names: Names, data: PathLike = "data") -> list[Dataset]:
    """The datasets that names or globs stand for, each once."""
    folders = dataset_folders(data)
    if not folders:
        raise RadbenchError(
            f"There are no datasets in {data}. Run radbench build-dataset first, or name their folder with --data."
        )
    patterns = [part.strip() for name in ([names] if isinstance(names, str) else names) for part in name.split(",")]
    chosen: dict[str, Path] = {}
    for pattern in patterns:
        matches = {name: folder for name, folder in folders.items() if fnmatchcase(name.lower(), pattern.lower())}
        if not matches:
            raise RadbenchError(f"{unknown('dataset', pattern, folders)} Or build it with radbench build-dataset.")
        chosen |= matches
    if not chosen:
        raise RadbenchError(f"Name a dataset with --dataset. Choose from: {', '.join(folders)}.")
    return [Dataset.open(folder) for folder in chosen.values()]


def with_split(datasets: Sequence[Dataset], split: str) -> list[Dataset]:
    """Those that have the split. It is an error if none does."""
    if found := [dataset for dataset in datasets if split_named(split) in dataset.splits]:
        return found
    raise RadbenchError(
        f"There are no {split_named(split)} rows in {', '.join(dataset.name for dataset in datasets)}. "
        "Choose another split or dataset; radbench stats lists them."
    )


def load_dataset(name: Names, split: str | None = None, *, data: PathLike = "data", backend: Backend = "pandas") -> Any:
    """The rows of built datasets as a data frame, with `dataset` and `split` columns added.

    Args:
        name: A dataset's name, a glob such as `mimic-iii-*`, or a list of either.
        split: `train`, `validation` or `test`. By default, all.
        data: The folder of built datasets.
        backend: `pandas` or `polars`.
    """
    return _frame_of(find_datasets(name, data), split, backend)


def _frame_of(datasets: Sequence[Dataset], split: str | None, backend: Backend) -> Any:
    import pyarrow as pa

    return to_frame(pa.concat_tables(tables_of(datasets, split), promote_options="permissive"), backend)


def tables_of(datasets: Sequence[Dataset], split: str | None) -> list["pa.Table"]:
    """The rows of one split or of all, with `dataset` and `split` added, to be put into one table.

    An id that different populations have given to a patient becomes `POPULATION:ID`, so that they stay two people.
    """
    import pyarrow as pa

    parts = [
        (dataset, part)
        for dataset in (with_split(datasets, split) if split else datasets)
        for part in ([split_named(split)] if split else dataset.splits)
    ]
    known: dict[str, set[str]] = {}
    for dataset, part in parts if len({dataset.population for dataset, _ in parts}) > 1 else ():
        known.setdefault(dataset.population, set()).update(dataset.column(part, "patient_id"))
    shared = {patient for patient, count in Counter(chain(*known.values())).items() if count > 1}
    tables = []
    for dataset, part in parts:
        table = dataset.table(part).replace_schema_metadata()
        if shared:
            ids = [f"{dataset.population}:{key}" if key in shared else key for key in table["patient_id"].to_pylist()]
            table = table.set_column(table.column_names.index("patient_id"), "patient_id", [ids])
        for name, value in (("dataset", dataset.name), ("split", part)):
            table = table.append_column(name, pa.repeat(value, len(table)))
        tables.append(table)
    return tables
