"""Python's garbage collector, for jobs that parse a lot."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# More than a whole decision of identity holds at once, so that the collector does not search its evidence.
MANY_OBJECTS = 5_000_000


@contextmanager
def rare_collections(after_objects: int = 200_000) -> Iterator[None]:
    """An answer is thousands of objects and no cycle. Searching them for cycles as usual takes a third of the CPU."""
    usual = gc.get_threshold()
    gc.set_threshold(after_objects, 20, 20)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
