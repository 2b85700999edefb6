import pytest

from tickerbook.filings.jobs.update import fetch_update, land_update
from tickerbook.sandbox.filings import serve_filings


@pytest.fixture
def filed(sandbox, travel, tmp_path, monkeypatch):
    """The reports that the SEC has. Those of a later day than the clock's do not show yet."""
    monkeypatch.setenv("TICKERBOOK_HOME", str(tmp_path / "home"))
    travel("2022-01-20 07:00")
    serve_filings(sandbox, lambda: reports)
    return (reports := [])


@pytest.fixture
def update(new_run, travel):
    def on(day):
        travel(f"{day} 05:00")
        return land_update(run := new_run(), fetch_update(run, {}))

    return on


@pytest.fixture
def revenues(rows):
    query = """SELECT cik::int, extract(year FROM period_end)::int, value FROM filings.statements
               WHERE item = 'revenue' AND frequency = 'annual' ORDER BY 1, 2"""
    return lambda: rows(query)


@pytest.fixture
def health(conn):
    from tickerbook.core.health import area_health
    from tickerbook.filings.spec import FILINGS

    return lambda: {line.name.partition(".")[2]: line for line in area_health(conn, FILINGS)}
