"""Accelerate, set up for the devices at hand."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from radbench.core.errors import RadbenchError

if TYPE_CHECKING:
    from accelerate import Accelerator

    from radbench.training.config import Config


@contextmanager
def accelerator_for(config: "Config") -> Iterator["Accelerator"]:
    import torch
    from accelerate import Accelerator, DistributedDataParallelKwargs
    from accelerate.state import AcceleratorState

    has_gpu, precision = torch.cuda.is_available(), config.loop.precision
    if precision == "auto":
        precision = "bf16" if has_gpu and torch.cuda.is_bf16_supported(including_emulation=False) else "no"
    if precision == "fp16" and not has_gpu:
        raise RadbenchError("precision=fp16 needs a GPU. Use bf16, or leave it unset.")
    threads = torch.get_num_threads()
    # Accelerate keeps the first precision of a process for good, and a suite trains many runs in one.
    AcceleratorState._reset_state()
    accelerator = Accelerator(
        cpu=not has_gpu,
        mixed_precision=precision,
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)],
    )
    torch.set_num_threads(config.loop.threads or threads)
    try:
        yield accelerator
    except torch.OutOfMemoryError:
        raise RadbenchError(
            "The GPU is out of memory. Run again with --resume --set accumulation=4, or more."
        ) from None
    finally:
        torch.set_num_threads(threads)
