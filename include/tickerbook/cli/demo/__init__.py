"""`tickerbook demo`: the real DAGs on a sample market, with no network and no key."""

import os
import shutil
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tickerbook import clock
from tickerbook.areas import our_dag_ids
from tickerbook.cli.output import narrate
from tickerbook.cli.stack import Port, announce
from tickerbook.errors import TickerbookError
from tickerbook.local import sample
from tickerbook.local.airflow_home import SINGLE_RUNS
from tickerbook.local.postgres import EmbeddedServer
from tickerbook.settings import load_settings

app = typer.Typer()
# While the UI runs, so that commands beside it, and a start after it was killed, go on from about its time.
SAVES_CLOCK_EVERY = timedelta(seconds=2)


@app.command()
def demo(
    context: typer.Context,
    ui: Annotated[bool, typer.Option("--ui", help="Open Airflow's UI and the console on the sample.")] = False,
    port: Port = 8081,
) -> None:
    """Run the real DAGs on a small sample, offline. The live warehouse is not touched."""
    from tickerbook.cli.demo.play import play, serving_vendors
    from tickerbook.cli.demo.tour import tour

    if not shutil.which("git"):
        raise TickerbookError("The demo needs git, since its dead company's prices come from a git repository.")
    home = sample.home()
    narrate(f"This is sample data, served by a stand-in for the vendors. It is kept apart, in {home}.\n", "yellow")
    with EmbeddedServer(home).lease():
        if not (ui and sample.is_ready(home)):
            play(home)
        narrate(f"\nThe sample's today is {sample.LAST_MOMENT.date()}.", "yellow")
        if ui:
            with serving_vendors(home):
                _serve_console(home, port)
        else:
            sample.enter(home)
            tour(partial(context.find_root().command.main, standalone_mode=False))


def _serve_console(home: Path, port: int) -> None:
    """The installation that ran the sample's DAGs, so that their runs show. It runs only what the user starts."""
    from tickerbook.local.first_start import are_parsed
    from tickerbook.local.stack import running_stack

    narrate("Starting Airflow.")
    os.environ.update(AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE="False", AIRFLOW__CORE__PARALLELISM="2")
    with suppress(KeyboardInterrupt), running_stack(load_settings(), port, SINGLE_RUNS) as stack:
        stack.wait(lambda: are_parsed(stack.api, our_dag_ids()))
        for dag_id in our_dag_ids():
            stack.api.unpause(dag_id)  # A paused DAG's tasks never start, triggered or cleared.
        announce(stack, "/plugin/tickerbook")
        narrate("Trigger and Clear work on the sample, and nothing runs by schedule. Ctrl-C stops it.")
        while True:
            sample.save_clock(home, clock.now())
            stack.pause(SAVES_CLOCK_EVERY)
