"""What predictions share with their references: n-grams and longest common subsequences, for all pairs at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq

from radbench.metrics.base import Array, Pairs
from radbench.metrics.tokenizers import Tokenizer, Tokens


@dataclass(frozen=True)
class NgramCounts:
    """One entry for each distinct n-gram of each text, sorted by n-gram and then by text."""

    grams: NDArray[np.int32]
    texts: NDArray[np.int32]
    counts: NDArray[np.int32]
    # The predictions' entries whose next entry is the same n-gram in their own reference.
    shared: NDArray[np.int64]

    def clipped_matches(self, pairs: int) -> Array:
        matches = np.minimum(self.counts[self.shared], self.counts[self.shared + 1])
        return np.bincount(self.texts[self.shared] >> 1, matches, pairs).astype(float)


def ngram_counts(pairs: Pairs, tokenizer: Tokenizer, orders: int) -> list[NgramCounts]:
    """For n = 1 to `orders`."""
    return pairs.shared((tokenizer, orders), lambda: list(_count(tokenizer.tokens(pairs), orders)))


def _count(tokens: Tokens, orders: int) -> Iterator[NgramCounts]:
    size = len(tokens.ids)
    text_at = np.repeat(np.arange(len(tokens.lengths), dtype=np.int32), tokens.lengths)
    remaining = np.repeat(np.cumsum(tokens.lengths), tokens.lengths) - np.arange(size)
    gram_at = np.zeros(size, np.int32)
    for order in range(orders):
        # An n-gram is the number of its first n - 1 tokens, and its last token.
        starts = np.flatnonzero(remaining > order)
        keys = gram_at[starts].astype(np.int64) * len(tokens.vocabulary) + tokens.ids[starts + order]
        keys, starts = _sorted_together(keys, starts, size)
        new_gram = _changes(keys)
        grams = np.cumsum(new_gram, dtype=np.int32) - 1
        if order + 1 < orders:
            gram_at[starts] = grams
        texts = text_at[starts]
        firsts = np.flatnonzero(new_gram | _changes(texts))
        grams, texts = grams[firsts], texts[firsts]
        counts = np.diff(firsts, append=len(starts)).astype(np.int32)
        yield NgramCounts(
            grams, texts, counts, np.flatnonzero((grams[:-1] == grams[1:]) & (texts[:-1] ^ texts[1:] == 1))
        )


def _changes(values: NDArray) -> NDArray[np.bool_]:
    changes = np.ones(len(values), bool)
    changes[1:] = values[1:] != values[:-1]
    return changes


def _sorted_together(keys: NDArray[np.int64], starts: NDArray[np.int64], size: int) -> tuple[NDArray, NDArray]:
    bits = size.bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        return keys[order], starts[order]
    packed = keys << bits | starts  # sorting plain integers is several times faster than an argsort
    packed.sort()
    return packed >> bits, packed & (1 << bits) - 1


def common_subsequence_lengths(tokens: Tokens) -> Array:
    sequences = list(tokens.sequences())
    return np.array(list(map(LCSseq.similarity, sequences[::2], sequences[1::2])), float)
