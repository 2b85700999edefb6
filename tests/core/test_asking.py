"""The one loop for many small requests."""

import pytest

from tickerbook.core.asking import Asking, ask_each
from tickerbook.errors import KeyRejectedError, SourceError, ThrottledError

ITEMS = [f"item {number:03}" for number in range(100)]


class Vendor:
    """It answers each item with its own name, unless `faults` has an error or another body for it."""

    def __init__(self, run):
        self.run, self.faults, self.asked = run, {}, []
        run.conn.execute("CREATE TABLE stored (item text PRIMARY KEY, value real)")

    def ask(self, item):
        self.asked.append(item)
        if isinstance(fault := self.faults.get(item, b"1"), Exception):
            raise fault
        return fault

    def store(self, replies):
        for reply in replies:
            if reply.parsed is not None:
                self.run.conn.execute("INSERT INTO stored VALUES (%s, %s)", [reply.item, reply.parsed])

    def stored(self):
        return [item for (item,) in self.run.conn.execute("SELECT item FROM stored ORDER BY 1")]

    def work(self, threads=1):
        self.asked, held = [], self.stored()
        read = lambda _, body: float(body)  # noqa: E731
        asking = Asking("example", self.ask, read, self.store, canaries=lambda: held, threads=threads, batch=7)
        return ask_each(self.run, asking, [item for item in ITEMS if item not in held])


@pytest.fixture
def vendor(run, travel):
    travel("2024-03-01 18:00")
    return Vendor(run)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("fault", [SourceError("no"), ThrottledError("not this one"), b"", b"text", b"1e308"])
def test_items_that_fail_in_any_way_stop_no_other(vendor, fault, threads):
    vendor.faults = dict.fromkeys(ITEMS[:35], fault)
    tally = vendor.work(threads)
    assert (vendor.stored(), tally.stopped_by) == (ITEMS[35:], None)
    assert sorted([*tally.failed, *tally.empty]) == ITEMS[:35]


@pytest.mark.parametrize(
    ("fault", "most_requests"), [(SourceError("down"), 13), (ThrottledError("wait"), 2), (KeyRejectedError("key"), 1)]
)
def test_a_failure_of_the_whole_vendor_stops_the_run_and_delays_no_item(vendor, travel, fault, most_requests):
    vendor.faults = dict.fromkeys(ITEMS, fault)
    for day in ("03-01", "04-01", "06-01"):
        travel(f"2024-{day} 18:00")
        assert vendor.work().stopped_by == str(fault) and len(vendor.asked) <= most_requests
    vendor.faults = {}
    assert (vendor.work().trouble, vendor.stored()) == (None, ITEMS)


@pytest.mark.parametrize("fault", [SourceError("no"), b""])
def test_an_item_that_misses_goes_to_the_back_and_is_never_given_up(vendor, travel, fault):
    vendor.faults = {ITEMS[0]: fault, ITEMS[1]: KeyRejectedError("key")}
    vendor.work()
    del vendor.faults[ITEMS[1]]
    vendor.work()
    assert vendor.asked[-2:] == ITEMS[:2]
    asked_on = []
    for day in range(2, 32):
        travel(f"2024-03-{day:02} 18:30")
        tally = vendor.work()
        asked_on += [day] if ITEMS[0] in vendor.asked else []
        assert (tally.trouble is None) == (fault == b"")
    assert asked_on[:4] == [2, 3, 4, 5] and asked_on[-1] - asked_on[-2] >= 4
    vendor.faults = {}
    travel("2024-04-08 18:30")
    vendor.work()
    assert vendor.stored() == ITEMS
