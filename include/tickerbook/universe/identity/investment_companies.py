"""Funds that are named like any company, such as Main Street Capital and Tri-Continental.

Their filings give them away. A closed-end fund is registered under the Investment Company Act and reports on that act's
forms. A business development company elects to be one, and reports like a company under a file number that starts 814.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise

from tickerbook.universe.identity.evidence import NEAR, Days, SeenFiling
from tickerbook.universe.identity.securities import Details, Era, Security

ELECTION, WITHDRAWAL, DEREGISTRATION, PROSPECTUS = "N-54A", "N-54C", "N-8F ORDR", "N-2"
# Only a registered fund files these. Banks and insurers file other forms that start with N, such as N-PX.
OF_A_REGISTERED_FUND = frozenset({"N-8A", "N-CSR", "N-CSRS", "N-CEN"})
FUND_FORMS = OF_A_REGISTERED_FUND | {ELECTION, WITHDRAWAL, DEREGISTRATION, PROSPECTUS}
ANNUAL_REPORTS = frozenset({"10-K", "20-F", "40-F"})
BDC_NUMBER = "814-"


def fund_days(filings: Sequence[SeenFiling]) -> list[Days]:
    """The days on which a filer was a fund, by what it had filed until each. Its filings come oldest first.

    Its first filing also speaks for the days before it.
    """
    found: list[Days] = []
    status = _Status()
    for filing in filings:
        is_first, was_fund = not status.has_filed, status.is_fund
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
    def __init__(self) -> None:
        self.has_filed = False
        self._is_registered = self._has_elected = self._has_withdrawn = self._reports_as_a_bdc = False

    @property
    def is_fund(self) -> bool:
        return self._is_registered or self._has_elected or self._reports_as_a_bdc

    def read(self, filing: SeenFiling) -> bool:
        """Return whether the filing says anything of what its filer is."""
        if filing.form == ELECTION:
            self._has_elected, self._has_withdrawn = True, False
        elif filing.form == WITHDRAWAL:
            self._has_elected, self._has_withdrawn, self._reports_as_a_bdc = False, True, False
        elif filing.form == DEREGISTRATION:
            self._is_registered = False
        elif filing.form in OF_A_REGISTERED_FUND or (filing.form == PROSPECTUS and not self.has_filed):
            self._is_registered = True
        elif filing.file_number.startswith(BDC_NUMBER):
            # A company can go on filing under that number after it has withdrawn its election.
            self._is_registered, self._reports_as_a_bdc = False, not self._has_withdrawn
        elif filing.form in ANNUAL_REPORTS:
            # A BDC that never filed its withdrawal shows the change by its number.
            self._has_elected = self._has_elected and not self._reports_as_a_bdc
            self._is_registered = self._reports_as_a_bdc = False
        else:
            return False
        self.has_filed = True
        return True


def with_funds(securities: Sequence[Security], filings: Mapping[str, Sequence[SeenFiling]]) -> list[Security]:
    """Common stock is of kind `fund` on the days on which its filer was one."""
    days_by_cik = {cik: days for cik, own in filings.items() if (days := fund_days(own))}
    result = []
    for security in securities:
        if any(era.details.cik in days_by_cik or era.first_details.cik in days_by_cik for era in security.eras):
            result.append(replace(security, eras=tuple(_with_kinds(era, days_by_cik) for era in security.eras)))
        else:
            result.append(security)
    return result


def _with_kinds(era: Era, days_by_cik: Mapping[str, Sequence[Days]]) -> Era:
    start, end = era.valid_from or date.min, era.valid_to or date.max
    ciks = {details.cik or "" for details in (era.details, *(was for _, was in era.earlier))}
    edges = {edge for cik in ciks for days in days_by_cik.get(cik, ()) for edge in days}
    # A BDC that is taken over withdraws its election on that day, a morning or two before the directory drops it.
    cuts = {edge for edge in edges if start < edge < end - NEAR} | {until for until, _ in era.earlier}
    timeline: list[tuple[date, Details]] = []
    for since, until in pairwise([start, *sorted(cuts), end]):
        details = next((was for day, was in era.earlier if since < day), era.details)
        is_fund = any(days.start <= since < days.end for days in days_by_cik.get(details.cik or "", ()))
        if is_fund and details.kind == "common":
            details = details._replace(kind="fund", is_spac=False)
        if timeline and timeline[-1][1] == details:
            timeline.pop()
        timeline.append((until, details))
    return era._replace(details=timeline[-1][1], earlier=tuple(timeline[:-1]))
