"""What a suite's pending stages would fail for want of, found before any work and without the network."""

import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radbench.core.errors import RadbenchError, RadbenchWarning, Unavailable, require_extra, unknown
from radbench.core.settings import check_keys, fill, updated, values_of
from radbench.datasets.store import Dataset, find_datasets, with_split
from radbench.evaluation.benchmark import SUBSETS, Benchmark
from radbench.inference.baselines import BY_NEIGHBOURS, neighbour_settings
from radbench.inference.consensus import ConsensusSettings
from radbench.inference.minimum_risk import Agreement
from radbench.inference.prompted.kinds import settings_of
from radbench.inference.prompted.prompting import prompt_for
from radbench.inference.trained import overrides_in
from radbench.io.server.client import Server, ServerSettings
from radbench.metrics.choice import checked_settings, keys_by_metric
from radbench.metrics.registry import missing_for
from radbench.models.features.views import require_images, shown_images
from radbench.models.label_source import CHEXBERT, LabelSource
from radbench.models.registry import MODELS, model_class
from radbench.nn.weights import Missing, Weights
from radbench.schema.task import is_named_for_images
from radbench.suites.disk import Disk
from radbench.suites.job import Worker
from radbench.suites.suite import System
from radbench.training.data import target_on, training_sets
from radbench.training.planning import fine_tuning_config, new_config

if TYPE_CHECKING:
    from radbench.training.config import Config


def missing_for_jobs(workers: Sequence[Worker]) -> list[Missing]:
    """Each thing once, in the order of the jobs that need it."""
    survey = _Survey()
    with warnings.catch_warnings(action="ignore", category=RadbenchWarning):  # the work itself gives them
        for worker in workers:
            survey.add(worker)
    found = [*survey.missing, *map(Missing, survey.disk.problems())]
    return list({each.message: each for each in found}.values())


class _Survey:
    def __init__(self) -> None:
        self.missing: list[Missing] = []
        self.disk = Disk()
        # A system's seeds need the same, but for their own room on the disk.
        self._checked: set[tuple[str, str]] = set()
        self._run_bytes: dict[str, int] = {}

    def add(self, worker: Worker) -> None:
        name = worker.job.system.name
        checks = {"train": self._train, "predict": self._predict, "score": self._score}
        for stage in _stages_of(worker):
            if (name, stage) not in self._checked:
                self._checked.add((name, stage))
                with self._noting(name):
                    checks[stage](worker)
            self.disk.reserve_job(worker.folder, self._run_bytes.get(name, 0) if stage == "train" else 0)

    @contextmanager
    def _noting(self, system: str | None = None) -> Iterator[None]:
        """Record an error. A bad setting is named with its system, but what the machine lacks is named once."""
        try:
            yield
        except RadbenchError as error:
            is_own = system and not isinstance(error, Unavailable)
            self.missing.append(Missing(f"{system}: {error}" if is_own else str(error)))

    def _datasets(self, names: Sequence[str], worker: Worker, split: str) -> list[Dataset]:
        """The datasets with that split, or an empty list if any of them is missing."""
        found, before = [], len(self.missing)
        for name in names:
            try:
                found += find_datasets(name, worker.data)
            except RadbenchError as error:
                self.missing.append(Missing(f"The dataset {name} cannot be used. {error}"))
        with self._noting():
            return with_split(found, split) if len(self.missing) == before else []
        return []

    def _have(self, needed: Sequence[Weights]) -> bool:
        missing = [each for weights in needed for each in weights.missing()]
        self.missing += missing
        return not missing

    def _train(self, worker: Worker) -> None:
        system = worker.job.system
        datasets = self._datasets(system.train, worker, "train")
        if datasets:
            with self._noting(system.name):
                with_split(datasets, "validation")
                target_on(training_sets(system.model, system.train, worker.data), system.target)
        config = _config_of(worker)
        if config.objective_class.needs_init and not config.loop.init:
            raise RadbenchError(f"{config.loop.objective} fine-tunes a trained model. Name its system as init.")
        has_weights = self._have(config.model_class.weights_for(config.model, is_new=not config.loop.init))
        with self._noting(system.name):
            self._metrics_of_training(config)
        if config.model_class.reads_images:
            self._features(config.model, datasets, ("train", "validation"), has_weights)
        if parent := worker.job.needs.get("init"):
            self._run_bytes[system.name] = self._run_bytes.get(parent.system.name, 0)
        elif has_weights and not config.loop.init:
            self._run_bytes[system.name] = _bytes_of_a_run(config)

    def _metrics_of_training(self, config: "Config") -> None:
        labels = LabelSource(config.values().get("labels"))
        if labels.kind == CHEXBERT:
            self.missing += missing_for("chexbert", {"chexbert.path": labels.path})
        elif labels.path:
            with self._noting():
                labels.record()  # which reads the file
        if names := config.objective_class.scores_used(config.objective, config.loop.monitor):
            self._have_metrics(names, values_of(config.objective), config.metrics)

    def _have_metrics(self, names: Sequence[str], shorthands: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
        metrics = keys_by_metric(names)
        choices = {**shorthands, **checked_settings(settings, metrics)}
        self.missing += [each for name in metrics for each in missing_for(name, choices)]

    def _predict(self, worker: Worker) -> None:
        system = worker.job.system
        datasets = self._datasets(system.test, worker, "test")
        for dataset in datasets:
            dataset.task.writing(system.target)
        if system.mbr_score:
            of_metric = {key: value for key, value in system.predict.items() if "." in key}
            self._have_metrics([system.mbr_score], {}, of_metric)
        if system.predictions:
            worker.given_predictions()
        elif system.is_trained or system.run_of:
            config = _config_of(worker.for_job(worker.job.needs.get("run_of", worker.job)))
            settings = updated(config.model, overrides_in(system.predict, config.model_class.Settings))
            has_weights = self._have(config.model_class.weights_for(settings, is_new=False))
            if config.model_class.reads_images:
                self._features(settings, datasets, ("test",), has_weights)
        elif groups := settings_of(system.model, _has_images(system.test, datasets)):
            self._prompted(system, groups, datasets)
        elif system.model in BY_NEIGHBOURS:
            self._neighbours(system, datasets)

    def _prompted(self, system: System, groups: Sequence[type], datasets: Sequence[Dataset]) -> None:
        name, values = system.model, system.predict
        if MODELS.key_of(name):
            kind = model_class(name)
            self._have(kind.weights_for(fill(kind.Settings, {**kind.settings_in_name(name), **values}), is_new=True))
        check_keys({key: values[key] for key in values if not (system.mbr_score and "." in key)}, *groups)
        for group in groups:
            settings: object = fill(group, values)
            if isinstance(settings, ServerSettings):
                Server(settings, name)  # which checks its address, and sends nothing
        for dataset in datasets:
            prompt_for(dataset.task.writing(system.target), values)
            if dataset.task.reads_images:
                require_images(dataset.examples("test"), f"the test split of {dataset.name}")

    def _neighbours(self, system: System, datasets: Sequence[Dataset]) -> None:
        if has_images := _has_images(system.test, datasets):
            require_extra("vision", "Reading images", "torchvision", "PIL")
        check_keys(system.predict, *neighbour_settings(system.model, has_images))
        if system.model == "consensus":
            Agreement(fill(ConsensusSettings, system.predict).score)
        if has_images:
            self._nearest_image(system.predict, datasets)

    def _nearest_image(self, values: Mapping[str, Any], datasets: Sequence[Dataset]) -> None:
        from radbench.inference.image_neighbours import NeighbourSettings
        from radbench.models.features.backbones import backbone_weights

        settings = fill(NeighbourSettings, values)
        has_weights = self._have(backbone_weights(settings))
        self._features(settings, datasets, ("test",), has_weights)
        self._features(
            settings, [other for each in datasets for other in each.training_sets()], ("train",), has_weights
        )

    def _features(self, settings: Any, datasets: Sequence[Dataset], splits: Sequence[str], has_weights: bool) -> None:
        for dataset in datasets:
            for split in (each for each in splits if each in dataset.splits and dataset.task.reads_images):
                with self._noting():
                    examples = dataset.examples(split)
                    require_images(examples, f"the {split} split of {dataset.name}")
                    images = [path for each in examples for path in shown_images(each, settings.views)]
                    self.disk.reserve_features(settings, images, has_weights)

    def _score(self, worker: Worker) -> None:
        system = worker.job.system
        datasets = self._datasets(system.test, worker, "test")
        if worker.is_labeler:
            return
        for subset in set(system.subsets) - set(SUBSETS):
            raise unknown("subset", subset, SUBSETS)
        benchmarks = [Benchmark(each.name, each.fingerprint, [], [], None, each, "test") for each in datasets]
        for selection in worker.selections():
            for benchmark in benchmarks or [Benchmark("", "", [], [], None)]:
                with self._noting(system.name):
                    self.missing += selection.missing_for(replace(benchmark, target=system.target))


def _stages_of(worker: Worker) -> list[str]:
    """The pending stages. If missing data or weights keep a job from telling, all its stages count."""
    with suppress(RadbenchError):
        return worker.pending()
    stages = ["train"] if worker.job.system.is_trained else []
    with suppress(RadbenchError):
        if worker.is_labeler:
            return [*stages, "score"]
    return [*stages, "predict", "score"]


def _has_images(names: Sequence[str], datasets: Sequence[Dataset]) -> bool:
    return any(each.task.reads_images for each in datasets) if datasets else any(map(is_named_for_images, names))


def _config_of(worker: Worker) -> "Config":
    """The runs that it starts from need not exist yet."""
    system, needs = worker.job.system, worker.job.needs
    given = system.settings | {role: str(worker.for_job(job).run_folder) for role, job in needs.items()}
    if "init" in needs:
        return fine_tuning_config(_config_of(worker.for_job(needs["init"])), system.model, given)
    return new_config(system.model, [], given)


def _bytes_of_a_run(config: "Config") -> int:
    """Building the network also tries its settings. It has no vocabulary yet, so the real one is larger."""
    import torch

    with tempfile.TemporaryDirectory() as assets, torch.random.fork_rng(devices=[]):
        config.model_class.write_assets(config.model, [], Path(assets))
        model = config.build_model(Path(assets))
    # The best and the last weights, and Adam's two moments of those that learn.
    return sum(each.nbytes * (4 if each.requires_grad else 2) for each in model.parameters())
