"""The three indices from public files."""

import pytest

import tickerbook
from tests.universe.history.served import RAW
from tickerbook.errors import TickerbookError
from tickerbook.universe.members.public_files import LATER_CHANGES, SPELLS, YEARLY

pytestmark = pytest.mark.filterwarnings("ignore:.*members")


def test_they_load_are_refreshed_and_give_way_to_a_users_file(built, sandbox, history, land, cli, tmp_path, rows):
    def members(index, day):
        with tickerbook.connect() as book:
            return book.members(index, day)[["ticker", "source"]].to_numpy().tolist()

    land("constituents")
    assert sandbox.calls_to(RAW) == []
    spells = "ticker,start_date,end_date\nAAPL,2021-01-04,\nTWTR,2021-01-04,2022-06-06\n"
    sandbox.serve(RAW + SPELLS["sp500"], spells)
    sandbox.serve(
        RAW + YEARLY.format(2015), "tickers_on_Jan_1: [ON, FB]\nchanges:\n  '2015-03-02':\n    difference: [FB]\n"
    )
    history("index_coverage")
    assert members("nasdaq100", "2015-03-02") == [["ON", "public"]]
    assert rows("SELECT key FROM ops.issues WHERE closed_at IS NULL") == [("universe.index_coverage:public_dow30",)]
    with pytest.raises(TickerbookError, match="outside the coverage"):
        members("sp500", "2022-06-07")

    sandbox.serve(RAW + SPELLS["sp500"], spells + "FB,2022-06-07,\n")
    land("constituents")
    assert members("sp500", "2022-06-07") == [["AAPL", "public"], ["FB", "public"]]
    (tmp_path / "own.csv").write_text("ticker,start_date,end_date\nBRK.B,2022-06-07,\n")
    cli("members", "sp500", "--import", "own.csv")
    assert (members("sp500", "2022-06-07"), members("sp500", "2022-06-06")) == (
        [["BRK.B", "import"]],
        [["AAPL", "public"]],
    )


@pytest.mark.parametrize(
    ("changes", "last_day", "members"),
    [
        ('2021-01-04,"AAPL",""\n2022-03-01,"FB,BRK.B","TWTR"\n2022-04-01,"","FB"\n', "2022-04-01", ["AAPL", "BRK.B"]),
        ('2022-03-01,"FB","TWTR"\n2022-04-01,"","NEVER"\n2022-05-02,"X",""\n', "2022-03-01", ["AAPL", "FB"]),
        ("<html>", "2021-01-04", ["AAPL", "TWTR"]),
        (None, "2021-01-04", ["AAPL", "TWTR"]),
    ],
    ids=["they fit", "one does not fit", "unreadable", "missing"],
)
def test_the_later_changes_of_the_sp500_are_applied(changes, last_day, members, built, sandbox, history, rows):
    sandbox.serve(RAW + SPELLS["sp500"], "ticker,start_date,end_date\nAAPL,2021-01-04,\nTWTR,2021-01-04,\n")
    if changes:
        sandbox.serve(RAW + LATER_CHANGES["sp500"], f"date,add,remove\n{changes}")
    history("index_coverage")
    assert rows("SELECT last_day::text FROM universe.index_coverage") == [(last_day,)]
    assert rows("SELECT array_agg(ticker ORDER BY ticker) FROM universe.members_on('sp500', %s)", last_day) == [
        (members,)
    ]


def test_the_recorded_changes_add_four_months_and_alter_no_earlier_day(
    market, sandbox, recorded, history, run_dag, rows, travel
):
    earlier = """SELECT ticker, added_on, CASE WHEN removed_on <= '2025-07-09' THEN removed_on END
                 FROM universe.memberships WHERE index_code = 'sp500' AND added_on <= '2025-07-09' ORDER BY 1, 2"""
    travel("2026-01-05")
    sandbox.serve(RAW + SPELLS["sp500"], recorded("replay/sp500/membership.csv"))
    history("index_coverage")
    before = rows(earlier)
    sandbox.serve(RAW + LATER_CHANGES["sp500"], recorded("replay/sp500/changes_since_2019.csv"))
    run_dag("universe_history_build", sources=["members"])
    members = {ticker for (ticker,) in rows("SELECT ticker FROM universe.members_on('sp500', '2025-11-11')")}
    assert len(members) == 503 and {"HOOD", "FISV", "Q"} <= members and not members & {"FI", "KMX", "WBA"}
    assert rows(earlier) == before and len(before) > 1000
