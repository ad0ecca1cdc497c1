"""Which stages of a job are up to date. A finished stage leaves a stamp, which is a hash of all its inputs."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radbench.core.cache import file_hash
from radbench.core.errors import RadbenchError
from radbench.core.files import digest, write_json
from radbench.core.text_files import read_json
from radbench.datasets.store import find_datasets, with_split
from radbench.models.label_source import FILE, RULES, LabelSource
from radbench.models.run import BEST, Run, has_weights
from radbench.suites.label_files import OF_PREDICTIONS
from radbench.training.data import training_sets
from radbench.training.planning import changed_settings, resumed_config

if TYPE_CHECKING:
    from radbench.suites.job import Worker

_STAMPS = "stamps.json"
# These say how a run uses its machine, and not what it learns.
OF_THE_MACHINE = ("threads", "accumulation", "checkpoint_minutes", "features")


@dataclass(frozen=True)
class Stamps:
    worker: "Worker"

    def pending(self) -> list[str]:
        wanted = self.inputs()
        first = next((at for at, stage in enumerate(wanted) if not self._is_done(stage, wanted[stage])), len(wanted))
        return list(wanted)[first:]

    def mark_done(self, stage: str, inputs: str) -> None:
        hashes = {} if stage == "train" else {f"{stage}-output": file_hash(self.worker.output(stage))}
        self.write({stage: inputs} | hashes)

    def _is_done(self, stage: str, inputs: str) -> bool:
        worker = self.worker
        stamps, output, system = self._read(), worker.output(stage), worker.job.system
        if stamps.get(stage) != inputs or not output.exists():
            return False
        if stage == "train":
            return self.was_begun_with(inputs)
        if stamps.get(f"{stage}-output") not in (None, file_hash(output)):
            return False
        if stage == "predict":
            return True
        if worker.is_labeler:
            return worker.signatures.fit_labeler(output)
        datasets = find_datasets(system.test, worker.data)
        return all(
            worker.signatures.fit(worker.folder / name, datasets, system.metrics, preset, worker.scoring())
            for name, preset in worker.protocols.items()
        )

    def inputs(self) -> dict[str, str]:
        """A digest for each stage, which takes in those before it and those of the jobs that this one needs."""
        worker = self.worker
        system, stages = worker.job.system, {}
        needed = [Stamps(worker.for_job(job)) for job in worker.job.needs.values()]
        latest = digest([each._with_weights(each.inputs()["train"]) for each in needed])
        if system.is_trained:
            stages["train"] = self._training_inputs(latest)
            latest = self._with_weights(stages["train"])
        tested = [
            [each.fingerprint, [other.fingerprint for other in each.training_sets()]]
            for each in find_datasets(system.test, worker.data)
        ]
        latest = digest(
            latest, system.model, _with_file_hashes(system.predict), system.shuffle_images, worker.job.seed, tested
        )
        if system.target:
            latest = digest(latest, system.target)
        if system.predictions:
            latest = digest(latest, file_hash(worker.given_predictions()))
        if not worker.is_labeler:
            stages["predict"] = latest
        elif (labels := LabelSource(system.labels)).kind == RULES:  # the rules that it is held to may have grown
            latest = digest(latest, labels.hash)
        if (source := worker.scoring_labels).kind == FILE:
            files = (Path(str(source.path)), worker.folder / OF_PREDICTIONS)
            latest = digest(latest, [file_hash(path) for path in files if path.exists()])
        return stages | {"score": digest(latest, system.metrics, system.subsets)}

    def _training_inputs(self, needed: str) -> str:
        worker = self.worker
        system, settings = worker.job.system, _with_file_hashes(worker.settings)
        fingerprints = [each.fingerprint for each in with_split(find_datasets(system.train, worker.data), "train")]
        learning = {key: value for key, value in settings.items() if key not in OF_THE_MACHINE}
        if learning != settings and has_weights(worker.run_folder):
            # Release 0.1.0 took in the machine's settings too, with the values that its run has stored.
            stored = Run.open(worker.run_folder).config["settings"]
            earlier = {key: stored.get(key) for key in settings} | learning
            if (mark := digest(needed, system.model, earlier, worker.job.seed, fingerprints)) in self._read().values():
                return mark
        return digest(needed, system.model, learning, worker.job.seed, fingerprints)

    def _with_weights(self, inputs: str) -> str:
        """`inputs` with the run's weights, which change if someone trains it further by hand."""
        worker = self.worker
        if not (worker.run_folder / BEST).exists():
            return inputs
        config = Run.open(worker.run_folder).config
        if "files" not in config and "changes" not in config:  # as release 0.1.0 left it, whose stamps hold no weights
            return inputs
        return digest(inputs, file_hash(worker.run_folder / BEST), config.get("changes"))

    def was_begun_with(self, inputs: str) -> bool:
        worker = self.worker
        run, system = Run.open(worker.run_folder), worker.job.system
        if "files" in run.config:
            return run.config.get("job") == inputs
        # Release 0.1.0 noted it in the stamps. If they are lost, the run's own settings tell.
        if "begun" in self._read():
            return self._read()["begun"] == inputs
        datasets = training_sets(system.model, system.train, worker.data)
        with suppress(RadbenchError):
            return not changed_settings(
                run, resumed_config(run, system.model, datasets, worker.job.seed, system.settings)
            )
        return False

    def _read(self) -> dict[str, Any]:
        """If they are damaged, no stage counts as done. A finished run is not trained again for that."""
        with suppress(RadbenchError):
            if isinstance(stamps := read_json(self.worker.folder / _STAMPS), dict):
                return {key: value for key, value in stamps.items() if isinstance(value, str)}
        return {}

    def write(self, marks: dict[str, Any]) -> None:
        write_json(self.worker.folder / _STAMPS, self._read() | marks)


def _with_file_hashes(settings: dict[str, Any]) -> dict[str, Any]:
    """A setting that names a file, such as a backbone's weights, changes when the file does."""
    keys = ("backbone", "labels", "prompt", "system")
    names_a_file = [key for key in keys if os.path.isfile(str(settings.get(key)))]  # noqa: PTH113, as it may be long
    return settings | {key: file_hash(Path(settings[key])) for key in names_a_file}
