import os
import shutil
import subprocess
import sys
import uuid

import psycopg
import pytest

from tickerbook.local.postgres import PID_FILE, EmbeddedServer
from tickerbook.local.postgres_programs import run_in_cluster
from tickerbook.warehouse.connection import connect, scalar


def test_commands_leave_the_server_and_the_folders_as_they_found_them(cli, tmp_path, monkeypatch):
    home = tmp_path / "closed" / "my home"
    home.mkdir(parents=True)
    home.parent.chmod(0o700)
    home.chmod(0o755)
    monkeypatch.setenv("TICKERBOOK_HOME", str(home))
    server = EmbeddedServer(home)
    cli("sql", "TABLE ops.issues")
    assert not server.is_running()
    assert [folder.stat().st_mode & 0o777 for folder in (home.parent, home, server.folder)] == [0o700, 0o755, 0o700]

    url = cli("db", "start").stdout.strip()
    try:
        assert cli("db", "url").stdout.strip() == url
        with connect(url) as conn:
            assert scalar(conn, "SELECT current_setting('listen_addresses')") == "127.0.0.1"
            assert scalar(conn, "SELECT current_setting('unix_socket_directories')") == ""
        with pytest.raises(psycopg.OperationalError, match="password"):
            psycopg.connect(url, password="wrong")
        with server.lease():
            assert "stops when that ends" in cli("db", "stop").stderr
            assert server.is_running()
        assert not server.is_running()
    finally:
        server.stop()


@pytest.fixture
def own_server(tmp_path):
    server = EmbeddedServer(tmp_path)
    yield server
    server.stop()


def test_the_next_command_stops_the_server_that_a_killed_one_left(own_server, tmp_path):
    hold = f"""import pathlib; from tickerbook.local.postgres import EmbeddedServer
with EmbeddedServer(pathlib.Path({str(tmp_path)!r})).lease(): print(flush=True); input()"""
    with subprocess.Popen([sys.executable, "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as command:
        command.stdout.readline()
        command.kill()
    assert own_server.is_running()
    with own_server.lease():
        connect(own_server.url("postgres")).close()
    assert not own_server.is_running()


def test_it_starts_although_another_program_has_a_crashed_servers_id(own_server):
    with own_server.lease():
        pid_file = own_server.data / PID_FILE
        rest, owner = pid_file.read_text().partition("\n")[2], pid_file.stat().st_uid
        run_in_cluster(own_server.data, "pg_ctl", "stop", "--mode=immediate")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=owner) as bystander:
        pid_file.write_text(f"{bystander.pid}\n{rest}")
        os.chown(pid_file, owner, -1)
        assert not own_server.is_running()
        with own_server.lease():
            connect(own_server.url("postgres")).close()
        assert bystander.poll() is None


@pytest.mark.skipif(os.geteuid() != 0, reason="only root needs an account for the server")
def test_three_first_commands_at_once_add_the_account_once(tmp_path):
    account = f"tickerbook-{uuid.uuid4().hex[:8]}"
    # The real program, made slow enough that commands without a lock would all call it.
    slow = tmp_path / "useradd"
    slow.write_text(f'#!/bin/sh\necho called >> {tmp_path}/calls\nsleep 3\nexec {shutil.which("useradd")} "$@"\n')
    slow.chmod(0o755)
    script = f"""from tickerbook.local import postgres_programs; postgres_programs.ACCOUNT = {account!r}
from tickerbook.cli.main import main; print(flush=True); input(); main()"""
    commands = [
        subprocess.Popen(
            [sys.executable, "-c", script, "db", "url"],
            env=os.environ | {"TICKERBOOK_HOME": str(tmp_path / home), "PATH": f"{tmp_path}:{os.environ['PATH']}"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        for home in "abc"
    ]
    try:
        for command in commands:
            command.stdout.readline()
        for command in commands:
            command.stdin.write(b"\n")
        assert [command.communicate()[0][:13] for command in commands] == [b"postgresql://"] * 3
        assert (tmp_path / "calls").read_text() == "called\n"
    finally:
        subprocess.run(["userdel", account], check=True)
