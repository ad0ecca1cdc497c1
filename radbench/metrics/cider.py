"""CIDEr-D, as pycocoevalcap computes it: n-grams weigh by how rare they are among the references being scored."""

from collections.abc import Sequence

import numpy as np

from radbench.core.errors import warn
from radbench.metrics.base import Array, MeanMetric, Pairs
from radbench.metrics.overlap import NgramCounts, ngram_counts
from radbench.metrics.tokenizers import tokenizer_named, tokenizer_signature

SIGMA = 6


class Cider(MeanMetric):
    keys = headline = ("cider",)
    per_example = False

    def values(self, pairs: Pairs) -> Sequence[Array]:
        if len(set(pairs.references)) == 1:
            warn(
                "CIDEr is 0 when there is only one distinct reference, even for a perfect match: it weighs each "
                "n-gram by how rare it is among the references. Score more pairs together."
            )
        tokenizer = tokenizer_named(self.options.tokenize)
        bigrams = np.maximum(tokenizer.tokens(pairs).lengths - 1, 0)
        penalty = np.exp(-((bigrams[::2] - bigrams[1::2]) ** 2) / (2 * SIGMA**2))
        similarities = [_similarity(counts, len(pairs)) for counts in ngram_counts(pairs, tokenizer, 4)]
        return [10 * np.mean(similarities, axis=0) * penalty]

    def signature(self, key: str) -> str:
        return f"{key}|{tokenizer_signature(self.options.tokenize)}|variant:d|sigma:{SIGMA}|df:scored-references|v:1"


def _similarity(ngrams: NgramCounts, pairs: int) -> Array:
    references_with_gram = np.bincount(ngrams.grams, ngrams.texts & 1)
    weights = ngrams.counts * (np.log(pairs) - np.log(np.maximum(references_with_gram, 1)))[ngrams.grams]
    norms = np.sqrt(np.bincount(ngrams.texts, weights**2, 2 * pairs)).reshape(-1, 2).prod(axis=1)
    predicted, expected = weights[ngrams.shared], weights[ngrams.shared + 1]
    overlap = np.bincount(ngrams.texts[ngrams.shared] >> 1, np.minimum(predicted, expected) * expected, pairs)
    return overlap / np.where(norms == 0, 1, norms)
