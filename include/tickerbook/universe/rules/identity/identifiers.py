"""Which identifiers belong to a stint. The SEC is late, sometimes early, and keeps rows of dead tickers."""

from collections.abc import Iterable, Sequence
from datetime import date

from tickerbook.universe.rules.calendar import DAY
from tickerbook.universe.rules.evidence import NEAR, PAIRING, Evidence
from tickerbook.universe.rules.identity.stints import Stint
from tickerbook.universe.rules.names import issuer_key

FROM_PROFILES = ("figi", "share_class_figi", "isin", "cusip")

Claims = list[tuple[date, tuple[str, ...]]]  # What the SEC said from each day on. Empty where it said nothing.


def attach_identifiers(evidence: Evidence, stints: Sequence[Stint]) -> None:
    """Give one ticker's stints their identifiers."""
    if not stints:
        return
    ticker = stints[0].ticker
    if filers := evidence.filers.changes.get(ticker):
        _attach_claims(evidence, stints, "cik", [(day, tuple(cik for cik, _ in rows or ())) for day, rows in filers])
    if funds := evidence.funds.changes.get(ticker):
        for position, kind in enumerate(("class_id", "series_id", "fund_cik")):
            claims = [(day, tuple(row[position] for row in rows or ())) for day, rows in funds]
            _attach_claims(evidence, stints, kind, claims)
    if ticker in evidence.profiles:
        for before, stint in zip([None, *stints], stints, strict=False):
            _attach_profiles(evidence, stint, before)


def drop_corrected_ciks(stints: Iterable[Stint]) -> None:
    """Where the SEC soon moves a renamed stock's ticker to its old CIK, the CIK before that was never this stock's."""
    for stint in stints:
        if stint.previous and (cik := stint.replacement("cik")) and cik == stint.previous.last("cik"):
            stint.identifiers["cik"][:2] = [(stint.start, cik)]
            stint.inherited.discard("cik")


def filer_names(evidence: Evidence, ticker: str, cik: str, start: date, end: date) -> set[str]:
    """The keys of the names that the SEC gave a CIK, on one ticker's row, between two days."""
    changes = evidence.filers.changes.get(ticker, ())
    rows = [evidence.filers.value(ticker, start), *(rows for day, rows in changes if start < day <= end)]
    return {issuer_key(name) for filers in rows for filer, name in filers or () if filer == cik} - {""}


def _attach_claims(evidence: Evidence, stints: Sequence[Stint], kind: str, claims: Claims) -> None:
    before: str | None = None
    for index, stint in enumerate(stints):
        following = stints[index + 1] if index + 1 < len(stints) else None
        values = _claimed_during(claims, stint, following)
        if len(values) > 1 and _is_left_over(evidence, stint, kind, values, before):
            del values[0]
        if following and stint.end and len(values) > 1 and _is_early(claims, values[-1], stint.end, following):
            del values[-1]
        if not values:
            continue
        stint.identifiers[kind] = [(stint.start, values[0][1]), *values[1:]]
        if values[0][1] == before and not _is_confirmed(evidence, stint, kind, values[0]):
            stint.inherited.add(kind)
        before = values[-1][1]


def _claimed_during(claims: Claims, stint: Stint, following: Stint | None) -> list[tuple[date, str]]:
    """The values claimed while it was listed; failing any, the last just before it or the first just after."""
    opening = max((index for index, (day, _) in enumerate(claims) if day <= stint.start), default=0)
    values = _settled(claim for claim in claims[opening:] if claim[0] < (stint.end or date.max))
    if values:
        return values
    if stint.end:
        until = min(stint.end + PAIRING, following.start if following else date.max)
        values = _settled(claim for claim in claims[opening:] if claim[0] < until)[:1]
    dropped_lately = opening and claims[opening][0] >= stint.start - PAIRING
    return values or (_settled([claims[opening - 1]]) if dropped_lately else [])


def _settled(claims: Iterable[tuple[date, tuple[str, ...]]]) -> list[tuple[date, str]]:
    """One value at a time. A second value beside the one in force is no change, nor is a flip that returns."""
    values: list[tuple[date, str]] = []
    for day, claimed in claims:
        if len(set(claimed)) != 1 or (values and values[-1][1] == claimed[0]):
            continue
        if len(values) > 1 and values[-2][1] == claimed[0] and day - values[-1][0] <= PAIRING:
            values.pop()
        else:
            values.append((day, claimed[0]))
    return values


def _is_left_over(
    evidence: Evidence, stint: Stint, kind: str, values: list[tuple[date, str]], before: str | None
) -> bool:
    """Whether the first value is an earlier holder's, which the SEC replaced soon after this one arrived."""
    (since, first), (replaced, _) = values[:2]
    if replaced - stint.start > PAIRING:
        return False
    if first == before:
        # A newcomer's name can match a dead company's, so its row must have changed since, too.
        has_changed = any(old.issuer != new.issuer for day, old, new in stint.changes() if day <= replaced)
        return not (has_changed and _is_confirmed(evidence, stint, kind, values[0]))
    is_old = since < stint.start and stint.start > evidence.directory.days[0]
    return is_old and not _is_confirmed(evidence, stint, kind, values[0])


def _is_confirmed(evidence: Evidence, stint: Stint, kind: str, claim: tuple[date, str]) -> bool:
    """Whether the SEC ties a value to this stint: by a row that came with it, or by its name."""
    since, value = claim
    if stint.handover and (was := evidence.directory.value(stint.ticker, stint.start - DAY)):
        # The row that the SEC has may be the last holder's, unless that was the same issuer's.
        return kind == "cik" and issuer_key(was[0]) == stint.opening.issuer
    timeline = evidence.filers if kind == "cik" else evidence.funds
    looked = timeline.day_before(since)
    if looked and since >= stint.start - NEAR and timeline.value(stint.ticker, looked) is None:
        return True
    return stint.opening.issuer in filer_names(evidence, stint.ticker, value, stint.start, stint.start + PAIRING)


def _is_early(claims: Claims, last: tuple[date, str], end: date, following: Stint) -> bool:
    """Whether the last value is the next holder's, shown by the SEC before it took the ticker."""
    since, value = last
    is_theirs = [value] == [claimed for _, claimed in _claimed_during(claims, following, None)[:1]]
    return is_theirs and end - since <= PAIRING and following.handover is not None


def _attach_profiles(evidence: Evidence, stint: Stint, before: Stint | None) -> None:
    profiles = [profile for profile in evidence.profiles[stint.ticker] if stint.covers(profile.day)]
    for kind in (*FROM_PROFILES, "cik"):
        if kind in stint.identifiers and kind not in stint.inherited:
            continue
        stated = [profile for profile in profiles if getattr(profile, kind)]
        # One vendor speaks for each kind, so that two vendors' disagreement never reads as a change.
        source = max(stated, key=lambda p: (p.source.startswith("openfigi"), -p.day.toordinal()), default=None)
        if source:
            values = _settled((p.day, (getattr(p, kind),)) for p in stated if p.source == source.source)
            if kind == "cik" and values[0][1] == stint.last(kind):
                continue  # A vendor's CIK is a copy of the SEC's, and as stale.
            # Asked on the morning of a hand-over, a vendor may still answer for the last holder.
            if before and values[0][1] == before.last(kind) and (stint.handover or len(values) > 1):
                del values[0]
            if values:
                stint.identifiers[kind] = [(stint.start, values[0][1]), *values[1:]]
                stint.inherited.discard(kind)
