"""Figures in one style, drawn without a screen and saved whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from radbench.core.errors import RadbenchError
from radbench.core.files import atomic_file

BLUE, ORANGE = "#2563a8", "#e08a2e"
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "grid.color": "#e3e6ea",
    "legend.frameon": False,
    "text.parse_math": False,  # a dataset or a word may hold a dollar sign
}


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator[Any]:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    kind = path.suffix.lower().lstrip(".") or "png"
    if kind not in ("png", "pdf", "svg", "jpg", "jpeg"):
        raise RadbenchError(f"Cannot draw {path}. End its name in .png, .pdf or .svg.")
    with rc_context(_STYLE):
        canvas = Figure((width, height), layout="constrained")
        yield canvas
        with atomic_file(path) as scratch:
            canvas.savefig(scratch, format=kind, dpi=130)
