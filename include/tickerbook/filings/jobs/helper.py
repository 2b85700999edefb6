"""A process that lands some shards of the zip for `members.land_all_members`, which meets any failure again itself."""

import json
import os
import signal
import sys
from contextlib import suppress

import psycopg

from tickerbook.core.run import start_run
from tickerbook.errors import NoRoomError
from tickerbook.filings.jobs.members import land_members
from tickerbook.filings.sources.facts_zip import FactsZip, zip_download
from tickerbook.settings import Settings


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent ends its helpers.
    job, run_id, url, given, shards, parent = json.load(sys.stdin)
    settings = Settings(**given)

    def stop_if_orphaned() -> None:
        if os.getppid() != parent:
            sys.exit(1)

    with (
        suppress(psycopg.OperationalError, NoRoomError),
        start_run(job, settings, url, run_id) as run,
        zip_download(settings).path.open("rb") as file,
    ):
        land_members(run, FactsZip(file, settings.max_body_mb), shards, stop_if_orphaned)


if __name__ == "__main__":
    main()
