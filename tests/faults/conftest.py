import shutil
import tempfile
import uuid
from functools import cache
from itertools import islice
from pathlib import Path

import pytest

from tests.faults.comparison import differences, snapshot
from tests.faults.play import Play
from tests.faults.traps import PAUSE_AT_RECEIPTS, Vendors
from tickerbook.areas import our_schemas
from tickerbook.local.postgres import EmbeddedServer
from tickerbook.settings import KEYED_VENDORS
from tickerbook.warehouse import migrate
from tickerbook.warehouse.connection import connect


class Theatre:
    """A PostgreSQL server of the suite's own, since plays crash it, with each world's first build as a template."""

    def __init__(self, home):
        self.server = EmbeddedServer(home)
        self.server.keep_running()
        with connect(self.server.url("postgres")) as conn:
            conn.execute("ALTER SYSTEM SET fsync = off")  # Only the server crashes, never the machine.
            conn.execute("SELECT pg_reload_conf()")
        migrate.upgrade(url := self.server.ensure_database("empty"), our_schemas())
        with connect(url) as conn:
            conn.execute(PAUSE_AT_RECEIPTS)
        self.built, self.undisturbed = cache(self._build), cache(self._play_undisturbed)

    def play(self, world, disturbances, kind=Play):
        """Play from the first build on, and fail unless that ends as an undisturbed play does."""
        print(f"Replay: make faults SEED={world.seed} WEEKS={world.weeks} RUNS=1", disturbances, sep="\n")
        play = self._act(kind, kind.play, world, self.copy(self.built(world)), disturbances)
        found = differences(snapshot(self.undisturbed(world)), snapshot(play.url), world, disturbances)
        assert not found, "\n".join([f"{len(found)} differences:", *islice(dict.fromkeys(found), 40)])
        return play

    def _build(self, world):
        self._act(Play, Play.build, world, name := self.copy("empty"))
        return name

    def _play_undisturbed(self, world):
        return self._act(Play, Play.play, world, self.copy(self.built(world))).url

    def copy(self, template):
        with connect(self.server.url("postgres")) as conn:
            conn.execute(f"CREATE DATABASE {(name := f'play_{uuid.uuid4().hex}')} TEMPLATE {template}")
            conn.execute("CHECKPOINT")  # Or a crash takes the copy's sequences back to the template's values.
        return name

    def _act(self, kind, act, world, database, disturbances=None):
        url = self.server.url(database)
        self.server.keep_running()  # A play that failed may have left it down.
        with pytest.MonkeyPatch.context() as patch, Vendors() as vendors:
            settings = {f"{vendor.upper()}_API_KEY": f"secret-{vendor}-key" for vendor in KEYED_VENDORS} | {
                "FMP_PLAN": "ultimate",
                "TICKERBOOK_DATABASE_URL": url,
                "TICKERBOOK_SOURCES_URL": vendors.url,
                "TICKERBOOK_HTTP_TIMEOUT": "600",
                "TICKERBOOK_MAX_BODY_MB": "1",
            }
            for name, value in settings.items():
                patch.setenv(name, value)
            act(play := kind(world, self.server, url, vendors, patch.setenv, disturbances))
        return play


@pytest.fixture(scope="session")
def theatre():
    home = Path(tempfile.mkdtemp(prefix="tickerbook-faults-"))
    try:
        yield Theatre(home)
    finally:
        EmbeddedServer(home).stop()
        shutil.rmtree(home)
