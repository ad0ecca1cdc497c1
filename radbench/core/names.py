"""Name tables: a name on the command line stands for an object that is imported only when it is used."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from radbench.core.errors import unknown


def load(kind: str, name: str, table: Mapping[str, str]) -> Any:
    """The object behind `name`, in a table of `"module:attribute"` values."""
    if name not in table:
        raise unknown(kind, name, table)
    module, _, attribute = table[name].partition(":")
    return getattr(import_module(module), attribute)
