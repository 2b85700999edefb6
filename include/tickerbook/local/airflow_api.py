"""The few calls of Airflow's REST API that starting up needs."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import requests

from tickerbook.errors import TickerbookError


class AirflowApi:
    def __init__(self, address: str, user: str, password: str) -> None:
        self.address = address
        self._login = {"username": user, "password": password}
        self._session = requests.Session()
        self._session.trust_env = False  # Never through a proxy.

    def is_healthy(self) -> bool:
        try:
            health = self._session.get(f"{self.address}/api/v2/monitor/health", timeout=10).json()
        except requests.RequestException:
            return False
        return all(health[part]["status"] == "healthy" for part in ("metadatabase", "scheduler", "dag_processor"))

    def call(self, method: str, path: str, payload: Any = None) -> Any:
        try:
            response = self._session.request(method, f"{self.address}/api/v2/{path}", json=payload, timeout=60)
            if response.status_code in (401, 403):
                token = self._session.post(f"{self.address}/auth/token", json=self._login, timeout=60)
                token.raise_for_status()
                self._session.headers["Authorization"] = f"Bearer {token.json()['access_token']}"
                response = self._session.request(method, f"{self.address}/api/v2/{path}", json=payload, timeout=60)
            response.raise_for_status()
        except requests.RequestException as error:
            raise TickerbookError(f"Airflow's API failed: {error}") from None
        return response.json() if response.content else None

    def dags(self) -> dict[str, Any]:
        return {dag["dag_id"]: dag for dag in self.call("GET", "dags?tags=tickerbook&limit=100")["dags"]}

    def unpause(self, dag_id: str) -> None:
        self.call("PATCH", f"dags/{dag_id}", {"is_paused": False})

    def trigger(self, dag_id: str, params: Mapping[str, Any] = {}) -> None:
        self.call("POST", f"dags/{dag_id}/dagRuns", {"logical_date": None, "conf": dict(params)})

    def is_running(self, dag_id: str) -> bool:
        return bool(self._runs(dag_id, "queued", "running"))

    def has_finished_a_run(self, dag_id: str) -> bool:
        return bool(self._runs(dag_id, "success", "failed"))

    def was_triggered(self, dag_id: str) -> bool:
        return dag_id in self.dags() and bool(self._runs(dag_id))

    def tasks_of_current_run(self, dag_id: str) -> list[Any]:
        """Empty while no run is under way. Each of our DAGs has one run at a time."""
        if not (runs := self._runs(dag_id, "running")):
            return []
        path = f"dags/{dag_id}/dagRuns/{quote(runs[0]['dag_run_id'])}/taskInstances?limit=100"
        return list(self.call("GET", path)["task_instances"])

    def task_log(self, task: Mapping[str, Any]) -> list[Any]:
        """The entries of its latest try, oldest first."""
        path = f"dags/{task['dag_id']}/dagRuns/{quote(task['dag_run_id'])}/taskInstances/{task['task_id']}"
        return list(self.call("GET", f"{path}/logs/{task['try_number']}?map_index={task['map_index']}")["content"])

    def _runs(self, dag_id: str, *states: str) -> list[Any]:
        query = "&".join(f"state={state}" for state in states)
        return list(self.call("GET", f"dags/{dag_id}/dagRuns?{query}")["dag_runs"])
