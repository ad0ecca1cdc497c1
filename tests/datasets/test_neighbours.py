import random

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from radbench.datasets import neighbours
from radbench.datasets.neighbours import TfIdfIndex
from radbench.synthetic.reports import invent_study


@pytest.mark.parametrize("dense_cells", [0, 4000, 2**25])
def test_neighbours_are_scikit_learns(dense_cells, monkeypatch):
    monkeypatch.setattr(neighbours, "_MAX_DENSE_CELLS", dense_cells)
    rng = random.Random(0)
    texts = [invent_study(rng).findings for _ in range(700)]
    training, queries = texts[:400], [*texts[400:], "", "unheard of"]
    vectorizer = TfidfVectorizer(token_pattern=r"\w+").fit(training)
    cosines = (vectorizer.transform(queries) @ vectorizer.transform(training).T).toarray()
    found = np.take_along_axis(cosines, TfIdfIndex(training).nearest(queries, 3), axis=1)
    assert found == pytest.approx(-np.sort(-cosines, axis=1)[:, :3], abs=1e-9)


def test_of_equal_reports_the_first_wins():
    assert TfIdfIndex(["b c", "a b", "b a", "A B."]).nearest(["a b", "z"]).tolist() == [[1], [0]]
