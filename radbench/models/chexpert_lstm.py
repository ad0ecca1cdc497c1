"""Differentiable CheXpert as a bidirectional LSTM with additive attention."""

from pathlib import Path

import torch
from torch import Tensor, nn

from radbench.io.observations import OBSERVATIONS
from radbench.models.text_labeler import LabelerSettings, TextLabeler
from radbench.nn.tensors import read_backwards


class CheXpertLstm(TextLabeler):
    def __init__(self, settings: LabelerSettings, assets: Path) -> None:
        width = settings.hidden_size
        super().__init__(settings, assets, 2 * width)
        self.onward, self.backward = (nn.LSTM(settings.embedding_size, width, batch_first=True) for _ in range(2))
        self.scores = nn.Sequential(
            nn.Linear(2 * width, width), nn.Tanh(), nn.Linear(width, len(OBSERVATIONS), bias=False)
        )

    def attend(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states = torch.cat([self.onward(vectors)[0], read_backwards(self.backward, vectors, mask)], 2)
        return states, self.scores(states), mask
