"""What all code that runs a network shares: the device, safe loading, and work on padded batches and feature grids."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from radbench.core.errors import RadbenchError
from radbench.core.files import require_readable


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def load_weights(path: Path) -> dict[str, Any]:
    """A safetensors or PyTorch file. Nothing in it is run, and it is not left mapped: Windows could not replace it."""
    from safetensors.torch import load_file

    require_readable(path)
    try:
        if path.suffix == ".safetensors":
            weights: Any = {name: tensor.clone() for name, tensor in load_file(path).items()}
        else:
            weights = torch.load(path, "cpu", weights_only=True)
    except Exception:  # each layer of torch's unpickler has errors of its own
        weights = None
    if not isinstance(weights, dict):
        raise RadbenchError(
            f"{path} is not a file of plain weights: it is damaged, or holds code, which radbench never runs. "
            "Download or save it again."
        )
    return weights


def load_strictly(module: torch.nn.Module, weights: dict[str, Any], source: object) -> None:
    """Give a module every one of its weights. Others in the file are ignored."""
    expected = module.state_dict()
    for name, tensor in expected.items():
        if not isinstance(weights.get(name), torch.Tensor) or weights[name].shape != tensor.shape:
            raise RadbenchError(
                f"{source} does not fit the model: the weight {name} is missing or has another shape. "
                "Check that it is the right file."
            )
    module.load_state_dict({name: weights[name] for name in expected})


def pad(sequences: Sequence[Sequence[int]], value: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Ids and a mask of the real ones, both [sequences, longest]."""
    lengths = np.array([len(sequence) for sequence in sequences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, value, np.int64)
    ids[mask] = [token for sequence in sequences for token in sequence]
    return torch.from_numpy(ids).to(device), torch.from_numpy(mask).to(device)


def read_backwards(lstm: torch.nn.LSTM, vectors: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """The state at each token when its text is read from the end.

    Each text is reversed within its own length, so that no state has read padding. Packed sequences would do the same,
    but train more slowly on a CPU.
    """
    places = torch.arange(mask.size(1), device=mask.device)
    mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)
    rows = torch.arange(len(mask), device=mask.device)[:, None]
    return lstm(vectors[rows, mirrored])[0][rows, mirrored]


def region_means(features: torch.Tensor, regions: int) -> torch.Tensor:
    """From a square grid [images, cells, width] to one vector for each image, of `regions` by `regions` means."""
    side = round(features.size(1) ** 0.5)
    grid = features.transpose(1, 2).unflatten(2, (side, side))
    return torch.nn.functional.adaptive_avg_pool2d(grid, regions).flatten(1)


def batches_by_length(lengths: Sequence[int], tokens_per_batch: int) -> Iterator[list[int]]:
    """Positions in groups of similar length, so that little of a batch is padding."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lambda position: -lengths[position]):
        if batch and (len(batch) + 1) * lengths[batch[0]] > tokens_per_batch:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch
