"""Adaptive attention (Lu et al. 2017): a sentinel lets the model look away from the image."""

from pathlib import Path

import torch
from torch import Tensor, nn

from radbench.models.recurrent import Carry, RecurrentModel, RecurrentSettings


class AdaptiveAttention(RecurrentModel):
    Settings = RecurrentSettings

    def __init__(self, settings: RecurrentSettings, assets: Path) -> None:
        super().__init__(settings, assets)
        width, word_width = settings.hidden_size, self.target_words.embedding_dim
        self.local, self.overall = nn.Linear(self.channels, width), nn.Linear(self.channels, word_width)
        self.cell = nn.LSTMCell(2 * word_width, width)
        self.sentinel_gate = nn.Linear(2 * word_width + width, width)
        self.key, self.sentinel_key, self.query = (nn.Linear(width, width) for _ in range(3))
        self.score = nn.Linear(width, 1, bias=False)

    def begin(self, features: Tensor) -> Carry:
        places = self.local(features).relu()
        zeros = torch.zeros_like(places[:, 0])
        return places, self.key(places), self.overall(features.mean(1)).relu(), zeros, zeros

    def advance(self, words: Tensor, carry: Carry) -> tuple[Tensor, Tensor, Carry]:
        places, keys, overall, previous, cell = carry
        inputs = torch.cat([words, overall], 1)
        state, cell = self.cell(inputs, (previous, cell))
        sentinel = self.sentinel_gate(torch.cat([inputs, previous], 1)).sigmoid() * cell.tanh()
        candidates = torch.cat([keys, self.sentinel_key(sentinel)[:, None]], 1)
        weights = self.score((candidates + self.query(state)[:, None]).tanh()).squeeze(2).softmax(1)
        attention, on_sentinel = weights[:, :-1], weights[:, -1:]
        context = (attention[:, None] @ places).squeeze(1) + on_sentinel * sentinel
        return context + state, attention, (places, keys, overall, state, cell)
