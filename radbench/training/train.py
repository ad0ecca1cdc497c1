"""Training into a run folder."""

import platform
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radbench import __version__
from radbench.core.errors import RadbenchError, count_of, warn
from radbench.core.files import PathLike, atomic_folder, is_marked_as_ours, keep_out_of_git, locked, remove, write_json
from radbench.core.progress import log
from radbench.datasets.store import Dataset, Names
from radbench.training.devices import accelerator_for
from radbench.training.planning import (
    count_parameters,
    new_config,
    resumed_config,
    rows_of,
    training_sets,
    write_assets,
)
from radbench.training.run import ASSETS, CONFIG, FILES, LAST, SCHEMA_VERSION, Run

if TYPE_CHECKING:
    from accelerate import Accelerator

    from radbench.models.base import Example
    from radbench.training.config import Config

_DEFAULT_SEED = 0


def train(
    model: str,
    dataset: Names,
    out: PathLike,
    *,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    data: PathLike = "data",
) -> Run:
    """Train a model into the run folder `out`. With `resume`, a run there goes on with its own settings."""
    folder, given = Path(out), dict(settings or {})
    datasets = training_sets(model, dataset, data)
    if seed is not None and seed < 0:
        raise RadbenchError(f"The seed must be 0 or more, not {seed}.")
    stored = Run.open(folder) if resume and (folder / CONFIG).exists() else None
    config = resumed_config(stored, model, datasets, seed, given) if stored else new_config(model, datasets, given)
    seed = stored.config["seed"] if stored else _DEFAULT_SEED if seed is None else seed
    with (
        accelerator_for(config) as accelerator,
        locked(folder, wait=False) if accelerator.is_main_process else nullcontext(),
    ):
        if accelerator.is_main_process and not stored:
            _require_vacant(folder, config, overwrite)
        record = _record(config, datasets, seed)
        _train(Run(folder, record), config, datasets, accelerator, is_new=stored is None)
    return Run.open(folder)


def _train(run: Run, config: "Config", datasets: Sequence[Dataset], accelerator: "Accelerator", is_new: bool) -> None:
    import torch

    from radbench.training.checkpoints import Position, read_checkpoint
    from radbench.training.loop import Loop

    rows = rows_of(datasets, "train")
    # All that can refuse a setting comes before the folder is touched, so a typing error costs no run.
    with tempfile.TemporaryDirectory() as scratch:
        assets = Path(scratch) if is_new else run.folder / ASSETS
        if is_new:
            write_assets(config, rows, assets)
        torch.manual_seed(run.config["seed"])
        model = config.model_class(config.model, assets)
        position, moments = Position(), dict[int, Any]()
        if not is_new and (run.folder / LAST).exists():
            weights, moments, position = read_checkpoint(run.folder / LAST)
            model.load_weights(weights, run.folder / LAST)
        elif config.loop.init:
            model.load_weights(Run.open(config.loop.init).load().weights(), Path(config.loop.init))
        else:
            model.initialize(rows)
        objective = config.objective_class(model, config.objective, config.loop.monitor)
        training, validation = model.training_examples(rows), model.training_examples(rows_of(datasets, "validation"))
        run.config.update(
            monitor=objective.monitor,
            parameters=count_parameters(model),
            examples=_count_examples(training, validation),
        )
        accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            _write_run(run, assets if is_new else None)
            run.rewind_log(position.log_lines)
            _announce(run, accelerator)
    accelerator.wait_for_everyone()
    Loop(run, config.loop, objective, accelerator, position, moments).fit(training, validation)


def _require_vacant(folder: Path, config: "Config", overwrite: bool) -> None:
    if (folder / CONFIG).exists():
        if not overwrite:
            raise RadbenchError(
                f"{folder} already holds a run. "
                "Go on with --resume, replace it with --overwrite, or choose another --out."
            )
        Run.open(folder)
        if config.loop.init and Path(config.loop.init).resolve() == folder.resolve():
            raise RadbenchError(f"{folder} is the run that this one starts from. Choose another --out.")
        return
    # A run that was killed while it was being set up has left its .gitignore, and some files with no configuration.
    leftovers = FILES if is_marked_as_ours(folder) else ()
    if any(not entry.name.startswith(".") and entry.name not in leftovers for entry in folder.iterdir()):
        raise RadbenchError(f"{folder} is not empty, and is not a run. Choose a new folder for --out.")


def _record(config: "Config", datasets: Sequence[Dataset], seed: int) -> dict[str, Any]:
    packages = {package: version(package) for package in ("torch", "transformers", "accelerate", "numpy")}
    return {
        "schema_version": SCHEMA_VERSION,
        "model": config.model_name,
        "datasets": {dataset.name: dataset.fingerprint for dataset in datasets},
        "seed": seed,
        "settings": config.values(),
        "versions": {"radbench": __version__, "python": platform.python_version(), **packages},
    }


def _write_run(run: Run, new_assets: Path | None) -> None:
    """The configuration goes first and comes last: a folder is a run once it has one."""
    if new_assets:
        keep_out_of_git(run.folder)  # a vocabulary and weights are derived from report text
        for name in FILES:
            remove(run.folder / name)
        with atomic_folder(run.folder / ASSETS) as scratch:
            shutil.copytree(new_assets, scratch, dirs_exist_ok=True)
    write_json(run.folder / CONFIG, run.config)


def _count_examples(training: Sequence["Example"], validation: Sequence["Example"]) -> dict[str, int]:
    both = [*training, *validation]
    return {
        "train": len(training),
        "validation": len(validation),
        "truncated_sources": sum(example.source_was_cut for example in both),
        "truncated_targets": sum(example.target_was_cut for example in both),
    }


def _announce(run: Run, accelerator: "Accelerator") -> None:
    counts = run.config["examples"]
    log.info(
        "%s has %s parameters. It trains on %s and validates on %s, on %d x %s.",
        run.config["model"],
        f"{run.config['parameters']:,}",
        count_of(counts["train"], "example"),
        f"{counts['validation']:,}",
        accelerator.num_processes,
        accelerator.device.type,
    )
    for side in ("source", "target"):
        if cut := counts[f"truncated_{side}s"]:
            warn(
                f"Truncated {count_of(cut, side)} of {counts['train'] + counts['validation']:,}. "
                f"Raise max_{side}_length to keep more."
            )
