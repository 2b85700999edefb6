"""A disk that is nearly full. Its free space is what the test grants, less what lies in the folder of downloads."""

from types import SimpleNamespace

import pytest

from tests.filings.reports import CIK, yearly
from tests.operating.conftest import invoke
from tickerbook.cli.first_loads import Loads, choose_loads
from tickerbook.disk import RESERVE_MB
from tickerbook.errors import TickerbookError, UnreadError
from tickerbook.filings.jobs.build import build_all, catch_up
from tickerbook.local.ports import free_port
from tickerbook.sandbox.filings import ZIP, company_facts, ranged, zipped
from tickerbook.sandbox.server import Reply
from tickerbook.settings import load_settings

MB = 1 << 20
BODY = b"\0" * (20 * MB) + zipped({CIK: company_facts(CIK, [yearly(2020, 5)])})
UNREAD = "SELECT detail FROM ops.issues WHERE kind = 'unread' AND closed_at IS NULL"


class Disk:
    def __init__(self, downloads):
        self.downloads, self.size_mb, self.most_held = downloads, 100_000, 0
        self.taken_by_others = lambda held: 0

    def held(self):
        return sum(file.stat().st_size for file in self.downloads.glob("*.zip"))

    def usage(self, _):
        self.most_held = max(self.most_held, held := self.held())
        return SimpleNamespace(free=self.size_mb * MB - held - self.taken_by_others(held))


@pytest.fixture
def disk(tmp_path, monkeypatch, sandbox):
    monkeypatch.setenv("TICKERBOOK_HOME", str(tmp_path / "home"))
    disk = Disk(tmp_path / "home" / "downloads")
    monkeypatch.setattr("shutil.disk_usage", disk.usage)
    sandbox.serve(ZIP, lambda call: ranged(call, BODY))
    return disk


def test_a_zip_that_does_not_fit_is_not_begun_and_a_later_night_loads_it(disk, run_dag, new_run, rows):
    disk.size_mb = RESERVE_MB + 15
    run_dag("filings_build")
    ((detail,),) = rows(UNREAD)
    assert "has only 315 MB free: 21 MB are needed, and 300 MB must stay free" in detail
    assert disk.most_held == 0
    disk.size_mb = 100_000
    catch_up(new_run())
    assert (rows("SELECT value FROM filings.statements WHERE item = 'revenue'"), rows(UNREAD)) == ([(5,)], [])


def test_a_download_of_no_stated_length_stops_at_the_reserve_and_gives_its_room_back(disk, sandbox, run):
    disk.size_mb = RESERVE_MB + 15
    sandbox.serve(ZIP, Reply(b"\0" * MB, delivery="endless"))
    # The socket decides how large each chunk is, so the last one ends anywhere in the fifteenth megabyte or at its end.
    with pytest.raises(UnreadError, match=r"has only 315 MB free: more than 1[45] MB are needed"):
        build_all(run)
    assert (disk.most_held <= 15 * MB, disk.held()) == (True, 0)


def test_a_download_stops_when_something_else_fills_the_disk(disk, run):
    disk.size_mb = RESERVE_MB + 30
    disk.taken_by_others = lambda held: 20 * MB if held > 5 * MB else 0
    with pytest.raises(UnreadError, match="21 MB are needed"):
        build_all(run)
    assert (disk.most_held <= 6 * MB, disk.held()) == (True, 0)


def test_an_earlier_runs_part_gives_up_the_reserve_even_while_the_sec_is_down(disk, sandbox, run):
    disk.downloads.mkdir(parents=True)
    (disk.downloads / "companyfacts.zip").write_bytes(BODY[: 10 * MB])
    disk.size_mb = RESERVE_MB + 5
    sandbox.fail(ZIP)
    with pytest.raises(UnreadError):
        build_all(run)
    assert disk.held() == 0


@pytest.fixture
def wants_all(monkeypatch):
    for name in ("HISTORY", "FILINGS"):
        monkeypatch.setenv(f"TICKERBOOK_LOAD_{name}", "yes")


@pytest.mark.long
def test_a_first_start_that_does_not_fit_is_refused_before_any_load(disk, wants_all, sandbox, monkeypatch):
    disk.size_mb = 5 * 1024
    said = []
    monkeypatch.setattr("tickerbook.cli.first_loads.say", lambda line, *_: said.append(line))
    with pytest.raises(TickerbookError, match="TICKERBOOK_LOAD_HISTORY=no or TICKERBOOK_LOAD_FILINGS=no"):
        invoke("up", "--port", free_port())
    assert "about 10.6 GB" in said[0] and "has 5.0 GB free" in said[0] and "6.0 GB for filings" in said[0]
    assert sandbox.calls == []


@pytest.mark.parametrize(
    ("free_gb", "is_external", "is_first", "runs_here", "filings", "says"),
    [
        (20, False, True, True, True, "prices add up to 8.2 GB to the database.\n"),
        (12, False, True, True, True, "their load will stop"),
        (4, True, True, True, True, "server needs about 8.0 GB"),
        (1, True, True, False, True, "If the workers use this disk"),
        (3, False, False, True, False, "filings are left for a later start"),
    ],
)
def test_other_starts_go_on_and_are_told(
    disk, wants_all, url, monkeypatch, capsys, free_gb, is_external, is_first, runs_here, filings, says
):
    disk.size_mb = free_gb * 1024
    monkeypatch.setattr("tickerbook.cli.first_loads.has_catalogs", lambda _: not is_first)
    settings = load_settings() if is_external else load_settings().model_copy(update={"database_url": None})
    new_airflow = SimpleNamespace(was_triggered=lambda _: False)
    assert choose_loads(settings, new_airflow, url, runs_here=runs_here) == Loads(is_first, is_first, filings)
    assert says in capsys.readouterr().err
