"""Index membership, from FMP and from files."""

import json
from datetime import date

import pytest

import tickerbook
from tests.keyed.fmp import FMP, delisting, index_change, rename
from tickerbook.errors import TickerbookError, UnreadError
from tickerbook.sandbox.market import DirectoryRow
from tickerbook.universe.members.file import read_membership
from tickerbook.universe.members.importing import MemberImportOptions, import_members, withdraw_import
from tickerbook.universe.members.reads import members_on
from tickerbook.universe.members.rules import Member, Move, replay

CHANGES = (
    "SELECT event_date::text, action, ticker FROM universe.constituents WHERE index_code = 'sp500' ORDER BY 1, 2, 3"
)


@pytest.fixture
def members(conn):
    return lambda day, index="sp500": {
        row[0]: row[1] for row in members_on(conn, index, date.fromisoformat(day)).cursor
    }


@pytest.fixture
def tell(vendors, keys, land):
    def story(present, *changes, **options):
        keys("fmp")
        vendors.fmp.lists["sp500-constituent"] = [{"symbol": symbol} for symbol in present]
        vendors.fmp.lists["historical-sp500-constituent"] = list(changes)
        land("constituents", **options)

    return story


@pytest.fixture
def load(run, tmp_path):
    def spells(*lines, index="sp500", through=None):
        (tmp_path / "spells.csv").write_text("\n".join(["ticker,start_date,end_date", *lines]))
        options = MemberImportOptions(through=through and date.fromisoformat(through), force=True)
        return import_members(run, index, read_membership([tmp_path / "spells.csv"]), options)

    return spells


def test_the_recorded_dow(vendors, keys, sandbox, recorded, travel, land, members, rows):
    keys("fmp")
    travel("2026-10-15T18:00")
    for path in ("dowjones-constituent", "historical-dowjones-constituent"):
        sandbox.serve(FMP + path, recorded(f"fmp/{path}.json"))
    land("constituents")
    today = {row["symbol"] for row in json.loads(recorded("fmp/dowjones-constituent.json"))}
    assert (members("2026-10-15", "dow30").keys(), len(today)) == (today, 30)
    assert members("2024-01-02", "dow30").keys() == today - {"GOOGL", "SHW", "NVDA", "AMZN"} | {
        "VZ",
        "DOW",
        "INTC",
        "WBA",
    }
    assert "T" in members("2010-01-04", "dow30")
    assert rows("SELECT count(*) FROM universe.constituents WHERE index_code = 'dow30'") == [(91,)]
    assert rows("SELECT evidence -> 'discrepancies' FROM ops.issues WHERE key = 'dow30'") == [
        (["DOW was removed on 2024-11-08 but was never added: it counts from the start"],)
    ]


@pytest.mark.parametrize("added_as", ["FB", "META"])
def test_a_rename_is_no_change_of_membership(
    added_as, market, build_listed, update_listed, tell, members, rows, resolve
):
    market.add(DirectoryRow("META", "Roundhill Ball Metaverse ETF", fund=72321))
    build_listed()
    market.rename("META", "METV")
    update_listed("2022-06-07")
    market.rename("FB", "META")
    update_listed("2022-06-09")
    tell(["META", "BRK-B"], index_change("2010-02-16", "BRK-B"), index_change("2013-12-23", added_as))
    meta, berkshire = resolve("META", "2022-06-09"), resolve("BRK.B", "2022-06-09")
    assert members("2022-06-06") == members("2015-01-02") == {"FB": meta, "BRK.B": berkshire}
    assert members("2022-06-09") == {"META": meta, "BRK.B": berkshire}
    assert members("2012-01-03") == {"BRK.B": berkshire}
    assert rows(CHANGES) == [("2010-02-16", "add", "BRK.B"), ("2013-12-23", "add", added_as)]


def test_an_unknown_or_departed_member_is_still_returned(
    market, build_listed, update_listed, load, members, rows, resolve
):
    load("TWTR,2018-06-07,2022-06-09", "GONE,2018-06-07,", "AAPL,2018-06-07,")
    build_listed()
    market.remove("TWTR")
    update_listed("2022-06-07")
    assert members("2022-06-08") == {
        "AAPL": resolve("AAPL", "2022-06-08"),
        "GONE": None,
        "TWTR": resolve("TWTR", "2022-06-06"),
    }
    assert rows("SELECT reason FROM universe.members_on('S&P 500', '2022-06-09')") == [
        (None,),
        ("the ticker is unknown to us",),
    ]


@pytest.mark.parametrize("told_on", ["2022-06-07", "2022-06-08"])
def test_a_ticker_that_passes_between_two_members_is_cut(
    told_on, market, build_listed, update_listed, load, members, rows, resolve
):
    market.add(
        DirectoryRow("IR", "Ingersoll-Rand plc", "N", cik=1466258),
        DirectoryRow("GDI", "Gardner Denver", "N", cik=1699150),
    )
    build_listed()
    market.rename("IR", "TT", name="Trane Technologies plc")
    market.rename("GDI", "IR", name="Ingersoll Rand Inc.")
    update_listed("2022-06-07")
    load("IR,2010-11-17,", f"TT,{told_on},")
    trane, gardner = resolve("TT", "2022-06-07"), resolve("GDI", "2022-06-06")
    assert (members("2022-06-06"), members("2022-06-07")) == ({"IR": trane}, {"TT": trane, "IR": gardner})
    assert rows("SELECT event_date::text, security_id FROM universe.constituents ORDER BY 1") == [
        ("2010-11-17", trane),
        ("2022-06-07", gardner),
    ]


def test_a_failed_member_is_found_under_its_later_otc_ticker(vendors, keys, build_listed, land, load, members, resolve):
    keys("fmp")
    build_listed()
    vendors.fmp.lists["delisted-companies"] = [delisting("2009-06-02", "GM", "General Motors Corp", "1990-01-02")]
    vendors.fmp.lists["symbol-change"] = [rename("2009-06-02", "GM", "GMGMQ"), rename("2009-07-15", "GMGMQ", "MTLQQ")]
    land("symbol_changes", "equity_delisted", is_build=True)
    load("MTLQQ,1996-01-02,2009-06-03", "AAPL,1996-01-02,")
    assert members("2005-01-03")["GM"] == resolve("GM", "2005-01-03") is not None


def test_a_member_is_never_its_tickers_later_holder(market, build_listed, update_listed, load, members, rows, resolve):
    build_listed()
    market.add(
        DirectoryRow("GM", "General Motors Company Common Stock", "N"),
        DirectoryRow("Q", "Qnity Inc. Common Stock", "N"),
    )
    update_listed("2022-06-07")
    load("GM,1996-01-02,", "Q,2000-07-06,2011-04-01", through="2022-06-07")
    assert (members("2005-01-03"), members("2022-06-07")) == (
        {"GM": None, "Q": None},
        {"GM": resolve("GM", "2022-06-07")},
    )
    assert rows(CHANGES) == [("1996-01-02", "add", "GM"), ("2000-07-06", "add", "Q"), ("2011-04-01", "remove", "Q")]


def test_a_day_outside_coverage_is_an_error(tell, travel, members):
    with pytest.raises(TickerbookError, match="no coverage of sp500"):
        members("2022-06-06")
    travel("2022-06-17T18:00")
    tell(["AAPL"], index_change("2010-01-04", "AAPL"))
    assert list(members("2022-06-21")) == ["AAPL"]  # The next session, after a long weekend.
    for day in ("2010-01-03", "2022-06-22"):
        with pytest.raises(TickerbookError, match="runs from 2010-01-04 to 2022-06-21"):
            members(day)


def test_each_read_replaces_the_story_unless_it_is_cut_short(tell, run, load, members, rows, open_issues, conn):
    present = [f"T{n}" for n in range(500)]
    tell(present, index_change("2010-01-04", "T0", "OLD"), index_change("2012-01-03", "LOST"))
    assert "sp500" in open_issues("membership_mismatch")
    tell(present, index_change("2010-01-05", "T0", "OLD"))
    assert rows(CHANGES) == [("2010-01-05", "add", "T0"), ("2010-01-05", "remove", "OLD")]
    assert "sp500" not in open_issues("membership_mismatch")
    with pytest.raises(UnreadError, match="from 500 members to 480"):
        tell(present[:480], index_change("2010-01-05", "T0", "OLD"))

    load("MINE,2015-01-02,", through="2016-01-04")
    assert (list(members("2016-01-04")), len(members("2016-01-05"))) == (["MINE"], 500)
    withdraw_import(run, "sp500")
    assert len(members("2016-01-04")) == 500
    assert rows("SELECT count(*) FROM universe.index_stories WHERE index_code = 'sp500'") == [(3,)]


def test_a_closed_mismatch_stays_closed_until_there_is_another(tell, conn, open_issues):
    tell(["AAPL"], index_change("2012-01-03", "LOST"))
    conn.execute("UPDATE ops.issues SET closed_at = opened_at, resolution = 'known'")
    tell(["AAPL"], index_change("2012-01-03", "LOST"))
    assert open_issues("membership_mismatch") == []
    tell(["AAPL"], index_change("2012-01-03", "LOST"), index_change("2013-01-03", "ANOTHER"))
    assert open_issues("membership_mismatch") == ["sp500:2"]


def test_a_removal_told_twice_and_changes_announced_ahead():
    moves = [Move(date(2025, 7, day), "remove", "ANSS") for day in (17, 28)]
    moves += [Move(date(2025, 9, 22), "remove", "OUT"), Move(date(2025, 9, 22), "add", "IN")]
    told = replay(moves, [Member("OUT"), Member("A"), Member("B")], date(2025, 9, 1), lambda *_: [])
    assert [(spell.ticker, spell.added_on, spell.removed_on) for spell in told.spells] == [
        ("A", None, None),
        ("ANSS", None, date(2025, 7, 17)),
        ("B", None, None),
        ("IN", date(2025, 9, 22), None),
        ("OUT", None, date(2025, 9, 22)),
    ]
    assert told.discrepancies == ["ANSS was removed on 2025-07-17 and again on 2025-07-28"]


def test_a_file_as_people_save_it(tmp_path):
    path = tmp_path / "spells.csv"
    path.write_text(
        "Mine\n\nSymbol;Date Added;Date Removed\nbrk-b;16/02/2010;\n;;\nNA;01/02/2010;N/A\nFB;23/12/2013;9999-12-31\n"
    )
    assert [(spell.ticker, str(spell.added_on), spell.removed_on) for spell in read_membership([path]).spells] == [
        ("BRK.B", "2010-02-16", None),
        ("NA", "2010-02-01", None),
        ("FB", "2013-12-23", None),
    ]


@pytest.mark.parametrize(
    ("lines", "index", "message"),
    [
        ([], "sp500", "no rows"),
        (["A,,"], "sp500", "Line 2 has no start date"),
        (["A,2020-01-02,2019-01-02"], "sp500", "before it starts"),
        (["A,01/02/2020,"], "sp500", "ambiguous"),
        (["=cmd(),2020-01-02,"], "sp500", "is not a ticker"),
        (["A,2019-01-02,2020-01-02"], "sp500", "no member on 2020-01-02"),
        (["A,2020-01-02,"], None, "name its index"),
        ([f"T{n},2020-01-02," for n in range(30)], "sp500", "the size of dow30"),
    ],
)
def test_a_bad_file_is_refused_and_loses_nothing(lines, index, message, load, members):
    load("KEPT,2020-01-02,")
    with pytest.raises(TickerbookError, match=message):
        load(*lines, index=index)
    assert list(members("2020-01-02")) == ["KEPT"]


def test_the_command_and_the_python_read(build_listed, cli, tmp_path, resolve):
    build_listed()
    (tmp_path / "spells.csv").write_text(
        "ticker,start_date,end_date\nFB,2013-12-23,\nGONE,2013-12-23,\nOUT,2013-12-23,2015-01-02\n"
    )
    assert (
        "2013-12-23 to 2022-06-06"
        in cli("members", "sp500", "--import", "spells.csv", "--through", "2022-06-06").stderr
    )
    shown = cli("members", "SP500", "--format", "json")
    meta = resolve("FB", "2022-06-06")
    assert [row["security_id"] for row in json.loads(shown.stdout)] == [meta, None]
    assert "1 of 2 members have no id" in shown.stderr
    assert "outside the coverage" in cli("members", "sp500", "--on", "2001-01-02", code=1).stderr
    with tickerbook.connect() as book:
        with pytest.warns(UserWarning, match="gives 2 members of sp500 for 2022-06-06, where the index has about 500"):
            assert book.members("sp500", "2022-06-06").ticker.tolist() == ["FB", "GONE"]
        assert book.memberships(meta).index_code.tolist() == ["sp500"]


def test_a_correction_leaves_what_was_known_before_it(build_listed, tell, travel, cli):
    build_listed()
    for day, added_on in (("2023-03-03", "2023-03-03"), ("2023-03-20", "2023-03-03"), ("2023-03-24", "2023-03-18")):
        travel(f"{day}T18:00")
        tell(["AAPL", "FB"], index_change("2013-12-23", "AAPL"), index_change(added_on, "FB"))
    with tickerbook.connect() as book, pytest.warns(UserWarning):
        assert list(book.members("sp500", "2023-03-10")["ticker"]) == ["AAPL"]
        assert list(book.members("sp500", "2023-03-10", known_at="2023-03-21")["ticker"]) == ["AAPL", "FB"]
    assert "FB" in cli("members", "sp500", "--on", "2023-03-10", "--known-at", "2023-03-21").stdout
    assert "Nothing was known" in cli("members", "sp500", "--known-at", "2023-03-01", code=1).stderr
