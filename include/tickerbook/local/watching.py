"""Telling the user how a DAG's run is getting on, in plain lines that suit both a terminal and a log file."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tickerbook.errors import TickerbookError
from tickerbook.local.airflow_api import AirflowApi

# Seconds between two looks at the tasks, between two readings of their logs, and before the same line is said again.
LOOK_EVERY, READ_EVERY, REPEAT_AFTER = 5, 30, 300
FINISHED = ("success", "skipped", "failed", "upstream_failed", "removed")
LONGEST_LINE = 200


@dataclass
class Watch:
    api: AirflowApi
    dag_id: str
    label: str  # Such as "step 1 of 4".
    tell: Callable[[str], None]
    _looked_at: float = float("-inf")
    _read_at: float = float("-inf")
    _read_tasks: set[str] = field(default_factory=set)
    _told_at: float = float("-inf")
    _told_line: str = ""

    def has_ended(self) -> bool:
        """Whether no run is under way. Meant to be asked again and again, since it also tells of the progress."""
        if not self.api.is_running(self.dag_id):
            return True
        if time.monotonic() - self._looked_at >= LOOK_EVERY:
            self._looked_at = time.monotonic()
            self._look()
        return False

    def _look(self) -> None:
        tasks = self.api.tasks_of_current_run(self.dag_id)
        at_work = sorted((task for task in tasks if task["state"] in ("running", "up_for_retry")), key=_name)
        names, now = set(map(_name, at_work)), time.monotonic()
        has_new_task = bool(names - self._read_tasks)
        if not tasks or (now - self._read_at < READ_EVERY and not has_new_task):
            return
        self._read_at, self._read_tasks = now, names
        done = sum(task["state"] in FINISHED for task in tasks)
        doing = "; ".join(map(self._describe, at_work)) or "Waiting for the next task."
        line = f"{self.label}, {done} of {len(tasks)} tasks done. {doing}"
        if line != self._told_line or now - self._told_at >= REPEAT_AFTER:
            self.tell(f"  {time.strftime('%H:%M:%S')} {line}")
            self._told_at, self._told_line = now, line

    def _describe(self, task: Mapping[str, Any]) -> str:
        if task["state"] == "up_for_retry":
            return f"{_name(task)} has failed, and is tried again"
        return f"{_name(task)}: {self._last_logged(task) or 'running'}"

    def _last_logged(self, task: Mapping[str, Any]) -> str | None:
        """The last line that our own code has logged in a task, such as "sec_fails: 12 of 340"."""
        try:
            entries = self.api.task_log(task)
        except TickerbookError:  # Another Airflow may keep its logs from this login, which must not stop the start.
            return None
        for entry in reversed(entries):
            if isinstance(entry, dict) and str(entry.get("logger")).startswith("tickerbook."):
                return str(entry["event"]).partition("\n")[0][:LONGEST_LINE]
        return None


def _name(task: Mapping[str, Any]) -> str:
    return str(task["task_id"])
