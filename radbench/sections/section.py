"""A report, cut into sections."""

import re
from typing import NamedTuple

FINDINGS, IMPRESSION, BACKGROUND, OTHER = "findings", "impression", "background", "other"
ROLES = (IMPRESSION, "technique", "comparison", BACKGROUND, OTHER, FINDINGS)

_FINAL_REPORT = re.compile("FINAL[ \xa0]REPORT")
_DEIDENTIFIED = re.compile(r"\[\*\*(?:(?!\[\*\*).)*?\*\*\]", re.DOTALL)


class Section(NamedTuple):
    header: str
    role: str
    rule: str
    body: str


class Report(NamedTuple):
    """What a recipe makes of a text. `drop_reason` says why it is no pair of findings and impression."""

    sections: list[Section]
    findings: str = ""
    impression: str = ""
    background: str = ""
    drop_reason: str | None = None


def one_line(text: str) -> str:
    return " ".join(text.split())


def blank_identifiers(text: str) -> str:
    """MIMIC-III's `[**...**]` becomes `___`, as in MIMIC-CXR."""
    return _DEIDENTIFIED.sub("___", text) if "[**" in text else text


def final_report(text: str) -> str | None:
    """A MIMIC-III note from `FINAL REPORT` on, without the banners of its page breaks."""
    if not (title := _FINAL_REPORT.search(text)):
        return None
    start, pages = title.start(), []
    while (end := text.find("(Over)", start)) >= 0 and (resume := text.find("(Cont)", end)) >= 0:
        pages.append(text[start:end])
        start = resume + len("(Cont)")
    return "".join(pages) + text[start:]


def from_parts(sections: list[Section], findings: str, impression: str, background: str) -> Report:
    reason = "no_impression" if not impression else "no_findings" if not findings else None
    return Report(sections, findings, impression, background, reason)
