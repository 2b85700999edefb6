"""The demo's own state folder and settings, which share nothing with the live ones."""

import os
from datetime import datetime
from pathlib import Path

from tickerbook import clock
from tickerbook.errors import TickerbookError
from tickerbook.local.files import private_folder
from tickerbook.local.ports import LOOPBACK
from tickerbook.settings import ENV_FILE_SETTING, KEYED_VENDORS, Settings, load_settings

LAST_MOMENT = datetime(2022, 10, 29, 9, tzinfo=clock.NEW_YORK)
FINISHED = "finished"  # A file that marks a demo which ran to its end.
_LIVE_SETTINGS = ("TICKERBOOK_", "AIRFLOW_", "GITHUB_TOKEN", *(f"{vendor.upper()}_" for vendor in KEYED_VENDORS))


def home() -> Path:
    return private_folder(load_settings().home) / "demo"


def existing_home() -> Path:
    if not (home() / FINISHED).exists():
        raise TickerbookError("There is no sample yet. Run: tickerbook demo")
    return home()


def is_home(folder: Path) -> bool:
    """Whether a state folder is the demo's."""
    return folder.name == "demo" and (folder / FINISHED).exists()


def settings() -> Settings:
    return load_settings().model_copy(update={"home": existing_home(), "database_url": None})


def enter(sample_home: Path, sources_url: str = f"http://{LOOPBACK}:9") -> None:
    """Turn this process and its children to the sample: no live warehouse, no key, no vendor, and the sample's time."""
    for name in [name for name in os.environ if name.upper().startswith(_LIVE_SETTINGS)]:
        del os.environ[name]
    os.environ.update(
        {ENV_FILE_SETTING: os.devnull, clock.SHIFT_SETTING: clock.shift_to(LAST_MOMENT), "no_proxy": LOOPBACK},
        TICKERBOOK_HOME=str(sample_home),
        TICKERBOOK_SOURCES_URL=sources_url,
        TICKERBOOK_PACING="off",
        TICKERBOOK_CONTACT="Demo demo@example.com",
    )
