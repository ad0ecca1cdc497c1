"""A report, cut into sections."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

FINDINGS, IMPRESSION, BACKGROUND, OTHER = "findings", "impression", "background", "other"
SIGN_OFF, ADDENDUM = "sign-off", "addendum"
ROLES = (IMPRESSION, "technique", "comparison", BACKGROUND, ADDENDUM, SIGN_OFF, OTHER, FINDINGS)

_FINAL_REPORT = re.compile("FINAL[ \xa0]REPORT")
_SPACES = re.compile("  " + " *")  # with both spelt out, they are found faster
_NO_WORD = re.compile(r"(?>(?:[\W\d_]++|(?:at|on|dated|hours|[ap]\.?m)(?![^\W\d_]))*)", re.IGNORECASE)


class Section(NamedTuple):
    header: str
    role: str
    rule: str
    body: str


# As `Section(*fields)`, but quicker. A large build makes many millions.
new_section: Callable[[tuple[str, str, str, str]], Section] = partial(tuple.__new__, Section)


class Report(NamedTuple):
    """What a recipe makes of a text. `drop_reason` says why a text dataset cannot use it."""

    sections: list[Section]
    findings: str = ""
    impression: str = ""
    background: str = ""
    drop_reason: str | None = None
    # Those of its headers that fit no rule.
    unknown_headers: Sequence[str] = ()


def one_line(text: str) -> str:
    """As `" ".join(text.split())`, which is several times slower on the usual wrapped text."""
    return flattener_for(text)(text)


def flattener_for(text: str) -> Callable[[str], str]:
    """A `one_line` for the parts of this text, so that the text is searched only once for rare kinds of space."""
    if text.isascii() and not (
        "\t" in text
        or "\r" in text
        or "\v" in text
        or "\f" in text
        or "\x1c" in text
        or "\x1d" in text
        or "\x1e" in text
        or "\x1f" in text
    ):
        return _joined_lines
    return _joined_words


def _joined_lines(text: str) -> str:
    text = text.strip()
    if "\n" in text:
        text = " ".join(filter(None, map(str.strip, text.split("\n"))))
    return _SPACES.sub(" ", text) if len(text) > 200 or "  " in text else text  # a long text is not worth the test


def _joined_words(text: str) -> str:
    return " ".join(text.split())


def says_nothing(text: str) -> bool:
    """Whether a text has no words but those of a date and a time, like the body of "CHEST: ___ at 10:30 AM"."""
    return _NO_WORD.fullmatch(text) is not None


def blank_identifiers(text: str) -> str:
    """MIMIC-III's `[**...**]` becomes `___`, as in MIMIC-CXR."""
    if "*" not in text:
        return text
    parts, start = [], 0
    while (opening := text.find("[**", start)) >= 0 and (closing := text.find("**]", opening + 3)) >= 0:
        parts.append(text[start:opening])
        start = closing + 3
    return "___".join([*parts, text[start:]])


def final_report(text: str) -> str | None:
    """A MIMIC-III note from `FINAL REPORT` on, without the banners of its page breaks."""
    if not (title := _FINAL_REPORT.search(text)):
        return None
    start, pages = title.start(), []
    while (end := text.find("(Over)", start)) >= 0 and (resume := text.find("(Cont)", end)) >= 0:
        pages.append(text[start:end])
        start = resume + len("(Cont)")
    return "".join(pages) + text[start:]


def lack_of(findings: str, impression: str) -> str | None:
    """The reason to drop a report that lacks one of them."""
    return "no_impression" if not impression else "no_findings" if not findings else None


def as_given(by_role: Mapping[str, str]) -> Report:
    """A report of a prepared benchmark. Its makers have cut it, and others score against these very texts."""
    texts = {role: one_line(text) for role, text in by_role.items()}
    sections = [Section(role, role, "its column", text) for role, text in texts.items()]
    return from_parts(sections, texts[FINDINGS], texts[IMPRESSION], texts.get(BACKGROUND, ""))


def from_parts(sections: list[Section], findings: str, impression: str, background: str) -> Report:
    return Report(sections, findings, impression, background, lack_of(findings, impression))
