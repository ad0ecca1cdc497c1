"""One offline page for finding a system's errors."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from radbench.core.files import PathLike
from radbench.core.outputs import write_output
from radbench.evaluation.pages import ERROR_PAGE
from radbench.evaluation.pages.page_sources import image_paths, shown_images, source_texts
from radbench.evaluation.scoring import Scored
from radbench.io.observations import LABEL_WORDS, OBSERVATIONS
from radbench.metrics.facts.matching import ERROR_KINDS, Account, Error
from radbench.metrics.facts.metric import ERRORS_FOR_NOTHING, FactScore, FactSettings, vocabulary_for
from radbench.metrics.labels.chexpert import CheXpertScore
from radbench.metrics.labels.label_metric import LabelMetric
from radbench.metrics.pairs import Pairs
from radbench.metrics.preparation import Cleaning, unprepared
from radbench.schema.scores import ScoreDescription

_WORD = re.compile(r"\w+")


class _Row(NamedTuple):
    group: int
    id: str
    reference: str
    prediction: str
    scores: list[float | None]
    account: Account
    # The most harmful first.
    errors: list[Error]
    harm: float
    # Each label that differs, as the reference and the prediction have it.
    labels: list[tuple[str, str]]
    sources: list[tuple[str, str]]
    images: tuple[str, ...]

    def badness(self) -> tuple[float, float, float]:
        expected, predicted = (set(_WORD.findall(text.lower())) for text in (self.reference, self.prediction))
        return self.harm, -self.account.f1, len(expected ^ predicted) / (len(expected | predicted) or 1)


class _Reading(NamedTuple):
    """The texts that the page shows of one system, the metric that finds their errors, and what to say of both."""

    pairs: Pairs
    facts: FactScore | None
    notes: list[str]

    def harm_of(self, error: Error) -> float:
        assert self.facts
        relations, finding = self.facts.relations, error.finding
        return error.harm * (3 if finding in relations.urgent else 0.3 if finding in relations.incidental else 1)


def write_error_page(path: PathLike, systems: Sequence[Scored], names: Sequence[str] = ()) -> None:
    from radbench.core.rendering.templates import environment

    described = {key: each for scored in systems for key, each in scored.descriptions.items() if each.is_main}
    groups = [
        f"{name}, {scored.benchmark.name}" if name else scored.benchmark.name
        for scored, name in zip(systems, names or [""] * len(systems), strict=True)
    ]
    readings = list(map(_reading, systems))
    rows = [row for group, scored in enumerate(systems) for row in _rows(group, scored, readings[group], described)]
    data = {
        "groups": groups,
        "sizes": [len(scored.pairs) for scored in systems],
        "kinds": [
            {"name": name, "label": kind.label}
            for name, kind in ERROR_KINDS.items()
            if any(reading.facts for reading in readings)
        ],
        "scores": [
            {
                "key": key,
                "label": each.label,
                "sign": each.sign,
                "decimals": len(each.rounded(0).partition(".")[2]),
                "overall": [each.rounded(scored.values[key]) if key in scored.values else None for scored in systems],
            }
            for key, each in described.items()
        ],
        **_packed(sorted(rows, key=_Row.badness, reverse=True), Path(path)),
    }
    templates = environment(Path(__file__).with_name("templates"))
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("errors.html")
    notes = dict.fromkeys(note for reading in readings for note in reading.notes)
    write_output(path, ERROR_PAGE, page.render(data=data, notes=notes))


def _reading(scored: Scored) -> _Reading:
    """If `facts` was scored, the texts are those that it read, so that the page's counts are the result's."""
    metrics = list(map(unprepared, scored.metrics.values()))
    cleanings = [step for _, steps in metrics for step in steps if isinstance(step, Cleaning)]
    facts, steps = next(((each, own) for each, own in metrics if isinstance(each, FactScore)), (None, cleanings[:1]))
    unlike = scored.benchmark.unlike_chest()
    if not (facts or unlike):
        facts = FactScore(FactSettings(vocabulary_for(scored.benchmark.modality)))
    pairs = scored.pairs
    for step in steps:
        pairs = step.prepared(pairs)
    notes = [
        f"Errors are found by radbench's own rules ({facts.vocabulary_name}), which can misread a report."
        if facts
        else f"No errors are counted, since radbench's rules know only the chest, and {scored.benchmark.name} {unlike}."
    ]
    if steps:
        notes.append(
            f"Texts are shown as they were scored ({', '.join(step.signature.split('|')[0] for step in steps)})."
        )
    return _Reading(pairs, facts, notes)


def _rows(group: int, scored: Scored, reading: _Reading, described: Mapping[str, ScoreDescription]) -> Iterator[_Row]:
    pairs, scores = reading.pairs, scored.per_example()
    columns = [scores[key].round(4).tolist() if key in scores else [None] * len(pairs) for key in described]
    accounts = reading.facts.accounts(pairs) if reading.facts else [Account()] * len(pairs)
    labels = _differing_labels(scored, pairs)
    sources, images = source_texts(scored.benchmark), image_paths(scored.benchmark)
    for at, key in enumerate(pairs.ids):
        texts, own = (pairs.references[at], pairs.predictions[at]), [column[at] for column in columns]
        errors = sorted(accounts[at].errors, key=reading.harm_of, reverse=True)
        harm = sum(map(reading.harm_of, errors)) + ERRORS_FOR_NOTHING * accounts[at].says_nothing
        yield _Row(group, key, *texts, own, accounts[at], errors, harm, labels[at], sources[at], images[at])


def _differing_labels(scored: Scored, shown: Pairs) -> list[list[tuple[str, str]]]:
    """Those of a label metric that was scored, or else, for the chest, the rule labeler's."""
    if labeler := next((metric for metric in scored.metrics.values() if isinstance(metric, LabelMetric)), None):
        labels = labeler.labels(scored.pairs)
    elif scored.benchmark.unlike_chest():
        return [[]] * len(shown)
    else:
        labels = CheXpertScore().labels(shown)
    return [
        [
            (f"{name}: {LABEL_WORDS[expected]}", f"{name}: {LABEL_WORDS[predicted]}")
            for name, predicted, expected in zip(OBSERVATIONS, *sides, strict=True)
            if (predicted or 0) != (expected or 0)
        ]
        for sides in zip(*labels, strict=True)
    ]


def _packed(rows: Sequence[_Row], page: Path) -> dict[str, Any]:
    """As errors.js unpacks them. Each text and image is stored once, and named by its number."""
    texts: dict[str, int] = defaultdict(count().__next__)
    images: dict[str, int] = defaultdict(count().__next__)
    kinds = list(ERROR_KINDS)
    packed = [
        [
            row.group,
            row.id,
            texts[row.reference],
            texts[row.prediction],
            row.scores,
            int(row.account.says_nothing),
            [
                [kinds.index(each.kind), texts[each.finding], texts[each.detail], each.in_reference, each.in_prediction]
                for each in row.errors
            ],
            *([[texts[first], texts[second]] for first, second in part] for part in (row.labels, row.sources)),
            [images[path] for path in row.images],
        ]
        for row in rows
    ]
    return {"rows": packed, "texts": list(texts), "images": shown_images(list(images), page)}
