"""One job of a suite: train, predict, score. A stage is redone only when its inputs change."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from radbench.core.errors import RadbenchError
from radbench.core.files import files_under, keep_out_of_git, write_json
from radbench.core.outputs import output_folder
from radbench.core.settings import fill
from radbench.core.text_files import read_json
from radbench.datasets.store import find_datasets, with_split
from radbench.evaluation.evaluate import score_submission
from radbench.evaluation.results import Result
from radbench.evaluation.selection import Selection
from radbench.evaluation.submissions.scope import Scope
from radbench.evaluation.uncertainty.resampling import Resampling
from radbench.inference.predict import PREDICTIONS as PREDICTION_TABLE
from radbench.inference.predict import predict
from radbench.io.table_output import write_table
from radbench.leaderboard.suite_folders import AUTHORS_RESULT, DESCRIPTION, RESULT
from radbench.metrics.registry import owner_of
from radbench.models.label_source import CHEXBERT, FILE, RULES, LabelSource
from radbench.models.registry import MODELS, model_class
from radbench.models.run import BEST, has_weights
from radbench.schema.provenance import COLUMN
from radbench.suites.label_files import OF_PREDICTIONS, OF_REFERENCES, prepare_label_files
from radbench.suites.labeler_score import score_labeler
from radbench.suites.signatures import Signatures, selection_of
from radbench.suites.stamps import OF_THE_MACHINE, Stamps
from radbench.suites.suite import Job
from radbench.training.data import training_sets
from radbench.training.run_folder import written_by_run
from radbench.training.train import Training

PREDICTIONS, _PREVIOUS = "predictions.jsonl", "previous-run"


@dataclass(frozen=True)
class Worker:
    job: Job
    root: Path
    data: Path
    signatures: Signatures

    @property
    def folder(self) -> Path:
        return self.job.folder(self.root)

    @property
    def run_folder(self) -> Path:
        return self.job.needs.get("run_of", self.job).folder(self.root) / "run"

    @property
    def is_labeler(self) -> bool:
        if not MODELS.key_of(self.job.system.model):
            return False
        model = model_class(self.job.system.model)
        from radbench.models.text_labeler import TextLabeler

        return issubclass(model, TextLabeler)

    @property
    def protocols(self) -> dict[str, str | None]:
        """By the name of each result file, the preset that it is scored by."""
        protocol = self.job.system.protocol
        return {RESULT: None} | ({AUTHORS_RESULT: protocol} if protocol else {})

    def selections(self) -> list[Selection]:
        """The metrics that it is scored with. A labeler is compared with its labels, and needs none."""
        system = self.job.system
        presets = [] if self.is_labeler else self.protocols.values()
        return [selection_of(system.metrics, preset, self.scoring()) for preset in presets]

    @cached_property
    def scoring_labels(self) -> LabelSource:
        system = self.job.system
        is_scored = not system.metrics or "chexpert" in map(owner_of, system.metrics)
        return LabelSource(system.labels if system.labels and is_scored and not self.is_labeler else None)

    def scoring(self) -> dict[str, Any]:
        source = self.scoring_labels
        files = {"prediction_labels": self.folder / OF_PREDICTIONS, "reference_labels": self.folder / OF_REFERENCES}
        labels: dict[str, Any] = {}
        if source.kind == CHEXBERT:
            labels = {"chexpert.labeler": CHEXBERT} | ({"chexpert.chexbert_path": source.path} if source.path else {})
        elif source.kind == FILE and all(map(Path.exists, files.values())):
            labels = {f"chexpert.{name}": str(path) for name, path in files.items()}
        return labels | self.job.system.scoring

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of its training. Fine-tuning takes its labels from its labeler's run."""
        system = self.job.system
        if system.labels not in ("", RULES) and system.is_trained:
            model = model_class(system.model)
            if model.learns_labels(fill(model.Settings, system.settings)):
                return {"labels": system.labels} | system.settings
        return system.settings

    def for_job(self, job: Job) -> "Worker":
        return Worker(job, self.root, self.data, self.signatures)

    @property
    def _stamps(self) -> Stamps:
        return Stamps(self)

    def pending(self) -> list[str]:
        """The first stage that is not up to date, and all after it."""
        return self._stamps.pending()

    def description(self) -> dict[str, Any]:
        """What a board needs to know of the job."""
        system = self.job.system
        about = {"name": system.name, "seed": self.job.seed, "training_data": system.train}
        return about | {"ablation": system.is_ablation, "command": self.job.command}

    def describe_again(self) -> None:
        """A finished system may have been marked as an ablation since. Its folder may be read-only."""
        with suppress(RadbenchError):
            if read_json(self.folder / DESCRIPTION) != self.description():
                write_json(self.folder / DESCRIPTION, self.description())

    def work(self) -> None:
        keep_out_of_git(self.folder)
        write_json(self.folder / DESCRIPTION, self.description())
        actions = {"train": self._train, "predict": self._predict, "score": self._score}
        for stage in self.pending():
            inputs = self._stamps.inputs()[stage]
            actions[stage]()
            self._stamps.mark_done(stage, inputs)

    def output(self, stage: str) -> Path:
        outputs = {"train": self.run_folder / BEST, "predict": self.folder / PREDICTIONS, "score": self.folder / RESULT}
        return outputs[stage]

    def _train(self) -> None:
        """A run that was begun with these inputs goes on. Any other is set aside, once its successor has trained."""
        system, inputs = self.job.system, self._stamps.inputs()["train"]
        goes_on = has_weights(self.run_folder) and self._stamps.was_begun_with(inputs)
        if goes_on:
            self._stamps.write({"begun": inputs})
        runs = {role: str(job.folder(self.root) / "run") for role, job in self.job.needs.items()}
        # It goes on with its own settings, which may have been changed by hand.
        settings = {key: value for key, value in self.settings.items() if key in OF_THE_MACHINE or not goes_on}
        datasets = training_sets(system.model, system.train, self.data)
        training = Training(
            self.run_folder,
            system.model,
            datasets,
            self.job.seed,
            settings | runs,
            {"job": inputs},
            self._set_run_aside,
        )
        training.run(resume=goes_on, overwrite=not goes_on)

    def _set_run_aside(self) -> None:
        if has_weights(self.run_folder):
            owns, previous = written_by_run(self.run_folder), self.folder / _PREVIOUS
            files = {name: path for name, path in files_under(self.run_folder).items() if owns(name)}
            with output_folder(previous, written_by_run(previous, list(files))) as scratch:
                for name, path in files.items():
                    (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(path, scratch / name)
            keep_out_of_git(previous)
        self._stamps.write({"train": None})

    def given_predictions(self) -> Path:
        """The file of a system that was run elsewhere."""
        if not (path := Path(self.job.system.predictions).expanduser()).is_file():
            raise RadbenchError(f"There is no file {path}. Save the system's predictions there, or correct the suite.")
        return path

    @property
    def _scope(self) -> Scope:
        return Scope(dataset=self.job.system.test, split="test", target=self.job.system.target, data=self.data)

    def _take_predictions(self) -> None:
        path = self.given_predictions()
        texts, benchmarks = self._scope.match(path)
        tested = {each.name for each in with_split(find_datasets(self.job.system.test, self.data), "test")}
        if lacking := tested - {each.name for each in benchmarks}:
            raise RadbenchError(f"{path} has no predictions for {min(lacking)}. Name only its own datasets as test.")
        rows = [
            {"id": key, "prediction": texts.by_id[key]} | ({COLUMN: str(each.provenance)} if each.provenance else {})
            for each in benchmarks
            for key in each.ids
        ]
        write_table(self.folder / PREDICTIONS, PREDICTION_TABLE, rows)

    def _predict(self) -> None:
        system = self.job.system
        if system.predictions:
            self._take_predictions()
            return
        runs = (
            [job.folder(self.root) / "run" for job in self.job.needs.values()] if system.ensemble else self.run_folder
        )
        predict(
            runs if system.is_trained or system.run_of else system.model,
            system.test,
            target=system.target,
            out=self.folder / PREDICTIONS,
            settings=system.predict,
            seed=self.job.seed,
            shuffle_images=system.shuffle_images,
            data=self.data,
        )

    def _score(self) -> None:
        system = self.job.system
        if self.is_labeler:
            scored = score_labeler(self.run_folder, find_datasets(system.test, self.data), "test")
            Result.of(scored, {}).save(self.folder / RESULT)
            return
        if self.scoring_labels.kind == FILE:
            datasets = with_split(find_datasets(system.test, self.data), "test")
            prepare_label_files(self.folder / PREDICTIONS, self.scoring_labels, datasets, system.target)
        for name, selection in zip(self.protocols, self.selections(), strict=True):
            scopes = [replace(self._scope, subset=subset) for subset in system.subsets]
            scored = score_submission(self.folder / PREDICTIONS, scopes, selection, Resampling())
            Result.of(scored, selection.skipped).save(self.folder / name)
        if not system.protocol:
            (self.folder / AUTHORS_RESULT).unlink(missing_ok=True)  # it would be of earlier predictions
