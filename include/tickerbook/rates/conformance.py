"""The cases that every publisher must pass, run on its own answers through the real landing."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from psycopg.rows import dict_row

from tickerbook import clock
from tickerbook.core.receipts import RowCounts
from tickerbook.core.run import Run, start_run
from tickerbook.local.warehouse import open_warehouse
from tickerbook.rates.jobs.fetch import RatesFetch
from tickerbook.rates.jobs.land import land_dataset
from tickerbook.rates.jobs.plan import why_left_out
from tickerbook.rates.reads.exports import export_of
from tickerbook.rates.rules.calendars import DAY
from tickerbook.rates.rules.day_ranges import DayRange
from tickerbook.rates.rules.polling import REREAD
from tickerbook.rates.rules.rows import Selection
from tickerbook.rates.sources.dataset import Dataset
from tickerbook.rates.tables import datasets, subjects, wants
from tickerbook.rates.tables.readings import Reading
from tickerbook.rates.tables.subjects import add_subject
from tickerbook.settings import Settings
from tickerbook.warehouse import pulls
from tickerbook.warehouse.connection import scalar

__all__ = ["CASES", "NotPresented", "Sample", "Suite", "add_subject", "scratch_warehouse"]

FEED_DELAY = "reports-its-feed-delay"
StoredRate = dict[str, Any]


@dataclass(frozen=True)
class Sample:
    """An answer of the publisher, and one row that it must give, as columns of `rates.observations`."""

    body: bytes
    day: date
    expect: Mapping[str, Any]  # At least `subject` and `value`. Give numbers as text.
    earlier_body: bytes | None = None  # The answer before a revision.
    absent_tenor: str | None = None


@dataclass(frozen=True)
class NotPresented:
    reason: str


@dataclass(frozen=True)
class Suite:
    """Each rates case needs a sample or a reason. The general cases run on the feed delay's sample."""

    dataset: Dataset
    cases: Mapping[str, Sample | NotPresented]

    def __post_init__(self) -> None:
        if wrong := {*_RATES_CASES, FEED_DELAY} ^ self.cases.keys():
            raise ValueError(
                f"Give each rates case, and no other, a Sample or NotPresented: {', '.join(sorted(wrong))}"
            )
        if not isinstance(delay := self.cases[FEED_DELAY], Sample) or "published_at" not in delay.expect:
            raise ValueError(f"{FEED_DELAY} is required, with the published_at that its row is scheduled for.")
        if any(isinstance(case, NotPresented) and not case.reason.strip() for case in self.cases.values()):
            raise ValueError("A case that is not presented needs a reason.")

    @property
    def presented(self) -> list[str]:
        return [case for case in CASES if not isinstance(self.cases.get(case), NotPresented)]

    def check(self, case: str, run: Run) -> None:
        """Raise `AssertionError` unless the case holds. What it writes is rolled back."""
        sample = self.cases.get(case, self.cases[FEED_DELAY])
        if isinstance(sample, NotPresented):
            raise ValueError(f"{case} is not presented: {sample.reason}")
        with run.conn.transaction(force_rollback=True):
            (_RATES_CASES | _GENERAL_CASES)[case](_Trial(run, self.dataset, sample))


@contextmanager
def scratch_warehouse() -> Iterator[Run]:
    """An empty embedded warehouse, removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="tickerbook-conformance-") as home:
        settings = Settings(home=Path(home), database_url=None, disabled_sources=frozenset())
        with open_warehouse(settings) as url, start_run("conformance", settings, url) as run:
            yield run


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


class _Trial:
    def __init__(self, run: Run, dataset: Dataset, sample: Sample) -> None:
        self.run, self.conn, self.dataset, self.sample = run, run.conn, dataset, sample
        self.subject: str = sample.expect["subject"]

    def land(self, body: bytes | None = None) -> RowCounts:
        key, began_at = self.dataset.key, clock.now()
        pull_id = pulls.archive(self.conn, key, "sample", body or self.sample.body)
        # The cases try the reader, so a sample's figures need not be plausible.
        reading = Reading(pull_id, DayRange(self.sample.day - REREAD, self.sample.day), began_at, is_waived=True)
        want_ids = tuple(want.want_id for want in wants.open_wants(self.conn, key))
        fetched = RatesFetch(began_at=began_at, pulls={key: [pull_id]}, readings=(reading,), want_ids=want_ids)
        return land_dataset(self.run, self.dataset, fetched)

    def rows(self, day: date | None = None, view: str = "observations") -> list[StoredRate]:
        query = f"SELECT * FROM rates.{view} WHERE (dataset, subject, business_date) = (%s, %s, %s) ORDER BY version"
        with self.conn.cursor(row_factory=dict_row) as cursor:
            return cursor.execute(query, [self.dataset.key, self.subject, day or self.sample.day]).fetchall()

    def expected_row(self) -> StoredRate:
        """Land the sample, and find its row."""
        self.land()
        expect, rows = self.sample.expect, self.rows()
        seen = [{name: row[name] for name in expect} for row in rows]
        matches = [row for row in rows if all(_equal(row[name], wanted) for name, wanted in expect.items())]
        _require(len(matches) == 1, f"expected one row with {dict(expect)} on {self.sample.day}, got {seen}")
        return matches[0]

    def state(self) -> datasets.DatasetState:
        return datasets.state_of(self.conn, self.dataset.declaration)

    def want_state(self, want_id: int | None) -> str:
        return str(scalar(self.conn, "SELECT state FROM rates.wants WHERE want_id = %s", [want_id]))


def _equal(stored: object, wanted: Any) -> bool:
    return bool(stored == (Decimal(wanted) if isinstance(stored, Decimal) and wanted is not None else wanted))


def _fixing(trial: _Trial) -> None:
    _require(trial.expected_row()["kind"] == "fixing", "the row is not a fixing")
    _require("convention" in trial.sample.expect, "the sample must state the fixing's convention")


def _revision(trial: _Trial) -> None:
    _require(trial.sample.earlier_body, "the sample needs an earlier_body")
    trial.land(trial.sample.earlier_body)
    row = trial.expected_row()
    versions = [each for each in trial.rows(view="versions") if each["series_id"] == row["series_id"]]
    _require(len(versions) == 2, "the later answer did not add a version under the same key")
    _require(row["published_at"] > versions[0]["published_at"], "the revision is back-dated")


def _curve(trial: _Trial) -> None:
    _require(trial.expected_row()["tenor_days"], "the row is not a curve's point")
    earlier = next(filter(None, (trial.rows(trial.sample.day - back * DAY) for back in range(1, REREAD.days))), None)
    terms = [{(row["tenor"], row["maturity_date"]) for row in rows} for rows in (trial.rows(), earlier or [])]
    _require(earlier and terms[0] != terms[1], "the day before must be in the sample, with other tenors")


def _tenor_not_published(trial: _Trial) -> None:
    trial.expected_row()
    absent = trial.sample.absent_tenor
    _require(absent and all(row["tenor"] != absent for row in trial.rows()), f"absent_tenor {absent} has a row")


def _two_conventions(trial: _Trial) -> None:
    tenor = trial.expected_row()["tenor"]
    conventions = {row["convention"] for row in trial.rows() if row["tenor"] == tenor}
    _require(tenor and len(conventions) > 1, f"{tenor} has only {conventions}")


def _index_level(trial: _Trial) -> None:
    row = trial.expected_row()
    _require((row["kind"], row["unit"]) == ("index_level", "index"), "the row is not an index level")


def _point_from_another_source(trial: _Trial) -> None:
    row = trial.expected_row()
    _require(row["tenor"] and row["series"] != row["subject"], "the row is not a curve's point under its own code")


def _feed_delay(trial: _Trial) -> None:
    row = trial.expected_row()
    newest: datetime = scalar(trial.conn, "SELECT max(published_at) FROM rates.versions")
    delay = trial.state().feed_delay
    is_right = delay is not None and abs(row["recorded_at"] - newest - delay) < timedelta(minutes=1)
    _require(is_right, f"a feed delay of {delay} is not the time from {newest} to the landing")


def _liveness(trial: _Trial) -> None:
    trial.expected_row()
    before, again = trial.state().answered_at, trial.land()
    after = trial.state().answered_at
    _require(not again, f"the same answer twice gave {again}")
    _require(before and after and after > before, "an answer with nothing new did not count as a sign of life")


def _declined(trial: _Trial) -> None:
    day = trial.sample.day
    wanted = Selection(trial.subject)
    held, lacked = (wants.file_want(trial.conn, wanted, trial.dataset.key, on, on) for on in (day, day + DAY))
    _require(trial.expected_row()["want_id"] == held, "the row is not tied to its want")
    _require(list(map(trial.want_state, (held, lacked))) == ["answered", "declined"], "the wants were not settled")


def _standing_want(trial: _Trial) -> None:
    want_id = wants.file_want(trial.conn, Selection(trial.subject), trial.dataset.key, trial.sample.day + DAY, None)
    trial.land()
    _require(trial.want_state(want_id) == "open", "a standing want did not stand")
    trial.conn.execute("UPDATE rates.wants SET last_asked_at = last_asked_at - %s", [trial.dataset.declaration.cadence])
    trial.land()
    _require(trial.want_state(want_id) == "withdrawn", "a standing want outlived its cadence")


def _licences(trial: _Trial) -> None:
    declaration = trial.dataset.declaration
    datasets.configure(trial.conn, declaration, "open")
    trial.expected_row()
    _require(declaration.attribution in export_of(trial.conn, "rates.versions").sources, "an export lacks its source")
    datasets.configure(trial.conn, declaration, "internal")
    exported = trial.conn.execute(export_of(trial.conn, "rates.versions").query).fetchall()
    _require(trial.rows() and not exported, "internal rows must be served and not exported")
    datasets.configure(trial.conn, declaration, "off")
    _require(why_left_out(trial.run, declaration) and not trial.rows(), "a dataset that is off is fetched or served")


def _unresolved(trial: _Trial) -> None:
    conn = trial.conn
    names = conn.execute(
        "SELECT subject, isin, figi FROM rates.subjects WHERE subject = %s", [trial.subject]
    ).fetchone()
    rename = "UPDATE rates.subjects SET (subject, isin, figi) = (%s, %s, %s) WHERE subject = %s"
    conn.execute(rename, ["HIDDEN", None, None, trial.subject])
    trial.land()
    trial.land()
    issues = scalar(conn, "SELECT count(*) FROM ops.issues WHERE kind = %s", [subjects.UNKNOWN_SUBJECT])
    _require(issues == 1 and not trial.rows(), f"an unknown subject gave {issues} issues, or landed")
    conn.execute(rename, [*(names or ()), "HIDDEN"])
    conn.execute("UPDATE rates.subject_misses SET next_try_at = missed_at")
    first_pull = scalar(conn, "SELECT min(pull_id) FROM rates.readings")
    _require(trial.expected_row()["pull_id"] == first_pull, "the rows that were held back did not land")


_RATES_CASES: dict[str, Callable[[_Trial], None]] = {
    "a-rate-fixing": _fixing,
    "a-same-day-revision": _revision,
    "a-curve-for-a-date": _curve,
    "a-tenor-not-published": _tenor_not_published,
    "two-conventions-one-tenor": _two_conventions,
    "an-index-level": _index_level,
    "a-curve-point-from-another-source": _point_from_another_source,
}
_GENERAL_CASES: dict[str, Callable[[_Trial], None]] = {
    FEED_DELAY: _feed_delay,
    "records-a-datasets-liveness": _liveness,
    "a-subject-declined": _declined,
    "a-standing-want-withdrawn": _standing_want,
    "reads-its-datasets-licences": _licences,
    "an-asset-that-does-not-resolve": _unresolved,
}
CASES = (*_RATES_CASES, *_GENERAL_CASES)
