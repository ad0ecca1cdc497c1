"""LSTMs that write each word or copy it from the source, after See et al. (2017). They need little data and no GPU."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from radbench.core.settings import setting
from radbench.models.base import Encoded, Forced
from radbench.models.summarizers.text_model import (
    TextModel,
    TextSettings,
    read_longest_target,
    source_text,
    write_longest_target,
)
from radbench.models.vocabulary import END, PAD, START, UNKNOWN, Vocabulary, joined, pieces
from radbench.nn.tensors import pad, read_backwards
from radbench.schema.example import Example

# Words and pairs of words are hashed into this many narrow vectors, so that the pairs need no vocabulary.
_TERMS, _TERM_WIDTH = 16381, 32


@dataclass(frozen=True)
class PointerSettings(TextSettings):
    hidden_size: int = setting(128, "Width of the word vectors and the LSTMs.", least=2)
    dropout: float = setting(0.25, "Dropout of word vectors and hidden states.", least=0, most=0.99)
    word_dropout: float = setting(0.05, "The share of source words that are hidden in training.", least=0, most=0.99)
    min_count: int = setting(2, "Words that occur fewer times than this in training become the unknown word.", least=1)


class _Carry(NamedTuple):
    """What the decoder knows of each text. All are [texts, ...]."""

    words: Tensor  # of the source: [texts, positions]
    states: Tensor  # [texts, positions, width]
    summary: Tensor
    is_written: Tensor  # whether the text has that word of the source already
    hidden: Tensor
    cell: Tensor


class PointerGenerator(TextModel[PointerSettings]):
    """A token is a word in a form: its case, and whether a space comes before it.

    Words are read, written and copied whatever their form, so "mild" in the findings can begin a sentence as "Mild".
    """

    Settings = PointerSettings
    defaults: ClassVar[dict[str, Any]] = {
        "batch_size": 32,
        "lr": 8e-3,
        "loss_over": "reports",
        "clip_norm": 1.0,
        "schedule": "linear",
        "epochs": 8,
    }
    end_tokens, banned_tokens = (END,), (PAD, START, UNKNOWN)
    word_of: Tensor
    form_of: Tensor

    def __init__(self, settings: PointerSettings, assets: Path) -> None:
        super().__init__(settings, assets)
        self.vocabulary = Vocabulary.load(assets / "vocabulary.json")
        self.longest_target = read_longest_target(assets, settings.max_target_length)
        spellings = [joined([token]) for token in self.vocabulary.words]
        forms = [(a == b, a.istitle(), a.isupper()) for a, b in zip(spellings, self.vocabulary.words, strict=True)]
        self.register_buffer("word_of", _numbered([each.lower() for each in spellings]), persistent=False)
        self.register_buffer("form_of", _numbered(forms), persistent=False)
        width, word_count, form_count = settings.hidden_size, int(self.word_of.max()) + 1, len(set(forms))
        self.words, self.forms = nn.Embedding(word_count, width), nn.Embedding(form_count, width)
        for table in (self.words, self.forms):
            nn.init.normal_(table.weight, std=width**-0.5)
        self.rightward, self.leftward, self.decoder = (
            nn.LSTM(width, size, batch_first=True) for size in (width // 2, width - width // 2, width)
        )
        self.summarize, self.query = nn.Linear(width, width), nn.Linear(width, width)
        self.terms = nn.EmbeddingBag(_TERMS, _TERM_WIDTH, mode="sum")
        nn.init.normal_(self.terms.weight, std=0.01)
        self.widen = nn.Linear(_TERM_WIDTH, width, bias=False)
        self.hints = nn.Linear(width, 2)
        self.combine = nn.Linear(3 * width, width)
        self.gate, self.form = nn.Linear(width, 1), nn.Linear(width, form_count)
        self.word_bias = nn.Parameter(torch.zeros(word_count))
        self.token_bias = nn.Parameter(torch.zeros(len(self.vocabulary)))
        self.dropout = nn.Dropout(settings.dropout)

    @classmethod
    def write_assets(cls, settings: PointerSettings, examples: Sequence[Example], assets: Path) -> None:
        sources = [pieces(source_text(example, settings)) for example in examples]
        targets = [pieces(example.target) for example in examples]
        Vocabulary.learn(sources + targets, settings.min_count).save(assets / "vocabulary.json")
        write_longest_target(assets, [len(target) + 1 for target in targets])

    @property
    def length_limit(self) -> int:
        return sys.maxsize  # an LSTM has no positions to run out of

    def encode(self, examples: Sequence[Example]) -> list[Encoded]:
        source_room, target_room = self.settings.max_source_length - 2, self.settings.max_target_length - 1
        encoded = []
        for example in examples:
            source = self.vocabulary.ids(pieces(source_text(example, self.settings)))
            target = self.vocabulary.ids(pieces(example.target))
            cuts = len(source) > source_room, len(target) > target_room
            encoded.append(Encoded(example, [START, *source[:source_room], END], [*target[:target_room], END], *cuts))
        return encoded

    def text_of(self, tokens: Sequence[int]) -> str:
        return joined(self.vocabulary.words_of(tokens))

    def output_tokens(self) -> Sequence[str]:
        return self.vocabulary.words

    def force(self, batch: Sequence[Encoded]) -> Forced:
        tokens, mask = pad([[START, *each.target] for each in batch], PAD, self.device)
        logits, _ = self.advance(tokens[:, :-1], mask[:, 1:], self._read(batch))
        return Forced(logits, tokens[:, 1:][mask[:, 1:]], mask[:, 1:])

    def start(self, batch: Sequence[Encoded]) -> "_State":
        return _State(self, self._read(batch))

    def _vectors(self, tokens: Tensor) -> Tensor:
        vectors = self.words(self.word_of[tokens]) + self.forms(self.form_of[tokens])
        return self.dropout(vectors * (self.settings.hidden_size**0.5 / 2))

    def _read(self, batch: Sequence[Encoded]) -> _Carry:
        tokens, mask = pad([each.source for each in batch], PAD, self.device)
        is_hidden = (
            torch.rand(tokens.shape, device=self.device) < self.settings.word_dropout if self.training else ~mask
        )
        vectors = self._vectors(tokens.masked_fill(is_hidden, UNKNOWN))
        states = torch.cat([self.rightward(vectors)[0], read_backwards(self.leftward, vectors, mask)], 2)
        summary = self.summarize(self.dropout(states.masked_fill(~mask[..., None], -torch.inf).max(1).values))
        words = self.word_of[tokens]
        summary = summary + self._phrasing(words, mask)
        return _Carry(words, states, summary, torch.zeros_like(mask), summary.tanh(), torch.zeros_like(summary))

    def _phrasing(self, words: Tensor, mask: Tensor) -> Tensor:
        """A bag of the source's words and pairs of words. Stock phrases tell how their author words an impression."""
        terms = torch.cat([words, 7919 * words[:, :-1] + 104729 * words[:, 1:] + 1300], 1) % _TERMS
        is_term = torch.cat([mask, mask[:, 1:]], 1)
        shares = self.dropout(2 * is_term / is_term.sum(1, keepdim=True).sqrt())
        return self.widen(self.terms(terms, per_sample_weights=shares))

    def advance(self, tokens: Tensor, mask: Tensor, carry: _Carry) -> tuple[Tensor, _Carry]:
        """Read `tokens` [texts, steps], and give the logits that follow those in `mask`."""
        vectors = self._vectors(tokens) + carry.summary[:, None]
        states, (hidden, cell) = self.decoder(vectors, (carry.hidden[None], carry.cell[None]))
        # Two hints that little data would not teach: which source words follow the latest word, and which are used up.
        is_latest = self.word_of[tokens][..., None] == carry.words[:, None]  # [texts, steps, positions]
        is_written = carry.is_written[:, None] | (is_latest.cumsum(1) > 0)
        follow, repeat = (4 * self.hints(states)).split(1, 2)
        scores = self.query(states) @ carry.states.mT + follow * F.pad(is_latest, (1, -1)) + repeat * is_written
        attention = scores.masked_fill(carry.words[:, None] == PAD, -torch.inf).softmax(2)
        seen = torch.cat([states, attention @ carry.states, carry.summary[:, None].expand_as(states)], 2)[mask]
        output = self.dropout(self.combine(self.dropout(seen)).tanh())

        copying = self.gate(output).float().sigmoid()
        written = (1 - copying) * F.linear(output, self.words.weight, self.word_bias).float().softmax(1)
        chances = written.scatter_add(1, carry.words[mask.nonzero()[:, 0]], copying * attention[mask])
        logits = (chances + 1e-12).log().index_select(1, self.word_of) + self.token_bias
        logits = logits + self.form(output) @ F.one_hot(self.form_of).T.to(output.dtype)
        return logits, carry._replace(is_written=is_written[:, -1], hidden=hidden[0], cell=cell[0])


class _State:
    def __init__(self, model: PointerGenerator, carry: _Carry) -> None:
        self._model, self._carry = model, carry

    def step(self, tokens: Tensor | None) -> Tensor:
        if tokens is None:
            tokens = torch.full_like(self._carry.words[:, 0], START)
        mask = torch.ones_like(tokens[:, None], dtype=torch.bool)
        logits, self._carry = self._model.advance(tokens[:, None], mask, self._carry)
        return logits

    def select(self, rows: Tensor) -> None:
        self._carry = _Carry(*(part.index_select(0, rows) for part in self._carry))


def _numbered(items: Sequence[object]) -> Tensor:
    """Equal items get one number, in the order in which they first stand."""
    numbers = {item: number for number, item in enumerate(dict.fromkeys(items))}
    return torch.tensor([numbers[item] for item in items])
