import re

from docs.generate import DOCS, REFERENCE, dags_page, tables_page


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
