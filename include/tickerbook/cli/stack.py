"""The commands that run Airflow."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tickerbook.book import warehouse_health
from tickerbook.cli.output import say, show
from tickerbook.cli.questions import with_contact
from tickerbook.cli.single_runs import dag_runner
from tickerbook.core.health import FAILING, left_out_notes
from tickerbook.errors import TickerbookError
from tickerbook.filings.spec import FILERS
from tickerbook.local.airflow_home import AIRFLOW, DAGS_FOLDER, LIVE, SINGLE_RUNS, ready_airflow
from tickerbook.local.postgres import EmbeddedServer
from tickerbook.local.warehouse import open_warehouse
from tickerbook.rates.spec import OBSERVATIONS
from tickerbook.settings import Settings, load_settings
from tickerbook.warehouse.connection import connect

if TYPE_CHECKING:
    from tickerbook.local.stack import Stack

app = typer.Typer()

Port = Annotated[int, typer.Option(envvar="TICKERBOOK_PORT", min=1, max=65535, help="The port of Airflow's UI.")]


@app.command()
def up(port: Port = 8080) -> None:
    """Run PostgreSQL and Airflow on this machine until Ctrl-C. The first time, load the lists of securities."""
    from tickerbook.cli.first_loads import choose_loads
    from tickerbook.local.first_start import FirstStart
    from tickerbook.local.housekeeping import PRUNE_EVERY, prune_history
    from tickerbook.local.stack import running_stack

    settings = with_contact(load_settings())
    say("Starting PostgreSQL and Airflow.")
    with suppress(KeyboardInterrupt), running_stack(settings, port) as stack:
        announce(stack)
        loads = choose_loads(settings, stack.api, stack.warehouse_url, runs_here=True)
        start = FirstStart(stack.api, stack.warehouse_url, stack.wait, say)
        start.run(with_history=loads.history, with_filings=loads.filings)
        say("The schedules are running. See `tickerbook status`. Ctrl-C stops everything.", "green")
        if loads.is_first:
            _report_first_loads(stack)
        while True:
            try:
                prune_history(stack.home, timedelta(days=settings.history_days))
            except TickerbookError as error:
                say(f"Airflow's history was not pruned: {error}")
            stack.pause(PRUNE_EVERY)
    say("Stopped.")


def _report_first_loads(stack: "Stack") -> None:
    """Say what is left out and what is failing, once the rates and any filings are in. Yahoo takes hours."""
    from tickerbook.local.watching import Watch

    def is_paused(dag_id: str) -> bool:
        return bool(stack.api.dags()[dag_id]["is_paused"])

    say("Loading the rates, which takes a few minutes.")
    rates, filings = Watch(stack.api, OBSERVATIONS.job, "rates", say), Watch(stack.api, FILERS.job, "filings", say)
    stack.wait(lambda: is_paused(rates.dag_id) or (rates.has_ended() and stack.api.has_finished_a_run(rates.dag_id)))
    stack.wait(lambda: is_paused(filings.dag_id) or filings.has_ended())
    with connect(stack.warehouse_url) as conn:
        lines = warehouse_health(conn)
    for note in left_out_notes({source: reason for line in lines for source, reason in line.left_out.items()}):
        say(note)
    # A backfill that is under way has not failed.
    lines = [line for line in lines if not (line.state == "stale" and line.job and stack.api.is_running(line.job))]
    for line in (failing := [line for line in lines if line.state in (*FAILING, "degraded")]):
        say(f"{line.name} is {line.state}: {line.note}", "yellow")
    say(f"The first loads are done, and {'the schedules try those again' if failing else 'nothing is failing'}.")


def announce(stack: "Stack", path: str = "") -> None:
    from tickerbook.local.stack import USER

    password = f"password {stack.password}" if sys.stdout.isatty() else f"with the password in {stack.password_file}"
    print(f"Airflow is at {stack.api.address}{path}\nLog in as {USER}, {password}", flush=True)


@app.command()
def run(
    dag_id: Annotated[str, typer.Argument(help="Such as universe_build.")],
    conf: Annotated[str, typer.Option(help="The DAG's params, as a JSON object.")] = "{}",
    verbose: Annotated[bool, typer.Option("--verbose", help="Show Airflow's own output.")] = False,
) -> None:
    """Run one DAG now. Safe beside a live scheduler. Exits 1 if a task failed or a needed source did."""
    try:
        params = dict(**json.loads(conf))
    except (ValueError, TypeError):
        raise TickerbookError("""--conf must be a JSON object, such as '{"lookback_days": 30}'.""") from None
    with dag_runner(load_settings(), verbose=verbose) as runner:
        report = runner.run(dag_id, params)
    show(["task", "state"], report.states.items())
    for line in report.unread:
        say(f"Unread: {line}", "yellow")
    for line in report.errors:
        say(line, "red")
    if report.failed or report.unread:
        raise TickerbookError(f"{dag_id} did not land everything." + ("" if verbose else f" Its log is {report.log}"))


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []})
def airflow(context: typer.Context) -> None:
    """Airflow's own command line, with our settings."""
    settings = load_settings()
    with EmbeddedServer(settings.home).lease():
        home = ready_airflow(settings, SINGLE_RUNS if context.args[:2] == ["dags", "test"] else LIVE)
        # Ctrl-C reaches Airflow too, and the server must outlast it.
        signal.signal(signal.SIGINT, lambda *_: None)
        code = subprocess.run([*AIRFLOW, *context.args], env=os.environ | home.environment).returncode
    raise typer.Exit(code)


@app.command()
def env() -> None:
    """Print our settings for Airflow as shell exports, and keep the embedded server up: eval "$(tickerbook env)"."""
    settings = load_settings()
    server = EmbeddedServer(settings.home)
    with server.lease(), open_warehouse(settings):
        home = ready_airflow(settings, LIVE)
        server.keep_running()
    for name, value in home.environment.items():
        print(f"export {name}={shlex.quote(value)}")
    print(f'export PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"')


@app.command()
def provision() -> None:
    """Create the DAGs' pools and Connections in the Airflow that this shell is set up for. `up` does so itself."""
    settings = load_settings()
    if os.environ.get("AIRFLOW_HOME") not in [str(settings.home / ours) for ours in (LIVE, SINGLE_RUNS)]:
        _require_external(settings)
    from tickerbook.orchestration import provision as airflow_setup

    with open_warehouse(settings) as url:
        airflow_setup.provision(url)
    say("Airflow has tickerbook's pools and Connections.")


@app.command("first-start")
def start_elsewhere(
    api: Annotated[str, typer.Option(metavar="URL", help="The address of Airflow's API server.")],
    password: Annotated[
        str, typer.Option(help="That user's password.", envvar="AIRFLOW_ADMIN_PASSWORD", prompt=True, hide_input=True)
    ],
    user: Annotated[str, typer.Option(help="A login that may trigger DAGs and set Variables.")] = "admin",
) -> None:
    """In an Airflow that `up` does not run: build the catalogs if need be, then unpause the DAGs that are new."""
    from tickerbook.cli.first_loads import choose_loads
    from tickerbook.local.airflow_api import AirflowApi
    from tickerbook.local.first_start import FirstStart

    def wait(condition: Callable[[], bool]) -> None:
        while not condition():
            time.sleep(2)

    settings = load_settings()
    _require_external(settings)
    with_contact(settings, may_ask=False)
    with open_warehouse(settings) as url:
        client = AirflowApi(api.rstrip("/"), user, password)
        loads = choose_loads(settings, client, url, runs_here=False)
        say("Waiting for Airflow to parse the DAGs. If that takes minutes, run: tickerbook doctor")
        FirstStart(client, url, wait, say).run(with_history=loads.history, with_filings=loads.filings)
    say("The schedules are running. See `tickerbook status`.", "green")


@app.command()
def dags_folder() -> None:
    """Print the folder that holds the DAG files, for an Airflow of your own."""
    print(DAGS_FOLDER)


def _require_external(settings: Settings) -> None:
    if not settings.database_url:
        raise TickerbookError(
            "Set TICKERBOOK_DATABASE_URL to a database that this Airflow's workers can reach. "
            "For the Airflow of `tickerbook up`, there is nothing to do."
        )
