"""`tickerbook db`: the warehouse's server and schema."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import psycopg
import typer

from tickerbook.areas import our_schemas
from tickerbook.cli.options import Overwrite
from tickerbook.cli.output import progress, say
from tickerbook.core.receipts import count_receipts
from tickerbook.errors import TickerbookError
from tickerbook.local.files import whole_file
from tickerbook.local.postgres import EmbeddedServer
from tickerbook.local.warehouse import make_ready, open_warehouse, reach_warehouse, rederive
from tickerbook.settings import Settings, load_settings
from tickerbook.warehouse import migrate, roles
from tickerbook.warehouse.connection import connect
from tickerbook.warehouse.moving.backups import read_backup, write_backup
from tickerbook.warehouse.moving.loading import load
from tickerbook.warehouse.moving.snapshots import Snapshot, take_snapshot

app = typer.Typer(no_args_is_help=True)


@app.command()
def start() -> None:
    """Keep the embedded server up for a SQL client, and print its URL."""
    settings = load_settings()
    if settings.database_url:
        say("TICKERBOOK_DATABASE_URL is set, so the warehouse is not the embedded server. Nothing was started.")
        return
    with _ready_or_not(settings) as address:
        EmbeddedServer(settings.home).keep_running()
    print(address)


@app.command()
def stop() -> None:
    """Stop the embedded server."""
    if not EmbeddedServer(load_settings().home).stop():
        say("Another tickerbook process is using the server. It stops when that ends.")


@app.command()
def url() -> None:
    """Print the warehouse's URL, with its password."""
    with _ready_or_not(load_settings()) as address:
        print(address)


@app.command()
def upgrade() -> None:
    """Create the warehouse's schema, or bring it up to date."""
    with reach_warehouse(load_settings()) as address:
        migrate.upgrade(address, our_schemas(), rederive)
    say(f"The warehouse is at revision {migrate.revisions()[-1]}.")


@app.command()
def copy(
    to: Annotated[str, typer.Option(metavar="URL", help="An empty database. PGPASSWORD can give its password.")],
) -> None:
    """Copy the whole warehouse to another server, all or nothing, and verify it."""
    if not to.strip():  # As from an unset shell variable. libpq would take it for its default server.
        raise TickerbookError("--to is empty. Give it a URL such as postgresql://user@host:5432/name")
    with reach_warehouse(load_settings()) as source, connect(source) as watcher:
        with take_snapshot(source, our_schemas()) as snapshot, progress("Copying tables") as on_progress:
            left_behind = load(snapshot, to, our_schemas(), on_progress, rederive)
        landings = count_receipts(watcher) - snapshot.rows_in("ops.receipts")
    _report("Copied and verified", snapshot, left_behind)
    if landings:
        say("A job landed during the copy, which lacks what it wrote. Stop Airflow and copy again.", "yellow")
    say("To use the copy, set TICKERBOOK_DATABASE_URL to it, and restart Airflow.")


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="Such as tickerbook-2026-01-31.zip.")], overwrite: Overwrite = False
) -> None:
    """Write the warehouse, as of one moment, to a file. Safe while jobs run."""
    with (
        whole_file(file, overwrite=overwrite, mode=0o600) as draft,
        reach_warehouse(load_settings()) as address,
        take_snapshot(address, our_schemas()) as snapshot,
        progress("Saving tables") as on_progress,
    ):
        write_backup(snapshot, draft, on_progress)
    _report("Saved", snapshot)


@app.command()
def restore(file: Annotated[Path, typer.Argument(help="What `db backup` wrote.")]) -> None:
    """Load a backup into the warehouse, which must be empty, and verify it."""
    with (
        read_backup(file) as snapshot,
        reach_warehouse(load_settings()) as address,
        progress("Restoring tables") as on_progress,
    ):
        left_behind = load(snapshot, address, our_schemas(), on_progress, rederive)
    _report("Restored and verified", snapshot, left_behind)


@app.command()
def add_reader(role: Annotated[str, typer.Argument(help="A new role, or one that exists.")]) -> None:
    """Let a role read the warehouse and change nothing. A new role gets a password, and its URL is printed."""
    with open_warehouse(load_settings()) as address, connect(address) as conn:
        password = roles.add_reader(conn, our_schemas(), role)
        if password:
            print(roles.url_for(conn, role, password))
    say(f"{role} can read the warehouse." + (" Its password is shown only this once." if password else ""))


@contextmanager
def _ready_or_not(settings: Settings) -> Iterator[str]:
    """The warehouse's URL, even where it cannot be upgraded: the user needs a SQL client to mend that."""
    with reach_warehouse(settings) as address:
        connect(address).close()  # A server that cannot be reached is still an error.
        try:
            make_ready(address, is_external=bool(settings.database_url))
        except (TickerbookError, psycopg.Error) as error:
            say(f"The warehouse is not ready for other commands. {error}", "yellow")
        yield address


def _report(done: str, snapshot: Snapshot, left_behind: Sequence[str] = ()) -> None:
    tables = [table for table in snapshot.manifest.tables if table.name not in left_behind]
    say(f"{done} {sum(table.rows for table in tables):,} rows in {len(tables)} tables.")
    if others := sorted([*left_behind, *snapshot.manifest.others]):
        say(f"Left out, since they are not tickerbook's: {', '.join(others)}", "yellow")
