import re

from docs.generate import DOCS, GUIDE, REFERENCE, dags_page, tables_page

MOST_WORDS_IN_THE_GUIDE = 12_000


def test_the_dag_reference_is_current(airflow):
    assert (REFERENCE / "dags.md").read_text() == dags_page(airflow.dag_bag().dags), "run: make docs"


def test_the_table_reference_is_current(conn):
    assert (REFERENCE / "tables.md").read_text() == tables_page(conn), "run: make docs"


def test_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}

    for page in (*DOCS.parent.glob("*.md"), *DOCS.rglob("*.md"), DOCS.parent / "include/data/README.md"):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)


def test_the_guide_is_short_enough_to_read_whole():
    words = {page.name: len(page.read_text().split()) for page in GUIDE.rglob("*.md")}
    assert 0 < sum(words.values()) <= MOST_WORDS_IN_THE_GUIDE, f"move rules to the reference: {words}"


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    listed = {DOCS / file for file in re.findall(r"\]\(([^)#]+)", index.read_text())}
    assert listed == set(DOCS.rglob("*.md")) - {index}
