"""Real filers, through the DAG."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.filings.recordings import APPLE, recorded_file, recorded_filers
from tickerbook.filings.jobs.build import build_all
from tickerbook.filings.sources.xbrl_index import read_index
from tickerbook.sandbox.filings import ZIP, zipped

# On one basis: all three from one filing.
BALANCES = """
    SELECT count(*) FILTER (WHERE abs(a.value - l.value - e.value) <= 0.001 * a.value), count(*)
    FROM filings.versions a JOIN filings.versions l USING (cik, frequency, period_end, accession)
    JOIN filings.versions e USING (cik, frequency, period_end, accession)
    WHERE (a.item, l.item, e.item) = ('total_assets', 'total_liabilities', 'total_equity')
      AND frequency = 'quarterly' AND NOT l.is_derived"""
# On one basis: neither the year nor any of its quarters was ever restated.
YEARS = """
    WITH s AS MATERIALIZED (SELECT s.* FROM filings.statements s JOIN filings.items USING (item) WHERE kind = 'flow')
    SELECT count(*) FILTER (WHERE adds_up), count(*) FROM (
        SELECT abs(sum(q.value) - y.value) <= 0.005 * greatest(abs(y.value), max(abs(q.value))) AS adds_up
        FROM s y JOIN s q USING (cik, item)
        WHERE (y.frequency, q.frequency) = ('annual', 'quarterly')
          AND q.period_end BETWEEN y.period_start + 20 AND y.period_end
        GROUP BY cik, item, y.period_end, y.value, y.version
        HAVING count(*) = 4 AND greatest(y.version, max(q.version)) = 1) years"""
# By CIK, item, frequency and period, every value that the figure has had.
KNOWN_WHOLES = {
    # Its gross profit shows that the sales without licences are a part.
    (1336917, "revenue", "annual", "2013-12-31"): [2_332_051_000],
    # The commercial paper and current maturities are inside the long-term debt, so 41,496 million has them twice.
    (63908, "debt", "annual", "2025-12-31"): [],
    # Its "combined" debt lacks the short-term borrowings.
    (104169, "debt", "quarterly", "2025-10-31"): [46_369_000_000],
    # Two lines that are all but equal, and are two.
    (APPLE, "debt", "quarterly", "2021-06-26"): [121_791_000_000],
    # Its annual report for 2012 has this quarter's revenue under 2011, and that of 2011 here.
    (1018724, "revenue", "quarterly", "2012-03-31"): [13_185_000_000],
    # The nine months of 2015 less the recast six months gave 5,791 million.
    (1652044, "operating_cash_flow", "quarterly", "2015-09-30"): [6_145_000_000],
}
VALUES = "SELECT value FROM filings.versions WHERE (cik::int, item, frequency, period_end) = (%s, %s, %s, %s::date)"
VERSIONS = "SELECT item, frequency, period_end, value, filed_on, accession FROM filings.versions"


@pytest.mark.long
def test_the_recordings_agree_with_other_vendors_and_add_up(shared, filed, sandbox, run_dag, rows, travel, monkeypatch):
    travel("2026-06-01")
    sandbox.serve(ZIP, zipped(recorded_filers(shared)))
    assert not run_dag("filings_build").failed
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    scored = subprocess.run([sys.executable, shared / "tools/score_statements.py"], capture_output=True, text=True)
    print(scored.stdout)
    assert scored.returncode == 0, scored.stdout + scored.stderr
    for name, query in {"balance sheets": BALANCES, "years": YEARS}.items():
        ((holds, of),) = rows(query)
        print(f"{name} that add up: {holds:,} of {of:,}")
        assert of > 500 and holds > 0.98 * of
    assert {figure: [value for (value,) in rows(VALUES, *figure)] for figure in KNOWN_WHOLES} == KNOWN_WHOLES
    assert rows("SELECT ratio FROM filings.splits WHERE cik::int = %s ORDER BY filed_on", APPLE) == [(7,), (4,)]
    mcdonalds = "SELECT min(value) FROM filings.versions WHERE cik::int = 63908 AND item LIKE 'shares%%' AND %s"
    assert rows(mcdonalds, True)[0][0] > 7e8


def test_apples_earlier_answer_and_then_its_later_one_lose_nothing(shared, filed, sandbox, new_run, rows, travel):
    travel("2026-06-01")

    def load(folder):
        sandbox.serve(ZIP, zipped({APPLE: recorded_file(shared, f"{folder}/CIK{APPLE:010d}.json.xz")}))
        build_all(new_run())
        return rows(f"{VERSIONS} ORDER BY 1, 2, 3, 4, 5"), set(
            rows("SELECT item, frequency, period_end FROM filings.statements")
        )

    (versions, figures), later = load("earlier"), load("companyfacts")
    assert set(versions) < set(later[0]) and figures < later[1]
    assert load("companyfacts") == load("earlier") == later


def test_a_quarters_index(shared):
    filed = list(read_index(recorded_file(shared, "index/xbrl.2023-QTR1.idx.xz")))
    assert (len(filed), filed[0][:3]) == (27_606, ("0001000045", "0000950170-23-002704", "10-Q"))
