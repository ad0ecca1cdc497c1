"""The rule files and suites that ship with radbench."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def shipped(relative: str) -> Path:
    """A path such as `section_maps`: inside the package in a wheel, beside it in a checkout."""
    packaged = _PACKAGE / "shipped" / relative
    return packaged if packaged.exists() else _PACKAGE.parent / relative
