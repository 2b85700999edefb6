"""Finding the warehouse that the settings name."""

from collections.abc import Iterator
from contextlib import contextmanager

from tickerbook.areas import AREAS, our_schemas
from tickerbook.local.postgres import WAREHOUSE, EmbeddedServer
from tickerbook.settings import Settings
from tickerbook.warehouse import migrate
from tickerbook.warehouse.connection import Connection, connect


@contextmanager
def open_warehouse(settings: Settings, url: str | None = None) -> Iterator[str]:
    """The URL of a ready warehouse. The embedded one is started and migrated; an external one is only checked."""
    with reach_warehouse(settings, url) as address:
        make_ready(address, is_external=bool(url or settings.database_url))
        yield address


def make_ready(address: str, *, is_external: bool) -> None:
    if is_external:
        with connect(address) as conn:
            migrate.require_current(conn)
    else:
        migrate.upgrade(address, our_schemas(), rederive)


@contextmanager
def reach_warehouse(settings: Settings, url: str | None = None) -> Iterator[str]:
    """The URL of the warehouse's database, whatever schema it has."""
    if external := url or (settings.database_url and settings.database_url.get_secret_value()):
        yield external
        return
    server = EmbeddedServer(settings.home)
    with server.lease():
        yield server.ensure_database(WAREHOUSE)


def rederive(conn: Connection) -> None:
    """The last step of an upgrade, so that a newer release's rules hold at once, with no landing to wait for."""
    for area in AREAS:
        area.hooks().rederive(conn)
