"""The invariants of identity, over generated markets."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest

from tests.universe.generated import TICKERS, generate, write_archive
from tickerbook import clock
from tickerbook.universe.history.importing import import_history
from tickerbook.universe.identity.decide import decide
from tickerbook.universe.identity.evidence import Evidence, Listing
from tickerbook.universe.identity.neighbours import Neighbours
from tickerbook.universe.listed.sec import read_filers
from tickerbook.warehouse.connection import connect

TABLES = ("era_rows", "beliefs", "securities", "id_changes", "event_rows", "event_lines", "sightings")


def evidence_of(days):
    evidence = Evidence()
    for day, market in days:
        evidence.directory.put(
            day, {row.ticker: Listing(row.name, row.exchange, False) for row in market.rows.values()}
        )
        evidence.filers.put(day, read_filers(market.sec_tickers_file().encode()))
    return evidence


def test_the_rules_recover_the_truth_whatever_the_order_or_the_scope():
    for seed in range(150):
        days = generate(seed, 60)
        evidence = evidence_of(days)
        securities = decide(evidence, evidence.tickers()).securities
        pairs = set()
        for day, market in days:
            held = [(era.ticker, index) for index, s in enumerate(securities) for era in s.eras if era.covers(day)]
            assert len(held) == len(dict(held)) == len({index for _, index in held}), seed
            pairs |= {(dict(held)[row.ticker], row.cik) for row in market.rows.values()}
        assert len(pairs) == len(securities) == len({cik for _, cik in pairs}), seed

        shuffled = evidence_of(random.Random(seed).sample(days, len(days)))
        assert (shuffled.directory.changes, shuffled.filers.changes) == (
            evidence.directory.changes,
            evidence.filers.changes,
        )
        group = Neighbours(evidence).around([TICKERS[seed % len(TICKERS)]])
        assert decide(evidence, group).securities == [s for s in securities if s.eras[0].ticker in group], seed


def lives(conn):
    """Every security's eras, without the ids."""
    query = """SELECT jsonb_agg(to_jsonb(e) - 'security_id' ORDER BY valid_from)::text
               FROM universe.eras e GROUP BY security_id ORDER BY 1"""
    return conn.execute(query).fetchall()


def events(conn):
    return conn.execute(
        "SELECT kind, event_date, ticker, new_ticker FROM universe.event_rows ORDER BY 1, 2, 3"
    ).fetchall()


@pytest.mark.parametrize("seed", range(4))
def test_an_import_in_pieces_loses_no_id_and_changes_no_known_answer(seed, run, rows, tmp_path):
    days = generate(seed)

    def answers(known_at):
        query = "SELECT universe.resolve(t, d, %s) FROM unnest(%s::text[]) t, unnest(%s::date[]) d ORDER BY t, d"
        return rows(query, known_at, TICKERS, [day for day, _ in days])

    given, ids = {}, set()
    for start, end in pairwise([*range(0, len(days), 3), len(days)]):
        import_history(run, write_archive(tmp_path / str(start), days[start:end]))
        given[clock.end_of(days[end - 1][0])] = answers(None)
        living = {security_id for (security_id,) in rows("SELECT security_id FROM universe.eras")}
        ids |= living
        assert {rows("SELECT universe.current_id(%s)", security_id)[0][0] for security_id in ids} == living
    assert {moment: answers(moment) for moment in given} == given

    def everything():
        return [sorted(map(str, rows(f"SELECT * FROM universe.{table}"))) for table in TABLES] + rows(
            "TABLE ops.receipts"
        )

    before = everything()
    assert import_history(run, write_archive(tmp_path / "all", days)).files == {"already held": 3 * len(days)}
    assert everything() == before


@pytest.mark.parametrize("seed", range(4, 8))
def test_neither_the_order_of_rows_nor_that_of_archives_matters(seed, run, conn, rows, new_database, tmp_path):
    days = generate(seed)
    with connect(new_database()) as plain, connect(new_database()) as shuffled:
        import_history(replace(run, conn=plain), write_archive(tmp_path / "plain", days))
        import_history(replace(run, conn=shuffled), write_archive(tmp_path / "shuffled", days, shuffle_seed=seed))
        for query in ("SELECT * FROM universe.eras ORDER BY 1, valid_from", "TABLE universe.id_changes"):
            assert plain.execute(query).fetchall() == shuffled.execute(query).fetchall()

        import_history(run, write_archive(tmp_path / "recent", days[-5:]))
        active = "SELECT ticker, security_id FROM universe.eras WHERE is_active ORDER BY 1"
        stored, before_joining = rows(active), clock.now()
        import_history(run, write_archive(tmp_path / "oldest", days[:10]))
        import_history(run, write_archive(tmp_path / "between", days[8:-3]))
        assert (lives(conn), events(conn)) == (lives(plain), events(plain))
        assert rows(active) == stored
        old_answers = "SELECT count(universe.resolve(t, %s, %s)) FROM unnest(%s::text[]) t"
        assert rows(old_answers, days[0][0], before_joining, TICKERS) == [(0,)]
        assert rows(old_answers, days[0][0], clock.now(), TICKERS) == [(10,)]
