"""The three indices from public files."""

import pytest

import tickerbook
from tests.universe.history.served import RAW
from tickerbook.errors import TickerbookError
from tickerbook.universe.members.public_files import SPELLS, YEARLY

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
