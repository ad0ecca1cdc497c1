"""Built datasets on disk: `data/<name>/{train,validation,test}.parquet` and a manifest."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radbench.core.errors import RadbenchError, unknown
from radbench.core.files import PathLike
from radbench.core.formats import read_versioned

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

SCHEMA_VERSION = 1
SPLITS = ("train", "validation", "test")
SPLIT_SPELLINGS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "validate", "valid", "val", "dev", "development"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
MANIFEST = "manifest.json"

Row = dict[str, Any]
Names = str | Sequence[str]


def target_of(row: Row) -> str:
    return row["findings" if "image" in row else "impression"]


def split_named(name: str) -> str:
    if name.strip().lower() not in SPLIT_SPELLINGS:
        raise unknown("split", name, SPLITS)
    return SPLIT_SPELLINGS[name.strip().lower()]


@dataclass(frozen=True)
class Dataset:
    folder: Path
    manifest: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> "Dataset":
        manifest = read_versioned(folder / MANIFEST, "dataset", SCHEMA_VERSION)
        if missing := {"task", "source", "counts", "fingerprint"} - manifest.keys():
            raise RadbenchError(f"{folder / MANIFEST} lacks '{min(missing)}'. Run radbench build-dataset again.")
        return cls(folder, manifest)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def fingerprint(self) -> str:
        return self.manifest["fingerprint"]

    @property
    def has_images(self) -> bool:
        return self.manifest["task"] == "generation"

    @property
    def target(self) -> str:
        return "findings" if self.has_images else "impression"

    @property
    def splits(self) -> list[str]:
        """Those that have rows."""
        return [split for split in SPLITS if self.manifest["counts"].get(split)]

    def path(self, split: str) -> Path:
        split = split_named(split)
        if split not in self.splits:
            raise RadbenchError(f"{self.name} has no {split} rows. Choose from: {', '.join(self.splits)}.")
        return self.folder / f"{split}.parquet"

    def table(self, split: str, columns: Sequence[str] | None = None) -> "pa.Table":
        import pyarrow as pa
        import pyarrow.parquet as pq

        path = self.path(split)
        try:
            return pq.ParquetFile(path).read(columns)
        except (pa.ArrowException, OSError):
            raise RadbenchError(f"{path} is missing or damaged. Run radbench build-dataset again.") from None

    def column(self, split: str, name: str) -> list[Any]:
        return self.table(split, [name])[name].to_pylist()

    def rows(self, split: str) -> list[Row]:
        return self.table(split).to_pylist()

    def training_sets(self) -> list["Dataset"]:
        """Where its baselines learn: itself, or for a test-only MIMIC-III pair, all the training pairs."""
        if "train" in self.splits:
            return [self]
        if self.manifest["source"] != "mimic-iii":
            return []
        siblings = all_datasets(self.folder.parent)
        return [other for other in siblings if other.manifest["source"] == "mimic-iii" and "train" in other.splits]

    def training_column(self, name: str) -> list[Any]:
        if not (sets := self.training_sets()):
            raise RadbenchError(f"{self.name} has no train split to draw on. Build it with one.")
        return [value for dataset in sets for value in dataset.column("train", name)]


def _folders(data: PathLike) -> list[Path]:
    found = (manifest.parent for manifest in Path(data).glob(f"*/{MANIFEST}"))
    return sorted(folder for folder in found if not folder.name.startswith("."))


def all_datasets(data: PathLike) -> list[Dataset]:
    return [Dataset.open(folder) for folder in _folders(data)]


def find_datasets(names: Names, data: PathLike = "data") -> list[Dataset]:
    """The datasets that names or globs stand for, each once."""
    folders = {folder.name: folder for folder in _folders(data)}
    if not folders:
        raise RadbenchError(
            f"There are no datasets in {data}. Run radbench build-dataset first, or name their folder with --data."
        )
    patterns = [part.strip() for name in ([names] if isinstance(names, str) else names) for part in name.split(",")]
    chosen: dict[str, Path] = {}
    for pattern in patterns:
        matches = {name: folder for name, folder in folders.items() if fnmatchcase(name.lower(), pattern.lower())}
        if not matches:
            raise unknown("dataset", pattern, folders)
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


def load_dataset(name: Names, split: str | None = None, *, data: PathLike = "data") -> "pd.DataFrame":
    """The rows of a dataset, or of a glob of them, with `dataset` and `split` columns added."""
    import pandas as pd

    datasets = find_datasets(name, data)
    frames = [
        dataset.table(part).to_pandas().assign(dataset=dataset.name, split=part)
        for dataset in (with_split(datasets, split) if split else datasets)
        for part in ([split_named(split)] if split else dataset.splits)
    ]
    return pd.concat(frames, ignore_index=True)
