"""Signatures, attestations, read-back lines and disclaimers, told from the clinical sentences around them."""

import re
from collections.abc import Iterator

from radbench.sections.rule_files import Lists
from radbench.sections.stamps import INITIALS, SIGNATURE_MARK, STAMP_RULE, may_hold_stamp, start_of_closing_stamps

_WORD = re.compile(r"[^\W_]+")
# Folds the case of ASCII's letters, and turns its punctuation into spaces.
_ASCII_WORDS = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256)).lower()
# A stop ends no sentence after a title or an initial. A line break ends none before a small letter.
_BOUNDARY = re.compile(
    r"[.!?](?<!\b[Dd][Rr]\.)(?<!\b(?:Mr|Ms)\.)(?<!\b(?:Mrs|Drs)\.)(?<!\bProf\.)(?<!(?<![\w.])[A-Z]\.)"
    r"(?<!\.[A-Za-z]\.(?=\s[a-z]))[)\]*]*+\s++|;\s++|\n[ \t]*+(?:\n\s*+|(?![a-z]))"
)
_LIST_NUMBER = re.compile(r"\s*+\(?\d\d?[.)](?:\s++|$)")
_WHO_OR_WHEN = re.compile(
    r"(?i:\bdrs?\b|\bm\.?d\b)|___|XXXX|\d:\d\d|\d[/.-]\d\d?[/.-]\d|(?i:\bat) \d{4}\b|\d ?(?i:[ap]\.?m\b)"
)
_DO = re.compile(r", DO\W*+$")  # the degree, not the verb
_MOST_WORDS_OF_A_NAME = 4
_LONGEST_START = 80
_NEAR_THE_MARGIN = 30  # the column from which a sentence's first few words may be all that fits on the line

# A stretch of text, and the rule that makes it a sign-off, or None if it is clinical.
Piece = tuple[str, str | None]


def _words(text: str) -> list[bytes]:
    """Several times faster than a pattern, which counts since every impression passes through here."""
    return text.encode(errors="replace").translate(_ASCII_WORDS).split()


class SignOffRules:
    """`section_maps/headers.toml` explains the rules."""

    def __init__(self, lists: Lists) -> None:
        groups = lists["headers.sign_offs"]
        self._kinds = {
            tuple(phrase.split()): kind for phrase, kind in groups.items() if kind not in ("fillers", "clinical")
        }
        self._sizes = sorted({len(phrase) for phrase in self._kinds}, reverse=True)
        self._first_words = {phrase[0] for phrase in self._kinds}
        self._titles = {word for phrase, kind in self._kinds.items() if kind == "titles" for word in phrase}
        self._fillers = {word for phrase, kind in groups.items() if kind == "fillers" for word in phrase.split()}
        self._clinical = {word.encode() for word, kind in groups.items() if kind == "clinical"}
        self._organs = {word for word, group in lists["headers.words"].items() if group == "organs"}
        self._clinical |= {word + b"s" for word in self._clinical}
        # Each phrase under its rarest word. `_words` folds the case of ASCII alone, hence the three spellings.
        self._phrases: dict[bytes, set[bytes]] = {}
        for phrase in self._kinds:
            rarest = max(phrase, key=lambda word: (not word.isdigit(), word not in self._fillers, len(word)))
            for spell in (str.lower, str.upper, str.title):
                whole = b" %b " % b" ".join(_words(spell(" ".join(phrase))))
                self._phrases.setdefault(_words(spell(rarest))[0], set()).add(whole)
        self._cues = frozenset(self._phrases)

    def may_be_in(self, text: str) -> bool:
        """A quick test, which spares most texts the work of `split`."""
        return self._has_phrase(text) or may_hold_stamp(text)

    def _has_phrase(self, text: str) -> bool:
        words = _words(text)
        if self._cues.isdisjoint(words):
            return False
        joined = b" %b " % b" ".join(words)
        return any(phrase in joined for cue in self._cues.intersection(words) for phrase in self._phrases[cue])

    def rule_for(self, text: str, follows_one: bool) -> str | None:
        """The rule by which the whole text is a sign-off, if it is one."""
        if INITIALS.fullmatch(text.strip()) and not self.is_clinical(text):
            return STAMP_RULE
        pieces = self.split(text, follows_one) if follows_one or self.may_be_in(text[:_LONGEST_START]) else []
        return pieces[0][1] if len(pieces) == 1 else None

    def is_clinical(self, text: str) -> bool:
        return not self._clinical.isdisjoint(_words(text))

    def split(self, text: str, follows_one: bool = False) -> list[Piece]:
        """The whole text, in its order. `follows_one` says that a sign-off stands right above it."""
        pieces: list[Piece] = []
        said: set[bytes] = set()
        rule = "follows a sign-off" if follows_one else None
        for sentence in self._sentences(text):
            if found := self._start_in(sentence, said):
                at, rule = found
            elif rule and self._is_name_or_number(sentence):
                at = 0
            else:
                at, rule = len(sentence), None
            if at:
                said.update(_words(sentence[:at]))
                pieces.append((sentence[:at], None))
            elif len(pieces) > 1 and self._is_signers_name(pieces[-1][0], sentence):
                pieces[-1] = (pieces[-1][0], pieces[-1][1] or rule)
            if rule:
                pieces.append((sentence[at:], rule))
        return _joined(self._with_closing_stamps(_joined(pieces)))

    def _with_closing_stamps(self, pieces: list[Piece]) -> list[Piece]:
        """A bare date, time or set of initials is a sign-off only where nothing clinical follows it."""
        last = max((at for at, (_, rule) in enumerate(pieces) if not rule), default=None)
        if last is None:
            return pieces
        text = pieces[last][0]
        if (start := start_of_closing_stamps(text)) is None or self.is_clinical(text[start:]):
            return pieces
        return [*pieces[:last], (text[:start], None), (text[start:], STAMP_RULE), *pieces[last + 1 :]]

    def _sentences(self, text: str) -> Iterator[str]:
        start = 0
        for boundary in _BOUNDARY.finditer(text):
            end = boundary.end()
            if boundary[0].strip(" \t") == "\n" and self._goes_on(text, start, end):
                continue
            if not _LIST_NUMBER.fullmatch(text, start, end):
                yield text[start:end]
                start = end
        if start < len(text):
            yield text[start:]

    def _goes_on(self, text: str, start: int, end: int) -> bool:
        """Whether the sentence from `start` goes on after the line break at `end`."""
        last = text[max(start, end - 40) : end].split()[-1:]
        if last and (last[0].lower() in ("dr.", "dr") or (last[0].islower() and last[0] in self._fillers)):
            return True
        # Otherwise only if it begins a sign-off, like "Dr. Ann" above "Example was notified".
        if end - start > _LONGEST_START or start - text.rfind("\n", 0, start) < _NEAR_THE_MARGIN:
            return False
        words = [word for word in _WORD.findall(text, start, end) if word.lower() not in self._fillers]
        names = [word for word in words if word.lower() not in self._titles]
        may_be_diagnosis = bool(names) and words[0].lower() not in self._titles
        if len(names) > 2 or (may_be_diagnosis and not all(map(str.istitle, names))):
            return False
        stop = boundary.end() if (boundary := _BOUNDARY.search(text, end)) else len(text)
        if not self._has_phrase(text[end:stop]) or not (found := self._start_in(text[start:stop], set())):
            return False
        at, rule = found
        # A disclaimer or a bare name would take in any words before it.
        return at == 0 and not (may_be_diagnosis and rule.startswith(("disclaimer", "title")))

    def _start_in(self, sentence: str, said: set[bytes]) -> tuple[int, str] | None:
        """Where a sign-off begins that runs to the sentence's end, and its rule."""
        if (mark := SIGNATURE_MARK.search(sentence)) and not self.is_clinical(sentence[mark.end() :]):
            return len(sentence[: mark.start()].rstrip()), "signature '/s/'"
        if not self._has_phrase(sentence):
            return None
        number = _LIST_NUMBER.match(sentence)
        matches = list(_WORD.finditer(sentence, number.end() if number else 0))
        words = [match[0].lower() for match in matches]
        # Nothing is lost with a clinical word that the text has already said.
        news = [at for at, word in enumerate(words) if word.encode() in self._clinical and word.encode() not in said]
        content = [at for at, word in enumerate(words) if word not in self._fillers and not word.isdigit()]
        tries, is_addressed = 0, _WHO_OR_WHEN.search(sentence) is not None
        for at in range(news[-1] + 1 if news else 0, len(words)):
            if words[at] not in self._first_words or not (phrase := self._phrase_at(words, at)):
                continue
            if (tries := tries + 1) > 8:  # or a text full of such phrases would take quadratic time
                break
            kind = self._kinds[phrase]
            rule = f"{kind.removesuffix('s')} '{' '.join(phrase)}'"
            before = [each for each in content if each < at]
            before = [] if self._titles.issuperset(words[each] for each in before) else before
            if kind == "titles":
                names = [each for each in content if words[each] not in self._titles and len(words[each]) > 1]
                is_in_place = not before if words[at] in ("dr", "prof") else words[at] != "do" or _DO.search(sentence)
                if is_in_place and len(names) <= _MOST_WORDS_OF_A_NAME and self._is_name_or_number(sentence):
                    return 0, rule
            elif words[at - 1 : at] == ["be"]:  # "should be discussed with" is advice
                continue
            elif kind == "disclaimers" or not before:
                # "As discussed above, the adrenal is bulky" names nobody who was told, so it is clinical.
                more = {matches[each][0] for each in content if each >= at + len(phrase)}
                if kind == "messages":
                    is_formula = is_addressed or not any(map(str.islower, more))
                else:
                    is_formula = self._organs.isdisjoint(more)
                if is_formula and not news:
                    return 0, rule
            elif not news and is_addressed and self._names_or_repeats(sentence, [matches[i] for i in before], said):
                return 0, rule
            else:
                start = _start_of_clause(sentence, matches[before[-1] + 1 : at + 1])
                if _WHO_OR_WHEN.search(sentence, start):
                    return start, rule
                first, last = matches[at], matches[at + len(phrase) - 1]
                stands_out = first[0][0].isupper() and not (matches[at - 1][0].isupper() and first[0].isupper())
                if kind == "signatures" and (stands_out or sentence.startswith(":", last.end())):
                    return start, rule
        return None

    def _phrase_at(self, words: list[str], at: int) -> tuple[str, ...] | None:
        return next((phrase for size in self._sizes if (phrase := tuple(words[at : at + size])) in self._kinds), None)

    def _names_or_repeats(self, sentence: str, words: list[re.Match[str]], said: set[bytes]) -> bool:
        """Whether the words only name someone ("Dr. Example was notified") or repeat what the text has said."""
        if words[0][0].lower() in self._titles or (len(words[0][0]) == 1 and sentence.startswith(".", words[0].end())):
            return True
        if words[-1][0].lower() in self._titles and all(word[0].istitle() for word in words[:-1]):
            return True
        return all(word[0].lower().encode() in said or word[0].lower() in self._titles for word in words)

    def _is_name_or_number(self, sentence: str) -> bool:
        if _LIST_NUMBER.match(sentence) or self.is_clinical(sentence):
            return False
        words = [word for word in _WORD.findall(sentence) if word.isalpha() and len(word) > 1]
        rest = [word for word in words if word.lower() not in self._fillers and word.lower() not in self._titles]
        if rest and sentence.rstrip().endswith(".") and not _WHO_OR_WHEN.search(sentence):
            return False
        return not any(word.islower() for word in rest)

    def _is_signers_name(self, line: str, next_line: str) -> bool:
        """Whether a line is a name above a title, like "Jane Example" above "Consultant Radiologist"."""
        words, below = _WORD.findall(line), _WORD.findall(next_line.lower())
        only_titles = all(word in self._titles or word in self._fillers or word.isdigit() for word in below)
        is_name = 2 <= len(words) <= _MOST_WORDS_OF_A_NAME and all(word.istitle() for word in words)
        return only_titles and is_name and not self._titles.isdisjoint(below) and self._is_name_or_number(line)


def _start_of_clause(sentence: str, lead: list[re.Match[str]]) -> int:
    """Where to cut a sentence. `lead` is the filler words before the sign-off's phrase, and then its first word."""
    for word in lead:
        before = sentence[max(word.start() - 6, 0) : word.start()].rstrip(" ")
        if before.endswith((",", ".", "(", "[", "-", "\u2013", "\u2014", "\n")) or word[0].istitle():
            break
    else:
        word = lead[0] if lead[0][0].lower() in ("was", "were", "has", "have", "which", "as", "and") else lead[-1]
    return len(sentence[: word.start()].rstrip(" \n,([*-\u2013\u2014"))


def _joined(pieces: list[Piece]) -> list[Piece]:
    runs: list[tuple[list[str], str | None]] = []
    for text, rule in pieces:
        if runs and bool(rule) == bool(runs[-1][1]):
            runs[-1][0].append(text)
        else:
            runs.append(([text], rule))
    return [("".join(texts), rule) for texts, rule in runs]
