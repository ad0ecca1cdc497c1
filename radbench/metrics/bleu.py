"""Corpus BLEU-1 to BLEU-4, as pycocoevalcap computes them."""

import numpy as np

from radbench.metrics.base import Array, Metric, Pairs
from radbench.metrics.overlap import ngram_counts
from radbench.metrics.tokenizers import tokenizer_named, tokenizer_signature

_TINY, _SMALL = 1e-15, 1e-9  # the reference's guards against dividing by zero


class Bleu(Metric):
    keys = ("bleu1", "bleu2", "bleu3", "bleu4")
    headline = ("bleu4", "bleu1", "bleu2", "bleu3")

    def statistics(self, pairs: Pairs) -> Array:
        """Both lengths, four counts of matches, and four counts of predicted n-grams."""
        tokenizer = tokenizer_named(self.options.tokenize)
        lengths = tokenizer.tokens(pairs).lengths.reshape(-1, 2)
        matches = [counts.clipped_matches(len(pairs)) for counts in ngram_counts(pairs, tokenizer, 4)]
        return np.column_stack([lengths, *matches, np.maximum(lengths[:, :1] - np.arange(4), 0)])

    def scores(self, totals: Array) -> dict[str, Array]:
        precisions = (totals[..., 2:6] + _TINY) / (totals[..., 6:10] + _SMALL)
        means = np.cumprod(precisions, axis=-1) ** (1 / np.arange(1, 5))
        brevity = np.exp(np.minimum(0, 1 - (totals[..., 1] + _SMALL) / (totals[..., 0] + _TINY)))
        # With no reference tokens the guards alone would leave a trace above 0.
        brevity = np.where(totals[..., 1] > 0, brevity, 0)
        return {f"bleu{n + 1}": 100 * means[..., n] * brevity for n in range(4)}

    def signature(self, key: str) -> str:
        return f"{key}|{tokenizer_signature(self.options.tokenize)}|level:corpus|v:1"
