"""The rules that propose a departure and an arrival as one security, each by one kind of evidence.

A *spell* is an unbroken run of days on which one holder had one ticker in the directory, Nasdaq's daily list. A
*departure* is a spell that ends, and an *arrival* one that starts. A pair's `lag` is the time from the one to the
other. A spell's `opening` and `closing` are its first and last names there, parsed. Their `family` is the kind, with
stocks and funds as one, called `shares`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from itertools import pairwise

from tickerbook.universe.identity.evidence import LONGEST_LAG, NEAR, EventLine, Evidence
from tickerbook.universe.identity.handovers import regular_tickers
from tickerbook.universe.identity.issuers import Issuers
from tickerbook.universe.identity.names import ShareClass
from tickerbook.universe.identity.neighbours import root_of
from tickerbook.universe.identity.pairs import AT_ONCE, TELLING_IDENTIFIERS, Pair
from tickerbook.universe.identity.renames import cite, renames_leading_to
from tickerbook.universe.identity.sighted_changes import sighted_renames
from tickerbook.universe.identity.spelling import without_separators
from tickerbook.universe.identity.spells import Spell, all_spells

SHORT_ABSENCE = "a short absence"
BANKRUPTCY_ITEM = "1.03"  # The item under which an 8-K reports a bankruptcy.


class Matches:
    """Proposes pairs for linking. One that looks likely but must not be linked goes to `on_doubt` instead."""

    def __init__(
        self,
        evidence: Evidence,
        spells: Mapping[str, Sequence[Spell]],
        issuers: Issuers,
        on_doubt: Callable[[Pair], None],
    ) -> None:
        self._evidence = evidence
        self._spells = spells
        self._issuers = issuers
        self._on_doubt = on_doubt
        self._sighted_renames = sighted_renames(evidence)
        everyone = all_spells(spells)
        self._departures = [spell for spell in everyone if spell.end]
        self._arrivals = [spell for spell in everyone if spell.start > evidence.directory.days[0]]

    def by_strength(self) -> list[Callable[[], Iterable[Pair]]]:
        """The rules, strongest first. Each is to be called once the ones before it have linked what they can."""
        return [
            partial(self._same_identifier, "figi", LONGEST_LAG),
            self._reported,
            partial(self._same_identifier, "isin", LONGEST_LAG),
            partial(self._same_identifier, "class_id", LONGEST_LAG),
            partial(self._same_identifier, "series_id", NEAR),
            partial(self._same_filer, AT_ONCE),
            partial(self._moved_to_filer, AT_ONCE),
            self._same_name,
            self._when_issued,
            self._same_ticker,
            partial(self._same_filer, NEAR),
            partial(self._moved_to_filer, NEAR),
            self._follows_its_issuer,
            partial(self._same_filer, LONGEST_LAG),
        ]

    def _sharing(
        self,
        departure_keys: Callable[[Spell], Iterable[object]],
        arrival_key: Callable[[Spell], object],
        longest_lag: timedelta,
    ) -> Iterator[tuple[Pair, object]]:
        """Each unlinked departure and arrival that share a key, such as a CIK, with that key.

        The arrival must come on the day of the departure, or at most `longest_lag` after it.
        """
        by_key: dict[object, list[Spell]] = defaultdict(list)
        for departure in self._departures:
            if departure.following is None:
                for key in set(departure_keys(departure)):
                    by_key[key].append(departure)
        for arrival in self._arrivals:
            if arrival.previous is not None:
                continue
            key = arrival_key(arrival)
            if not key:
                continue
            for departure in by_key.get(key, ()):
                pair = Pair(departure, arrival)
                if AT_ONCE <= pair.lag <= longest_lag and not self._is_next_on_its_ticker(pair):
                    yield pair, key

    def _is_next_on_its_ticker(self, pair: Pair) -> bool:
        """Whether the arrival is the next spell of the departure's own ticker.

        Such a pair is left to `_same_ticker`, since the SEC's row for a ticker can outlast its holder.
        """
        return pair.spells in pairwise(self._spells[pair.arrival.ticker])

    def _same_identifier(self, id_type: str, longest_lag: timedelta) -> Iterator[Pair]:
        """Pairs in which the arrival has the departure's FIGI, ISIN, fund class or fund series.

        GIGE became BYOB on 2022-08-09, and kept its series.
        """
        label = TELLING_IDENTIFIERS.get(id_type, "fund series")
        sharing = self._sharing(lambda old: [old.last(id_type)], lambda new: new.claimed(id_type), longest_lag)
        for pair, value in sharing:
            departure, arrival = pair.spells
            if departure.closing.is_when_issued:
                continue
            between = [each for each in self._spells[departure.ticker] if departure.start < each.start < arrival.start]
            if any(spell.last(id_type) == value for spell in between):
                continue  # The security came back under its old ticker meanwhile, so that later spell is the departure.
            if arrival.first(id_type) is None and pair.lag > AT_ONCE:
                continue  # The arrival's value may be left from its ticker's last holder, so only the same day counts.
            if id_type == "series_id" and pair.conflict():
                continue  # They are two share classes of one fund.
            yield pair._replace(why=f"same {label} {value}")

    def _reported(self) -> Iterator[Pair]:
        """Pairs for which a vendor reports a rename, or several in a row during days that we did not observe."""
        for arrival in self._arrivals:
            for renames in self._reported_ways_to(arrival):
                earliest = renames[-1]
                why = "; ".join(cite(rename) for rename in reversed(renames))
                for departure in self._spells.get(earliest.ticker, ()):
                    pair = Pair(departure, arrival, why)
                    held_it = departure.end and departure.start <= earliest.event_date <= departure.end + LONGEST_LAG
                    if held_it and -NEAR <= pair.lag <= LONGEST_LAG and pair.has_same_family:
                        yield pair

    def _reported_ways_to(self, arrival: Spell) -> list[list[EventLine]]:
        """Each way in which vendors say that an arrival came to its ticker: one rename, or several, latest first.

        A rename is left out if an earlier spell of the ticker began around its day or later, and so is what it reports.
        """
        renames = self._evidence.renames_to(arrival.ticker)
        if not renames:
            return []
        last_look = self._evidence.looked_before(arrival.start, arrival.first_listing) or date.min
        ways = [
            [rename]
            for rename in renames
            if last_look <= rename.event_date + LONGEST_LAG and rename.event_date <= arrival.start + NEAR
        ]
        in_a_row = renames_leading_to(self._evidence, arrival.ticker, last_look, arrival.start)
        if len(in_a_row) > 1:
            ways.append(in_a_row)
        # A spell that handed the ticker over to this arrival does not count as an earlier one.
        earlier_starts = [
            spell.start
            for spell in self._spells[arrival.ticker]
            if spell.start < arrival.start and spell.end != arrival.start
        ]
        return [way for way in ways if all(start < way[0].event_date - NEAR for start in earlier_starts)]

    def _same_filer(self, longest_lag: timedelta) -> Iterator[Pair]:
        """Pairs with one CIK, and kinds and classes that agree. FB became META on 2022-06-09 under CIK 1326801."""

        def arrival_cik(spell: Spell) -> str | None:
            cik = self._issuers.cik_at_start(spell)
            if cik is None and longest_lag == AT_ONCE:
                # A row left from the ticker's last holder counts if that filer leaves another ticker on this very day.
                return spell.claimed("cik")
            return cik

        return self._sharing_filer(arrival_cik, longest_lag, "same CIK {}, kind and class")

    def _moved_to_filer(self, longest_lag: timedelta) -> Iterator[Pair]:
        """Pairs in which the SEC first has the new ticker under another CIK, and soon moves it to the departure's.

        The first CIK can be a shell's, or that of an over-the-counter stock that had the ticker.
        """
        why = "the SEC moved it to the same CIK {}"
        return self._sharing_filer(lambda new: new.replacement("cik"), longest_lag, why)

    def _sharing_filer(
        self, arrival_cik: Callable[[Spell], str | None], longest_lag: timedelta, why: str
    ) -> Iterator[Pair]:
        """Pairs whose arrival has the departure's last CIK, where that is proof enough. The CIK is put into `why`."""
        for pair, cik in self._sharing(lambda old: [self._issuers.cik_at_end(old)], arrival_cik, longest_lag):
            if not pair.could_be_one or pair.departure.closing.is_when_issued:
                continue
            if self._filer_suffices(pair, str(cik)) and not self._went_elsewhere(pair):
                yield pair._replace(why=why.format(cik))

    def _went_elsewhere(self, pair: Pair) -> bool:
        """Whether the fails-to-deliver files show the departure taking some other symbol, in a gap before the arrival.

        A spin-off can take its parent's old name, and across a gap between directories it then looks like the parent.
        """
        departure, arrival = pair.spells
        last_look = self._evidence.looked_before(arrival.start, arrival.first_listing) or arrival.start
        if arrival.start - last_look <= NEAR:
            return False
        later_spans = self._sighted_renames.get(departure.ticker, ())
        new_symbols = {span.symbol for span in later_spans if last_look < span.start < arrival.start}
        return bool(new_symbols) and new_symbols.isdisjoint(without_separators(arrival.ticker))

    def _filer_suffices(self, pair: Pair, cik: str) -> bool:
        """Whether a shared CIK is enough to link a pair.

        A filer may have many funds, notes or preferreds, and replace one with another. On 2022-10-27 DWPP went and FTGS
        arrived, and they are two funds of one trust. So a fund must be its filer's only listing, and a note must have
        the same terms. Anything else but a stock needs the same terms if the two are over a week apart.
        """
        old = pair.departure.closing
        new = pair.arrival.opening
        if pair.differ("class_id") or (new.is_when_issued and pair.lag > AT_ONCE):
            return False
        if old.is_etf or new.is_etf:
            return not self._issuers.lists_others(cik, pair.departure, pair.arrival)
        has_same_terms = pair.has_same_class and old.share_class != ShareClass()
        if old.kind == "note":
            return has_same_terms
        return old.family == "shares" or pair.lag <= NEAR or has_same_terms

    def _with_same_name(self) -> Iterator[Pair]:
        """Pairs of one day with one issuer's name, and kinds and classes that agree, whatever their identifiers."""
        for pair, _ in self._sharing(lambda old: [old.closing.issuer], lambda new: new.opening.issuer, AT_ONCE):
            if pair.could_be_one and not self._went_elsewhere(pair):
                yield pair

    def _same_name(self) -> Iterator[Pair]:
        """Pairs of one day with the same name, kind and class. One whose identifiers disagree is only a doubt."""
        for pair in self._with_same_name():
            if pair.departure.closing.is_when_issued:
                continue
            if conflict := pair.conflict():
                self._on_doubt(pair._replace(why=f"same name, but another {conflict}"))
            elif pair.departure.closing.kind != "note" or pair.has_same_class:
                yield pair._replace(why="same name, kind and class")

    def _when_issued(self) -> Iterator[Pair]:
        """Pairs of a temporary when-issued ticker and its regular one, in either order.

        CEGVV became CEG on 2022-02-02. GSK went the other way, and was GSK.V for three days in July 2022.
        """
        by_ticker = [pair for pair, _ in self._sharing(_regular_tickers_of, lambda new: root_of(new.ticker), NEAR)]
        by_name = [
            pair for pair in self._with_same_name() if pair.departure.closing.is_when_issued and pair.has_same_class
        ]
        for pair in by_ticker + by_name:
            temporary, regular = pair.spells
            likeliest_ticker = regular_tickers(temporary.ticker)[0]
            # Where the regular ticker changed hands, its when-issued line may have stood for either holder.
            is_plain = regular.ticker == likeliest_ticker and regular.handover is None
            if pair.has_same_family and (is_plain or pair.has_same_name):
                yield pair._replace(why=f"the when-issued {temporary.ticker} becomes {regular.ticker}")
        for pair, _ in self._sharing(lambda old: [old.ticker], _likeliest_regular_ticker_of, AT_ONCE):
            if pair.has_same_family:
                yield pair._replace(why=f"{pair.departure.ticker} trades when issued as {pair.arrival.ticker}")

    def _same_ticker(self) -> Iterator[Pair]:
        """Pairs of a ticker's spell and its next one, where the same security came back."""
        for spells in self._spells.values():
            for departure, arrival in pairwise(spells):
                pair = Pair(departure, arrival)
                conflict = pair.conflict()
                why = self._why_back_despite(pair, conflict) if conflict else self._why_back(pair)
                if why:
                    yield pair._replace(why=why)

    def _why_back_despite(self, pair: Pair, conflict: str) -> str | None:
        """The evidence that a ticker's next spell is the same security, though its identifier `conflict` has changed.

        Only an absence of up to a week counts. A like name that does not explain the change is reported as a doubt.
        """
        if pair.lag > NEAR:
            return None
        if pair.has_same_name and conflict == "CIK":
            return "a holding company, after a short absence"
        if conflict != "FIGI" and pair.fund_likeness == "alike":
            return "a fund that moved to another trust, after a short absence"
        if pair.has_same_name:
            self._on_doubt(pair._replace(why=f"same name, but another {conflict}"))
        elif pair.fund_likeness in ("alike", "partly alike"):
            self._on_doubt(pair._replace(why=f"a like name, but another {conflict}"))
        return None

    def _why_back(self, pair: Pair) -> str | None:
        """The evidence that a ticker's next spell is the same security, where no identifier has changed.

        Within a week, a like kind or name is enough. Later it takes the same name or identifier: CVU left on
        2022-05-20, and was back on 10-05. A return after a bankruptcy is reported as a doubt.
        """
        old = pair.departure.closing
        new = pair.arrival.opening
        is_of_like_kind = pair.has_same_family and old.is_etf == new.is_etf
        if pair.lag <= NEAR and (is_of_like_kind or not pair.has_unlike_names):
            return SHORT_ABSENCE
        if filed_on := self._bankruptcy_between(pair):
            self._on_doubt(pair._replace(why=f"the same filer, but it reported a bankruptcy on {filed_on}"))
            return None
        if pair.has_same_name and not old.share_class.contradicts(new.share_class):
            return "relisted under the same name"
        if pair.has_same_family and (identifier := pair.shared_identifier()):
            return f"relisted with the same {identifier}"
        return None

    def _bankruptcy_between(self, pair: Pair) -> date | None:
        """The day on which a relisted stock's filer reported a bankruptcy, from around its delisting until its return.

        Most plans cancel the old stock. Gulfport left Nasdaq in 2020, and the stock that had its ticker on NYSE
        in 2021 was a new one. Only the same FIGI or ISIN shows that a stock came through, and then this gives None.
        """
        departure, arrival = pair.spells
        if departure.end is None or departure.closing.family != "shares" or pair.share("figi") or pair.share("isin"):
            return None
        if not (pair.has_same_name or pair.shared_identifier()):
            return None
        last_seen = self._evidence.looked_before(departure.end) or departure.end
        for filing in self._evidence.filings.get(departure.last("cik") or "", ()):
            if BANKRUPTCY_ITEM in filing.items and last_seen - LONGEST_LAG <= filing.filed_on <= arrival.start + NEAR:
                return filing.filed_on
        return None

    def _follows_its_issuer(self) -> Iterator[Pair]:
        """Pairs of warrants, rights or preferreds that change their name and ticker on the day that their stock does.

        The SEC's file often lacks such securities, so no CIK links them.
        """
        new_names = self._new_names_of_renamed_stocks()

        def new_name_of_its_stock(departure: Spell) -> list[str | None]:
            if departure.closing.kind not in ("warrant", "preferred", "right"):
                return []
            return [new_names.get((departure.closing.issuer, departure.end))]

        for pair, _ in self._sharing(new_name_of_its_stock, lambda new: new.opening.issuer, AT_ONCE):
            if pair.could_be_one and not pair.conflict():
                yield pair._replace(why="renamed with its issuer's stock")

    def _new_names_of_renamed_stocks(self) -> dict[tuple[str, date | None], str]:
        """For each stock that is linked to another ticker of the day before: its issuer's new name, by old name and
        day.
        """
        new_names: dict[tuple[str, date | None], str] = {}
        for stock in self._arrivals:
            old = stock.previous
            if old is None or old.end != stock.start or old.ticker == stock.ticker:
                continue
            if stock.opening.family == "shares" and old.closing.issuer:
                new_names[old.closing.issuer, stock.start] = stock.opening.issuer
        return new_names


def _regular_tickers_of(spell: Spell) -> list[str]:
    """The tickers that a when-issued spell may stand for, likeliest first. Any other spell has none."""
    is_temporary = spell.closing.is_when_issued or spell.ticker.endswith(".V")
    return regular_tickers(spell.ticker) if is_temporary else []


def _likeliest_regular_ticker_of(spell: Spell) -> str | None:
    tickers = _regular_tickers_of(spell)
    return tickers[0] if tickers else None
