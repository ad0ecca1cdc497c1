"""The tokenizers that lexical metrics offer, and their settings."""

from dataclasses import dataclass, replace

from radbench.core.errors import unknown
from radbench.core.settings import setting
from radbench.core.workers import START_SECONDS
from radbench.metrics.pairs import Pairs, Sides
from radbench.metrics.settings import with_shorthand
from radbench.text.tokenizers import (
    at_spaces,
    minor_version,
    r2gen_mimic_cxr_tokens,
    r2gen_openi_tokens,
    r2gen_tokens,
    spacy_tokens,
    words,
)
from radbench.text.tokens import Split, Tokens


@dataclass(frozen=True)
class Tokenizer:
    split: Split
    case: str
    # True if no token depends on anything beyond the nearest space.
    is_local: bool
    # How many tokens of each reference are kept.
    cut: int | None = None
    # How long a worker process needs before it can split.
    start_seconds: float = START_SECONDS

    def tokens(self, pairs: Pairs) -> Sides[Tokens]:
        predictions, references = pairs.shared((self.split, "tokens"), lambda: self._uncut(pairs).halves())
        return Sides(predictions, references.first(self.cut))

    def _uncut(self, pairs: Pairs) -> Tokens:
        texts = [*pairs.predictions, *pairs.references]
        if not self.is_local:
            return Tokens.of(texts, self.split, self.start_seconds)
        chunks = pairs.shared("chunks", lambda: Tokens.at_spaces(texts))
        return chunks if self.split is at_spaces else chunks.refined(self.split)


TOKENIZERS = {
    "words": Tokenizer(words, "lower", is_local=True),
    "spacy": Tokenizer(spacy_tokens, "lower", is_local=False, start_seconds=4),
    "r2gen-openi": Tokenizer(r2gen_openi_tokens, "lower", is_local=False),
    "r2gen-mimic-cxr": Tokenizer(r2gen_mimic_cxr_tokens, "lower", is_local=False),
    "r2gen": Tokenizer(r2gen_tokens, "lower", is_local=False),
    "none": Tokenizer(str.split, "mixed", is_local=True),
}


def tokenizer_named(name: str) -> Tokenizer:
    if name not in TOKENIZERS:
        raise unknown("tokenizer", name, TOKENIZERS)
    return TOKENIZERS[name]


@dataclass(frozen=True)
class TokenSettings:
    tokenize: str = with_shorthand("tokenize", setting("words", "How texts are split into tokens.", choices=TOKENIZERS))
    cut: int | None = with_shorthand("cut", setting(None, "Keep only this many tokens of each reference.", least=1))

    @property
    def tokenizer(self) -> Tokenizer:
        return replace(tokenizer_named(self.tokenize), cut=self.cut)

    @property
    def signature(self) -> str:
        name = f"spacy-{minor_version('spacy')}" if self.tokenize == "spacy" else self.tokenize
        return f"tok:{name}|case:{self.tokenizer.case}" + (f"|cut:{self.cut}" if self.cut else "")
