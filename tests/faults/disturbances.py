"""What goes wrong in a play, and when."""

import random
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple

from tests.keyed.fred import FRED_API
from tickerbook import clock
from tickerbook.sandbox.filings import FACTS
from tickerbook.sandbox.market import ADDS_DELETES, DIRECTORY, STATUS_PAGE
from tickerbook.sandbox.prices import CHART
from tickerbook.sandbox.server import FAULTS

FMP, OPENFIGI, YAHOO = "financialmodelingprep.com", "api.openfigi.com", "query2.finance.yahoo.com"
SEC, EODHD, BITSTAMP, TREASURY = "www.sec.gov", "eodhd.com", "www.bitstamp.net", "home.treasury.gov"
VENDORS = (
    *(DIRECTORY, ADDS_DELETES, STATUS_PAGE, SEC, FMP, EODHD, OPENFIGI, BITSTAMP, YAHOO, TREASURY),
    *("markets.newyorkfed.org", "data-api.ecb.europa.eu", "www.bankofengland.co.uk", "www.bankofcanada.ca"),
    FRED_API,
    FACTS,
)
# A DAG and a request of its fetch, or a table that it lands. Each look-up here follows others that were answered.
FETCHES = [
    ("listed_universe_update", DIRECTORY),
    ("listed_universe_update", f"{FMP}/stable/sec-profile"),
    ("listed_universe_update", f"{EODHD}/api/id-mapping"),
    ("universe_changes_update", f"{FMP}/stable/delisted-companies"),
    ("universe_update", OPENFIGI),
    ("financial_data_etl", YAHOO),
    ("rates_update", TREASURY),
    ("filings_update", FACTS),
    ("prices_update", CHART),
]
LANDINGS = [
    ("listed_universe_update", "universe.etf_universe"),
    ("listed_universe_update", "universe.equity_universe"),
    ("universe_changes_update", "universe.symbol_changes"),
    ("universe_changes_update", "universe.delistings"),
    ("universe_update", "universe.crypto_universe"),
    ("financial_data_etl", "finance.balance_sheet"),
    ("rates_update", "rates.nyfed"),
    ("filings_update", "filings.statements"),
    ("prices_update", "prices.daily"),
]


class Outage(NamedTuple):
    """A vendor answers with a fault, from an hour of a day until midnight."""

    day: date
    hour: int
    vendor: str
    fault: str

    def is_on(self):
        return at(self.day, self.hour) <= clock.now() < at(self.day + timedelta(days=1), 0)


class Blow(NamedTuple):
    """It falls on the first run of a DAG, from a moment on, that reaches a request or a table's receipt.

    `kill` ends the task's process. `restart` crashes PostgreSQL, which is back for the retry. `stop` keeps it down for
    all that runs at that hour, retries and failure callbacks included.
    """

    since: datetime
    kind: Literal["kill", "restart", "stop"]
    dag_id: str
    place: str

    @property
    def is_in_landing(self):
        return (self.dag_id, self.place) in LANDINGS


@dataclass
class Disturbances:
    outages: list[Outage] = field(default_factory=list)
    blows: list[Blow] = field(default_factory=list)
    crowded: list[date] = field(default_factory=list)  # On these nights, updates and builds run beside the repairs.
    cleared: list[date] = field(default_factory=list)  # On these evenings, old runs are cleared.
    wrong: dict = field(default_factory=dict)  # The wrong answers, by name.
    waived: list[date] = field(default_factory=list)  # On these evenings, an old run with `accept_shrink` is cleared.
    missed: list[date] = field(default_factory=list)  # Nothing runs on these days.

    def next_day_with_coins(self, day):
        """The first later day on which every list of coins is sure to be read."""
        unread = {outage.day for outage in self.outages if outage.vendor in (FMP, EODHD, BITSTAMP)}
        while (day := day + timedelta(days=1)) in unread or day in self.missed:
            pass
        return day

    def __str__(self):
        return "\n".join(
            f"{name}: {' '.join(map(str, each)) if isinstance(each, tuple) else each}"
            for name, listed in vars(self).items()
            for each in sorted(listed)
        )


def at(day, hour, minute=0):
    return datetime.combine(day, time(hour, minute), clock.NEW_YORK)


def outage(day, vendor, fault):
    """A day's adds and deletes that were never served cannot be known, so that file is served until noon."""
    return Outage(day, 12 if vendor == ADDS_DELETES else 0, vendor, fault)


def five_missed_days(world, first):
    return Disturbances(missed=world.eventful_days[first : first + 5])


def mixed(world):
    """Each vendor fails for a day, each blow falls in a fetch and in a landing, one night is crowded, one clears."""
    chance, days = random.Random(world.seed), world.trading_days
    faults = chance.sample(list(FAULTS), len(FAULTS)) * len(VENDORS) * world.weeks
    plan = Disturbances()
    for week in range(world.weeks):
        outages = {vendor: outage(chance.choice(days), vendor, faults.pop()) for vendor in VENDORS}
        if outages[DIRECTORY].day == outages[OPENFIGI].day:  # Without a directory there is nothing to look up.
            outages[DIRECTORY] = outages[DIRECTORY]._replace(hour=12)
        plan.outages += outages.values()
        plan.blows += [
            Blow(at(chance.choice(days[:-1]), chance.choice([8, 18])), kind, *chance.choice(places))
            for kind in ("kill", "restart", "stop")
            for places in (FETCHES, LANDINGS)
        ]
        # After an evening that leaves all three repairs something to do.
        unread = chance.choice(days[:-1])
        plan.outages += [Outage(unread, 12, vendor, "500") for vendor in (DIRECTORY, FMP)]
        plan.crowded.append(unread + timedelta(days=1))
        plan.cleared.append(chance.choice(world.eventful_days[7 * week + 2 :]))
    return plan
