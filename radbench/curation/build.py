"""From source files to datasets. They are built in a scratch folder, and moved into place once all are complete."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from radbench.core.errors import RadbenchError, warn
from radbench.core.files import PathLike, as_paths, keep_out_of_git, locked, writing
from radbench.core.garbage import rare_collections
from radbench.core.outputs import output_folder
from radbench.core.rendering.display import Summarized, Summary
from radbench.core.settings import values_of
from radbench.core.workers import limited_to, threaded_map, worker_count
from radbench.curation.batched_source import in_batches
from radbench.curation.database.carry_over import carry_over
from radbench.curation.database.image_datasets import check_files, stage_images, stage_studies
from radbench.curation.database.intake import Intake, take_in
from radbench.curation.database.other_columns import names_of_other_columns, rows_with
from radbench.curation.database.packing import pack
from radbench.curation.database.staging import DATABASE, Staging
from radbench.curation.discovery import find_sources
from radbench.curation.published import beside_published
from radbench.curation.source import Request, Source
from radbench.datasets.identifiers import remark_on_identifiers
from radbench.datasets.store import Dataset, dataset_folders
from radbench.datasets.writer import write_dataset
from radbench.schema.manifest import SPLITS, fields_of_task, files_to_replace
from radbench.schema.task import IMAGE_GENERATION, STUDY_GENERATION, SUMMARIZATION, Task
from radbench.sections.recipes import Recipe

Paths = PathLike | Iterable[PathLike] | None
# The unit of a dataset's task, and the fields of its manifest that are known before it is written.
_Plan = tuple[str, dict[str, Any]]
# Their rows are sorted within the database's one memory limit.
_DATASETS_AT_ONCE = 2


@dataclass(repr=False)
class Build(Summarized):
    """What a build made, and what else a user should know.

    Attributes:
        manifests: The manifest of each dataset, by name.
        empty: The attrition of datasets that kept no row, and so were not written.
        passed_over: For each file, the number of rows that were never candidates, by reason.
        unknown_headers: The commonest headers that fit no rule, with their counts.
        remarks: Sentences on what was read, and on how it compares with what was published.
    """

    manifests: dict[str, dict[str, Any]] = field(default_factory=dict)
    empty: dict[str, dict[str, Any]] = field(default_factory=dict)
    passed_over: dict[str, dict[str, int]] = field(default_factory=dict)
    unknown_headers: dict[str, int] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def summary(self) -> Summary:
        rows = [
            (name, each["attrition"]["candidates"], *(each["counts"][split] for split in SPLITS), each["fingerprint"])
            for name, each in self.manifests.items()
        ]
        return Summary("Built datasets", ["dataset", "candidates", *SPLITS, "fingerprint"], rows, "lrrrrl")


def build_dataset(
    *,
    mimic_dir: Paths = None,
    openi: PathLike | None = None,
    reports: Paths = None,
    sources: Mapping[str, Paths] | None = None,
    images: Paths = None,
    views: PathLike | None = None,
    recipe: str = "clean",
    section_map: Paths = None,
    splits: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike = "data",
    workers: int | None = None,
) -> Build:
    """Build datasets from the reports that you have downloaded. Datasets of other names in `out` are left as they are.

    Args:
        mimic_dir: Folders that are searched for MIMIC-III, MIMIC-IV-Note and MIMIC-CXR.
        openi: Open-i's archive or its folder, Kaggle's CSV, or R2Gen's `annotation.json` or its folder.
        reports: Your own tables, with `text`, or `findings` and `impression`.
        sources: The path, or the paths, of any registered source by its name, as in `{"openi": "reports.tgz"}`.
        images: Folders of radiographs. Study datasets are built without them too.
        views: Kaggle's `indiana_projections.csv`, for the views of Open-i. Short for the setting `openi.views`.
        recipe: The rules for choosing, cutting and splitting reports. `paper` reproduces the published datasets with
            their faults, and `clean` corrects those faults.
        section_map: `.toml` files of your own rules for section headers, or the header table that the summarization
            paper's radiologist made (`.ipynb` or `.json`).
        splits: An `id,split` table or R2Gen's `annotation.json`. Reports that it does not list are dropped.
        settings: Settings of the sources, with keys of the form `SOURCE.KEY`.
        out: The folder for the datasets and the database.
        workers: The number of processes that parse reports. By default, one for each core. It changes no output.

    Returns:
        A summary of the build. Its `manifests` give, for each dataset's name, how it was built and its counts.
    """
    request = Request(
        Recipe(recipe, as_paths(section_map)), images=as_paths(images), splits=Path(splits) if splits else None
    )
    named = [("openi", openi or None), ("reports", reports), *(sources or {}).items()]
    found = find_sources(
        request,
        [(name, path) for name, paths in named for path in as_paths(paths)],
        as_paths(mimic_dir),
        {**({"openi.views": views} if views and (openi or "openi" in (sources or ())) else {}), **(settings or {})},
    )
    folder = Path(out)
    if not str(folder.resolve()).isprintable():
        raise RadbenchError(f"The database cannot lie in {out}, whose path is not valid text. Choose another --out.")
    build, replaceable, inputs = Build(), {DATABASE, f"{DATABASE}.wal"}, list[Path]()
    with limited_to(workers), rare_collections(), locked(folder), writing(folder):
        with output_folder(folder, replaceable.__contains__, inputs) as scratch:
            keep_out_of_git(scratch.parent)
            staging = Staging(scratch / DATABASE)
            with closing(staging.sql):
                for source in found:
                    intake = take_in(source, staging)
                    inputs += intake.files
                    _add_datasets(build, source, intake, staging, scratch)
                _require_images(build, request.images)
                build.remarks.append(remark_on_identifiers(Dataset.open(scratch / name) for name in build.manifests))
                build.manifests = dict(sorted(build.manifests.items()))
                build.unknown_headers = staging.unknown_headers()
                staging.save()
            for name, manifest in build.manifests.items():
                replaceable |= {f"{name}/{file}" for file in files_to_replace(folder / name, manifest["source"])}
            others = [name for name in dataset_folders(folder) if name not in build.manifests]
            carry_over(folder / DATABASE, scratch / DATABASE, [name for name in others if name not in build.empty])
        _hide_from_git(folder)
    for name in build.empty.keys() & others:
        warn(f"{folder / name} is from an earlier build: this one kept no row for it. Delete it if it is out of date.")
    return build


def _add_datasets(build: Build, source: Source, intake: Intake, staging: Staging, scratch: Path) -> None:
    """Write the datasets of one staged source."""
    derived = [f"{name}-studies" for name in intake.studies]
    derived += [f"{name}-images" for name in intake.images if intake.has_image_dataset]
    names = [*intake.datasets, *derived]
    if taken := [name for name in names if name in build.manifests or name in build.empty]:
        raise RadbenchError(f"Two inputs would both give the dataset {taken[0]}. Rename {source.path}.")
    staging.drop_repeats(intake.datasets, source.path)
    build.remarks += beside_published(source.name, source.published, staging, intake.datasets, intake.passed_over)
    source.settle(staging, intake.datasets)
    recipe = source.request.recipe
    origin: dict[str, Any] = {"source": source.name, "recipe": recipe.name, "rules": recipe.rules_hash}
    origin["source_hashes"] = intake.hashes
    optional = {"columns": intake.columns, "missing": intake.missing, "settings": values_of(source.settings)}
    origin |= {key: value for key, value in optional.items() if value}
    others = names_of_other_columns(staging, intake.datasets)
    planned, test_only = dict[str, _Plan](), dict[str, _Plan]()
    for name, task, facts in _staged_datasets(source, intake, staging):
        attrition = staging.attrition(task.unit, name)
        if not attrition["kept"]:
            build.empty[name] = attrition
            continue
        facts = {**fields_of_task(task), **staging.exam_of(task.unit, name), **origin, "attrition": attrition, **facts}
        is_test_only = task.unit == SUMMARIZATION.unit and not staging.has_training_rows(name)
        (test_only if is_test_only else planned)[name] = (task.unit, facts)
    build.manifests |= _written(planned, others, staging, scratch)
    trained_on = {name: build.manifests[name]["fingerprint"] for name in intake.datasets if name in planned}
    for _, facts in test_only.values():
        facts["training_sets"] = trained_on
    build.manifests |= _written(test_only, others, staging, scratch)
    if not build.manifests.keys() & names:
        raise _nothing_kept(source, [build.empty[name] for name in intake.datasets])
    build.remarks += source.remarks([scratch / name for name in intake.datasets if name in build.manifests])
    for manifest in (build.manifests[name] for name in derived if name in build.manifests):
        build.remarks += source.image_remarks(manifest["counts"]) if manifest["unit"] == "image" else []
    if intake.columns:
        read = ", ".join(f"{name} from '{column}'" for name, column in intake.columns.items())
        numbered = "" if "id" in intake.columns else " It has no id column, so its rows are numbered."
        build.remarks.append(f"In {source.path.name}, read {read}.{numbered}")
    if others:
        build.remarks.append(f"Its other columns are kept as they are, and no system reads them: {', '.join(others)}.")
    if passed_over := +intake.passed_over:
        build.passed_over[source.path.name] = dict(passed_over)


def _staged_datasets(source: Source, intake: Intake, staging: Staging) -> Iterator[tuple[str, Task, dict[str, Any]]]:
    """The name and the task of each dataset, and any fields that only its manifest gets."""
    for name in intake.datasets:
        yield name, replace(SUMMARIZATION, metrics=source.metrics), {}
    for reports in intake.datasets:
        images, name = check_files(intake.images.get(reports, ())), f"{reports}-studies"
        if reports in intake.studies:
            counts = stage_studies(name, reports, intake.studies[reports], images, staging)
            has_impressions = staging.has_impressions(reports)
            task = STUDY_GENERATION if has_impressions else replace(STUDY_GENERATION, targets=("findings",))
            yield name, task, {"images": counts}
        if images and intake.has_image_dataset:
            name = f"{reports}-images"
            again = (pack(batch).rows for batch in in_batches(source.image_reports(name)))
            read_from = name if staging.add(again) else reports
            stage_images(name, read_from, images, staging, is_dataset=True, shares=source.image_split_shares())
            yield name, IMAGE_GENERATION, {}
        elif images:
            stage_images(name, reports, images, staging, is_dataset=False, shares=None)


def _written(plans: Mapping[str, _Plan], others: Sequence[str], staging: Staging, scratch: Path) -> dict[str, Any]:
    """Write the datasets, and return their manifests."""

    def write(name: str) -> dict[str, Any]:
        unit, facts = plans[name]
        write_dataset(scratch / name, partial(rows_with, others, staging, unit, name), facts, others)
        return Dataset.open(scratch / name).manifest

    staging.commit()
    largest_first = sorted(plans, key=lambda name: -plans[name][1]["attrition"]["kept"])
    with limited_to(min(worker_count(), _DATASETS_AT_ONCE)):
        return dict(zip(largest_first, threaded_map(write, largest_first), strict=True))


def _require_images(build: Build, folders: Sequence[Path]) -> None:
    if folders and not any(
        each["unit"] == "image" or each.get("images", {}).get("usable") for each in build.manifests.values()
    ):
        raise RadbenchError(
            f"{', '.join(map(str, folders))} holds no readable JPEG or PNG of these studies. Unpack the images under "
            "their own names and paths. Open-i from Kaggle also needs --views indiana_projections.csv."
        )


def _nothing_kept(source: Source, attritions: Sequence[dict[str, Any]]) -> RadbenchError:
    reasons = sorted({reason for attrition in attritions for reason in attrition["dropped"]})
    cure = (
        "Check that the ids of the split file are these reports'."
        if reasons == ["not_in_split_file"]
        else "Run radbench sections on one report to see how it is read, and add your headers with --section-map."
    )
    return RadbenchError(f"Every report of {source.path} was dropped ({', '.join(reasons)}). {cure}")


def _hide_from_git(folder: Path) -> None:
    """Each dataset has its own .gitignore. In a folder with the user's files, only the database is ignored too."""
    ours, gitignore = {".lock", DATABASE, *dataset_folders(folder)}, folder / ".gitignore"
    if all(entry.name in ours for entry in folder.iterdir()):
        keep_out_of_git(folder)
    lines = gitignore.read_text(errors="replace").splitlines() if gitignore.exists() else []
    if "*" not in lines and DATABASE not in lines:
        with gitignore.open("a") as file:
            file.write(f"\n{DATABASE}\n")
