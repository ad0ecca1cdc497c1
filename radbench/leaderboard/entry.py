"""An entry of a board, as stored. Its file is read strictly: a field that is not listed here could hide report text."""

import datetime
import math
import re
from collections.abc import Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

from radbench.core.errors import RadbenchError, masked
from radbench.core.files import digest
from radbench.core.formats import read_versioned
from radbench.evaluation.replicates import unpack

SCHEMA_VERSION = 1
VERIFIED, SELF_REPORTED, QUOTED = STANDINGS = ("verified", "self-reported", "quoted")
_LINK = r"https?://[^\s<>\"\\/][^\s<>\"\\]*"
_WORD = r"\S{1,100}"
_KEY = r"[A-Za-z][\w-]{0,79}"


def _text(pattern: str, meaning: str, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"pattern": re.compile(pattern), "meaning": meaning})


def _word(default: Any = MISSING) -> Any:
    return _text(_WORD, "one word", default)


def _link() -> Any:
    return _text(rf"(?=.{{1,300}}$){_LINK}", "a link that starts with https:// or http://", None)


@dataclass(frozen=True)
class Score:
    value: float
    signature: str = _text(r"(?=.{1,300}$)\S+( \S+)?", "a signature")
    ci_low: float | None = None
    ci_high: float | None = None
    # The value of each seed, if `value` is the mean of several.
    seeds: list[float] = field(default_factory=list)
    replicates: str | None = _text(r"[A-Za-z0-9+/=]+", "packed numbers", None)


@dataclass(frozen=True)
class BoardResult:
    dataset: str = _text(r".{1,100}", "a name")
    fingerprint: str = _word()
    scores: dict[str, Score] = field(default_factory=dict)
    split: str | None = _word(None)
    subset: str = _word("all")
    n: int | None = None
    task: str | None = _word(None)
    modality: str | None = _word(None)
    anatomy: str | None = _word(None)
    distinct_predictions: float | None = None
    # Replicates pair up between results with the same `draws_hash`.
    draws: int | None = None
    draws_hash: str | None = _word(None)
    floors: dict[str, dict[str, Score]] = field(default_factory=dict)

    @property
    def place(self) -> tuple[str, str, str]:
        return self.dataset, self.split or "", self.subset

    @property
    def seeds(self) -> int:
        return max(len(score.seeds) for score in self.scores.values()) or 1


@dataclass(frozen=True)
class Entry:
    name: str = _text(r"\S(?:.{0,98}\S)?", "a name of at most 100 characters")
    date: str = _text(r"\d{4}(-\d\d-\d\d)?", "a date such as 2026-01-31")
    standing: str = _text("|".join(STANDINGS), " or ".join(STANDINGS))
    results: list[BoardResult] = field(default_factory=list)
    paper: str | None = _link()
    code: str | None = _link()
    training_data: list[str] = field(default_factory=list, metadata=_text(r".{1,100}", "names of datasets").metadata)
    command: str | None = _text(r".{1,600}", "one line of at most 600 characters", None)
    # Where a quoted entry's figures stand.
    source: str | None = _text(r".{1,200}", "a citation of at most 200 characters", None)

    @property
    def slug(self) -> str:
        return slug_of(self.name)

    def as_json(self) -> dict[str, Any]:
        present = asdict(
            self, dict_factory=lambda items: {key: value for key, value in items if value not in (None, [], {})}
        )
        return {"schema_version": SCHEMA_VERSION} | {
            key: present[key] for key in sorted(present, key=lambda key: key == "results")
        }


def slug_of(name: str) -> str:
    """A file name that is safe on any system, and differs for any two names."""
    return f"{re.sub(r'[^a-z0-9]+', '-', name.lower()).strip('-')[:50] or 'entry'}-{digest(name)[:6]}"


def read_entry(path: Path) -> Entry:
    document = read_versioned(path, "leaderboard entry", SCHEMA_VERSION)
    return parse_entry(document, str(path))


def parse_entry(document: Mapping[str, Any], source: str) -> Entry:
    try:
        entry: Entry = _parse(Entry, {key: value for key, value in document.items() if key != "schema_version"}, "", {})
        _check_whole(entry)
    except ValueError as error:
        raise RadbenchError(
            f"{source}: {error}. Correct it, and make the entry with radbench leaderboard add."
        ) from None
    return entry


def _parse(kind: Any, value: Any, where: str, rules: Mapping[str, Any]) -> Any:
    container, inner = get_origin(kind), get_args(kind)
    if container is UnionType:
        return None if value is None else _parse(inner[0], value, where, rules)
    if is_dataclass(kind):
        return _parse_object(kind, value, where)
    if container is list and isinstance(value, list):
        return [_parse(inner[0], item, f"{where}[{at}]", rules) for at, item in enumerate(value)]
    if container is dict and isinstance(value, dict) and all(re.fullmatch(rf"1nn|{_KEY}", key) for key in value):
        return {key: _parse(inner[1], item, f"{where}.{key}", {}) for key, item in value.items()}
    if kind is str and isinstance(value, str) and value.isprintable() and rules["pattern"].fullmatch(value):
        return value
    if kind is int and type(value) is int and value > 0:
        return value
    if kind is float and type(value) in (int, float) and abs(value) < 1e6 and math.isfinite(value):
        return float(value)
    meanings = {int: "a whole number above 0", float: "a finite number", list: "a list", dict: "an object of scores"}
    raise ValueError(f"{where} must be {meanings.get(container or kind) or rules['meaning']}")


def _parse_object(kind: Any, value: Any, where: str) -> Any:
    if not isinstance(value, dict):
        raise ValueError(f"{where} must be an object")
    known, prefix = {item.name: item for item in fields(kind)}, f"{where}." if where else ""
    for name in value.keys() - known.keys():
        raise ValueError(f"{prefix}{masked(name)} is not a field of an entry")
    for name, item in known.items():
        if name not in value and item.default is MISSING and item.default_factory is MISSING:
            raise ValueError(f"{prefix}{name} is missing")
    return kind(
        **{name: _parse(known[name].type, item, prefix + name, known[name].metadata) for name, item in value.items()}
    )


def _check_whole(entry: Entry) -> None:
    try:
        datetime.date.fromisoformat(entry.date if "-" in entry.date else f"{entry.date}-01-01")
    except ValueError:
        raise ValueError("date is not a day of the calendar") from None
    if not entry.results:
        raise ValueError("it has no results")
    if len({(result.place, result.fingerprint) for result in entry.results}) < len(entry.results):
        raise ValueError("it has two results for one dataset, split and subset")
    is_quoted = entry.standing == QUOTED
    if is_quoted and not (entry.source or entry.paper):
        raise ValueError("a quoted entry must name its source or its paper")
    for at, result in enumerate(entry.results):
        if not result.scores or not (result.n or is_quoted):
            raise ValueError(f"results[{at}] is partial: it needs scores and n")
        for key, score in [pair for scores in (result.scores, *result.floors.values()) for pair in scores.items()]:
            _check_score(score, result, is_quoted, f"results[{at}] {key}")


def _check_score(score: Score, result: BoardResult, is_quoted: bool, where: str) -> None:
    if score.ci_low is None or score.ci_high is None:
        if not is_quoted or score.ci_low != score.ci_high:
            raise ValueError(f"{where} is partial: it needs ci_low and ci_high")
    elif score.ci_low > score.ci_high:
        raise ValueError(f"{where} has ci_low above ci_high")
    if score.seeds and not math.isclose(sum(score.seeds) / len(score.seeds), score.value, abs_tol=1e-6):
        raise ValueError(f"{where} is not the mean of its seeds")
    if score.replicates and ((deviations := unpack(score.replicates)) is None or len(deviations) != result.draws):
        raise ValueError(f"{where} has damaged replicates")
