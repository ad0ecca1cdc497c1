"""Format versions of what users store: datasets, runs, results, entries, suites and rule files."""

from typing import Any

from radbench.core.errors import RadbenchError
from radbench.core.files import PathLike
from radbench.core.text_files import read_json


def check_version(document: Any, source: object, kind: str, newest: int) -> dict[str, Any]:
    version = document.get("schema_version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise RadbenchError(f"{source} is not a radbench {kind}: it has no schema_version. Check the path.")
    if version > newest:
        raise RadbenchError(
            f"{source} is a {kind} of format version {version}, from a newer radbench; "
            f"this one reads up to version {newest}. Upgrade radbench."
        )
    return document


def read_versioned(path: PathLike, kind: str, newest: int) -> dict[str, Any]:
    return check_version(read_json(path), path, kind, newest)
