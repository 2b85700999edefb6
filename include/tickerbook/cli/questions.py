"""What a first start asks on a terminal. Each answer is saved as a setting, so it is asked once."""

import json
import sys
from contextlib import suppress

import typer
from pydantic import ValidationError

from tickerbook.cli.output import say
from tickerbook.errors import TickerbookError
from tickerbook.filings.reads.companies import LOAD
from tickerbook.filings.sources.company_facts import SOURCE as COMPANY_FACTS
from tickerbook.local.files import write_private
from tickerbook.settings import Settings, load_settings, own_env_file
from tickerbook.universe.reads.coverage import LOAD_HISTORY

HISTORY = """\
tickerbook can load history back to August 2018, and every stock's prices since February 2021, dead ones included, with
no key. That downloads about 3 GB, needs about 4 GB of disk, and takes half an hour or more.
  - Daily copies of Nasdaq's directory, from github.com/jonfriesen/symbol-list-data, which states no licence.
  - Copies of the SEC's ticker files, from jadchaar/sec-cik-mapper and john-friedman/datamule-data (MIT).
  - The SEC's fails-to-deliver files and filers' names. These are public, but CUSIP Global Services claims the CUSIPs in
    them, and says that storing or passing them on may need its licence.
  - FINRA's daily short volume, under the terms of finra.org.
  - Three indices' members, from fja05680/sp500, jmccarrell/n100tickers and unliftedq/index-constitution (MIT).
  - Daily copies of Nasdaq's screener, from github.com/{screener_archive}, which states no licence.
You can also load it later, but only now does each of its days count as known on that day."""
FILINGS = """\
tickerbook can load the statements that companies have filed with the SEC since 2009, dead ones included, with no key.
That is public data. It downloads 1.4 GB now and again each month, and needs about 6 GB of disk."""


def with_contact(settings: Settings, *, may_ask: bool = True) -> Settings:
    if settings.contact or settings.is_disabled("sec"):
        return settings
    why = "The SEC requires a name and an email address in each request, and renames need the SEC."
    if not (may_ask and sys.stdin.isatty()):
        raise TickerbookError(
            f"{why} Set TICKERBOOK_CONTACT='Your Name you@example.com', or TICKERBOOK_DISABLED_SOURCES=sec."
        )
    say(why)
    while True:
        contact = typer.prompt("Your name and email address", err=True).strip()
        with suppress(ValidationError):
            if "@" in contact and Settings(contact=contact):
                break
        say("That needs an email address, and only ASCII letters.")
    return _saving("TICKERBOOK_CONTACT", json.dumps(contact))


def wants_history(settings: Settings, *, may_ask: bool = True) -> bool:
    otherwise = f"No history is loaded, since TICKERBOOK_LOAD_HISTORY is not set. {LOAD_HISTORY}"
    offer = HISTORY.format(screener_archive=settings.screener_archive)
    return _wants(settings.load_history, "TICKERBOOK_LOAD_HISTORY", offer, otherwise, may_ask=may_ask)


def wants_filings(settings: Settings, *, may_ask: bool = True) -> bool:
    otherwise = f"No filings are loaded, since TICKERBOOK_LOAD_FILINGS is not set. {LOAD}"
    is_off = settings.is_disabled(COMPANY_FACTS)
    return not is_off and _wants(settings.load_filings, "TICKERBOOK_LOAD_FILINGS", FILINGS, otherwise, may_ask=may_ask)


def _wants(answer: bool | None, setting: str, offer: str, otherwise: str, *, may_ask: bool) -> bool:
    if answer is None and may_ask and sys.stdin.isatty():
        say(offer)
        answer = typer.confirm("Load it now?", default=True, err=True)
        _saving(setting, "yes" if answer else "no")
    elif answer is None:
        say(otherwise)
    return bool(answer)


def _saving(name: str, value: str) -> Settings:
    file = own_env_file()
    earlier = file.read_text(encoding="utf-8").rstrip() + "\n" if file.exists() else ""
    write_private(file, f"{earlier}{name}={value}\n")
    say(f"Saved in {file}.")
    return load_settings()
