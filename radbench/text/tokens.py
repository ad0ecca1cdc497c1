"""Many texts as one array of token numbers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, repeat

import numpy as np
from numpy.typing import NDArray

from radbench.core.workers import START_SECONDS, batches, map_batches, threaded_map
from radbench.text.tokenizers import at_spaces

Split = Callable[[str], Sequence[str]]
_TEXTS_PER_BATCH = 2**12
# The strings of so many texts stay in the processor's cache.
_TEXTS_PER_BLOCK = 64
# For each size, the mask that keeps so many bytes of a 64-bit number.
_FIRST_BYTES = np.array([256**size - 1 for size in range(9)], np.uint64)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_HASH_BITS = 18


@dataclass(frozen=True)
class Tokens:
    """All the tokens of many texts, end to end."""

    ids: NDArray[np.int32]
    lengths: NDArray[np.int64]
    vocabulary: list[str]

    @classmethod
    def of(cls, texts: Sequence[str], split: Split, start_seconds: float = START_SECONDS) -> "Tokens":
        """Tokens are numbered as they first appear. `start_seconds` is as for `map_batches`."""
        if len(texts) <= _TEXTS_PER_BATCH:
            return _of_batch(split, texts)
        return _joined(map_batches(partial(_of_batch, split), texts, _TEXTS_PER_BATCH, start_seconds))

    @classmethod
    def at_spaces(cls, texts: Sequence[str]) -> "Tokens":
        """As `of` with `text.split(" ")`, and several times faster on many texts."""
        if len(texts) <= _TEXTS_PER_BATCH:
            return _of_batch(at_spaces, texts)
        return _joined(threaded_map(_batch_at_spaces, list(batches(texts, _TEXTS_PER_BATCH))))

    def refined(self, split: Split) -> "Tokens":
        """Cut each token further. Each distinct token is cut once, which is what makes scoring fast."""
        parts = Tokens.of(self.vocabulary, split)
        if (parts.lengths == 1).all():
            return Tokens(parts.ids.take(self.ids), self.lengths, parts.vocabulary)
        firsts, edges = np.cumsum(parts.lengths) - parts.lengths, np.concatenate([[0], np.cumsum(self.lengths)])

        def of_batch(start: int) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
            own = edges[start : start + _TEXTS_PER_BATCH + 1]
            ids = self.ids[own[0] : own[-1]].astype(np.intp)
            sizes = parts.lengths.take(ids)
            ends = np.concatenate([[0], np.cumsum(sizes)])
            places = np.repeat(firsts.take(ids) - ends[:-1], sizes) + np.arange(ends[-1])
            return parts.ids.take(places), np.diff(ends[own - own[0]])

        ids, lengths = zip(*threaded_map(of_batch, range(0, len(self.lengths), _TEXTS_PER_BATCH)), strict=True)
        return Tokens(np.concatenate(ids), np.concatenate(lengths), parts.vocabulary)

    def halves(self) -> tuple["Tokens", "Tokens"]:
        """From the tokens of all predictions and then all references to each side's, with one vocabulary."""
        predicted, expected = np.split(self.lengths, 2)
        ids = np.split(self.ids, [predicted.sum()])
        return Tokens(ids[0], predicted, self.vocabulary), Tokens(ids[1], expected, self.vocabulary)

    def first(self, count: int | None) -> "Tokens":
        """Each text's first tokens. None keeps all."""
        if count is None:
            return self
        places = np.arange(len(self.ids)) - np.repeat(np.cumsum(self.lengths) - self.lengths, self.lengths)
        return Tokens(self.ids[places < count], np.minimum(self.lengths, count), self.vocabulary)

    def sequences(self) -> Iterable[Sequence[object]]:
        """Each text's tokens in the form that rapidfuzz compares fastest: a string of one character a token."""
        fits = len(self.vocabulary) <= 0x110000
        flat = self.ids.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass") if fits else self.ids.tolist()
        ends = np.cumsum(self.lengths).tolist()
        return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _of_batch(split: Split, texts: Sequence[str]) -> Tokens:
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    ids, lengths = [np.zeros(0, np.int32)], []
    for start in range(0, len(texts), _TEXTS_PER_BLOCK):
        block = list(map(split, texts[start : start + _TEXTS_PER_BLOCK]))
        sizes = list(map(len, block))
        ids.append(np.fromiter(map(numbers.__getitem__, chain.from_iterable(block)), np.int32, sum(sizes)))
        lengths += sizes
    return Tokens(np.concatenate(ids), np.array(lengths, np.int64), list(numbers))


def _batch_at_spaces(texts: Sequence[str]) -> Tokens:
    """Making a string of each token is what takes time. So repeats are found in the bytes, and become no strings."""
    content = " ".join([*texts, "_" * 16]).encode(errors="surrogatepass")
    ends = np.flatnonzero(np.frombuffer(content, np.uint8) == ord(" "))
    starts, places = np.concatenate([[0], ends[:-1] + 1]), np.arange(len(ends))
    sizes = ends - starts
    # Up to 15 bytes, a token with its closing space is two numbers.
    eight_bytes_at = np.ndarray(len(content) - 7, "<u8", content, strides=(1,))
    heads = eight_bytes_at[starts] & _FIRST_BYTES.take(sizes + 1, mode="clip")
    tails = eight_bytes_at[8:][starts] & _FIRST_BYTES.take(sizes - 7, mode="clip")
    hashes = ((heads + tails * _GOLDEN_RATIO) * _GOLDEN_RATIO >> np.uint64(64 - _HASH_BITS)).view(np.int64)
    first_with = np.empty(2**_HASH_BITS, np.intp)
    first_with[hashes[::-1]] = places[::-1]
    firsts = first_with.take(hashes)
    firsts = np.where((heads.take(firsts) == heads) & (tails.take(firsts) == tails) & (sizes < 16), firsts, places)
    new = np.flatnonzero(firsts == places)
    ids = np.empty(len(ends), np.int32)
    ids[new] = np.arange(len(new))
    spans = zip(starts[new].tolist(), ends[new].tolist(), strict=True)
    vocabulary = [content[start:end].decode(errors="surrogatepass") for start, end in spans]
    return Tokens(ids.take(firsts), np.fromiter(map(str.count, texts, repeat(" ")), np.int64) + 1, vocabulary)


def _joined(parts: Iterable[Tokens]) -> Tokens:
    """With one vocabulary, which has each token once even if a part's has it twice."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    ids, lengths = [], []
    for part in parts:
        ids.append(np.fromiter(map(numbers.__getitem__, part.vocabulary), np.int32).take(part.ids))
        lengths.append(part.lengths)
    return Tokens(np.concatenate(ids), np.concatenate(lengths), list(numbers))
