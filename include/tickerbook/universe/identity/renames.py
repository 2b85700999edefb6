"""Following the renames that vendors report."""

from datetime import date, timedelta

from tickerbook.universe.identity.evidence import EventLine, Evidence

# Vendors date one event a day or two apart, and a weekend can lie between.
SAME_EVENT = timedelta(days=4)


def renames_leading_to(evidence: Evidence, ticker: str, after: date, through: date) -> list[EventLine]:
    """The reported renames by which a ticker's holder on the day `through` came to it, latest first.

    They are followed back to just after the day `after`. The trail ends early where vendors disagree on the old ticker,
    or where the ticker has had another holder since the rename.
    """
    renames: list[EventLine] = []
    while True:
        lines = [line for line in evidence.renames_to(ticker) if after < line.event_date <= through]
        if not lines:
            return renames
        # Several vendors may report the latest rename, a few days apart. The earliest of their dates counts.
        of_latest = [line for line in lines if lines[-1].event_date - line.event_date <= SAME_EVENT]
        rename = of_latest[0]
        vendors_disagree = len({line.ticker for line in of_latest}) > 1
        if vendors_disagree or changed_hands(evidence, ticker, rename.event_date, through):
            return renames
        renames.append(rename)
        ticker = rename.ticker
        through = rename.event_date - timedelta(days=1)


def changed_hands(evidence: Evidence, ticker: str, since: date, through: date) -> bool:
    """Whether vendors report that a ticker was given up or newly listed between two days.

    An event within a few days of the first day does not count, nor a ticker given up so near the second: it may be that
    day's own event under another date.
    """
    lines = (*evidence.reported_about(ticker, "symbol_change"), *evidence.reported_about(ticker, "delisting"))
    given_up = any(since + SAME_EVENT < line.event_date < through - SAME_EVENT for line in lines)
    listings = evidence.reported_about(ticker, "listing")
    return given_up or any(since + SAME_EVENT < line.event_date <= through for line in listings)


def cite(rename: EventLine) -> str:
    """A reported rename in words, as the evidence for an era or a doubt."""
    return f"{rename.source} tells of {rename.ticker} becoming {rename.new_ticker} on {rename.event_date}"
