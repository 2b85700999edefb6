"""The real parts that tests share: PostgreSQL, Airflow, and a sandbox in place of every vendor."""

import fcntl
import gzip
import io
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from datetime import datetime
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from psycopg import sql

from tickerbook import clock
from tickerbook.areas import our_schemas
from tickerbook.cli import main
from tickerbook.core.garbage import rare_collections
from tickerbook.core.run import start_run
from tickerbook.local.airflow_home import SINGLE_RUNS, airflow_home
from tickerbook.local.postgres import EmbeddedServer
from tickerbook.sandbox.server import Sandbox
from tickerbook.settings import ENV_FILE_SETTING, KEYED_VENDORS, Settings, load_settings
from tickerbook.warehouse import migrate
from tickerbook.warehouse.connection import connect

SHARED = Path(__file__).resolve().parents[2] / "shared"
SERVER, AIRFLOW_HOME, CLEANUP = pytest.StashKey(), pytest.StashKey(), pytest.StashKey()
# A test is quick unless it has one of these fixtures, or lies in one of these folders.
NEED_A_SERVER = {"server", "airflow", "cli", "demo_home", "example_package"}
START_PROGRAMS = {"deployment", "faults", "local", "orchestration"}
OWN_PROCESS = {
    "--demo",
    "demo",
    "doctor",
    "run",
    "up",
    "load-financials",
}  # These change the environment, or start others.
# These files take minutes. They go first, or one worker would be left with them when the others are done.
SLOWEST = (
    "prices/test_recorded_year.py",
    "console/test_console.py",
    "local/test_up.py",
    "prices/test_recorded.py",
    "local/test_first_start.py",
    "universe/history/test_recorded.py",
    "universe/test_listed_dags.py",
    "universe/test_history_import.py",
    "orchestration/test_operation.py",
    "faults/test_short.py",
    "faults/test_wrong_answers.py",
    "universe/vendors/test_vendor_dags.py",
    "filings/test_recorded.py",
)

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


def pytest_configure(config):
    for name in list(os.environ):
        if name.startswith(
            ("TICKERBOOK_", "AIRFLOW", "FMP_", "GITHUB_TOKEN", *(f"{vendor.upper()}_API" for vendor in KEYED_VENDORS))
        ):
            del os.environ[name]
    os.environ[ENV_FILE_SETTING] = os.devnull  # A developer's own .env must not reach the tests.
    # The suite starts hundreds of processes. With this set, as in many containers, each compiles all that it imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    stack = ExitStack()
    config.add_cleanup(stack.close)
    stack.enter_context(rare_collections())
    home = Path(tempfile.mkdtemp(prefix="tickerbook-tests-"))
    stack.callback(shutil.rmtree, home)
    os.environ.update(
        AIRFLOW_HOME=str(home / SINGLE_RUNS),
        TICKERBOOK_HOME=str(home),
        TICKERBOOK_SOURCES_URL="http://127.0.0.1:9",
        TICKERBOOK_PACING="off",
        TICKERBOOK_CONTACT="Test Suite tests@example.com",
        NO_PROXY="127.0.0.1",
    )
    config.stash[CLEANUP] = stack


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if NEED_A_SERVER.isdisjoint(item.fixturenames) and item.path.parent.name not in START_PROGRAMS:
            item.add_marker("quick")
    places = {Path(__file__).parent / name: place for place, name in enumerate(SLOWEST)}
    items.sort(key=lambda item: places.get(item.path, len(places)))


def pytest_collection_finish(session):
    """Start PostgreSQL if a chosen test needs it. Airflow reads its address once, on import."""
    if all(item.get_closest_marker("quick") for item in session.items):
        return
    assert "airflow" not in sys.modules, "Import Airflow inside the test, not at the top of its module."
    stash, home = session.config.stash, Path(os.environ["TICKERBOOK_HOME"])
    stash[SERVER] = EmbeddedServer(home)
    stash[CLEANUP].enter_context(stash[SERVER].lease())
    with connect(stash[SERVER].url("postgres")) as conn:
        for setting in ("fsync", "full_page_writes"):
            conn.execute(f"ALTER SYSTEM SET {setting} = off")
        conn.execute("SELECT pg_reload_conf()")
        # The suite connects thousands of times, and hashing the password 4,096 times is a third of each.
        conn.execute("SET scram_iterations = 1")
        conn.execute(sql.SQL("ALTER ROLE CURRENT_USER PASSWORD {}").format(conn.info.password))
    stash[AIRFLOW_HOME] = airflow_home(Settings(home=home), SINGLE_RUNS)
    os.environ.update(stash[AIRFLOW_HOME].environment)


@pytest.fixture(scope="session")
def server(pytestconfig):
    server = pytestconfig.stash[SERVER]
    migrate.upgrade(server.ensure_database("migrated"), our_schemas())
    return server


@pytest.fixture
def new_database(server):
    """Makes a database, migrated unless told otherwise, and returns its URL."""
    names = []

    def make(template="migrated"):
        names.append(f"test_{uuid.uuid4().hex}")
        admin.execute(f"CREATE DATABASE {names[-1]} TEMPLATE {template} STRATEGY FILE_COPY")
        return server.url(names[-1])

    with connect(server.url("postgres")) as admin:
        yield make
        for name in names:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def template_database(server, name, folder):
    """Fill a warehouse once, for `new_database(name)` to copy. Meanwhile the settings name it, and a sandbox."""
    with connect(server.url("postgres")) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE migrated")
    with pytest.MonkeyPatch.context() as patch, Sandbox() as sandbox:
        patch.setenv("TICKERBOOK_DATABASE_URL", server.url(name))
        patch.setenv("TICKERBOOK_SOURCES_URL", sandbox.url)
        patch.setenv("TICKERBOOK_HOME", str(folder / "home"))
        yield sandbox, patch


@pytest.fixture
def url(new_database, monkeypatch):
    """An empty, migrated warehouse, which the settings name."""
    address = new_database()
    monkeypatch.setenv("TICKERBOOK_DATABASE_URL", address)
    return address


@pytest.fixture
def conn(url):
    with connect(url) as connection:
        yield connection


@pytest.fixture
def rows(conn):
    return lambda query, *params: conn.execute(query, params or None).fetchall()


@pytest.fixture
def sandbox(monkeypatch):
    with Sandbox() as vendors:
        monkeypatch.setenv("TICKERBOOK_SOURCES_URL", vendors.url)
        yield vendors


@pytest.fixture
def new_run(url, sandbox):
    """Starts a run with the settings as they then stand."""
    with ExitStack() as stack:
        yield lambda job="test": stack.enter_context(start_run(job, load_settings(), url))


@pytest.fixture
def run(new_run):
    return new_run()


@pytest.fixture
def travel(monkeypatch):
    """Sets tickerbook's clock, here and in child processes. A time without a zone is New York's."""
    return lambda moment: monkeypatch.setenv(clock.SHIFT_SETTING, clock.shift_to(datetime.fromisoformat(str(moment))))


@pytest.fixture(scope="session")
def airflow(pytestconfig):
    pytestconfig.stash[AIRFLOW_HOME].migrate()
    from airflow.dag_processing import dagbag

    from tickerbook.orchestration import single_run

    stored, store = set(), dagbag.sync_bag_to_db

    def store_once(bag, *args, **kwargs):
        """`dag.test()` parses and stores every DAG again before each run, which takes longer than most runs do."""
        if not stored.issuperset(bag.dags):
            store(bag, *args, **kwargs)
            stored.update(bag.dags)

    with mock.patch.multiple(dagbag, sync_bag_to_db=store_once, BundleDagBag=cache(dagbag.BundleDagBag)):
        yield single_run


@pytest.fixture
def run_dag(airflow, url, sandbox):
    """Runs a real DAG through `dag.test()`, and returns its `Outcome`."""
    return lambda dag_id, **conf: airflow.run_dag(dag_id, conf)


@pytest.fixture
def cli(tmp_path):
    """Runs the real command. Ask for `url` too, or it opens the session's embedded warehouse.

    It runs in the test's own process, which saves a second, unless the command starts programs or asks a question.
    """

    def call(*args, code=0, typed=None):
        args = list(map(str, args))
        if typed is None and args[0] not in OWN_PROCESS and "TICKERBOOK_DATABASE_URL" in os.environ:
            result = run_here(args, tmp_path)
        else:
            command = [sys.executable, "-m", "tickerbook", *args]
            result = subprocess.run(command, input=typed, capture_output=True, text=True, cwd=tmp_path, timeout=600)
        assert result.returncode == code, result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        return result

    return call


def run_here(args, folder):
    """With no logging set up, as in a new process, Python prints warnings to standard error."""
    stdout, stderr = io.StringIO(newline=None), io.StringIO(newline=None)
    with (
        chdir(folder),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
        mock.patch("sys.stdin", io.StringIO()),
        mock.patch.object(logging.root, "handlers", []),
        pytest.raises(SystemExit) as ended,
    ):
        main.run(args)
    return subprocess.CompletedProcess(args, ended.value.code or 0, stdout.getvalue(), stderr.getvalue())


@pytest.fixture(scope="session")
def demo_home(tmp_path_factory, worker_id):
    """A state folder in which `tickerbook demo` has run, once for all workers. What it printed is in `story`.

    Its settings name a live warehouse that does not exist, so the demo fails if it so much as looks at it.
    """
    base = tmp_path_factory.getbasetemp()
    folder = base if worker_id == "master" else base.parent
    with (folder / "demo.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "story").exists():
            live = "postgresql://nobody@127.0.0.1:9/live"
            (folder / ".env").write_text(f"TICKERBOOK_DATABASE_URL={live}\nFMP_API_KEY=not-for-the-demo\n")
            given = {
                "TICKERBOOK_HOME": folder / "home",
                ENV_FILE_SETTING: folder / ".env",
                "AIRFLOW_CONN_TICKERBOOK": live,
            }
            command = [sys.executable, "-m", "tickerbook", "demo"]
            demo = subprocess.run(command, env=os.environ | given, capture_output=True, text=True)
            assert demo.returncode == 0, demo.stdout + demo.stderr
            (folder / "story").write_text(demo.stdout)
    return folder / "home"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the vendors' recordings are not in this repository, and no shared/ folder lies beside it")
    return SHARED


@pytest.fixture(scope="session")
def recorded(shared):
    """Reads a recording's bytes, unzipped."""

    def read(name):
        body = (shared / "recorded" / name).read_bytes()
        return gzip.decompress(body) if name.endswith(".gz") else body

    return read
