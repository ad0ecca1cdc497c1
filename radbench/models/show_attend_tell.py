"""Show, Attend and Tell (Xu et al. 2015)."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from radbench.core.settings import setting
from radbench.models.recurrent import Carry, RecurrentModel, RecurrentSettings


@dataclass(frozen=True)
class ShowAttendTellSettings(RecurrentSettings):
    attention_penalty: float = setting(1.0, "Weight of the pull of each position's total attention towards 1.", least=0)


class ShowAttendTell(RecurrentModel):
    Settings = ShowAttendTellSettings

    def __init__(self, settings: ShowAttendTellSettings, assets: Path) -> None:
        super().__init__(settings, assets)
        width = settings.hidden_size
        self.first_state = nn.Linear(self.channels, 2 * width)
        self.key, self.query, self.score = (
            nn.Linear(self.channels, width),
            nn.Linear(width, width),
            nn.Linear(width, 1, bias=False),
        )
        self.gate = nn.Linear(width, self.channels)
        self.cell = nn.LSTMCell(self.target_words.embedding_dim + self.channels, width)

    def begin(self, features: Tensor) -> Carry:
        return features, self.key(features), *self.first_state(features.mean(1)).tanh().chunk(2, 1)

    def advance(self, words: Tensor, carry: Carry) -> tuple[Tensor, Tensor, Carry]:
        features, keys, state, cell = carry
        attention = self.score((keys + self.query(state)[:, None]).tanh()).squeeze(2).softmax(1)
        context = self.gate(state).sigmoid() * (attention[:, None] @ features).squeeze(1)
        state, cell = self.cell(torch.cat([words, context], 1), (state, cell))
        return state, attention, (features, keys, state, cell)

    def penalty(self, attention: Tensor) -> Tensor:
        return self.settings.attention_penalty * (1 - attention.sum(1)).square().mean()
