"""Following the renames that vendors report."""

from datetime import date, timedelta

from tickerbook.universe.identity.evidence import EventLine, Evidence

# Vendors date one event a day or two apart, and a weekend can lie between.
SAME_EVENT = timedelta(days=4)


def renames_leading_to(evidence: Evidence, ticker: str, after: date, through: date) -> list[EventLine]:
    """The chain of renames in `(after, through]` by which the ticker's holder on `through` came to it, latest first."""
    chain: list[EventLine] = []
    while lines := [line for line in evidence.renames_to(ticker) if after < line.event_date <= through]:
        tellings = [line for line in lines if lines[-1].event_date - line.event_date <= SAME_EVENT]
        rename = tellings[0]
        if len({line.ticker for line in tellings}) > 1 or changed_hands(evidence, ticker, rename.event_date, through):
            break
        chain.append(rename)
        ticker, through = rename.ticker, rename.event_date - timedelta(days=1)
    return chain


def changed_hands(evidence: Evidence, ticker: str, since: date, through: date) -> bool:
    """Whether vendors report the ticker being given up, or newly listed, clearly between two days."""
    lines = (*evidence.reported_about(ticker, "symbol_change"), *evidence.reported_about(ticker, "delisting"))
    given_up = any(since + SAME_EVENT < line.event_date < through - SAME_EVENT for line in lines)
    listings = evidence.reported_about(ticker, "listing")
    return given_up or any(since + SAME_EVENT < line.event_date <= through for line in listings)


def cite(rename: EventLine) -> str:
    return f"{rename.source} tells of {rename.ticker} becoming {rename.new_ticker} on {rename.event_date}"
