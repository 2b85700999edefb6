"""A short way to write evidence and ask the identity rules about it."""

from datetime import date, timedelta

from tickerbook.universe.identity.decide import decide
from tickerbook.universe.identity.evidence import EventLine, Evidence, Listing, Profile, Ruling, SeenFiling

START = date(2022, 1, 3)


def day(number):
    return START + timedelta(days=number)


class Scene:
    """Days are numbered from a Monday. Each change holds from its day on; None removes a row."""

    def __init__(self, listings, filers=None, *, unobserved=()):
        self.changes = {"directory": {0: listings}, "filers": {0: filers or {}}, "funds": {}}
        self.unobserved, self.told, self.profiles, self.rulings = set(unobserved), [], [], []
        self.filings = {}

    def on(self, number, listings=None, *, filers=None, funds=None):
        for source, rows in {"directory": listings, "filers": filers, "funds": funds}.items():
            self.changes[source].setdefault(number, {}).update(rows or {})
        return self

    def tell(self, kind, number, ticker, new_ticker="", source="vendor"):
        self.told.append(EventLine(kind, day(number), ticker, new_ticker, source=source))
        return self

    def profile(self, number, ticker, source="openfigi", **identifiers):
        self.profiles.append(Profile(source, ticker, day(number), **identifiers))
        return self

    def file(self, number, cik, form, items=""):
        self.filings.setdefault(f"{cik:010d}", []).append(SeenFiling(day(number), form, items=items))
        return self

    def rule(self, number, ticker, old_ticker=None):
        self.rulings.append(Ruling(len(self.rulings) + 1, day(number), ticker, old_ticker))
        return self

    def decided(self, through=None):
        evidence = Evidence(rulings=self.rulings, filings=self.filings)
        last = (
            max(number for changes in self.changes.values() for number in changes) + 1 if through is None else through
        )
        for source, changes in self.changes.items():
            rows = {}
            for number in range(last + 1):
                rows = {ticker: row for ticker, row in (rows | changes.get(number, {})).items() if row is not None}
                if number not in self.unobserved:
                    getattr(evidence, source).put(day(number), {t: _value(source, row) for t, row in rows.items()})
        evidence.add_lines(self.told)
        for profile in self.profiles:
            evidence.profiles.setdefault(profile.ticker, []).append(profile)
        return decide(evidence, evidence.tickers())

    def lives(self, through=None):
        """Each security as text: `OLD 0-5 NEW 5-` held OLD until day 5, and NEW since."""
        return {
            " ".join(
                f"{era.ticker} {(era.valid_from - START).days}-{(era.valid_to - START).days if era.valid_to else ''}"
                for era in security.eras
            )
            for security in self.decided(through).securities
        }


def _value(source, row):
    if source == "directory":
        name, exchange = row if isinstance(row, tuple) else (row, "NASDAQ")
        return Listing(name, exchange, name.endswith("ETF"))
    if source == "filers":
        cik, name = row if isinstance(row, tuple) else (row, f"Filer {row}")
        return ((f"{cik:010d}", name),)
    series, cik = row if isinstance(row, tuple) else (row, 9)
    return ((f"C{series}", f"S{series}", f"{cik:010d}"),)
