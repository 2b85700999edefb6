"""A ticker that never leaves the directories that we saw, and has another name and another CIK."""

import pytest

from tests.universe.identity.scenes import Scene, day

OLD, NEW = "Old Biotech Inc. - Common Stock", "Quite Other Mining Corp. - Common Stock"
OLD_FILER, NEW_FILER = (11, "Old Biotech Inc"), (777, "Quite Other Mining Corp")
ONE, TWO = {"T 0-"}, {"T 0-43", "T 43-"}


def after_a_gap(name=NEW, old=OLD, first_missed=3):
    return Scene({"T": old}, {"T": OLD_FILER}, unobserved=range(first_missed, 43)).on(43, {"T": name})


def ciks(scene):
    return [
        [details.cik and int(details.cik) for details in (*(was for _, was in era.earlier), era.details)]
        for security in scene.decided().securities
        for era in security.eras
    ]


@pytest.mark.parametrize("first_missed", [3, 36, 42])
@pytest.mark.parametrize("filed_on", [2, 43, 50, 120])
def test_it_is_another_security_however_early_or_late_the_sec_says_so(first_missed, filed_on):
    scene = after_a_gap(first_missed=first_missed).on(filed_on, filers={"T": NEW_FILER})
    assert scene.lives() == TWO
    assert ciks(scene) == [[11], [777]]


def test_an_issue_offers_the_link_and_a_ruling_closes_it():
    scene = after_a_gap().on(43, filers={"T": NEW_FILER})
    (doubt,) = scene.decided().doubts
    assert "It has a new id" in doubt.question and doubt.commands[0] == f"tickerbook link T T --on {day(43)}"
    assert (scene.rule(43, "T", "T").lives(), scene.decided().doubts) == (ONE, [])


@pytest.mark.parametrize(("old", "new"), [("First Acme Corp.", "First Zed Inc."), ("Acme Kindness ETF", NEW)])
def test_a_commonplace_first_word_ties_nothing_and_nor_does_an_etfs_ticker(old, new):
    assert after_a_gap(new, old).on(43, filers={"T": (777, new)}).lives() == TWO


def test_a_company_that_takes_the_ticker_of_a_series_of_a_trust_is_another_security():
    scene = Scene({"T": "Acme Kindness ETF"}, unobserved=range(3, 43)).on(0, funds={"T": 5})
    assert scene.on(43, {"T": NEW}, filers={"T": NEW_FILER}).lives() == TWO


def test_a_reverse_merger_into_the_listed_filer_keeps_the_id():
    scene = after_a_gap().on(43, filers={"T": (11, "Quite Other Mining Corp")})
    assert (scene.lives(), scene.decided().doubts) == (ONE, [])


@pytest.mark.parametrize("name", [OLD, "Old Biotech Holdings, Inc. - Common Stock"])
def test_a_holding_company_under_a_like_name_keeps_the_id(name):
    scene = after_a_gap(name).on(43, filers={"T": (777, name)})
    assert (scene.lives(), scene.decided().doubts) == (ONE, [])


def test_a_telling_first_word_ties_two_filers():
    scene = after_a_gap("Ferguson Enterprises Inc.", "Ferguson Group plc").on(43, filers={"T": 777})
    assert scene.lives() == ONE


def among_others(old, new, *others, first_missed=3):
    """With as many filers as the SEC has, which shows whether a word is rare."""
    names = [*others, *(f"Filer{number} Inc" for number in range(1000))]
    scene = after_a_gap(new, old, first_missed).on(43, filers={"T": 777})
    return scene.on(0, filers={f"X{number}": (1000 + number, name) for number, name in enumerate(names)})


@pytest.mark.parametrize("old", ["Blue Apron Holdings", "Blue Financial Group"])
def test_a_first_word_that_other_filers_have_ties_nothing(old):
    scene = among_others(old, "Blue Gold Limited", "Blue Bird Corp", "BLUE OWL CAPITAL INC.")
    assert scene.lives() == TWO and "It has a new id" in scene.decided().doubts[0].question


def test_two_businesses_are_not_tied_by_a_word_that_nothing_shows_to_be_rare():
    assert after_a_gap("Summit Midstream Corp.", "Summit Wireless Inc.").on(43, filers={"T": 777}).lives() == TWO


def test_a_rare_first_word_keeps_the_id_and_opens_an_issue():
    scene = among_others("Zorvex Mobile Inc.", "Zorvex Networks Corp.")
    (doubt,) = scene.decided().doubts
    assert scene.lives() == ONE and "only its first word" in doubt.question


def test_a_holding_company_with_a_common_first_word_keeps_the_id():
    others = ("Blue Bird Corp", "Blue Owl Inc")
    same_two_words = among_others("Blue Apron Meals Inc.", "Blue Apron Brands Inc.", *others)
    successor = among_others("Blue Apron Inc.", "Blue Meals Inc.", *others).file(20, 777, "8-K12B")
    overnight = among_others("Blue Apron Inc.", "Blue Meals Inc.", *others, first_missed=43)
    assert same_two_words.lives() == successor.lives() == overnight.lives() == ONE


def test_a_figi_ties_two_filers_unless_a_later_answer_has_another():
    scene = after_a_gap().on(43, filers={"T": NEW_FILER}).on(50).profile(0, "T", figi="BBG1")
    assert scene.lives() == TWO
    assert scene.profile(43, "T", figi="BBG1").lives() == ONE
    assert scene.profile(49, "T", figi="BBG2").lives() == TWO


def test_a_filer_that_bore_both_names_ties_them():
    renamed_first = after_a_gap().on(43, filers={"T": (11, "Quite Other Mining Corp")}).on(60, filers={"T": NEW_FILER})
    formed_first = after_a_gap().on(2, filers={"T": (777, "Old Biotech Inc")}).on(43, filers={"T": NEW_FILER})
    assert renamed_first.lives() == formed_first.lives() == ONE


@pytest.mark.parametrize(("filed_on", "lives"), [(20, ONE), (-400, TWO)])
def test_a_successors_filing_in_the_gap_ties_them(filed_on, lives):
    assert after_a_gap().on(43, filers={"T": NEW_FILER}).file(filed_on, 777, "8-K12B").lives() == lives


def test_overnight_it_is_a_holding_company_and_an_issue_says_so():
    scene = after_a_gap(first_missed=43).on(47, filers={"T": NEW_FILER})
    (doubt,) = scene.decided().doubts
    assert scene.lives() == ONE and "It keeps its id" in doubt.question
