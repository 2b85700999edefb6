"""What the sample now answers, through the real commands."""

import shlex
from collections.abc import Callable

from tickerbook.cli.output import narrate
from tickerbook.settings import CHECKOUT

COMMAND = f"{'.venv/bin/' if CHECKOUT else ''}tickerbook --demo"
SHOWN = {
    "One id through the rename, and the ticker's earlier holder kept apart": "history META",
    "On a day between its two holders, META is nobody": "resolve FB META --on 2022-03-01",
    "Renames, found with no vendor telling of them": (
        'sql "SELECT event_date, old_ticker, new_ticker, security_id FROM universe.symbol_changes ORDER BY 1"'
    ),
    "The delisting landed on its own day, in spite of the outage": "history TWTR",
    "Why it left, and what its holders got": "exits TWTR",
    "Before the first directory, a company that has since gone": "resolve FB WORK --on 2021-06-01",
    "Slack left before the first load, so Yahoo has none of its prices. A backtest without them holds only survivors": (
        "prices WORK --start 2021-07-15"
    ),
    "One series of prices through FB and META": "prices META --start 2022-06-07 --end 2022-06-10",
    "A split halves the close, and is no loss": "prices MSFT --start 2022-08-12 --end 2022-08-15",
    "A year's income the day before it was restated": "filings TWTR --on 2022-07-25 --periods 2",
    "And once the amendment was filed": "filings TWTR --on 2022-07-26 --periods 2",
    "An index's members, with only what was known at a day's close": (
        "panel sp500 --on 2022-07-29 --fields market_value,net_income_ttm,forward_return_1m"
    ),
    "Both versions of a revised rate": "rates series SOFR --start 2022-06-08 --end 2022-06-08 --all-versions",
}
TO_TRY = [
    "listed --on 2022-07-15",
    "resolve ELV --on 2022-06-28 --known-at 2022-06-28",
    'sql "SELECT * FROM universe.id_changes"',
    "members sp500 --on 2022-06-08",
    "filings META --frequency trailing",
    "earnings AAPL --start 2022-01-01",
    "statements META",
    "rates curve UST_PAR --on 2022-07-04",
    "issues --all --closed",
    "status",
]


def tour(run_command: Callable[[list[str]], object]) -> None:
    for point, arguments in SHOWN.items():
        narrate(f"\n{point}:", "bold")
        narrate(f"$ {COMMAND} {arguments}", "cyan")
        run_command(shlex.split(arguments))
    narrate("\nTry next, on this sample:", "bold")
    for arguments in TO_TRY:
        narrate(f"  {COMMAND} {arguments}")
    narrate(f"  {COMMAND.replace('--demo', 'demo --ui')}")
    narrate("  In Python: tickerbook.connect(demo=True).listed('2022-07-15')")
    narrate(f"For real data: {'make' if CHECKOUT else 'tickerbook'} up", "bold")
