"""A security's last era says when it left."""

from dataclasses import replace

from tests.prices.traded import stock, traded


def test_no_bar_runs_past_a_delisting_though_an_earlier_eras_end_was_not_seen(list_on, yahoo, evening, series, rows):
    old = stock("AA")
    new = replace(old, ticker="BB")
    list_on("2024-01-02", old, "CC")
    for day in ("2024-05-01", "2024-05-02"):
        list_on(day, new, "CC")
    yahoo["BB"], yahoo["CC"] = traded(), traded()  # BB goes on over the counter.
    evening("2024-05-02")
    list_on("2024-05-03", "CC")
    list_on("2024-05-20", "CC")
    evening("2024-05-20")
    eras = rows("SELECT ticker, end_basis FROM universe.eras WHERE ticker <> 'CC' ORDER BY valid_from")
    assert eras == [("AA", "unseen_in_gap"), ("BB", "seen")]
    assert max(series("BB")) == "2024-05-03"
    lives = rows("SELECT ticker, first_day::text, has_left, left_on::text FROM universe.lives ORDER BY 1")
    assert lives == [("BB", "2024-01-02", True, "2024-05-03"), ("CC", "2024-01-02", False, None)]
