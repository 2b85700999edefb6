"""What a person reads on a parsed page."""


def words_of(element):
    return " ".join(element.get_text(" ").split())


def text_of(page, selector):
    return " ".join(map(words_of, page.select(selector)))


def rows_of(page, table):
    """Each row's cells, without the headings."""
    return [[*map(words_of, row.select("td"))] for row in page.select_one(table).select("tr:has(td)")]
