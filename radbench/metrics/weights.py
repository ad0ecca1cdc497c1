"""Where the official weights are: named by an option or a variable, or in the download cache."""

import os
from pathlib import Path

from radbench.core.downloads import DOWNLOADS
from radbench.core.errors import Unavailable
from radbench.core.files import PathLike


def variable_for(name: str) -> str:
    return f"RADBENCH_{name.upper().replace('-', '_')}"


def find_weights(name: str, given: PathLike | None, option: str) -> Path:
    if named := given or os.environ.get(variable_for(name)):
        if not (path := Path(named).expanduser()).exists():
            raise Unavailable(f"The weights of {name} are not at {named}. Correct {option} or {variable_for(name)}.")
        return path
    if not DOWNLOADS[name].path.exists():
        raise Unavailable(
            f"{name} needs its weights. Run radbench download {name}, "
            f"or name a local copy with {option} or {variable_for(name)}."
        )
    return DOWNLOADS[name].path


def base_model(weights: Path, name: str) -> str:
    """The tokenizer and configuration that the weights lack: in a folder beside them, else from Hugging Face."""
    for folder in (weights, weights.parent):
        if (local := folder / name.rpartition("/")[2]).is_dir():
            return str(local)
    return name


def base_model_cure(weights: Path, name: str) -> str:
    return f"put its config.json and tokenizer files in {weights.parent / name.rpartition('/')[2]}"
