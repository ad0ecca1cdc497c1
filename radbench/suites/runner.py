"""Running a suite: every job, those of one system, or one by its number."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from radbench.core.errors import RadbenchError, Unavailable, unknown
from radbench.core.files import PathLike, locked
from radbench.core.progress import log
from radbench.core.rendering.display import Summarized, Summary
from radbench.evaluation.tables.formats import Format, Scale, Style
from radbench.io.server.address import takes_allow_remote
from radbench.leaderboard.suite_folders import RESULT
from radbench.leaderboard.tables.suite_tables import suite_tables
from radbench.models.fetching import fetch_weights
from radbench.nn.weights import Missing
from radbench.suites.job import Worker
from radbench.suites.readiness import missing_for_jobs
from radbench.suites.signatures import Signatures
from radbench.suites.slurm import Slurm, require_slurm, submit
from radbench.suites.suite import Job, Suite, read_suite


@dataclass(frozen=True)
class Outcome:
    job: Job
    # "done", "up to date" or "failed"; in a dry run, "to do"; with SLURM, "submitted" or "in the queue".
    status: str
    # The stages that were run or would be, or the reason for a failure.
    detail: str
    result: Path
    slurm_id: str | None = None


@dataclass(frozen=True, repr=False)
class SuiteRun(Summarized):
    suite: Suite
    folder: Path
    outcomes: list[Outcome]
    data: Path
    # In a dry run, all that the pending stages lack.
    missing: list[Missing] = field(default_factory=list)

    @property
    def failed(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]

    def summary(self) -> Summary:
        rows = [
            (each.job.number, each.job.system.name, str(each.job.seed), each.status, each.detail)
            for each in self.outcomes
        ]
        return Summary(self.suite.title, ["job", "system", "seed", "status", "stages"], rows, "rlrl")

    def to_dict(self) -> dict[str, Any]:
        """As `radbench run --json` prints it."""
        jobs = [
            {
                "job": each.job.number,
                "system": each.job.system.name,
                "seed": each.job.seed,
                "needs": [needed.number for needed in each.job.needs.values()],
                "status": each.status,
                "detail": each.detail,
                "slurm_id": each.slurm_id,
                "result": str(each.result),
            }
            for each in self.outcomes
        ]
        missing = [
            {"message": each.message, "download": each.download.source if each.download else None}
            for each in self.missing
        ]
        return {"suite": self.suite.name, "folder": str(self.folder), "jobs": jobs, "missing": missing}

    def result_files(self) -> dict[str, list[Path]]:
        """The results of each system, one for each seed that is done."""
        files: dict[str, list[Path]] = {}
        for outcome in self.outcomes:
            if outcome.status in ("done", "up to date"):
                files.setdefault(outcome.job.system.name, []).append(outcome.result)
        return files

    def to_table(
        self, format: Format = "markdown", *, scale: Scale = 100, intervals: bool = True, per_label: bool = False
    ) -> str:
        """The results as tables for a paper, with the figures that the two papers print for the same datasets.

        Args:
            format: `markdown`, `latex`, `csv`, or `table` for plain text.
            scale: With 1, a score of 41.2 is written as 0.412. Counts of errors and RadCliQ stay as they are.
            intervals: Whether a system with one seed shows its 95% intervals.
            per_label: Whether to show a line for each of CheXpert's labels instead.
        """
        return Style(format, scale, intervals).write(suite_tables(self.result_files(), self.data, per_label))


@takes_allow_remote
def run_suite(
    suite: PathLike,
    *,
    out: PathLike | None = None,
    data: PathLike = "data",
    job: int | None = None,
    system: str | None = None,
    dry_run: bool = False,
    smoke: bool = False,
    settings: Mapping[str, Any] | None = None,
    slurm: Slurm | None = None,
    allow_remote: bool = False,
) -> SuiteRun:
    """Train, predict and score all the systems of an experiment, and skip the work that is already done.

    Each system with each seed is one job. A job that fails is recorded, and the others go on. Before any work, the
    settings, data, weights and disk space of the remaining jobs are checked, and one error names all that is missing.

    Args:
        suite: A TOML file that lists systems, datasets and seeds, or the name of a suite that comes with radbench.
        out: The folder for its runs, predictions and results. By default, `runs/SUITE`.
        data: The folder of built datasets.
        job: Run only the job of this number, and those that it needs.
        system: Run only the jobs of the system of this name, and those that they need.
        dry_run: Do no work. Only list what each job still has to do, and under `missing` the data or weights it lacks.
        smoke: Try the suite quickly, with tiny models on invented data.
        settings: Values for every system that has such a setting, as in `{"threads": 4, "chexbert.path": "my.pth"}`.
        slurm: Submit the jobs to SLURM with these resources, as in `radbench.Slurm(gpus=1)`, and do not wait for them.
        allow_remote: Let a model's server be on another machine. Check your data use agreement first.

    Returns:
        An object with the `outcomes` of the jobs. Its `to_table()` gives the table of results.
    """
    plan = read_suite(suite, settings or {})
    root = Path(out or Path("runs") / plan.name)
    if smoke:
        from radbench.suites.smoke import toy_suite

        root /= "smoke"  # so that a toy run never takes the place of a real one
        plan, data = toy_suite(plan, root)
    jobs = plan.jobs()
    wanted = _wanted(plan, job, system)
    signatures = Signatures()
    chosen = {needed.number: needed for each in wanted for needed in _with_needs(each)}
    workers = [Worker(each, root, Path(data), signatures) for each in chosen.values()]
    missing = _missing(workers, slurm)
    if dry_run:
        planned = [_outcome(worker, *_plan(worker, missing)) for worker in workers]
        return SuiteRun(plan, root, planned, Path(data), missing)
    if missing and _fetch_models(missing):
        missing = _missing(workers, slurm)
    if missing:
        raise Unavailable(f"Nothing was run. {account_of(missing, suite, settings or {})}")
    if slurm:
        return SuiteRun(plan, root, _submitted(workers, slurm), Path(data))
    outcomes = dict[int, Outcome]()
    for worker in workers:
        is_parent = job not in (None, worker.job.number)
        outcomes[worker.job.number] = _outcome(worker, *_attempt(worker, outcomes, len(jobs), is_parent))
    return SuiteRun(plan, root, list(outcomes.values()), Path(data))


def _wanted(plan: Suite, job: int | None, system: str | None) -> list[Job]:
    jobs, names = plan.jobs(), [each.name for each in plan.systems]
    if job is not None and system is not None:
        raise RadbenchError("Give either --job or --system, not both.")
    if job is not None and not 1 <= job <= len(jobs):
        raise RadbenchError(f"{plan.name} has jobs 1 to {len(jobs)}, and no job {job}. --dry-run lists them.")
    if system is not None and system not in names:
        raise unknown("system", system, names)
    return [each for each in jobs if job in (None, each.number) and system in (None, each.system.name)]


def account_of(missing: Sequence[Missing], suite: PathLike, settings: Mapping[str, Any]) -> str:
    words = shlex.join([str(suite), *(word for key, value in settings.items() for word in ("--set", f"{key}={value}"))])
    lines = ["The pending jobs cannot run yet:", *(f"- {each.message}" for each in missing)]
    if any(each.download for each in missing):
        lines.append(
            f"To fetch all these weights, run this where there is a network: radbench download --suite {words}"
        )
    return "\n".join(lines)


def _missing(workers: Sequence[Worker], slurm: Slurm | None) -> list[Missing]:
    missing = missing_for_jobs(workers)
    for check in (require_slurm, slurm.parameters) if slurm else ():
        try:
            check()
        except RadbenchError as error:
            missing.append(Missing(str(error)))
    return missing


def _fetch_models(missing: Sequence[Missing]) -> bool:
    """Whole models come by themselves on first use. If nothing else is missing, they come now, before any training."""
    from huggingface_hub import constants

    models = [each.download for each in missing if each.download and not each.download.filename]
    if constants.HF_HUB_OFFLINE or len(models) < len(missing) or any(each.is_large for each in models):
        return False
    with suppress(RadbenchError):  # what does not come is named as missing
        for weights in models:
            log.info("Fetching %s.", weights.source)
            fetch_weights(weights)
    return True


def _outcome(worker: Worker, status: str, detail: str, slurm_id: str | None = None) -> Outcome:
    return Outcome(worker.job, status, detail, worker.folder / RESULT, slurm_id)


def _submitted(workers: Sequence[Worker], slurm: Slurm) -> list[Outcome]:
    statuses, outcomes = submit(workers, slurm), []
    for worker in workers:
        status, said = statuses[worker.job.number]
        is_queued = status in ("submitted", "in the queue")
        outcomes.append(_outcome(worker, status, *((f"SLURM job {said}", said) if is_queued else (said,))))
    return outcomes


def _with_needs(job: Job) -> list[Job]:
    jobs = {each.number: each for needed in job.needs.values() for each in _with_needs(needed)}
    return [*jobs.values(), job]


def _plan(worker: Worker, missing: Sequence[Missing]) -> tuple[str, str]:
    try:
        stages = worker.pending()
    except RadbenchError as error:  # what is missing is listed once, below the jobs
        return "to do", "" if any(str(error) in each.message for each in missing) else str(error)
    return "to do" if stages else "up to date", ", ".join(stages)


def _attempt(worker: Worker, earlier: dict[int, Outcome], total: int, is_parent: bool) -> tuple[str, str]:
    job = worker.job
    try:
        for needed in job.needs.values():
            if earlier[needed.number].status == "failed" and "train" in worker.for_job(needed).pending():
                raise RadbenchError(f"It needs the run of job {needed.number} ({needed}), which failed.")
        if not worker.pending():
            worker.describe_again()
            return "up to date", ""
        waiting = f"Another process is at work on job {job.number} ({job}), so this one waits."
        if is_parent:
            waiting += " It keeps its GPU meanwhile. With radbench run --slurm, a job waits in the queue instead."
        with locked(worker.folder, waiting=waiting):
            stages = ", ".join(worker.pending())
            log.info("Job %d of %d: %s (%s)", job.number, total, job, stages or "done meanwhile")
            worker.work()
    except Exception as error:  # whatever stops one job, such as a lack of memory, must not cost the night's others
        reason = str(error) if isinstance(error, RadbenchError) else f"{type(error).__name__}: {str(error)[:300]}"
        log.info("Job %d (%s) failed: %s", job.number, job, reason)
        return "failed", reason
    return "done", stages
