"""Keeping Python's garbage collector from slowing large inputs down."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 200_000


@contextmanager
def rare_collections() -> Iterator[None]:
    """For work that makes millions of objects and few cycles, where the garbage collector would search in vain."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and _MANY_OBJECTS)
    try:
        yield
    finally:
        if gc.get_count()[0] > _MANY_OBJECTS / 10:
            # This makes the new objects old ones at no cost. Otherwise the next collection would search them all.
            gc.freeze()
            gc.unfreeze()
        gc.set_threshold(*before)
