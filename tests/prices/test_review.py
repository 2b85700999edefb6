"""The wrong prices that earlier releases let in are taken out by the first run after the upgrade."""

from unittest import mock

import numpy as np
import pytest

from tests.prices.test_dividends import PAID, chart
from tests.prices.traded import closes_of, on, traded
from tickerbook.core.landing import landing
from tickerbook.prices.jobs.answers import HistoryAnswer, land_answers
from tickerbook.prices.jobs.charts import load_named_charts
from tickerbook.prices.jobs.replay import catch_up_with_catalog
from tickerbook.prices.rules.bars import PriceAnswer, day_number
from tickerbook.prices.sources import imported
from tickerbook.prices.sources.columns import bars_from
from tickerbook.prices.spec import LOCK
from tickerbook.prices.tables.series import Holder
from tickerbook.sandbox.prices import CHART
from tickerbook.sandbox.server import json_reply
from tickerbook.warehouse.migrate import MIGRATIONS

LAST = "2024-12-31"
TRUE = traded(dividends={"2024-11-14": 0.25})
FILES = {
    "sound": TRUE.closes,
    "weekly": {day: close + 0.04 for day, close in TRUE.closes.items() if day.weekday() == 0},
    "not whole cents": {day: close * (0.9977 if day < on("2024-11-14") else 1) for day, close in TRUE.closes.items()},
    "times the stored ones": {day: round(close * 0.9977, 2) for day, close in TRUE.closes.items()},
}


@pytest.fixture
def security_id(list_on, rows):
    list_on("2025-01-02", "AA")
    return rows("SELECT universe.resolve('AA', '2025-01-02')")[0][0]


def upgrade_and_run(run):
    (script,) = MIGRATIONS.glob("versions/*_prices_to_review.sql")
    run.conn.execute("ALTER TABLE prices.series DROP is_to_review")
    run.conn.execute(script.read_text())
    with landing(run, LOCK) as work:
        catch_up_with_catalog(work)


@pytest.mark.parametrize("fault", FILES)
def test_a_misread_file_is_retracted_and_the_vendors_bars_come_back(fault, security_id, yahoo, run, series, rows):
    yahoo["AA"], closes = TRUE, FILES[fault]
    load_named_charts(run, [security_id])
    days = np.array([day_number(day) for day in closes])
    served = PriceAnswer(bars_from(days, {"close": list(closes.values())}, imported.ORIGIN, 0), {}, has_dividends=False)
    with landing(run, LOCK) as work:
        answer = HistoryAnswer(
            Holder(security_id, "AA", on("2025-01-02")), "AA.csv: AA", imported.as_body(served), served
        )
        land_answers(work, imported.IMPORT, [answer])
    assert (series("AA") == closes_of(TRUE, LAST)) == (fault == "sound")
    upgrade_and_run(run)
    assert series("AA") == closes_of(TRUE, LAST)
    assert set(series("AA", "source").values()) == {"import" if fault == "sound" else "yahoo"}
    issues = rows("SELECT detail FROM ops.issues WHERE kind = 'retracted_import'")
    assert [fault in detail for (detail,) in issues] == ([] if fault == "sound" else [True])


def test_a_dividend_that_was_multiplied_is_put_back(security_id, sandbox, run, rows, doubts):
    with mock.patch("tickerbook.prices.rules.history.without_misadjusted", lambda _, served: (served, None)):
        for body in (chart({PAID: 1.5}, last="2024-05-31"), chart({PAID: 1.5}, factor=5)):
            sandbox.serve(f"{CHART}AA", json_reply(body))
            load_named_charts(run, [security_id])
    paid = "SELECT value FROM prices.actions WHERE kind = 'dividend'"
    assert rows(paid) == [(7.5,)]
    upgrade_and_run(run)
    assert (rows(paid), len(doubts())) == ([(1.5,)], 1)
