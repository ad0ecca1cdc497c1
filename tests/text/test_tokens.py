import random

import pytest

from radbench.core.workers import limited_to
from radbench.text import tokens
from radbench.text.tokenizers import at_spaces
from radbench.text.tokens import Tokens


@pytest.mark.parametrize("hash_bits", [1, 18])
@pytest.mark.parametrize("workers", [1, 2])
def test_many_texts_are_cut_at_spaces_as_split_cuts_them(monkeypatch, hash_bits, workers):
    """Tokens differ only in their last byte or their length, around 8 and 16 bytes. With 1 bit, all hashes collide."""
    monkeypatch.setattr(tokens, "_HASH_BITS", hash_bits)
    rng = random.Random(0)
    known = ["a" * size + end for size in range(20) for end in ("", "b", "_", "\0", "\n", "é", "\ud800", "😀")]
    texts = [" ".join(rng.choices(known, k=rng.randrange(6))) for _ in range(9000)]
    with limited_to(workers):
        found = Tokens.at_spaces(texts)
    expected = Tokens.of(texts, at_spaces)
    assert found.vocabulary == expected.vocabulary
    assert found.lengths.tolist() == [len(text.split(" ")) for text in texts]
    assert [found.vocabulary[at] for at in found.ids] == [token for text in texts for token in text.split(" ")]
