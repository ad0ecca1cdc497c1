"""A checkpoint is one safetensors file, so that one rename replaces all of it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from radbench.core.files import atomic_file
from radbench.core.tensors import load_weights

_OPTIMIZER = "optimizer/"


@dataclass
class Position:
    """How far a run has come."""

    step: int = 0
    epoch: int = 0
    batch: int = 0
    loss_sum: float = 0.0
    loss_count: int = 0
    # The monitored score of each validation.
    scores: list[float] = field(default_factory=list)
    log_lines: int = 0
    scaler: dict[str, Any] = field(default_factory=dict)


def save_checkpoint(
    path: Path, weights: dict[str, Tensor], position: Position, optimizer: torch.optim.Optimizer | None = None
) -> None:
    tensors = dict(weights)
    for parameter, moments in optimizer.state_dict()["state"].items() if optimizer else ():
        tensors |= {f"{_OPTIMIZER}{parameter}/{name}": tensor for name, tensor in moments.items()}
    with atomic_file(path) as scratch:
        contiguous = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        save_file(contiguous, scratch, {"position": json.dumps(asdict(position))})


def read_checkpoint(path: Path) -> tuple[dict[str, Tensor], dict[int, dict[str, Tensor]], Position]:
    """The weights, the optimizer's state and the position."""
    weights, moments = {}, dict[int, dict[str, Tensor]]()
    for name, tensor in load_weights(path).items():
        if name.startswith(_OPTIMIZER):
            _, parameter, kind = name.split("/")
            moments.setdefault(int(parameter), {})[kind] = tensor
        else:
            weights[name] = tensor
    with safe_open(path, "pt") as file:
        return weights, moments, Position(**json.loads((file.metadata() or {}).get("position", "{}")))
