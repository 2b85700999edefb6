"""Finding the funds that are named like any company, such as Main Street Capital and Tri-Continental.

Their filings give them away. A closed-end fund is registered under the Investment Company Act and reports on that act's
forms. A business development company (BDC) elects to be one, and reports like a company under a file number that starts
with 814.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise

from tickerbook.trading_days import DAY
from tickerbook.universe.identity.evidence import NEAR, Days, SeenFiling
from tickerbook.universe.identity.securities import Details, Era, Security

ELECTION = "N-54A"  # A company becomes a BDC.
WITHDRAWAL = "N-54C"  # It stops being one.
DEREGISTRATION = "N-8F ORDR"  # The SEC's order that a registered fund has ceased to be one.
PROSPECTUS = "N-2"  # Both registered funds and BDCs file it.
# Only a registered fund files these. Banks and insurers file other forms that start with N, such as N-PX.
OF_A_REGISTERED_FUND = frozenset({"N-8A", "N-CSR", "N-CSRS", "N-CEN"})
FUND_FORMS = OF_A_REGISTERED_FUND | {ELECTION, WITHDRAWAL, DEREGISTRATION, PROSPECTUS}
ANNUAL_REPORTS = frozenset({"10-K", "20-F", "40-F"})
BDC_NUMBER = "814-"


def fund_days(filings: Sequence[SeenFiling]) -> list[Days]:
    """The days on which a filer was a fund, by what it had filed until each. Its filings come oldest first.

    Its first filing also speaks for the days before it. If that is a withdrawal or deregistration, it was a fund until
    then.
    """
    found: list[Days] = []
    status = _Status()
    for filing in filings:
        is_first = not status.has_filed
        was_fund = status.is_fund
        if not status.read(filing):
            continue
        if is_first and filing.form in (WITHDRAWAL, DEREGISTRATION):
            found.append(Days(date.min, filing.filed_on))
        elif status.is_fund and not was_fund:
            found.append(Days(date.min if is_first else filing.filed_on, date.max))
        elif was_fund and not status.is_fund:
            found[-1] = found[-1]._replace(end=filing.filed_on)
    return found


class _Status:
    """Whether a filer is a fund, by the filings that have been read so far."""

    def __init__(self) -> None:
        self.has_filed = False
        self._is_registered = False
        self._has_elected = False
        self._has_withdrawn = False
        self._reports_as_a_bdc = False

    @property
    def is_fund(self) -> bool:
        return self._is_registered or self._has_elected or self._reports_as_a_bdc

    def read(self, filing: SeenFiling) -> bool:
        """Take in the filer's next filing. Return whether it is of a form that says what the filer is."""
        if filing.form == ELECTION:
            self._has_elected = True
            self._has_withdrawn = False
        elif filing.form == WITHDRAWAL:
            self._has_elected = False
            self._has_withdrawn = True
            self._reports_as_a_bdc = False
        elif filing.form == DEREGISTRATION:
            self._is_registered = False
        elif filing.form in OF_A_REGISTERED_FUND or (filing.form == PROSPECTUS and not self.has_filed):
            self._is_registered = True
        elif filing.file_number.startswith(BDC_NUMBER):
            self._is_registered = False
            # A company can go on filing under that number after it has withdrawn its election.
            self._reports_as_a_bdc = not self._has_withdrawn
        elif filing.form in ANNUAL_REPORTS:
            # A BDC that never filed its withdrawal shows that it has stopped by reporting under another number.
            self._has_elected = self._has_elected and not self._reports_as_a_bdc
            self._is_registered = False
            self._reports_as_a_bdc = False
        else:
            return False
        self.has_filed = True
        return True


def with_funds(securities: Sequence[Security], filings: Mapping[str, Sequence[SeenFiling]]) -> list[Security]:
    """The securities, with each common stock's kind changed to `fund` on the days on which its filer was one.

    `filings` are by CIK.
    """
    days_by_cik = {cik: days for cik, own in filings.items() if (days := fund_days(own))}
    result = []
    for security in securities:
        if any(details.cik in days_by_cik for era in security.eras for details in era.all_details):
            result.append(replace(security, eras=tuple(_with_kinds(era, days_by_cik) for era in security.eras)))
        else:
            result.append(security)
    return result


def _with_kinds(era: Era, days_by_cik: Mapping[str, Sequence[Days]]) -> Era:
    """The era, with its details cut wherever its filer became or ceased to be a fund, and of kind `fund` between.

    An era is the time for which a security had one ticker. Its `details` are its latest name, kind, CIK and so on, and
    `earlier` has those before them, oldest first, as pairs of the day until which they held and the details.
    """
    start = era.valid_from or date.min
    end = era.valid_to or date.max
    # A change in the era's last week is ignored. A BDC that is taken over withdraws its election on that day, a morning
    # or two before the directory drops it.
    last_day_that_counts = max(start, end - NEAR - DAY)
    cuts = {until for until, _ in era.earlier}
    for details in era.all_details:
        for days in days_by_cik.get(details.cik or "", ()):
            cuts |= {day for day in (days.start, days.end) if start < day <= last_day_that_counts}
    timeline: list[tuple[date, Details]] = []  # In the form of `earlier`.
    last_details = None
    for since, until in pairwise([start, *sorted(cuts), end]):
        details = era.details_on(since)
        judged_on = min(since, last_day_that_counts)
        is_fund = any(days.start <= judged_on < days.end for days in days_by_cik.get(details.cik or "", ()))
        if is_fund and details.kind == "common":
            details = details._replace(kind="fund", is_spac=False)
        if details == last_details:
            timeline.pop()
        timeline.append((until, details))
        last_details = details
    *earlier, (_, latest) = timeline
    return era._replace(details=latest, earlier=tuple(earlier))
