"""Datasets in the forms that other tools read."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from radbench.core.errors import RadbenchError, unknown
from radbench.core.files import PathLike, keep_out_of_git_if_empty, write_json_lines, write_text
from radbench.datasets.store import Dataset, Names, find_datasets, split_named, with_split

FORMATS = ("jsonl", "tok")


def export(
    dataset: Names, out: PathLike, *, format: str = "jsonl", split: str | None = None, data: PathLike = "data"
) -> list[Path]:
    """Write one JSON Lines file of a split (test, unless named), or a folder of line-aligned `.tok` files."""
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    datasets = find_datasets(dataset, data)
    if format == "jsonl":
        part = split_named(split or "test")
        sets = with_split(datasets, part)
        write_json_lines(out, (row | {"dataset": each.name, "split": part} for each in sets for row in each.rows(part)))
        return [Path(out)]
    if Path(out).is_file():
        raise RadbenchError(f"{out} is a file, and the tok format is a folder of files. Name a folder.")
    written = []
    for each in with_split(datasets, split) if split else datasets:
        folder = Path(out) / each.name if len(datasets) > 1 else Path(out)
        keep_out_of_git_if_empty(folder)
        for name, text in tok_files(each, [split_named(split)] if split else each.splits):
            write_text(folder / name, text)
            written.append(folder / name)
    return written


def tok_files(dataset: Dataset, splits: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The name and text of each of the authors' files."""
    for split in splits:
        for column in ("image", "findings") if dataset.has_images else ("findings", "impression"):
            yield (
                f"{'validate' if split == 'validation' else split}.{column}.tok",
                "\n".join(dataset.column(split, column)),
            )
