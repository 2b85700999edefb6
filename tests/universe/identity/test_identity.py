import pytest

from tests.universe.identity.scenes import Scene, day
from tickerbook.universe.identity.decide import decide
from tickerbook.universe.identity.evidence import EventLine, Evidence, Listing

ALPHA, BETA, GAMMA = (f"{name} Inc. - Common Stock" for name in ("Alpha", "Beta", "Gamma"))


def renamed(old=ALPHA, new=BETA, **options):
    return Scene({"OLD": old}, {"OLD": 1}, **options).on(8, {"OLD": None, "NEW": new})


def test_a_rename_waits_for_its_evidence():
    scene = renamed().on(20, filers={"NEW": 1})
    assert scene.lives(through=19) == {"OLD 0-8", "NEW 8-"}
    assert scene.lives() == {"OLD 0-8 NEW 8-"}


def test_pairing_stays_open_for_ninety_days():
    def after(days):
        return (
            Scene({"OLD": ALPHA}, {"OLD": 1})
            .on(8, {"OLD": None})
            .on(8 + days, {"NEW": BETA}, filers={"NEW": 1})
            .lives()
        )

    assert after(90) == {"OLD 0-8 NEW 98-"}
    assert after(91) == {"OLD 0-8", "NEW 99-"}


def test_an_unchanged_name_links_at_once_unless_the_cik_differs():
    assert renamed(new=ALPHA).lives() == {"OLD 0-8 NEW 8-"}
    other_filer = renamed(new=ALPHA).on(12, filers={"NEW": 2})
    assert other_filer.lives() == {"OLD 0-8", "NEW 8-"}
    assert [doubt.candidates for doubt in other_filer.decided().doubts] == [("OLD",)]


def test_the_secs_new_name_for_the_old_cik_links():
    assert renamed().on(12, filers={"OLD": (1, "Beta Inc /De/")}).lives() == {"OLD 0-8 NEW 8-"}


def test_a_spac_keeps_its_stock_and_warrant_and_ends_its_unit():
    scene = Scene(
        {"SPC": "Spac Corp - Class A Common Stock", "SPCAU": "Spac Corp - Unit", "SPCAW": "Spac Corp - Warrant"}
    )
    scene.on(0, filers={"SPC": 1, "SPCAU": 1, "SPCAW": 1})
    scene.on(
        8, {"SPC": None, "SPCAU": None, "SPCAW": None, "NEW": BETA, "NEWAW": "Beta Inc. - Warrant"}, filers={"NEW": 1}
    )
    assert scene.lives() == {"SPC 0-8 NEW 8-", "SPCAW 0-8 NEWAW 8-", "SPCAU 0-8"}


def two_classes(*new):
    scene = Scene({f"OLD.{c}": f"Alpha Inc. Class {c} Common Stock" for c in "AB"}, {"OLD.A": 1, "OLD.B": 1})
    return scene.on(8, {"OLD.A": None, "OLD.B": None, **dict(new)}, filers={ticker: 1 for ticker, _ in new})


def test_each_class_follows_its_own():
    scene = two_classes(("NEW", "Beta Inc. Class B Common Stock"), ("NEWA", "Beta Inc. Class A Common Stock"))
    assert scene.lives() == {"OLD.A 0-8 NEWA 8-", "OLD.B 0-8 NEW 8-"}
    assert two_classes(("NEW", BETA), ("NEWB", BETA)).lives() == {"OLD.A 0-8 NEW 8-", "OLD.B 0-8 NEWB 8-"}


def test_classes_that_collapse_end_with_a_successor():
    securities = two_classes(("NEW", "Beta Inc. Class A Common Stock")).decided().securities
    assert {s.eras[0].ticker: (s.eras[-1].ticker, s.successor and s.successor.ticker) for s in securities} == {
        "OLD.A": ("NEW", None),
        "OLD.B": ("OLD.B", "NEW"),
    }


def test_an_ambiguous_pair_is_not_guessed_and_a_ruling_settles_it():
    scene = two_classes(("NEW", BETA))
    assert scene.lives() == {"OLD.A 0-8", "OLD.B 0-8", "NEW 8-"}
    (doubt,) = scene.decided().doubts
    assert doubt.commands[0] == "tickerbook link OLD.A NEW --on 2022-01-11"
    assert scene.rule(8, "NEW", "OLD.B").lives() == {"OLD.A 0-8", "OLD.B 0-8 NEW 8-"}
    assert scene.decided().doubts == []


def test_a_redeemed_series_is_not_the_next_one():
    for old, new in [
        ("Alpha Inc. 6.00% Series A Preferred Stock", "Alpha Inc. 4.50% Series D Preferred Stock"),
        ("Alpha Inc. 6.00% Notes due 2023", "Alpha Inc. 6.00% Notes due 2028"),
    ]:
        assert renamed(old, new).on(8, filers={"NEW": 1}).lives() == {"OLD 0-8", "NEW 8-"}


def test_funds_of_one_trust_go_by_class_id():
    def with_class(number):
        return renamed("First ETF", "Second ETF").on(0, funds={"OLD": 1}).on(9, funds={"NEW": number}).lives()

    assert with_class(1) == {"OLD 0-8 NEW 8-"}
    assert with_class(2) == {"OLD 0-8", "NEW 8-"}


def test_a_new_cik_alone_is_a_holding_company():
    (security,) = Scene({"T": ALPHA}, {"T": 1}).on(9, filers={"T": 2}).decided().securities
    (era,) = security.eras
    assert [(until, was.cik) for until, was in era.earlier] == [(day(9), "0000000001")]
    assert era.details.cik == "0000000002"


def test_a_new_cik_is_a_handover_when_an_arrival_takes_the_old_one():
    scene = Scene({"T": ALPHA}, {"T": 1}).on(8, {"NEW": BETA}).on(12, filers={"T": 2, "NEW": 1})
    assert scene.lives() == {"T 0-8 NEW 8-", "T 8-"}


def test_a_new_cik_is_a_handover_when_a_departure_held_it():
    scene = Scene({"T": ALPHA, "OLD": BETA}, {"T": 1, "OLD": 2}).on(8, {"OLD": None}).on(30, filers={"T": 2})
    assert scene.lives() == {"T 0-8", "OLD 0-8 T 8-"}


def test_the_sec_may_show_a_handover_early():
    scene = Scene({"T": ALPHA, "OLD": BETA}, {"T": 1, "OLD": 2}).on(3, filers={"T": 2}).on(8, {"OLD": None})
    assert {s.eras[0].ticker: s.eras[0].details.cik for s in scene.decided().securities} == {
        "T": "0000000001",
        "OLD": "0000000002",
    }
    assert scene.lives() == {"T 0-8", "OLD 0-8 T 8-"}


def test_a_cik_that_flips_and_returns_is_no_change():
    (security,) = Scene({"T": ALPHA}, {"T": 1}).on(5, filers={"T": 2}).on(9, filers={"T": 1}).decided().securities
    assert security.eras[0].earlier == ()


def test_two_tickers_swap_by_their_ciks_or_as_told():
    def swapped():
        return Scene({"A": ALPHA, "B": BETA}, {"A": 1, "B": 2}).on(8, {"A": BETA, "B": ALPHA})

    expected = {"A 0-8 B 8-", "B 0-8 A 8-"}
    assert swapped().on(12, filers={"A": 2, "B": 1}).lives() == expected
    assert swapped().tell("symbol_change", 8, "A", "B").tell("symbol_change", 8, "B", "A").lives() == expected


def test_a_days_told_renames_apply_together():
    scene = Scene({"IR": ALPHA, "GDI": BETA}).on(8, {"GDI": None, "IR": GAMMA, "TT": "Delta plc"})
    scene.tell("symbol_change", 8, "GDI", "IR").tell("symbol_change", 8, "IR", "TT")
    assert scene.lives() == {"IR 0-8 TT 8-", "GDI 0-8 IR 8-"}


def test_an_announced_rename_changes_nothing_until_the_directory_shows_it():
    assert Scene({"OLD": ALPHA}).tell("symbol_change", 8, "OLD", "NEW").lives(through=20) == {"OLD 0-"}


def test_a_told_rename_beside_an_unchanged_old_ticker_is_a_question():
    scene = Scene({"OLD": ALPHA}).on(8, {"NEW": BETA}).tell("symbol_change", 8, "OLD", "NEW")
    assert scene.lives() == {"OLD 0-", "NEW 8-"}
    assert [doubt.ticker for doubt in scene.decided().doubts] == ["NEW"]
    assert scene.on(10, {"OLD": None}).lives() == {"OLD 0-8 NEW 8-"}


def test_told_dates_count_only_in_days_that_were_missed():
    assert renamed(unobserved=range(2, 8)).tell("symbol_change", 3, "OLD", "NEW").lives() == {"OLD 0-3 NEW 3-"}
    assert renamed().tell("symbol_change", 3, "OLD", "NEW").lives() == {"OLD 0-8 NEW 8-"}
    chain = (
        renamed(unobserved=range(1, 8)).tell("symbol_change", 2, "OLD", "MID").tell("symbol_change", 7, "MID", "NEW")
    )
    assert chain.lives() == {"OLD 0-2 MID 2-7 NEW 7-"}


def test_told_renames_and_listing_dates_reach_back_before_the_first_pull():
    scene = Scene({"NEW": BETA}).tell("symbol_change", -20, "OLD", "NEW")
    assert scene.lives() == {"OLD -21--20 NEW -20-"}
    assert scene.profile(0, "NEW", "fmp", listed_on=day(-300)).lives() == {"OLD -300--20 NEW -20-"}


def test_an_earlier_holders_rename_is_not_inherited():
    scene = Scene({"T": BETA}).tell("symbol_change", -900, "OLD", "T").tell("delisting", -500, "T")
    assert scene.lives() == {"T 0-"}
    assert scene.tell("listing", -30, "T").lives() == {"T -30-"}


def test_a_when_issued_line_shows_a_handover():
    scene = Scene({"T": ALPHA}).on(2, {"T.V": "Beta Inc. Common Stock When Issued"}).on(8, {"T.V": None, "T": BETA})
    assert scene.lives() == {"T 0-8", "T.V 2-8 T 8-"}
    assert scene.on(0, filers={"T": 1}).on(12, filers={"T": (1, "Beta Inc")}).lives() == {"T 0-", "T.V 2-8"}


def test_a_when_issued_line_becomes_its_regular_ticker_unless_another_security_does():
    scene = Scene({"OLD": ALPHA}, {"OLD": 1}).on(2, {"NEWVV": BETA}).on(8, {"NEWVV": None, "NEW": BETA})
    assert scene.lives() == {"OLD 0-", "NEWVV 2-8 NEW 8-"}
    assert scene.on(8, {"OLD": None}, filers={"NEW": 1}).lives() == {"OLD 0-8 NEW 8-", "NEWVV 2-8"}


def away(until, back=ALPHA):
    return Scene({"T": ALPHA}, {"T": (1, "Alpha Inc")}).on(8, {"T": None}).on(until, {"T": back})


def test_an_absence_or_relisting_keeps_the_id_and_a_transfer_keeps_the_era():
    assert away(10).lives() == {"T 0-8 T 10-"}
    assert away(200).lives() == {"T 0-8 T 200-"}
    assert away(9, (ALPHA, "NYSE")).lives() == {"T 0-"}


def test_the_stock_that_relists_after_a_bankruptcy_is_new_unless_it_has_the_old_figi():
    scene = away(200).file(5, 1, "8-K", "1.03,3.01")
    assert scene.lives() == {"T 0-8", "T 200-"}
    assert "bankruptcy on 2022-01-08" in scene.decided().doubts[0].question
    assert scene.profile(0, "T", figi="BBG1").profile(200, "T", figi="BBG1").lives() == {"T 0-8 T 200-"}
    assert away(200).file(-900, 1, "8-K", "1.03").file(5, 1, "8-K", "3.01").lives() == {"T 0-8 T 200-"}


def test_better_evidence_undoes_a_relisting_later():
    assert away(60).on(70, filers={"T": 2}).lives() == {"T 0-8", "T 60-"}


def test_a_stale_sec_row_does_not_prove_a_relisting():
    scene = away(200, BETA)
    assert scene.lives() == {"T 0-8", "T 200-"}
    assert [s.eras[0].details.cik for s in scene.decided().securities] == ["0000000001", None]
    assert scene.on(210, filers={"T": (1, "Beta Inc")}).lives() == {"T 0-8 T 200-"}


def test_a_row_that_the_sec_brings_back_proves_a_relisting():
    scene = away(200, BETA).on(30, filers={"T": None}).on(203, filers={"T": (1, "Alpha Inc")})
    assert scene.lives() == {"T 0-8 T 200-"}


def test_a_blank_or_changed_name_is_ordinary():
    assert Scene({"T": ALPHA}, {"T": 1}).on(3, {"T": ""}).on(5, {"T": BETA}).lives() == {"T 0-"}


def test_figis_link_and_a_changed_one_is_noticed():
    assert renamed().profile(0, "OLD", figi="BBG1").profile(8, "NEW", figi="BBG1").lives() == {"OLD 0-8 NEW 8-"}
    changed = Scene({"T": ALPHA}).on(9).profile(0, "T", figi="BBG1").profile(9, "T", figi="BBG2")
    assert changed.lives() == {"T 0-"}
    assert "BBG1 to BBG2" in changed.decided().doubts[0].question
    assert changed.on(8, {"NEW": BETA}).profile(8, "NEW", figi="BBG1").lives() == {"T 0-8 NEW 8-", "T 8-"}


def test_after_a_long_gap_nothing_is_claimed_that_was_not_seen():
    scene = Scene({"GONE": ALPHA, "T": BETA}, {"T": 1}, unobserved=range(2, 400))
    scene.on(400, {"GONE": None, "T": GAMMA}, filers={"T": 2})
    assert scene.lives() == {"GONE 0-2", "T 0-2", "T 400-"}


def test_after_a_long_gap_a_new_name_needs_the_secs_word():
    def with_row(row):
        scene = Scene({"T": BETA}, {"T": (1, "Beta Inc")}, unobserved=range(2, 400))
        return scene.on(400, {"T": GAMMA}, filers={"T": row}).lives()

    assert with_row(None) == {"T 0-2", "T 400-"}
    assert with_row((1, "Beta Inc")) == {"T 0-"}


def test_rulings_outrank_the_rules():
    assert renamed(new=ALPHA).rule(8, "NEW").lives() == {"OLD 0-8", "NEW 8-"}
    assert Scene({"T": ALPHA}, {"T": 1}).on(9).rule(8, "T").lives() == {"T 0-8", "T 8-"}
    handover = Scene({"T": ALPHA}, {"T": 1}).on(8, {"NEW": BETA}).on(12, filers={"T": 2, "NEW": 1})
    assert handover.rule(8, "T", "T").lives() == {"T 0-", "NEW 8-"}
    assert Scene({"T": ALPHA}).on(8, {"NEW": BETA}).rule(8, "NEW", "T").lives() == {"T 0-8 NEW 8-", "T 8-"}


def test_one_handover_can_show_another():
    scene = Scene({"A": ALPHA, "B": BETA}, {"A": 1, "B": 2}).on(8, {"A": GAMMA, "B": ALPHA}, filers={"A": 3, "B": 1})
    assert scene.lives() == {"A 0-8 B 8-", "B 0-8", "A 8-"}


def test_two_classes_of_one_issuer_pass_a_ticker_on():
    def classes():
        first, second = (f"Alpha Inc. - Class {letter} Capital Stock" for letter in "AC")
        scene = Scene({"GOOG": first}, {"GOOG": 1}).on(2, {"GOOCV": f"{second} When Issued"})
        return scene.on(5, {"GOOCV": None, "GOOG": second, "GOOGL": first}, filers={"GOOGL": 1})

    expected = {"GOOG 0-5 GOOGL 5-", "GOOCV 2-5 GOOG 5-"}
    assert classes().lives() == expected
    assert (
        classes().tell("symbol_change", 5, "GOOG", "GOOGL").tell("symbol_change", 5, "GOOCV", "GOOG").lives()
        == expected
    )
    assert {security.eras[-1].details.cik for security in classes().decided().securities} == {"0000000001"}


def test_a_return_to_an_old_ticker_links_though_the_sec_kept_its_row():
    scene = renamed().on(8, filers={"NEW": 1}).on(200, {"NEW": None, "OLD": GAMMA})
    assert scene.lives() == {"OLD 0-8 NEW 8-200 OLD 200-"}


def test_a_short_absence_gives_way_to_another_figi_or_another_kind_of_thing():
    other_figi = away(10).profile(0, "T", figi="BBG1").profile(10, "T", figi="BBG2")
    assert other_figi.lives() == away(10, ("Acme Kindness ETF", "NYSE Arca")).lives() == {"T 0-8", "T 10-"}
    assert [doubt.candidates for doubt in other_figi.decided().doubts] == [("T",)]
    assert away(10, BETA).lives() == {"T 0-8 T 10-"}
    assert "another name" in away(10, BETA).decided().doubts[0].question


def test_a_stock_does_not_turn_into_an_unrelated_etf_but_a_fund_may_convert():
    assert Scene({"T": ALPHA}).on(8, {"T": "Acme Kindness ETF"}).lives() == {"T 0-8", "T 8-"}
    assert Scene({"T": "Alpha Income Fund"}).on(8, {"T": "Acme Income ETF"}).lives() == {"T 0-"}


def test_a_figi_left_from_the_last_holder_is_dropped():
    scene = Scene({"T": ALPHA}).on(8, {"T": GAMMA, "NEW": BETA}).on(12).profile(0, "T", figi="BBG1")
    scene.profile(8, "T", figi="BBG1").profile(9, "NEW", figi="BBG1").profile(10, "T", figi="BBG2")
    assert scene.lives() == {"T 0-8 NEW 8-", "T 8-"}
    newcomer = scene.decided().securities[-1].eras[0]
    assert (newcomer.details.figi, newcomer.earlier, scene.decided().doubts) == ("BBG2", (), [])


@pytest.mark.parametrize(
    ("first_row", "shell", "lag"), [(0, "Beta Inc", 0), (5, "Shell Corp", 0), (0, "Shell Corp", 0), (0, "Beta Inc", 3)]
)
def test_a_rename_links_when_the_sec_moves_the_new_ticker_from_another_filer(first_row, shell, lag):
    def moved(on):
        scene = Scene({"OLD": ALPHA}, {"OLD": 1}).on(first_row, filers={"NEW": (2, shell)})
        return scene.on(8, {"OLD": None}).on(8 + lag, {"NEW": BETA}).on(on, filers={"OLD": None, "NEW": 1})

    assert moved(30).lives() == {f"OLD 0-8 NEW {8 + lag}-"}
    (security,) = moved(30).decided().securities
    assert (security.eras[1].details.cik, security.eras[1].earlier) == ("0000000001", ())
    assert moved(30).lives(through=29) == moved(110).lives() == {"OLD 0-8", f"NEW {8 + lag}-"}


def test_no_successor_is_inferred_across_a_long_gap():
    def successors(unobserved):
        scene = Scene({"T": ALPHA, "B": BETA}, {"T": 1, "B": 2}, unobserved=unobserved)
        decision = scene.on(199, {"T": f"The {ALPHA}", "B": None}, filers={"T": 2, "B": None}).decided()
        return {(s.eras[-1].ended_by, s.eras[-1].end_basis, bool(s.successor)) for s in decision.securities}

    assert successors(()) == {("delisting", "seen", True), (None, None, False)}
    assert successors(range(10, 199)) == {("unknown", "unseen_in_gap", False), (None, None, False)}


def test_a_rename_is_reported_of_an_etf_that_only_the_first_whole_directory_has():
    stock = {"AAPL": Listing("Apple Inc. - Common Stock", "NASDAQ", False)}
    evidence = Evidence(partial_days=frozenset({day(0)}))
    evidence.directory.put(day(0), stock)
    evidence.directory.put(day(60), stock | {"METV": Listing("Roundhill Ball Metaverse ETF", "NYSE Arca", True)})
    evidence.add_lines([EventLine("symbol_change", day(28), "META", "METV", source="vendor")])
    _, etf = decide(evidence, evidence.tickers()).securities
    assert [(era.ticker, era.valid_to) for era in etf.eras] == [("META", day(28)), ("METV", None)]
