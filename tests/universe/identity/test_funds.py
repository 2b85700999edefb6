"""An ETF's ticker that never leaves the list, while its name and its SEC registration change."""

import pytest

from tests.universe.identity.scenes import Scene, day
from tickerbook.universe.identity.funds import fund_likeness

OLD, ALIKE = "Acme Capital Short Innovation ETF", "Zed Short Innovation Daily ETF"
PARTLY_ALIKE, UNRELATED = "Zed Innovation Leaders ETF", "Zed Gold Miners ETF"


def changed(name, *, on=100, **options):
    return Scene({"T": OLD}, **options).on(0, funds={"T": (1, 10)}).on(on, {"T": name})


def doubts(scene):
    return [(doubt.ticker, doubt.day) for doubt in scene.decided().doubts]


@pytest.mark.parametrize(
    ("old", "new", "likeness"),
    [
        (OLD, ALIKE, "alike"),
        ("The De-SPAC ETF", "Zed De-SPAC ETF", "alike"),
        ("Acme Prime Cyber Security ETF", "Zed Cybersecurity ETF", "partly alike"),
        ("Acme U.S. Equity ETF", "Zed US Equity Fund", "alike"),
        ("Acme Gold ETF", "Acme Gold Trust", "alike"),
        ("Acme Gold ETF", "Zed Gold Miners ETF", "partly alike"),
        ("Acme Short Term Bond ETF", "Zed Short Term Treasury ETF", "partly alike"),
        ("Acme Clean Energy Equity ETF", "Zed Dividend Equity ETF", "unrelated"),
        ("Acme X Silver ETF", "Acme X Cannabis ETF", "unrelated"),
        ("Acme ETF", "Zed ETF", "unrelated"),
    ],
)
def test_likeness(old, new, likeness):
    assert fund_likeness(old, new) == fund_likeness(new, old) == likeness


@pytest.mark.parametrize("sec_day", [80, 100, 140])
def test_an_unrelated_name_under_another_series_is_a_new_fund(sec_day):
    scene = changed(UNRELATED).on(sec_day, funds={"T": (2, 20)})
    assert (scene.lives(), doubts(scene)) == ({"T 0-100", "T 100-"}, [])
    details = [security.eras[0].details for security in scene.decided().securities]
    assert [(each.series_id, each.cik[-2:]) for each in details] == [("S1", "10"), ("S2", "20")]


def test_so_is_one_whose_filer_has_no_series():
    scene = changed(UNRELATED).on(110, funds={"T": None}, filers={"T": 20})
    assert scene.lives() == {"T 0-100", "T 100-"}


def test_so_is_an_etf_on_a_closed_end_funds_ticker_unless_that_fund_converted():
    def became(name):
        scene = Scene({"T": "Acme Senior Loan Fund Common Stock"}, {"T": 10})
        return scene.on(100, {"T": name}, funds={"T": (2, 20)}).lives()

    assert became(UNRELATED) == {"T 0-100", "T 100-"}
    assert became("Acme Senior Loan ETF") == {"T 0-"}


def test_a_new_name_alone_or_a_new_series_alone_keeps_the_id():
    for scene in (changed(UNRELATED), changed(OLD).on(100, funds={"T": (2, 20)})):
        assert (scene.lives(), doubts(scene)) == ({"T 0-"}, [])


def test_the_last_holders_row_is_no_sign_of_a_handover():
    scene = Scene({"X": "X Inc."}).on(0, funds={"T": (1, 10)}).on(10, {"T": OLD}).on(15, funds={"T": (2, 20)})
    assert scene.on(40, {"T": UNRELATED}).lives() == {"X 0-", "T 10-"}


def test_a_fund_that_moves_to_another_trust_keeps_its_id():
    scene = changed(ALIKE).on(110, funds={"T": (2, 20)})
    assert (scene.lives(), doubts(scene)) == ({"T 0-"}, [])
    absent = changed(None).on(102, {"T": ALIKE}, funds={"T": (2, 20)})
    assert absent.lives() == {"T 0-100 T 102-"}


def test_in_doubt_it_keeps_its_id_until_a_ruling():
    after_a_gap = changed(ALIKE, unobserved=range(5, 100))
    for scene in (changed(PARTLY_ALIKE), after_a_gap):
        scene.on(100, funds={"T": (2, 20)})
        assert (scene.lives(), doubts(scene)) == ({"T 0-"}, [("T", day(100))])
        assert ("T 100-" in scene.rule(100, "T").lives(), doubts(scene)) == (True, [])


def test_a_ruling_keeps_a_fund_that_the_rule_would_split():
    assert changed(UNRELATED).on(100, funds={"T": (2, 20)}).rule(100, "T", "T").lives() == {"T 0-"}
