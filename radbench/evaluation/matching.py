"""Finding the references of a submission: those that came with it, or the dataset splits that its ids belong to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from radbench.core.errors import RadbenchError, count_of, first_few, unknown
from radbench.core.files import PathLike, digest
from radbench.datasets.neighbours import seen_in_training
from radbench.datasets.store import Dataset, Names, all_datasets, find_datasets, split_named
from radbench.evaluation.submissions import Texts

T = TypeVar("T")
SUBSETS = ("all", "unseen", "unseen-patients")


@dataclass(frozen=True)
class Benchmark:
    """The references that one result is scored against, sorted by id so that no order of rows can change a number."""

    name: str
    fingerprint: str
    ids: list[str]
    references: list[str]
    # The patient of each example, where known.
    patients: list[str] | None
    dataset: Dataset | None = None
    split: str | None = None
    subset: str = "all"

    def narrowed_to(self, subset: str) -> "Benchmark":
        if subset not in SUBSETS:
            raise unknown("subset", subset, SUBSETS)
        if subset == "all":
            return self
        if not (self.dataset and self.split and self.patients):
            raise RadbenchError(
                f"--subset {subset} needs a built dataset, to know its training data. Leave out --references."
            )
        if subset == "unseen":
            seen = self.in_own_order(seen_in_training(self.dataset, self.split))
        else:
            known = set(self.dataset.training_column("patient_id"))
            seen = [patient in known for patient in self.patients]
        if not (kept := [at for at, is_seen in enumerate(seen) if not is_seen]):
            raise RadbenchError(f"No row of {self.name} {self.split} is {subset}. Leave out --subset.")
        ids, references, patients = (
            [values[at] for at in kept] for values in (self.ids, self.references, self.patients)
        )
        return replace(self, ids=ids, references=references, patients=patients, subset=subset)

    def anatomies_besides_chest(self) -> list[str]:
        known = self.dataset.column(self.split, "anatomy") if self.dataset and self.split else []
        return sorted(set(known) - {None, "chest"})

    def in_own_order(self, values: Sequence[T]) -> list[T]:
        """From one value for each row of the dataset's split, to one for each example here."""
        assert self.dataset and self.split
        by_id = dict(zip(self.dataset.column(self.split, "id"), values, strict=True))
        return [by_id[key] for key in self.ids]


def benchmark_of_references(predictions: Texts, references: Texts) -> Benchmark:
    if predictions.by_position != references.by_position:
        bare, keyed = (predictions, references) if predictions.by_position else (references, predictions)
        raise RadbenchError(
            f"There are ids in {keyed.origin} but none in {bare.origin}, and texts are never paired by position "
            "unless both are plain lines. Add an 'id' column."
        )
    if predictions.by_position and len(predictions.by_id) != len(references.by_id):
        raise RadbenchError(
            f"There are {count_of(len(predictions.by_id), 'line')} in {predictions.origin} but "
            f"{len(references.by_id):,} "
            f"in {references.origin}. Give one prediction for each reference, with no line breaks inside a text."
        )
    _require_same_ids(predictions, references.by_id, references.origin)
    ids = list(references.by_id) if references.by_position else sorted(references.by_id)
    texts = [references.by_id[key] for key in ids]
    known = references.patients or predictions.patients
    patients = [known.get(key) or f"id {key}" for key in ids] if known else None
    name = Path(references.origin).name.partition(".")[0].removeprefix("the ") or "references"
    return Benchmark(name, digest("\x1f".join([*ids, *texts, *(patients or ())])), ids, texts, patients)


def benchmarks_of_datasets(
    predictions: Texts, names: Names | None, split: str | None, data: PathLike
) -> list[Benchmark]:
    if predictions.by_position:
        raise RadbenchError(
            f"There are no ids in {predictions.origin}, so its references cannot be found. "
            "Name a file with as many lines with --references, or add an 'id' column."
        )
    datasets = find_datasets(names, data) if names else all_datasets(data)
    if not datasets:
        raise RadbenchError(
            f"There are no datasets in {data} to find these ids in. Name their folder with --data, "
            "build them with radbench build-dataset, or give --references."
        )
    ids = predictions.by_id.keys()
    parts = [(each, part) for each in datasets for part in each.splits if not split or part == split_named(split)]
    owned = [(each, part, set(each.column(part, "id"))) for each, part in parts]
    touched = [(each, part, keys) for each, part, keys in owned if not ids.isdisjoint(keys)]
    if not touched:
        example = f", whose ids look like {min(owned[0][2])}" if owned else ""
        raise RadbenchError(
            f"Unknown ids in {predictions.origin}: {first_few(ids)}. None is in the datasets of {data}{example}. "
            "Use the dataset's ids, or give --references."
        )
    chosen = _choose(touched, ids, predictions.origin)
    label = ", ".join(f"{each.name} {part}" for each, part, _ in chosen)
    _require_same_ids(predictions, sorted(key for _, _, keys in chosen for key in keys), label)
    return [_benchmark(each, part) for each, part, _ in chosen]


_Part = tuple[Dataset, str, set[str]]


def _choose(touched: list[_Part], ids: Collection[str], origin: str) -> list[_Part]:
    """The splits that the file is meant for. A few stray ids of another split are unknown ids, not a second split."""
    share = {(each.name, part): len(keys.intersection(ids)) / len(keys) for each, part, keys in touched}
    ranked = sorted(touched, key=lambda item: (-share[item[0].name, item[1]], -len(item[2])))
    chosen = ranked[:1]
    for candidate in ranked[1:]:
        each, part, keys = candidate
        if twin := next((other for other, _, others in chosen if others == keys), None):
            raise RadbenchError(f"The ids of {origin} fit both {twin.name} and {each.name}. Choose one with --dataset.")
        if share[each.name, part] >= 0.5 and all(keys.isdisjoint(others) for _, _, others in chosen):
            chosen.append(candidate)
    return [item for item in touched if any(item is other for other in chosen)]


def _benchmark(dataset: Dataset, split: str) -> Benchmark:
    table = dataset.table(split, ["id", dataset.target, "patient_id"])
    rows = sorted(zip(*(table[name].to_pylist() for name in ("id", dataset.target, "patient_id")), strict=True))
    ids, references, patients = map(list, zip(*rows, strict=True))
    return Benchmark(dataset.name, dataset.fingerprint, ids, references, patients, dataset, split)


def _require_same_ids(predictions: Texts, expected: Collection[str], owner: str) -> None:
    known = set(expected)
    missing = [key for key in expected if key not in predictions.by_id]
    strangers = [key for key in predictions.by_id if key not in known]
    problems = [
        f"{count_of(len(keys), f'{kind} id')} ({first_few(keys)})"
        for kind, keys in (("missing", missing), ("unknown", strangers))
        if keys
    ]
    if problems:
        raise RadbenchError(
            f"Against {owner}, found {' and '.join(problems)} in {predictions.origin}. "
            "Give exactly one prediction for each id; an empty text is allowed."
        )
