import os
import sys
import time
from datetime import timedelta

from tickerbook.local import housekeeping
from tickerbook.local.airflow_home import SINGLE_RUNS, airflow_home
from tickerbook.local.processes import Processes
from tickerbook.settings import load_settings
from tickerbook.warehouse.connection import connect, scalar


def test_a_components_log_outlives_a_restart_and_is_rotated(tmp_path, monkeypatch):
    (log := tmp_path / "talker.log").write_text("the crash\n")
    monkeypatch.setattr(housekeeping, "LARGEST_LOG", 100)
    with Processes(os.environ, tmp_path) as processes:
        processes.start("talker", [sys.executable, "-uc", "import time; print('x' * 200); time.sleep(60)"])
        while log.stat().st_size < 211:
            time.sleep(0.05)
        processes.check()
    assert (log.read_text(), (tmp_path / "talker.log.1").read_text()) == ("", f"the crash\n{'x' * 200}\n")


def test_old_history_and_task_logs_are_pruned(airflow):
    home = airflow_home(load_settings(), SINGLE_RUNS)
    (folder := home.folder / "logs" / "dag_id=old").mkdir(parents=True)
    for name, days in (("old.log", 31), ("new.log", 29)):
        (folder / name).touch()
        os.utime(folder / name, (time.time() - days * 86_400,) * 2)
    with connect(home.metadata_url) as conn:
        conn.execute(
            "INSERT INTO log (dttm, event) SELECT now() - age, 'aged' FROM unnest('{31 d, 29 d}'::interval[]) age"
        )
        housekeeping.prune_history(home, timedelta(days=30))
        assert scalar(conn, "SELECT count(*) FROM log WHERE event = 'aged'") == 1
    assert [path.name for path in folder.iterdir()] == ["new.log"]
