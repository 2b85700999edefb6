import pytest

from tests.universe.pipelines import TABLES
from tickerbook.sandbox.market import Market
from tickerbook.universe.options import Options


@pytest.fixture
def list_on(sandbox, travel, new_run, monkeypatch):
    monkeypatch.setenv("TICKERBOOK_DISABLED_SOURCES", "openfigi,nasdaq_screener,fmp,eodhd_codes")
    (market := Market()).serve(sandbox)

    def land(day, *rows):
        travel(f"{day} 18:00")
        market.rows = market.filed = {row.ticker: row for row in rows}
        table, run = TABLES["equity_universe"], new_run()
        table.land(run, table.fetch(run, Options(is_build=True, accept_shrink=True, lookup_minutes=0)))

    return land
