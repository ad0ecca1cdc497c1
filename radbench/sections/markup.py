"""The plain text of a report that was exported with markup, or with a stand-in for its line breaks."""

import html
import re
from html.parser import HTMLParser

from radbench.core.text_files import unix_lines

_HL7_ESCAPE = re.compile(r"\\(?:\.(br|sp|ce|in|ti|sk|fi|nf) ?[+-]?\d{0,3}|([FSTREHN])|X((?>(?:[0-9A-Fa-f]{2})+)))\\")
_HL7_CHARACTERS = {"F": "|", "S": "^", "T": "&", "R": "~", "E": "\\", "H": "", "N": ""}
_HL7_COMMANDS = {"br": "\n", "ce": "\n", "sp": "\n\n"}
_RTF_FONT_OR_FIELD = re.compile(r"(?<!\\)(?=\\f\d|\\field)")
_RTF_CHARSET = re.compile(r"\\fcharset\d++")
_SPELT_BREAK = re.compile(r"\\r\\n|\\n")

# A tilde or a comma is taken for a line break only in a text that has one where prose would not.
_TILDES_ARE_BREAKS = re.compile(r"~(?:~|\d\d?[.)] |(?<=[.:a-z]~) ?[A-Z][A-Za-z ]|[A-Z][A-Za-z ]{3,30}:)")
# Not those of "about ~3 cm", "3~4 cm" and "C3~C5".
_TILDE = re.compile(r"~(?:(?=\d\d?[.)] )|(?!(?<=[ (=<>]~) ?\.?\d|(?<=\d~)[CTLS]?\d))")
_COMMAS_ARE_BREAKS = re.compile(
    r",(?:(?<=:,)|(?<=: ,)|(?<=:  ,)|(?<=\D\.,)\d\d?[.)] |(?<=[a-z]{3}\.,)[A-Z]|[A-Z][A-Z /]{3,40}:)"
)
# Not those of "left, right", "1,000", "C3,C4" and "e.g., CT".
_COMMA = re.compile(
    r",(?:(?<=[\s:,],)|(?<=^,)|(?=\d\d?[.)] |$| ?[A-Z][A-Z /]{3,40}:)"
    r"|(?<=[.?!],)(?<!\.[A-Za-z]\.,)(?! [a-z])|(?=[A-Z][A-Za-z .]))"
)

_PARAGRAPHS = ("p", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "blockquote", "pre", "section", "table")
_LINES = ("div", "li", "tr", "ul", "ol", "dl", "dt", "dd")
_CELLS = ("td", "th")
_UNSEEN = ("style", "script", "title")
_INLINE = "a b i u em strong span font sub sup small big center img html head body meta link thead tbody col o:p"
# Only HTML's own tags, so that "<5 mm", "a<b and c>d" and a placeholder such as "<NAME>" stay.
_TAG_NAME = "|".join([*_PARAGRAPHS, *_LINES, *_CELLS, *_UNSEEN, "br", *_INLINE.split()])
_TAG_REST = rf"(?:/?(?:{_TAG_NAME})(?:\s++[\w:-]++\s*+=[^<>]*+)?\s*+/?>|!doctype[^<>]*+>|\?xml[^<>]*+>)"
_TAG = re.compile(f"<{_TAG_REST}", re.IGNORECASE)
_LESS_THAN = re.compile(f"<(?!{_TAG_REST})", re.IGNORECASE)
_COMMENT = re.compile(r"<!--.*?(?:-->|$)", re.DOTALL)
_ENTITY = re.compile(r"&(?:[A-Za-z]{2,8}\d?|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")


def plain_text(text: str) -> str:
    """A text without markup is returned as it is. Layers come off in the order in which exports put them on."""
    if "_" in text and "_x00" in text:
        from openpyxl.utils.escape import unescape

        text = _valid(unescape(text))
    text = unix_lines(text)
    is_one_line = "\n" not in text.strip()
    if "~" in text and is_one_line and "{\\" not in text and _TILDES_ARE_BREAKS.search(text):
        text = _TILDE.sub("\n", text)
    if "\\" in text:
        text = _HL7_ESCAPE.sub(_hl7_character, text)
        if text.lstrip().startswith("{\\rtf"):
            text = _from_rtf(text)
        elif is_one_line:
            text = _SPELT_BREAK.sub("\n", text)
    if "&" in text and not _TAG.search(text):
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if "<" in text and _TAG.search(text):
        text = _Html().text_of(text)
    if is_one_line and "\n" not in text.strip() and _COMMAS_ARE_BREAKS.search(text):
        text = _COMMA.sub("\n", text)
    return unix_lines(text)


def _hl7_character(escape: re.Match[str]) -> str:
    command, letter, digits = escape.groups()
    if not digits:
        return _HL7_CHARACTERS[letter] if letter else _HL7_COMMANDS.get(command, " ")
    content = bytes.fromhex(digits).replace(b"\0", b"")
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")


def _from_rtf(text: str) -> str:
    """Damaged RTF gives no text, so that its report is dropped and not kept with control words in it."""
    from striprtf.striprtf import rtf_to_text

    # On broken fonts and links, two of striprtf's patterns take minutes. Both stop at these, which RTF ignores.
    text = _RTF_CHARSET.sub(r"\g<0> font;", _RTF_FONT_OR_FIELD.sub("\n", text))
    try:
        return _valid(rtf_to_text(text, errors="replace"))
    except (ValueError, LookupError, TypeError, OverflowError):
        return ""


def _valid(text: str) -> str:
    """Both RTF and Excel write a character outside Unicode's first plane as two halves."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class _Html(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self._parts: list[str] = []
        self._breaks_due = 0
        self._is_unseen = False

    def text_of(self, markup: str) -> str:
        self.feed(_LESS_THAN.sub("&lt;", _COMMENT.sub("", markup)))
        self.close()
        return "".join(self._parts)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._is_unseen = tag in _UNSEEN
        self._breaks_due += tag == "br"

    def handle_endtag(self, tag: str) -> None:
        self._is_unseen = False
        self._breaks_due = max(self._breaks_due, 2 if tag in _PARAGRAPHS else tag in _LINES)
        if tag in _CELLS:
            self._parts.append(" ")

    def handle_data(self, data: str) -> None:
        if not self._is_unseen and (data := data.lstrip() if self._breaks_due else data):
            self._parts += ["\n" * self._breaks_due, data]
            self._breaks_due = 0
