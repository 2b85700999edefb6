from tests.universe.identity.scenes import Scene

UNIT, STOCK = "Acme Growth Corp. - Unit", "Acme Growth Corp. - Class A Common Stock"
OTHER = {"X": "Other Inc. - Common Stock"}


def spacs(scene):
    """For each ticker, whether it was a SPAC under each of its details in turn."""
    eras = [era for security in scene.decided().securities for era in security.eras if era.ticker != "X"]
    return {era.ticker: [*(was.is_spac for _, was in era.earlier), era.details.is_spac] for era in eras}


def test_an_issuer_that_lists_a_unit_first_is_a_spac_until_its_name_changes():
    scene = Scene(OTHER).on(8, {"ACMEU": UNIT}).on(50, {"ACME": STOCK}).on(70, {"ACMEU": None})
    assert spacs(scene.on(71, {"ACME": "Rocket Inc. - Common Stock"})) == {"ACMEU": [True], "ACME": [True, False]}


def test_so_is_one_whose_unit_and_stock_are_first_seen_after_days_that_were_missed():
    both = {"ACMEU": UNIT, "ACME": STOCK}
    for scene in (Scene(both), Scene(OTHER, unobserved=range(5, 60)).on(60, both)):
        assert spacs(scene) == {"ACMEU": [True], "ACME": [True]}


def test_a_company_with_units_is_not():
    after_a_merger = Scene(OTHER).on(8, {"ACMEU": UNIT, "ACME": STOCK})
    issued_later = Scene({"ACME": STOCK}).on(8, {"ACMEU": UNIT})
    of_another_sort = Scene({"ACME": STOCK, "ACMEU": "Acme Growth Corp. - Tangible Equity Units"})
    merged_before_we_looked = Scene({"ACME": "Acme Inc. - Common Stock", "ACMEU": "Acme Inc. - Unit"})
    for scene in (after_a_merger, issued_later, of_another_sort, merged_before_we_looked):
        assert spacs(scene) == {"ACMEU": [False], "ACME": [False]}


def test_nor_is_another_filer_of_nearly_the_same_name():
    listings = {"ACMEU": UNIT, "ACME": STOCK, "OLD": "Acme Growth Company Common Stock"}
    assert spacs(Scene(listings, {"ACMEU": 1, "OLD": 2})) == {"ACMEU": [True], "ACME": [True], "OLD": [False]}
