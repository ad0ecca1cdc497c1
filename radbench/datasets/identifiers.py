"""Targets that still look as if they hold a name or a date. This finds some of them: it is no de-identification."""

from collections.abc import Iterable
from functools import reduce
from typing import TYPE_CHECKING

from radbench.core.files import PathLike
from radbench.core.workers import threaded_map
from radbench.datasets.integrity import parse_split
from radbench.datasets.store import Dataset, Names, find_datasets

if TYPE_CHECKING:
    import pyarrow as pa

# In RE2's syntax. A name that a source has blanked, as in "Dr. ___" or "Dr. XXXX", does not count.
_NAME = r"(?:[A-WYZ]|X[a-z]|[^\x00-\x7f])"
_MONTH = (
    "(?i:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|"
    "january|february|march|april|june|july|august|september|october|november|december)"
)
_PATTERNS = {
    "name": (
        rf"\b(?:D[Rr][Ss]?|Mrs?|Ms|Prof|Doctor|Nurse)(?:\. ?| ){_NAME}",
        r"\bdr\. ?[a-wyz][a-z]",
        r"[A-WYZa-wyz],? (?:MD|M\.D|D\.O|RN|PA-C|MBBS|FRCR)\b",
        rf"\b(?i:signed|dictated|transcribed|finali[sz]ed|reported) (?i:by):? {_NAME}",
    ),
    "date": (
        # Not the levels "L3-4-5", nor the sizes "3/4/5 mm".
        r"\b\d\d?(?:/\d\d?/|-\d\d?-)(?:\d\d|[12]\d{3})\b|\b\d\d?\.\d\d?\.[12]\d{3}\b",
        r"\b[12]\d{3}[/-]\d\d?[/-]\d\d?\b|\b\d\d?/(?:19|20)\d\d\b",
        rf"\b(?:{_MONTH}|May|MAY)\.?,? \d|\d(?:st|nd|rd|th)?[ -]{_MONTH}\b|\d[ -](?:May|MAY)[ -]\d",
    ),
}


def find_identifiers(dataset: Names, *, data: PathLike = "data") -> dict[str, list[str]]:
    """Find the examples whose reference text looks as if it holds a person's name or a date.

    An example that is not listed may still identify someone: radbench does not de-identify.

    Args:
        dataset: A name or a glob, or several.
        data: The folder of the datasets.

    Returns:
        The ids of those examples, under `name` and under `date`.
    """
    return _ids_in(find_datasets(dataset, data))


def remark_on_identifiers(datasets: Iterable[Dataset]) -> str:
    """Counts alone, since report text never enters a message."""
    counts = {kind: len(ids) for kind, ids in _ids_in(datasets).items()}
    how = ' In Python, radbench.find_identifiers("*") lists their ids.' if any(counts.values()) else ""
    return (
        "radbench does not de-identify reports. Targets that still look as if they hold a name: "
        f"{counts['name']:,}; a date: {counts['date']:,}.{how}"
    )


def _ids_in(datasets: Iterable[Dataset]) -> dict[str, list[str]]:
    splits = [(each, split) for each in datasets for split in each.splits]
    found = list(threaded_map(lambda part: _ids_in_split(*part), splits))
    return {kind: [key for ids in found for key in ids[kind]] for kind in _PATTERNS}


def _ids_in_split(dataset: Dataset, split: str) -> dict[str, list[str]]:
    import pyarrow.compute as pc

    columns = ["findings", "impression"] if dataset.task.target == "report" else [dataset.task.target]
    rows = parse_split(dataset.path(split), dataset.path(split), ["id", *columns])
    patterns = {kind: "|".join(each) for kind, each in _PATTERNS.items()}

    def matching(rows: "pa.Table", pattern: str) -> "pa.Table":
        return rows.filter(reduce(pc.or_kleene, [pc.match_substring_regex(rows[name], pattern) for name in columns]))

    # Most rows hold neither, so one search for both saves a pass.
    suspects = matching(rows, "|".join(patterns.values()))
    return {kind: matching(suspects, pattern)["id"].to_pylist() for kind, pattern in patterns.items()}
