"""What a job works with, whether a DAG or a command runs it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from tickerbook import clock
from tickerbook.settings import Settings
from tickerbook.transport.client import Client
from tickerbook.transport.pacing import Pacer
from tickerbook.warehouse.connection import Connection, connect


@dataclass(frozen=True)
class Run:
    job: str
    run_id: str
    settings: Settings
    url: str = field(repr=False)  # For a thread or process that needs a connection of its own.
    conn: Connection
    http: Client


@contextmanager
def start_run(
    job: str, settings: Settings, url: str, run_id: str | None = None, *, retries: bool = True
) -> Iterator[Run]:
    with closing(connect(url)) as conn, closing(Pacer(lambda: connect(url))) as pacer:
        http = Client(settings, pacer, retries=retries)
        yield Run(job, run_id or f"command__{clock.now().isoformat()}", settings, url, conn, http)
