"""Which identifiers belong to a spell. The SEC is late, sometimes early, and keeps rows of dead tickers."""

from collections.abc import Iterable, Sequence
from datetime import date

from tickerbook.trading_days import DAY
from tickerbook.universe.identity.evidence import LONGEST_LAG, NEAR, Evidence
from tickerbook.universe.identity.names import issuer_key
from tickerbook.universe.identity.spells import Dated, Spell

FROM_PROFILES = ("figi", "share_class_figi", "isin", "cusip")

IdentifierClaims = list[Dated[tuple[str, ...]]]  # What the SEC said from each day on. Empty where it said nothing.


def attach_identifiers(evidence: Evidence, spells: Sequence[Spell]) -> None:
    """Give one ticker's spells their identifiers."""
    if not spells:
        return
    ticker = spells[0].ticker
    if filers := evidence.filers.changes.get(ticker):
        _attach_claims(
            evidence, spells, "cik", [Dated(day, tuple(cik for cik, _ in rows or ())) for day, rows in filers]
        )
    if funds := evidence.funds.changes.get(ticker):
        for position, kind in enumerate(("class_id", "series_id", "fund_cik")):
            claims = [Dated(day, tuple(row[position] for row in rows or ())) for day, rows in funds]
            _attach_claims(evidence, spells, kind, claims)
    if ticker in evidence.profiles:
        for before, spell in zip([None, *spells], spells, strict=False):
            _attach_profiles(evidence, spell, before)


def drop_corrected_ciks(spells: Iterable[Spell]) -> None:
    """Where the SEC soon moves a renamed stock's ticker to its old CIK, the CIK before that was never this stock's."""
    for spell in spells:
        if spell.previous and (cik := spell.replacement("cik")) and cik == spell.previous.last("cik"):
            spell.identifiers["cik"][:2] = [Dated(spell.start, cik)]
            spell.inherited.discard("cik")


def filer_names(evidence: Evidence, ticker: str, cik: str, start: date, end: date) -> set[str]:
    """The keys of the names that the SEC gave a CIK, on one ticker's row, between two days."""
    changes = evidence.filers.changes.get(ticker, ())
    rows = [evidence.filers.value(ticker, start), *(rows for day, rows in changes if start < day <= end)]
    return {issuer_key(name) for filers in rows for filer, name in filers or () if filer == cik} - {""}


def _attach_claims(evidence: Evidence, spells: Sequence[Spell], kind: str, claims: IdentifierClaims) -> None:
    before: str | None = None
    for index, spell in enumerate(spells):
        following = spells[index + 1] if index + 1 < len(spells) else None
        values = _claimed_during(claims, spell, following)
        if len(values) > 1 and _is_left_over(evidence, spell, kind, values, before):
            del values[0]
        if following and spell.end and len(values) > 1 and _is_early(claims, values[-1], spell.end, following):
            del values[-1]
        if not values:
            continue
        spell.identifiers[kind] = [Dated(spell.start, values[0].value), *values[1:]]
        if values[0].value == before and not _is_confirmed(evidence, spell, kind, values[0]):
            spell.inherited.add(kind)
        before = values[-1].value


def _claimed_during(claims: IdentifierClaims, spell: Spell, following: Spell | None) -> list[Dated[str]]:
    """The values claimed while it was listed; failing any, the last just before it or the first just after."""
    opening = max((index for index, (day, _) in enumerate(claims) if day <= spell.start), default=0)
    values = _settled(claim for claim in claims[opening:] if claim.since < (spell.end or date.max))
    if values:
        return values
    if spell.end:
        until = min(spell.end + LONGEST_LAG, following.start if following else date.max)
        values = _settled(claim for claim in claims[opening:] if claim.since < until)[:1]
    dropped_lately = opening and claims[opening].since >= spell.start - LONGEST_LAG
    return values or (_settled([claims[opening - 1]]) if dropped_lately else [])


def _settled(claims: Iterable[Dated[tuple[str, ...]]]) -> list[Dated[str]]:
    """One value at a time. A second value beside the one in force is no change, nor is a flip that returns."""
    values: list[Dated[str]] = []
    for day, claimed in claims:
        if len(set(claimed)) != 1 or (values and values[-1].value == claimed[0]):
            continue
        if len(values) > 1 and values[-2].value == claimed[0] and day - values[-1].since <= LONGEST_LAG:
            values.pop()
        else:
            values.append(Dated(day, claimed[0]))
    return values


def _is_left_over(evidence: Evidence, spell: Spell, kind: str, values: list[Dated[str]], before: str | None) -> bool:
    """Whether the first value is an earlier holder's, which the SEC replaced soon after this one arrived."""
    (since, first), (replaced, _) = values[:2]
    if replaced - spell.start > LONGEST_LAG:
        return False
    if first == before:
        # A newcomer's name can match a dead company's, so its row must have changed since, too.
        has_changed = any(old.issuer != new.issuer for day, old, new in spell.changes if day <= replaced)
        return not (has_changed and _is_confirmed(evidence, spell, kind, values[0]))
    is_old = since < spell.start and spell.start > evidence.directory.days[0]
    return is_old and not _is_confirmed(evidence, spell, kind, values[0])


def _is_confirmed(evidence: Evidence, spell: Spell, kind: str, claim: Dated[str]) -> bool:
    """Whether the SEC ties a value to this spell: by a row that came with it, or by its name."""
    since, value = claim
    if spell.handover and (was := evidence.directory.value(spell.ticker, spell.start - DAY)):
        # The row that the SEC has may be the last holder's, unless that was the same issuer's.
        return kind == "cik" and issuer_key(was.name) == spell.opening.issuer
    timeline = evidence.filers if kind == "cik" else evidence.funds
    looked = timeline.day_before(since)
    if looked and since >= spell.start - NEAR and timeline.value(spell.ticker, looked) is None:
        return True
    return spell.opening.issuer in filer_names(evidence, spell.ticker, value, spell.start, spell.start + LONGEST_LAG)


def _is_early(claims: IdentifierClaims, last: Dated[str], end: date, following: Spell) -> bool:
    """Whether the last value is the next holder's, shown by the SEC before it took the ticker."""
    since, value = last
    is_theirs = [value] == [claimed for _, claimed in _claimed_during(claims, following, None)[:1]]
    return is_theirs and end - since <= LONGEST_LAG and following.handover is not None


def _attach_profiles(evidence: Evidence, spell: Spell, before: Spell | None) -> None:
    profiles = [profile for profile in evidence.profiles[spell.ticker] if spell.covers(profile.day)]
    for kind in (*FROM_PROFILES, "cik"):
        if kind in spell.identifiers and kind not in spell.inherited:
            continue
        stated = [profile for profile in profiles if getattr(profile, kind)]
        # One vendor speaks for each kind, so that two vendors' disagreement never reads as a change.
        source = max(stated, key=lambda p: (p.source.startswith("openfigi"), -p.day.toordinal()), default=None)
        if source:
            values = _settled(Dated(p.day, (getattr(p, kind),)) for p in stated if p.source == source.source)
            if kind == "cik" and values[0].value == spell.last(kind):
                continue  # A vendor's CIK is a copy of the SEC's, and as stale.
            # Asked on the morning of a hand-over, a vendor may still answer for the last holder.
            if before and values[0].value == before.last(kind) and (spell.handover or len(values) > 1):
                del values[0]
            if values:
                spell.identifiers[kind] = [Dated(spell.start, values[0].value), *values[1:]]
                spell.inherited.discard(kind)
