"""The names that SQL has for the marks and the ranks are Python's, and cost a query nothing."""

import re

from tickerbook.prices.rules.bars import MARKS_OF_DOUBT, MARKS_OF_NULL_RETURN, NO_VOLUME, Mark, Rank


def test_sql_has_the_same_names_and_numbers_as_python(rows):
    expected = {f"mark_{mark.name.lower()}": mark.value for mark in Mark}
    expected |= {f"rank_{rank.name.lower()}": rank.value for rank in Rank}
    expected |= {
        "marks_of_null_return": MARKS_OF_NULL_RETURN,
        "marks_of_doubt": MARKS_OF_DOUBT,
        "marks_of_null_total_return": MARKS_OF_DOUBT | Mark.DIVIDENDS_UNKNOWN,
        "no_volume": NO_VOLUME,
    }
    names = rows("SELECT proname FROM pg_proc WHERE pronamespace = 'prices'::regnamespace AND pronargs = 0")
    assert {name: rows(f"SELECT prices.{name}()")[0][0] for (name,) in names} == expected


def test_a_name_is_a_plain_number_in_a_plan_and_matches_the_partial_index(conn, rows):
    def plan(query):
        return "\n".join(line for (line,) in rows(f"EXPLAIN (VERBOSE, COSTS OFF) {query}"))

    for view in ("daily", "returns", "adjusted", "last_bars"):
        planned = plan(f"TABLE prices.{view}")
        assert re.search(r"marks\)::integer & \d+", planned)
        assert "prices.mark" not in planned
        assert "no_volume" not in planned
    conn.execute("SET enable_seqscan = off")
    assert "bars_in_doubt_idx" in plan("SELECT day FROM prices.bars WHERE marks & prices.marks_of_doubt() > 0")
