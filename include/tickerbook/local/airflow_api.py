"""The few calls of Airflow's REST API that starting up needs."""

from typing import Any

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

    def trigger(self, dag_id: str) -> None:
        self.call("POST", f"dags/{dag_id}/dagRuns", {"logical_date": None})

    def is_running(self, dag_id: str) -> bool:
        return self._has_run(dag_id, "queued", "running")

    def has_finished_a_run(self, dag_id: str) -> bool:
        return self._has_run(dag_id, "success", "failed")

    def _has_run(self, dag_id: str, *states: str) -> bool:
        query = "&".join(f"state={state}" for state in states)
        return bool(self.call("GET", f"dags/{dag_id}/dagRuns?{query}")["dag_runs"])
