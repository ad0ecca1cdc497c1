"""COCO's ROUGE-L, which weighs recall above precision and does not stem."""

from collections.abc import Sequence

import numpy as np

from radbench.metrics.base import Array, MeanMetric, Pairs, ratio
from radbench.metrics.overlap import common_subsequence_lengths
from radbench.metrics.tokenizers import Tokens, tokenizer_named, tokenizer_signature

BETA = 1.2


class RougeCoco(MeanMetric):
    keys = headline = ("rougeL-coco",)

    def values(self, pairs: Pairs) -> Sequence[Array]:
        # The reference splits at single spaces: a double space holds an empty token, and so does an empty text.
        if self.options.tokenize == "none":
            tokens = Tokens.of(pairs.texts, lambda text: text.split(" "))
        else:
            tokens = tokenizer_named(self.options.tokenize).tokens(pairs)
        common = common_subsequence_lengths(tokens)
        predicted, expected = tokens.lengths[::2], tokens.lengths[1::2]
        precision, recall = ratio(common, predicted), ratio(common, expected)
        score = ratio((1 + BETA**2) * precision * recall, recall + BETA**2 * precision)
        return [np.where(predicted + expected == 0, 1.0, score)]

    def signature(self, key: str) -> str:
        return f"{key}|{tokenizer_signature(self.options.tokenize)}|beta:{BETA}|v:1"
