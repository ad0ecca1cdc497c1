"""Where the official weights are: named by an option or a variable, or in the download cache."""

import os
from pathlib import Path

from radbench.core.downloads import DOWNLOADS
from radbench.core.errors import Unavailable, require_extra
from radbench.core.files import PathLike


def variable_for(name: str) -> str:
    return f"RADBENCH_{name.upper().replace('-', '_')}"


def find_weights(name: str, given: PathLike | None, option: str) -> Path:
    """If the packages that run them are missing too, one message has both cures."""
    problems = []
    try:
        require_extra("neural", name, "torch", "transformers")
    except Unavailable as error:
        problems.append(str(error))
    variable = variable_for(name)
    named = given or os.environ.get(variable)
    path = Path(named).expanduser() if named else DOWNLOADS[name].path
    if not path.exists():
        problems.append(
            f"The weights of {name} are not at {named}. Correct {option} or {variable}."
            if named
            else f"{name} needs its weights. Run radbench download {name}, or name a copy with {option} or {variable}."
        )
    if problems:
        raise Unavailable(" ".join(problems))
    return path


def base_model(weights: Path, name: str) -> str:
    """The tokenizer and configuration that the weights lack: in a folder beside them, else from Hugging Face."""
    for folder in (weights, weights.parent):
        if (local := folder / name.rpartition("/")[2]).is_dir():
            return str(local)
    return name


def base_model_cure(weights: Path, name: str) -> str:
    return f"put its config.json and tokenizer files in {weights.parent / name.rpartition('/')[2]}"
