"""How a command reaches the warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager

from tickerbook.core.run import Run, start_run
from tickerbook.local.warehouse import open_warehouse
from tickerbook.settings import load_settings
from tickerbook.warehouse.connection import Connection, connect


@contextmanager
def connected() -> Iterator[Connection]:
    with open_warehouse(load_settings()) as url, connect(url) as conn:
        yield conn


@contextmanager
def command_run(job: str) -> Iterator[Run]:
    settings = load_settings()
    with open_warehouse(settings) as url, start_run(job, settings, url) as run:
        yield run
