"""The listing that each row of a file leads to, by its ticker and its identifiers."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date, datetime
from typing import NamedTuple

import pandas as pd

from tickerbook.sheets.headers import looks_like_symbol
from tickerbook.universe.holdings.rules.holding import CandidateListing, Holding, Identifier
from tickerbook.universe.holdings.rules.identifiers import cusip_of
from tickerbook.universe.holdings.rules.markets import read_symbol
from tickerbook.universe.holdings.rules.verdicts import DISAGREE, LeadingListing
from tickerbook.universe.reads.coverage import unobserved
from tickerbook.universe.reads.resolve import resolve
from tickerbook.universe.reads.spelling import Spellings
from tickerbook.warehouse.connection import Connection

AskVendor = Callable[[Sequence[tuple[str, str]]], Mapping[tuple[str, str], str]]  # Gives identifiers' composite FIGIs.
_NO_TICKER = "?"  # Resolving a ticker that nobody holds tells whether a day was observed.


class _Resolution(NamedTuple):
    security_id: int | None
    reason: str | None = None
    is_anothers: bool = False  # An identifier names a security that is not known to be listed that day.


class _HeldDays(NamedTuple):
    first_day: date
    first_day_after: date
    listing: CandidateListing
    identifiers: frozenset[Identifier]


class Securities:
    """Every listed security's names and identifiers over time."""

    def __init__(self, conn: Connection) -> None:
        merged = conn.execute("SELECT security_id, merged_into FROM universe.securities WHERE merged_into IS NOT NULL")
        self._living_ids: dict[int, int] = dict(merged.fetchall())
        first_given: dict[str, date] = dict(
            conn.execute(
                """SELECT left(coalesce(cusip, substr(isin, 3)), 8), min(day) FROM universe.profiles
                   WHERE coalesce(cusip, isin) IS NOT NULL GROUP BY 1"""
            ).fetchall()
        )
        self._periods: dict[int, list[_HeldDays]] = defaultdict(list)
        self.carriers: dict[Identifier, set[int]] = defaultdict(set)
        for security_id, ticker, start, end, name, kind, is_etf, cusip, isin, figi, class_figi in conn.execute(
            """SELECT security_id, ticker, valid_from, valid_to, coalesce(name, ''), kind, is_etf,
                      cusip, isin, figi, share_class_figi
               FROM universe.era_details JOIN (
                   SELECT security_id, bool_or(catalog = 'etf') AS is_etf FROM universe.era_rows
                   WHERE space = 'listed' GROUP BY 1) listed USING (security_id)
               ORDER BY valid_from NULLS FIRST"""
        ):
            given = [
                Identifier("cusip", cusip),
                Identifier("isin", isin),
                Identifier("figi", figi),
                Identifier("figi", class_figi),
            ]
            identifiers = frozenset(_as_held(each) for each in given if each.value)
            listing = CandidateListing(security_id, ticker, name, kind, is_etf, (name,))
            self._periods[security_id].append(_HeldDays(start or date.max, end or date.max, listing, identifiers))
            for identifier in identifiers:
                self.carriers[identifier].add(security_id)
        for periods in self._periods.values():
            names = tuple({period.listing.name for period in periods})
            cusips = frozenset(value for period in periods for kind, value in period.identifiers if kind == "cusip")
            seen_on = max((first_given.get(cusip, date.max) for cusip in cusips), default=date.max)
            for place, period in enumerate(periods):
                listing = period.listing._replace(names=names, cusips=cusips, cusips_seen_on=seen_on)
                periods[place] = period._replace(listing=listing)

    def listing(self, security_id: int, day: date) -> CandidateListing:
        """An id that was believed at an earlier moment stays as it was, with the details that we now have."""
        periods = self._periods[self._living_ids.get(security_id, security_id)]
        begun = [period for period in periods if period.first_day <= day] or periods
        listing = begun[-1].listing if begun else CandidateListing(security_id, "", "", "", False, ())
        return listing._replace(security_id=security_id)

    def tickers_of(self, identifier: Identifier, day: date) -> set[str]:
        """The day's ticker of its carrier that day; failing that, of the securities that ever carried it."""
        periods = [
            period
            for security_id in self.carriers.get(identifier, ())
            for period in self._periods[security_id]
            if period.first_day <= day < period.first_day_after
        ]
        carrying = [period for period in periods if identifier in period.identifiers]
        return {period.listing.ticker for period in carrying or periods}


def find_candidates(
    conn: Connection,
    securities: Securities,
    holdings: Collection[Holding],
    *,
    known_at: datetime | None = None,
    spelling: str | None = None,
    ask_vendor: AskVendor | None = None,
) -> dict[Holding, LeadingListing]:
    held = _held_forms(securities, {each for holding in holdings for each in holding.identifiers}, ask_vendor)
    # An identifier is turned into its ticker of the day, so that one function decides which days can be answered.
    asked = {(each, holding.day) for holding in holdings if holding.day for each in holding.identifiers if each in held}
    carried = {(each, day): sorted(securities.tickers_of(held[each], day)) or [_NO_TICKER] for each, day in asked}
    pairs = {
        (read_symbol(holding.symbol).ticker, holding.day) for holding in holdings if holding.symbol and holding.day
    }
    pairs |= {(ticker, day) for (_, day), tickers in carried.items() for ticker in tickers}
    pairs |= {(_of_class(holding), holding.day) for holding in holdings if holding.share_class and holding.day}
    answers = _resolve_pairs(conn, list(pairs), known_at, spelling)

    blind = unobserved(conn, known_at)

    def by_ticker(holding: Holding, day: date) -> _Resolution:
        """Some files give a company's one ticker, and the class beside it: HEI of class A is HEI.A."""
        of_class = answers.get((_of_class(holding), day), _Resolution(None))
        if of_class.security_id and securities.listing(of_class.security_id, day).kind == "common":
            return of_class
        return answers[read_symbol(holding.symbol).ticker, day]

    def by_identifier(identifier: Identifier, day: date) -> _Resolution:
        found = [answers[ticker, day] for ticker in carried[identifier, day]]
        if len(found) > 1:
            ids = " and ".join(str(answer.security_id) for answer in found)
            return _Resolution(None, f"{DISAGREE}: securities {ids} carry {identifier.value}")
        is_unlisted = carried[identifier, day] == [_NO_TICKER] and held[identifier] in securities.carriers
        if is_unlisted and found[0].reason == "never seen":
            return _Resolution(None, "vacant", is_anothers=True)
        is_watched = any(first <= day < end for first, end in blind.partial) and day <= blind.after
        return found[0]._replace(is_anothers=is_unlisted and is_watched)

    candidates = {}
    for holding in holdings:
        day, identifiers = holding.day, [each for each in holding.identifiers if each in held]
        has_symbol = looks_like_symbol(read_symbol(holding.symbol).ticker.upper())
        if not (has_symbol or identifiers):
            candidates[holding] = LeadingListing(None, "not a ticker" if holding.symbol else "no identifier")
        elif day is None:
            candidates[holding] = LeadingListing(None, "no date")
        else:
            given = {"ticker": by_ticker(holding, day)} if has_symbol else {}
            given |= {f"{each.kind} {each.value}": by_identifier(each, day) for each in identifiers}
            candidates[holding] = _agreed(given, securities, day)
    return candidates


def _of_class(holding: Holding) -> str:
    return f"{read_symbol(holding.symbol).ticker}.{holding.share_class}"


def _as_held(identifier: Identifier) -> Identifier:
    cusip = cusip_of(identifier)
    return Identifier("cusip", cusip) if cusip else identifier


def _held_forms(
    securities: Securities, identifiers: Collection[Identifier], ask_vendor: AskVendor | None
) -> dict[Identifier, Identifier]:
    """Each identifier in the form that we would hold it in. We hold no SEDOLs."""
    held = {each: _as_held(each) for each in identifiers if each.kind != "sedol"}
    unknown = sorted(each for each, form in held.items() if form not in securities.carriers and each.kind != "figi")
    if ask_vendor and unknown:
        figis = ask_vendor(unknown)
        held |= {each: Identifier("figi", figis[each]) for each in unknown if each in figis}
    return held


def _resolve_pairs(
    conn: Connection, pairs: Sequence[tuple[str, date]], known_at: datetime | None, spelling: str | None
) -> dict[tuple[str, date], _Resolution]:
    frame = resolve(conn, [ticker for ticker, _ in pairs], [day for _, day in pairs], known_at, spelling)
    spellings = Spellings(conn, spelling)
    answers = {}
    for pair, security_id, reason in zip(pairs, frame["security_id"], frame["reason"], strict=True):
        if reason == "ambiguous spelling":
            reason += f": it can mean {' or '.join(spellings.meanings(pair[0])[1])}; name the vendor with --spelling"
        answers[pair] = _Resolution(None, reason) if pd.isna(security_id) else _Resolution(int(security_id))
    return answers


def _agreed(given: Mapping[str, _Resolution], securities: Securities, day: date) -> LeadingListing:
    """An identifier that we never saw leads nowhere. One that names another security, listed or not, contradicts."""
    ids = {answer.security_id for answer in given.values() if answer.security_id}
    identifiers = [answer for what, answer in given.items() if what != "ticker"]
    if len(ids) > 1 or (ids and any(answer.is_anothers or answer.reason == "vacant" for answer in identifiers)):
        claims = ", ".join(f"{what} is {answer.security_id or answer.reason}" for what, answer in given.items())
        return LeadingListing(None, f"{DISAGREE}: {claims}")
    if not ids:
        return LeadingListing(None, min(given.values(), key=lambda answer: answer.reason == "never seen").reason)
    return LeadingListing(
        securities.listing(ids.pop(), day),
        by_ticker="ticker" in given and given["ticker"].security_id is not None,
        by_identifier=any(answer.security_id for answer in identifiers),
    )
