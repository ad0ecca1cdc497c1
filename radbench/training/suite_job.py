"""One job of a suite: train, predict, score. A stage is redone only when its inputs change."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from radbench.core.cache import file_hash
from radbench.core.files import digest, keep_out_of_git, replace_folder, write_json
from radbench.core.text_files import read_json
from radbench.datasets.store import find_datasets, with_split
from radbench.evaluation.evaluate import Scope, run_evaluation
from radbench.evaluation.replicates import result_with_replicates
from radbench.evaluation.resampling import Resampling
from radbench.evaluation.selection import Selection
from radbench.training.labeler_score import score_labeler
from radbench.training.predict import predict
from radbench.training.run import BEST
from radbench.training.suite import Job
from radbench.training.train import train

RESULT, PREDICTIONS, _STAMPS = "result.json", "predictions.jsonl", "stamps.json"


@dataclass(frozen=True)
class Worker:
    job: Job
    root: Path
    data: Path

    @property
    def folder(self) -> Path:
        return self.job.folder(self.root)

    @property
    def run_folder(self) -> Path:
        return self.job.needs.get("run_of", self.job).folder(self.root) / "run"

    @property
    def is_labeler(self) -> bool:
        return self.job.system.model.startswith("chexpert-")

    def pending(self) -> list[str]:
        """The stages that are not up to date, and all after them."""
        stamps, wanted = self._stamps(), self._inputs()
        outputs = {"train": self.run_folder / BEST, "predict": self.folder / PREDICTIONS, "score": self.folder / RESULT}
        is_stale = [stamps.get(stage) != inputs or not outputs[stage].exists() for stage, inputs in wanted.items()]
        return list(wanted)[is_stale.index(True) :] if any(is_stale) else []

    def work(self) -> None:
        keep_out_of_git(self.folder)
        actions = {"train": self._train, "predict": self._predict, "score": self._score}
        wanted = self._inputs()
        for stage in self.pending():
            self._stamp(stage, None)
            actions[stage]()
            self._stamp(stage, wanted[stage])

    def _inputs(self) -> dict[str, str]:
        """A digest for each stage, which takes in those before it and those of the jobs that this one needs."""
        system, stages = self.job.system, {}
        latest = digest([Worker(job, self.root, self.data)._inputs()["train"] for job in self.job.needs.values()])
        if system.is_trained:
            datasets = with_split(find_datasets(system.train, self.data), "train")
            fingerprints = [each.fingerprint for each in datasets]
            latest = stages["train"] = digest(
                latest, system.model, _with_file_hashes(system.settings), self.job.seed, fingerprints
            )
        tested = [
            [each.fingerprint, [other.fingerprint for other in each.training_sets()]]
            for each in find_datasets(system.test, self.data)
        ]
        latest = digest(
            latest, system.model, _with_file_hashes(system.predict), system.shuffle_images, self.job.seed, tested
        )
        if not self.is_labeler:
            stages["predict"] = latest
        return stages | {"score": digest(latest, system.metrics, system.subsets)}

    def _train(self) -> None:
        system, inputs = self.job.system, self._inputs()["train"]
        runs = {role: str(job.folder(self.root) / "run") for role, job in self.job.needs.items()}
        # A run that was begun with these inputs goes on. One that was begun with others is set aside.
        if self._stamps().get("begun", inputs) != inputs and self.run_folder.exists():
            replace_folder(self.run_folder, self.folder / "previous-run")
        self._stamp("begun", inputs)
        train(
            system.model,
            system.train,
            self.run_folder,
            seed=self.job.seed,
            settings=system.settings | runs,
            resume=True,
            data=self.data,
        )

    def _predict(self) -> None:
        system = self.job.system
        predict(
            self.run_folder if system.is_trained or system.run_of else system.model,
            system.test,
            out=self.folder / PREDICTIONS,
            settings=system.predict,
            seed=self.job.seed,
            shuffle_images=system.shuffle_images,
            data=self.data,
        )

    def _score(self) -> None:
        system = self.job.system
        if self.is_labeler:
            evaluations = [score_labeler(self.run_folder, find_datasets(system.test, self.data), "test")]
        else:
            selection = Selection(system.metrics)
            scopes = [
                Scope(dataset=system.test, split="test", subset=subset, data=self.data) for subset in system.subsets
            ]
            evaluations = [
                run_evaluation(self.folder / PREDICTIONS, scope, selection, Resampling()) for scope in scopes
            ]
        first, *others = map(result_with_replicates, evaluations)
        first["results"] += [result for other in others for result in other["results"]]
        first.save(self.folder / RESULT)

    def _stamps(self) -> dict[str, Any]:
        return read_json(self.folder / _STAMPS) if (self.folder / _STAMPS).exists() else {}

    def _stamp(self, stage: str, inputs: str | None) -> None:
        write_json(self.folder / _STAMPS, self._stamps() | {stage: inputs})


def _with_file_hashes(settings: dict[str, Any]) -> dict[str, Any]:
    """A setting that names a file, such as a backbone's weights, changes when the file does."""
    names_a_file = [key for key in ("backbone", "labels") if Path(str(settings.get(key))).is_file()]
    return settings | {key: file_hash(Path(settings[key])) for key in names_a_file}
