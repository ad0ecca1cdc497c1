"""Setting up a run: a new one, one that starts from another, or one that goes on."""

import platform
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radbench import __version__
from radbench.core.errors import RadbenchError, Unavailable, count_of, warn
from radbench.core.files import PathLike, atomic_folder, is_marked_as_ours, keep_out_of_git, locked, remove, write_json
from radbench.core.progress import log
from radbench.core.settings import fields_of
from radbench.datasets.store import Dataset, Names, Row, find_datasets, with_split
from radbench.models.registry import BASELINES, model_class
from radbench.training.run import ASSETS, CONFIG, FILES, LAST, SCHEMA_VERSION, Run

if TYPE_CHECKING:
    from accelerate import Accelerator

    from radbench.models.base import Example, Model
    from radbench.training.config import Config

# What may differ from the run named by `init`: none of these changes the meaning of its weights.
_FREE_AFTER_INIT = {"dropout", "freeze_embeddings", "backbone", "features", "labels", "source", "attention_penalty"}
# What may change on resuming.
_FREE_ON_RESUME = {
    "epochs", "max_steps", "patience", "lr", "clip_norm", "accumulation", "precision", "checkpoint_minutes", "threads",
    "features", "backbone", "init", "labeler", "radgraph_path", "bertscore_path",
}  # fmt: skip
_DEFAULT_SEED = 0


@dataclass(frozen=True)
class Plan:
    """What `train` would do."""

    settings: dict[str, Any]
    help: dict[str, str]
    # None if a pretrained model that it depends on cannot be reached.
    parameters: int | None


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
    datasets = _training_sets(model, dataset, data)
    if seed is not None and seed < 0:
        raise RadbenchError(f"The seed must be 0 or more, not {seed}.")
    stored = Run.open(folder) if resume and (folder / CONFIG).exists() else None
    config = _resumed_config(stored, model, datasets, seed, given) if stored else _new_config(model, datasets, given)
    seed = stored.config["seed"] if stored else _DEFAULT_SEED if seed is None else seed
    with (
        _accelerator(config) as accelerator,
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

    rows = _rows(datasets, "train")
    # All that can refuse a setting comes before the folder is touched, so a typing error costs no run.
    with tempfile.TemporaryDirectory() as scratch:
        assets = Path(scratch) if is_new else run.folder / ASSETS
        if is_new:
            _write_assets(config, rows, assets)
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
        training, validation = model.training_examples(rows), model.training_examples(_rows(datasets, "validation"))
        run.config.update(
            monitor=objective.monitor,
            parameters=_count_parameters(model),
            examples=_count_examples(training, validation),
        )
        accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            _write_run(run, assets if is_new else None)
            run.rewind_log(position.log_lines)
            _announce(run, accelerator)
    accelerator.wait_for_everyone()
    Loop(run, config.loop, objective, accelerator, position, moments).fit(training, validation)


def plan_training(
    model: str, dataset: Names = (), *, settings: Mapping[str, Any] | None = None, data: PathLike = "data"
) -> Plan:
    """The settings and the size of a model. Without a dataset, its vocabulary is empty."""
    datasets = _training_sets(model, dataset, data) if dataset else []
    config = _new_config(model, datasets, dict(settings or {}))
    with tempfile.TemporaryDirectory() as scratch:
        try:
            _write_assets(config, _rows(datasets, "train") if datasets else [], Path(scratch))
            parameters = _count_parameters(config.model_class(config.model, Path(scratch)))
        except Unavailable as error:
            warn(f"The parameters cannot be counted. {error}")
            parameters = None
    return Plan(config.values(), config.help(), parameters)


def _training_sets(model: str, names: Names, data: PathLike) -> list[Dataset]:
    """A glob may take in test-only pairs, which are passed over."""
    if model in BASELINES:
        raise RadbenchError(f"{model} needs no training. Run radbench predict {model}.")
    reads_images = model_class(model).reads_images
    datasets = with_split(find_datasets(names, data), "train")
    for each in datasets:
        if reads_images not in (None, each.has_images):
            wanted = "an image dataset, built with --images" if reads_images else "findings and impressions"
            raise RadbenchError(f"{model} cannot train on {each.name}: it needs {wanted}. Choose another dataset.")
    return datasets


def _rows(datasets: Sequence[Dataset], split: str) -> list[Row]:
    return [row for dataset in with_split(datasets, split) for row in dataset.rows(split)]


def _new_config(model: str, datasets: Sequence[Dataset], given: dict[str, Any]) -> "Config":
    model_class(model)
    from radbench.training.config import Config

    names = [dataset.name for dataset in datasets]
    config = Config.resolve(model, names, given)
    if not config.loop.init:
        if config.objective_class.needs_init and datasets:
            raise RadbenchError(
                f"{config.loop.objective} fine-tunes a trained model. Name its run with --set init=RUN."
            )
        return config
    parent = Run.open(config.loop.init)
    if parent.config["model"].lower() != model.lower():
        raise RadbenchError(f"{parent.folder} is a run of {parent.config['model']}, not {model}. Train that model.")
    keys = [item.name for item in fields_of(config.model)]
    inherited = {key: value for key, value in parent.config["settings"].items() if key in keys}
    config = Config.resolve(model, names, inherited | given)
    _require_same(config, inherited, _FREE_AFTER_INIT, parent)
    return config


def _resumed_config(
    run: Run, model: str, datasets: Sequence[Dataset], seed: int | None, given: dict[str, Any]
) -> "Config":
    from radbench.training.config import Config

    cure = "Resume with what it was started with, or train into a new folder."
    if model.lower() != run.config["model"].lower() or seed not in (None, run.config["seed"]):
        raise RadbenchError(f"{run.folder} is a run of {run.config['model']} with seed {run.config['seed']}. {cure}")
    fingerprints = {dataset.name: dataset.fingerprint for dataset in datasets}
    if list(fingerprints.items()) != list(run.config["datasets"].items()):
        then, now = (
            ", ".join(f"{name} {mark}" for name, mark in each.items())
            for each in (run.config["datasets"], fingerprints)
        )
        raise RadbenchError(
            f"The dataset has changed since {run.folder} began: its fingerprint was {then}, and is {now}. {cure}"
        )
    config = Config.resolve(model, list(fingerprints), run.config["settings"] | given)
    _require_same(config, run.config["settings"], _FREE_ON_RESUME, run)
    return config


def _require_same(config: "Config", earlier: Mapping[str, Any], free: set[str], run: Run) -> None:
    for key, value in config.values().items():
        if key not in free and earlier.get(key, value) != value:
            raise RadbenchError(
                f"{run.folder} has {key}={earlier[key]}, which cannot change to {value}. Leave it unset."
            )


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


@contextmanager
def _accelerator(config: "Config") -> Iterator["Accelerator"]:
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


def _write_assets(config: "Config", rows: Sequence[Row], assets: Path) -> None:
    if config.loop.init:
        shutil.copytree(Path(config.loop.init) / ASSETS, assets, dirs_exist_ok=True)
    else:
        config.model_class.write_assets(config.model, rows, assets)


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


def _count_parameters(model: "Model") -> int:
    return sum(parameter.numel() for parameter in model.parameters())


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
