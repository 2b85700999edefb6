"""The console's pages on a test's own warehouse. Airflow's login is left out, and nothing else."""

import socket
from contextlib import contextmanager
from threading import Thread

import uvicorn


@contextmanager
def serving(conn):
    """Gives the address of the first page."""
    from tickerbook.console.access import require_viewer, warehouse
    from tickerbook.console.app import app

    app.dependency_overrides = {require_viewer: lambda: None, warehouse: lambda: conn}
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", loop="asyncio"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()
            app.dependency_overrides = {}
