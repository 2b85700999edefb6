"""Python's garbage collector, for jobs that parse a lot."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def rare_collections(after_objects: int = 200_000) -> Iterator[None]:
    """An answer is thousands of objects and no cycle. Searching them for cycles as usual takes a third of the CPU."""
    usual = gc.get_threshold()
    gc.set_threshold(after_objects, 20, 20)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
