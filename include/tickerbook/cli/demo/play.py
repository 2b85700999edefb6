"""Playing the sample's days: the eventful ones through the real DAGs, the others from an archive."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

from tickerbook import clock
from tickerbook.cli.output import narrate
from tickerbook.cli.single_runs import Runner, dag_runner
from tickerbook.cli.warehouse import command_run
from tickerbook.errors import TickerbookError
from tickerbook.local import sample
from tickerbook.local.postgres import WAREHOUSE, EmbeddedServer
from tickerbook.sandbox import (
    filings_sample,
    french,
    history_sample,
    prices_sample,
    rates,
    screener_sample,
    story,
    yahoo,
)
from tickerbook.sandbox.market import DIRECTORY, Market
from tickerbook.sandbox.server import Sandbox
from tickerbook.sandbox.vendors import serve_keyless
from tickerbook.settings import load_settings
from tickerbook.universe.history.importing import import_history
from tickerbook.universe.members.history import MembershipFiles
from tickerbook.universe.members.importing import MemberImportOptions, import_members
from tickerbook.warehouse.connection import connect

STATEMENTS = ("active_tickers_check", "financial_data_etl")
EVENING = ("universe_changes_update", "listed_universe_update")


@dataclass(frozen=True)
class Stage:
    market: Market
    runner: Runner

    def run(
        self, moment: str, scene: str, *dag_ids: str, conf: Mapping[str, Any] = {}, is_outage: bool = False
    ) -> None:
        self._turn_to(moment, scene)
        for dag_id in dag_ids:
            report = self.runner.run(dag_id, conf)
            if report.failed or bool(report.unread) != is_outage:
                raise TickerbookError(f"{dag_id} did not go as it should. Its log is {report.log}")
            outcome = "its source was unread, so nothing changed and an issue is open" if is_outage else "landed"
            narrate(f"{'':18}{dag_id}: {outcome}", "dim")

    def import_days(self, first: date, last: date, scene: str) -> None:
        self._turn_to(f"{last} 23:59", scene)
        days = story.trading_days(first, last)
        with tempfile.TemporaryDirectory() as archive, command_run("import-history") as run:
            for day in days:
                story.turn_to(self.market, day)
                self.market.archive(Path(archive), day)
            import_history(run, Path(archive))
        narrate(f"{'':18}import-history: {len(days)} days from {first}", "dim")

    def _turn_to(self, moment: str, scene: str) -> None:
        os.environ[clock.SHIFT_SETTING] = clock.shift_to(datetime.fromisoformat(moment))
        story.turn_to(self.market, clock.today())
        narrate(f"{moment}  {scene}")


def play(home: Path) -> None:
    """Make the sample afresh, with its clock set back."""
    for mark in (sample.FINISHED, sample.CLOCK):
        (home / mark).unlink(missing_ok=True)
    with connect(EmbeddedServer(home).url("postgres")) as conn:
        conn.execute(f"DROP DATABASE IF EXISTS {WAREHOUSE} WITH (FORCE)")
    with serving_vendors(home) as (market, sandbox), dag_runner(load_settings()) as runner:
        _scenes(Stage(market, runner), sandbox)
    (home / sample.FINISHED).touch()


@contextmanager
def serving_vendors(home: Path) -> Iterator[tuple[Market, Sandbox]]:
    """Turn this process to the sample, and stand in for the vendors as on its last day."""
    market = Market()
    with Sandbox() as sandbox, tempfile.TemporaryDirectory() as screener_archive:
        market.serve(sandbox)
        serve_keyless(sandbox, market)
        rates.serve_sample(sandbox)
        french.serve_sample(sandbox)
        yahoo.serve_sample(sandbox)
        history_sample.serve_sample(sandbox)
        filings_sample.serve_sample(sandbox)
        prices_sample.serve_sample(sandbox)
        screener_sample.serve_sample(sandbox, Path(screener_archive))
        sample.enter(home, sandbox.url)
        story.turn_to(market, clock.today())
        yield market, sandbox


def _scenes(stage: Stage, sandbox: Sandbox) -> None:
    stage.import_days(story.FIRST_DAY, date(2022, 6, 7), "An archive. In January the ETF META becomes METV.")
    stage.run("2022-06-08 18:00", "The first build.", "universe_build", "universe_changes_build")
    stage.run("2022-06-08 20:00", "Statements, Meta's still under FB.", *STATEMENTS, "filings_build")
    stage.run("2022-06-08 20:30", "A company in Japan, by name.", "financial_data_etl", conf={"tickers": "7203.T"})
    stage.run("2022-06-08 21:00", "Prices, with all their history.", "prices_update")
    stage.run("2022-06-09 09:30", "Rates. Yesterday's SOFR will be revised at 14:30.", "rates_update")
    stage.run("2022-06-09 18:00", "FB becomes META, reusing the ETF's old ticker.", *EVENING)
    stage.run("2022-06-09 19:00", "The revision.", "rates_update", conf={"datasets": ["nyfed", "ust_par"]})
    stage.import_days(date(2022, 6, 10), date(2022, 10, 26), "The summer: renames that the SEC confirms days late.")
    stage.run("2022-10-27 18:00", "One fund closes, and its trust lists another.", *EVENING)
    stage.run("2022-10-27 19:00", "Prices catch up, through a rename and a split.", "prices_update")
    sandbox.fail(DIRECTORY, "cut")
    stage.run("2022-10-28 18:00", "TWTR is delisted.", "universe_changes_update", "universe_update")
    stage.run("2022-10-28 18:05", "Nasdaq's directory arrives cut short.", "listed_universe_update", is_outage=True)
    sandbox.heal()
    stage.run("2022-10-29 02:00", "The night's repair reads it whole.", "listed_universe_repair")
    stage.run("2022-10-29 03:00", "Yahoo has already erased TWTR, and its bars stay.", "prices_update")
    stage.run("2022-10-29 06:00", "Statements follow the rename, and rates catch up.", *STATEMENTS, "rates_update")
    stage.run("2022-10-29 06:30", "The summer's filings, a restatement among them.", "filings_update")
    stage.run("2022-10-29 06:45", "The monthly reading of every filer, for facts that have changed.", "filings_build")
    earlier = {"sources": ["fails"], "since": str(history_sample.FIRST_DAY)}
    stage.run(
        "2022-10-29 07:00",
        "The year before, issuers, earnings dates and exits, from the SEC.",
        "universe_history_build",
        conf=earlier,
    )
    stage.run("2022-10-29 07:30", "Prices of the dead, from an archive of Nasdaq's screener.", "prices_build")
    with command_run("members") as run:
        import_members(run, "sp500", MembershipFiles(story.SP500_SPELLS), MemberImportOptions(through=clock.today()))
    narrate(f"{'':18}members --import: a few members of the S&P 500", "dim")
