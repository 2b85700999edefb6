"""The demo's own state folder, settings and clock, which share nothing with the live ones.

The sample's clock runs only while a program works on the sample, and the next program goes on from where it stopped.
If it went back, a run in the UI would be older than one that had already landed, and so would change nothing.
"""

import atexit
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tickerbook import clock
from tickerbook.errors import TickerbookError
from tickerbook.local.files import private_folder, whole_file
from tickerbook.local.ports import LOOPBACK
from tickerbook.settings import ENV_FILE_SETTING, KEYED_VENDORS, Settings, load_settings

LAST_MOMENT = datetime(2022, 10, 29, 9, tzinfo=clock.NEW_YORK)  # Where the story ends, and the clock starts.
FINISHED = "finished"  # A file that marks a demo which ran to its end.
CLOCK = "clock"  # A file with the latest moment that the sample's clock has reached.
_LIVE_SETTINGS = ("TICKERBOOK_", "AIRFLOW_", "GITHUB_TOKEN", *(f"{vendor.upper()}_" for vendor in KEYED_VENDORS))


def home() -> Path:
    return private_folder(load_settings().home) / "demo"


def is_entered() -> bool:
    """Whether this process works on the sample."""
    return is_home(Path(os.environ.get("TICKERBOOK_HOME", "")))


def existing_home() -> Path:
    if not (home() / FINISHED).exists():
        raise TickerbookError("There is no sample yet. Run: tickerbook demo")
    return home()


def is_home(folder: Path) -> bool:
    """Whether a state folder is the demo's."""
    return folder.name == "demo" and (folder / FINISHED).exists()


def settings() -> Settings:
    return load_settings().model_copy(update={"home": existing_home(), "database_url": None})


def resumes_at(sample_home: Path) -> datetime:
    """The moment from which the sample's clock goes on."""
    try:
        return datetime.fromisoformat((sample_home / CLOCK).read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return LAST_MOMENT


def is_ready(sample_home: Path) -> bool:
    """Whether the sample has been played, and is still on its last day. After that day its tables turn stale."""
    is_on_last_day = clock.new_york_day(resumes_at(sample_home)) == LAST_MOMENT.date()
    return (sample_home / FINISHED).exists() and is_on_last_day


def save_clock(sample_home: Path, moment: datetime) -> None:
    """Note that the clock has reached a moment, unless another program has taken it further."""
    if moment > resumes_at(sample_home):
        with whole_file(sample_home / CLOCK, overwrite=True) as file:
            file.write(moment.isoformat().encode())


def enter(sample_home: Path, sources_url: str = f"http://{LOOPBACK}:9") -> None:
    """Turn this process and its children to the sample: no live warehouse, no key, no vendor, and the sample's time."""
    for name in [name for name in os.environ if name.upper().startswith(_LIVE_SETTINGS)]:
        del os.environ[name]
    shift = clock.shift_to(resumes_at(sample_home))
    atexit.register(_save_clock_at_exit, sample_home, timedelta(seconds=float(shift)))
    os.environ.update(
        {ENV_FILE_SETTING: os.devnull, clock.SHIFT_SETTING: shift, "no_proxy": LOOPBACK},
        TICKERBOOK_HOME=str(sample_home),
        TICKERBOOK_SOURCES_URL=sources_url,
        TICKERBOOK_PACING="off",
        TICKERBOOK_CONTACT="Demo demo@example.com",
    )


def _save_clock_at_exit(sample_home: Path, shift: timedelta) -> None:
    with suppress(OSError, TickerbookError):  # The folder may be gone by now, or be read-only.
        save_clock(sample_home, datetime.now(UTC) + shift)
