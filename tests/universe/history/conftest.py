import pytest

import tickerbook
from tests.universe.history.served import Repository, serve_folder


@pytest.fixture
def github(sandbox, tmp_path, monkeypatch):
    """Makes a repository that the sandbox serves. The clones go to a state folder of the test's own."""
    monkeypatch.setattr(
        "tickerbook.vendors.github.Clone.folder", property(lambda clone: tmp_path / "clones" / clone.name)
    )
    serve_folder(sandbox, "github.com/", tmp_path / "github.com")
    return lambda name: Repository(tmp_path / "github.com" / name)


@pytest.fixture
def history(land):
    """Fetches and lands the named tables as `universe_history_build` does."""
    return lambda *names, **options: land(*names, is_build=True, **options)


@pytest.fixture
def reasons(url):
    def resolve(day, *tickers):
        with tickerbook.connect() as book:
            return book.resolve(list(tickers), day)["reason"].astype(object).fillna("found").tolist()

    return resolve
