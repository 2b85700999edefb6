"""docker-compose.yaml's services as plain processes, with its own commands, environments and health checks."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import requests
import yaml
from dotenv import dotenv_values

from tickerbook.local.airflow_home import DAGS_FOLDER
from tickerbook.local.ports import LOOPBACK, free_port
from tickerbook.warehouse.connection import connect

ROOT = Path(__file__).resolve().parents[2]
COMPOSE_FILE = ROOT / "docker-compose.yaml"


def make_secrets(folder):
    for name in ("Makefile", ".env.example", COMPOSE_FILE.name):
        shutil.copy(ROOT / name, folder)
    subprocess.run(["make", "secrets", f"PYTHON={sys.executable}"], cwd=folder, check=True, capture_output=True)
    return dotenv_values(folder / ".env")


def interpolated(text, values):
    def value(found):
        name, operator, otherwise = found.groups()
        return "$" if name is None else values[name] if operator == "?" else values.get(name) or otherwise

    return re.sub(r"\$\$|\$\{(\w+):([?-])([^}]*)\}", value, text)


def until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.5)
    return result


def console_page(address, password, path, user="admin"):
    """The page for that user. It must refuse a stranger."""
    assert requests.get(f"{address}/tickerbook/{path}").status_code == 401
    token = requests.post(f"{address}/auth/token", json={"username": user, "password": password}).json()
    page = requests.get(f"{address}/tickerbook/{path}", headers={"Authorization": f"Bearer {token['access_token']}"})
    assert page.status_code == 200, page.text
    return page.text


class Deployment:
    """Each host and port becomes a loopback port, and each PostgreSQL service a database of `server`."""

    def __init__(self, folder, server, environment):
        self.folder, self.server, self.environment = folder, server, environment
        self.port, self.redis_port, self.processes = free_port(), free_port(), {}
        self.secrets = make_secrets(folder) | {"TICKERBOOK_PORT": str(self.port)} | environment
        text = interpolated(json.dumps(yaml.safe_load(COMPOSE_FILE.read_text())), self.secrets)
        text = text.replace("/opt/airflow", str(folder))
        with connect(server.url("postgres")) as conn:
            ports = {"warehouse:5432": conn.info.port, "airflow-db:5432": conn.info.port}
        for address, port in (ports | {"redis:6379": self.redis_port, "api-server:8080": self.port}).items():
            text = re.sub(f"(?<=[@/]){address}", f"{LOOPBACK}:{port}", text)
        self.services = json.loads(text.replace("redis-cli", f"redis-cli -p {self.redis_port}"))["services"]

    def up(self):
        """Start each service once what it depends on is ready."""
        started = set()

        def start(name):
            if name not in started:
                started.add(name)
                for needed, how in self.services[name].get("depends_on", {}).items():
                    start(needed)
                    self.wait_for(needed, how["condition"])
                self._start(name)

        for name in self.services:
            start(name)

    def wait_for(self, name, condition):
        for replica in self.replicas(name):
            process = self.processes[replica]
            if condition == "service_completed_successfully":
                assert process.wait(900) == 0, self.log(replica)
            else:
                until(lambda replica=replica, process=process: process.poll() is not None or self.is_healthy(replica))
                assert process.poll() is None, self.log(replica)

    def replicas(self, name):
        return [replica for replica in self.processes if replica.rpartition("-")[0] == name]

    def is_healthy(self, replica):
        kind, *command = self.services[replica.rpartition("-")[0]]["healthcheck"]["test"]
        return self.exec(replica, *(["sh", "-c"] if kind == "CMD-SHELL" else []), *command).returncode == 0

    def exec(self, replica, *command):
        return subprocess.run(command, **self._place(replica), capture_output=True, text=True, timeout=600)

    def log(self, replica):
        return (self.folder / replica / "output.log").read_text()

    def pids(self, replica):
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(self.processes[replica].pid)
            return [process.pid for process in (parent, *parent.children(recursive=True))]
        return []

    def kill(self, replica):
        """As when its machine loses power: every process at once, with no goodbye."""
        if self.processes[replica].poll() is None:
            for pid in self.pids(replica):
                with suppress(psutil.NoSuchProcess):
                    psutil.Process(pid).kill()
            self.processes[replica].wait()

    def down(self):
        for replica in reversed(self.processes):
            self.kill(replica)

    def _start(self, name):
        service = self.services[name]
        if service.get("image", "").startswith("postgres"):
            user, password = (service["environment"][f"POSTGRES_{part}"] for part in ("USER", "PASSWORD"))
            with connect(self.server.url("postgres")) as conn:
                if conn.info.user != user:
                    conn.execute(f"CREATE ROLE {user} LOGIN")
                conn.execute(f"CREATE DATABASE {user} OWNER {user}")
                conn.execute(f"ALTER ROLE {user} PASSWORD '{password}'")
            if self.server.url().startswith(f"postgresql://{user}:"):
                (self.server.folder / "password").write_text(password)
            return
        for number in range(1, service.get("deploy", {}).get("replicas", 1) + 1):
            replica = f"{name}-{number}"
            # What a container's own network and host name would see to.
            apart = {"redis": ["--bind", LOOPBACK, "--port", str(self.redis_port)], "worker": ["-H", replica]}
            (self.folder / replica).mkdir()
            with (self.folder / replica / "output.log").open("w") as log:
                self.processes[replica] = subprocess.Popen(
                    [*service["command"], *apart.get(name, [])],
                    **self._place(replica),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )

    def _place(self, replica):
        image = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOSTNAME": replica,
            "AIRFLOW_HOME": str(self.folder / replica),
            "AIRFLOW__CORE__DAGS_FOLDER": str(DAGS_FOLDER),
            "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(self.folder / "logs"),
            "AIRFLOW__API__HOST": LOOPBACK,
            "AIRFLOW__API__PORT": str(self.port),
        }
        own = self.services[replica.rpartition("-")[0]]["environment"]
        return {"cwd": self.folder / replica, "env": image | self.secrets | own}
