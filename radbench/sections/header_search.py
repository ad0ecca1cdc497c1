"""Where a report's headers stand. `headers.py` says what they mean."""

import re
from functools import lru_cache

from radbench.sections.headers import HeaderRules, Reading
from radbench.sections.section import ADDENDUM, BACKGROUND, FINDINGS, IMPRESSION, OTHER, SIGN_OFF, one_line

# Its start and end in the text, its label, and its meaning. A plain tuple, since a build makes many millions.
Header = tuple[int, int, str, Reading | None]

_LONGEST_HEADER = 120
_LABEL = re.compile(r"[\s#*]*+([^\W\d_](?>(?:[\w ()/,&'+-]++|(?<=\b\w)\.)*))[\t*]*+")
_BARE_LINE = re.compile(r"\n[ \t#*]*+([A-Z][A-Za-z]++(?: [A-Za-z]++){0,2})[ \t*]*+(?=\n)")
_TRAILING_LABEL = re.compile(
    r"(?:[.!?;]\s|\s\s)\**([A-Z][A-Za-z]*+(?: [A-Za-z]++){0,3}) ?$|\b([A-Z]{4,}+(?: [A-Z]++){0,3}) ?$"
)
# A header without a colon: alone on its line ("=== FINDINGS ==="), before a dash, or in capitals before its text.
_LOOSE_LINE = re.compile(
    r"\n[ \t#*=\[<_-]*+(?=[A-Z]|findings|impression|conclusion)"
    r"(?:(A(?:DDENDUM|ddendum)\b(?! (?i:ends))|[A-Z]{6,}+(?=[ \t]++(?:[A-Z][a-z]|1[.)] )))"
    r"|([A-Za-z]{3,}+(?>(?: [A-Za-z]++){0,2}))(?!:| [A-Za-z])"
    r"(?:(?>(?: #?\d++)?)[ \t*=\]>_.;\u2013\u2014-]*+(?=\n|$)|[ \t*]*+(?:[;\u2013\u2014]|-++(?![a-z]))))"
)
_LAST_WORDS = re.compile(r"(?<![^\s.*])[A-Za-z]++(?: [A-Za-z]++){0,3}(?:\([Ss]\))?(?= ?\**$)")
# After one of these, a sentence goes on.
_GOES_ON = re.compile(r"\b(?:an?|the|these|those|this|my|our|its|of|in|with|see|following|clinical|initial)\s*$", re.I)
_ASIDES = (OTHER, SIGN_OFF, ADDENDUM)


def find_headers(text: str, rules: HeaderRules, loosely: bool) -> list[Header]:
    """In their order. `text` begins with a line break. `loosely` adds the forms that only exports have."""
    headers: list[Header] = []
    previous_end, colon, has_bold = 0, -1, "*" in text
    while (colon := text.find(":", colon + 1)) >= 0:
        if text[colon - 1].isdecimal() and text[colon + 1 : colon + 2].isdecimal():  # a clock time or a ratio
            continue
        earliest = colon - _LONGEST_HEADER if colon - _LONGEST_HEADER > previous_end else previous_end
        start = text.rfind("\n", earliest, colon) + 1
        end = colon + 3 if has_bold and text.startswith("**", colon + 1) else colon + 1
        found = _read_line(text[start:colon], rules) if start else None
        if found and (found[2] or _starts_afresh(text, start) or (loosely and _is_no_prose(text, start, found[1]))):
            headers.append((start, end, found[0], found[1]))
        elif header := (_loose_inline if loosely else _inline)(text, start or earliest, colon, end, rules):
            headers.append(header)
        else:
            continue
        previous_end = end
    if without_colon := (_loose_lines if loosely else _bare_lines)(text, rules):
        return _apart(headers + without_colon)
    return headers


def _apart(headers: list[Header]) -> list[Header]:
    kept: list[Header] = []
    for header in sorted(headers, key=lambda header: (header[0], header[3] is None, -header[1])):
        if not kept or header[0] >= kept[-1][1]:
            kept.append(header)
    return kept


@lru_cache(maxsize=2**14)
def _read_line(line: str, rules: HeaderRules) -> tuple[str, Reading | None, bool] | None:
    """The label of a line that runs up to a colon, its meaning, and whether it is a header wherever it stands."""
    if not (match := _LABEL.fullmatch(line)):
        return None
    label = one_line(match[1])
    reading = rules.read(label)
    if label.isupper():
        return label, reading, True
    # In mixed case, a line of prose can end in a colon by chance.
    return (label, reading, label[0].isupper()) if reading and not reading.unknown_words else None


def _is_no_prose(text: str, start: int, reading: Reading | None) -> bool:
    """Whether a label in small letters is a header, though the line above it has no full stop."""
    if not (reading and reading.names_a_role and (reading.role in (FINDINGS, IMPRESSION) or text[:400].islower())):
        return False
    return not _GOES_ON.search(text, max(start - 30, 0), start)


def _inline(text: str, start: int, colon: int, end: int, rules: HeaderRules) -> Header | None:
    """A header in the middle of a line, as in reports that were exported without their line breaks."""
    if not (match := _TRAILING_LABEL.search(text, start, colon)):
        return None
    group = 1 if match[1] else 2
    reading = _role_named_by(match[group], rules)
    return (match.start(group), end, match[group], reading) if reading and reading.role not in _ASIDES else None


def _loose_inline(text: str, start: int, colon: int, end: int, rules: HeaderRules) -> Header | None:
    """As `_inline`, but also in small letters, or with no full stop before it, as in "MRI KNEE HISTORY:"."""
    if not (match := _LAST_WORDS.search(text, max(start, colon - 60), colon)):
        return None
    words, best = match[0].split(), None
    before = text[max(match.start() - 4, 0) : match.start()].rstrip("*")
    opens_sentence = before.endswith(("  ", "\n")) or before.rstrip().endswith((".", "!", "?", ";"))
    for size in range(1, len(words) + 1):
        label = " ".join(words[-size:])
        if not (reading := _role_named_by(label, rules)) or reading.role == SIGN_OFF:
            if reading:
                return None  # its sentence is read as a whole
            continue
        is_exact = reading.evidence.count(" ") + 1 == size
        if size == len(words) and opens_sentence:
            fits = label[0].isupper() or (is_exact and reading.role in (FINDINGS, IMPRESSION)) or text[:400].islower()
        elif label.isupper():
            fits = (is_exact and reading.kind == "keyword") or label.split()[
                0
            ].lower() == reading.evidence != label.lower()
            fits &= best is None or best[3] is None or is_exact or best[3].role not in (FINDINGS, IMPRESSION)
        else:
            is_plain = is_exact and reading.kind == "keyword" and label[0].isupper() and reading.role not in _ASIDES
            fits = is_plain and text.find("\n", 1, colon) < 0 and not _GOES_ON.search(" ".join(words[:-size]))
        if fits and (reading.role != OTHER or label.isupper()):
            best = (match.end() - len(label), end, label, reading)
    return best


def _role_named_by(label: str, rules: HeaderRules) -> Reading | None:
    reading = rules.read(label)
    return reading if reading and reading.names_a_role and not reading.unknown_words else None


def _bare_lines(text: str, rules: HeaderRules) -> list[Header]:
    """A line that holds a role's name and nothing else, not even a colon."""
    return [
        (match.start() + 1, match.end(), match[1], reading)
        for match in _BARE_LINE.finditer(text)
        if (reading := _role_named_by(match[1], rules))
        and reading.kind == "keyword"
        and _starts_afresh(text, match.start() + 1)
    ]


def _loose_lines(text: str, rules: HeaderRules) -> list[Header]:
    headers: list[Header] = []
    # In a text of one line, each sentence may begin with a header.
    is_one_line = text.find("\n", 1, -1) < 0
    for match in _LOOSE_LINE.finditer(text.replace(". ", ".\n") if is_one_line else text):
        if not (reading := _role_named_by(label := match[1] or match[2], rules)):
            continue
        start, end = match.start() + 1, match.end()
        is_exact = reading.evidence.count(" ") == label.count(" ")
        is_main = is_exact and reading.role in (FINDINGS, IMPRESSION)
        afresh = _starts_afresh(text, start)
        if text[end : end + 1] not in ("\n", ""):
            fits = (afresh or label[0].isupper()) and (reading.role not in _ASIDES or reading.role == ADDENDUM)
            fits &= is_exact or label.isupper() or reading.role in (IMPRESSION, BACKGROUND)
            # "FINDINGS Suggest" and "Contrast - enhanced" may begin a sentence.
            fits &= reading.kind == "keyword" or (is_main and label[0].isupper())
        elif "." in match[0]:
            fits = is_main and afresh and label[0].isupper()
        elif label[0].isupper():
            fits = afresh or (is_exact and _is_no_prose(text, start, reading)) or reading.role == ADDENDUM
        else:
            fits = is_exact and afresh
        if fits:
            headers.append((start, end, match[0].strip(" \t\n#*=[]<>_.;\u2013\u2014-"), reading))
    return headers


def _starts_afresh(text: str, line_start: int) -> bool:
    before = text[max(line_start - 80, 0) : line_start].rstrip()
    return not before or before[-1] in ".:!?" or before.isupper() or follows_blank_line(text, line_start)


def follows_blank_line(text: str, line_start: int) -> bool:
    return text[line_start - 80 if line_start > 80 else 0 : line_start].removesuffix("\n").rstrip(" \t")[-1:] == "\n"
