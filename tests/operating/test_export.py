import csv
from datetime import date, datetime
from decimal import Decimal
from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.utils.escape import unescape
from pyarrow import parquet

from tests.operating.conftest import invoke
from tickerbook.areas import our_schemas
from tickerbook.sheets import workbook
from tickerbook.warehouse import public_tables

TEXTS = [
    "=1+1",
    '=HYPERLINK("x")',
    "+A1",
    "-A1",
    "@SUM(A1)",
    "#N/A",
    "NA",
    "0522",
    "a\r=1",
    "bell\x07",
    "_x0041_",
    "株",
]
FIGURES = [Decimal("3.870"), Decimal("-0.07"), Decimal("1.1234567890123456789"), Decimal("123456789012345678")]


@pytest.fixture
def folder(tmp_path, url, monkeypatch):
    monkeypatch.setattr(public_tables, "BATCH_ROWS", 3)
    return tmp_path


@pytest.fixture
def exported(conn, folder):
    """Exports a table of these values, and returns the file."""

    def call(type, values, suffix):
        conn.execute(f"CREATE TABLE ops.trial (value {type}); COMMENT ON TABLE ops.trial IS '=A trial.'")
        conn.cursor().executemany("INSERT INTO ops.trial VALUES (%s)", [[value] for value in values])
        invoke("export", "trial", file := folder / f"trial{suffix}")
        conn.execute("DROP TABLE ops.trial")
        return file

    return call


def csv_rows(file):
    with file.open(newline="", encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


def cells(file):
    return [cell for (cell,) in openpyxl.load_workbook(file).worksheets[0].iter_rows(min_row=2)]


def test_every_public_table_leaves_whole_in_every_format(conn, tmp_path):
    for table in public_tables.public_tables(conn, our_schemas()):
        stored = conn.execute(f"SELECT * FROM {table}").fetchall()
        for suffix in ("csv", "parquet", "xlsx"):
            invoke("export", table, tmp_path / f"{table}.{suffix}", "--with-cusips")
        assert len(csv_rows(tmp_path / f"{table}.csv")) == len(stored)
        assert openpyxl.load_workbook(tmp_path / f"{table}.xlsx").worksheets[0].max_row == len(stored) + 1
        assert parquet.read_table(tmp_path / f"{table}.parquet").num_rows == len(stored)
    for table in ("universe.eras", "finance.income_stmt", "universe.listings", "ops.pulls"):
        written = [tuple(row.values()) for row in parquet.read_table(tmp_path / f"{table}.parquet").to_pylist()]
        assert written == conn.execute(f"SELECT * FROM {table}").fetchall()


def test_text_stays_text(exported):
    guarded = [f"'{text}" if text[0] in "=+-@" else text for text in TEXTS]
    assert [row["value"] for row in csv_rows(exported("text", TEXTS, ".csv"))] == guarded
    assert parquet.read_table(exported("text", TEXTS, ".parquet"))["value"].to_pylist() == TEXTS
    file = exported("text", TEXTS, ".XLSX")
    assert [(cell.data_type, unescape(cell.value)) for cell in cells(file)] == [("s", text) for text in TEXTS]
    with ZipFile(file) as parts:
        assert not any(b"<f>" in parts.read(name) for name in parts.namelist())


def test_decimals_keep_every_digit(exported):
    assert [row["value"] for row in csv_rows(exported("numeric", FIGURES, ".csv"))] == list(map(str, FIGURES))
    assert parquet.read_table(exported("numeric", [*FIGURES, None], ".parquet"))["value"].to_pylist() == [
        *FIGURES,
        None,
    ]
    assert [cell.value for cell in cells(exported("numeric", FIGURES, ".xlsx"))] == [
        3.87,
        -0.07,
        *map(str, FIGURES[2:]),
    ]


@pytest.mark.parametrize(
    ("type", "given", "expected"),
    [
        ("float8", [0.1 + 0.2, -1e-05, float("inf")], [0.1 + 0.2, -1e-05, "inf"]),
        ("timestamptz", ["2022-06-09 18:00-04"], [datetime.fromisoformat("2022-06-09 22:00")]),
        ("date", [date(2022, 6, 9), date(1896, 5, 26)], [datetime.fromisoformat("2022-06-09"), "1896-05-26"]),
        ("jsonb", ['{"rate": 1.10}'], ['{"rate": 1.10}']),
    ],
)
def test_a_workbook_holds_other_types_exactly(exported, type, given, expected):
    assert [cell.value for cell in cells(exported(type, given, ".xlsx"))] == expected


def test_rates_leave_with_their_sources_and_only_under_an_open_licence(folder):
    invoke("rates", "configure", "nyfed", "--licence", "internal")
    for suffix in ("csv", "parquet", "xlsx"):
        assert "internal: nyfed" in invoke("export", "rates.versions", folder / f"rates.{suffix}").stderr
    ((dataset, source),) = {(row["dataset"], row["attribution"]) for row in csv_rows(folder / "rates.csv")}
    assert dataset == "ust_par"
    assert parquet.read_schema(folder / "rates.parquet").metadata[b"sources"].decode() == source
    assert ("Source", source) in openpyxl.load_workbook(folder / "rates.xlsx")["About"].values


def test_what_cannot_be_exported_is_refused_and_leaves_no_file(conn, folder, refused, monkeypatch):
    assert "no public table" in refused("export", "rates.points", folder / "a.csv")
    assert "finance.versions or prices.versions" in refused("export", "versions", folder / "a.csv")
    assert ".parquet" in refused("export", "eras", folder / "a.xls")
    assert "no folder" in refused("export", "eras", folder / "missing" / "a.csv")
    conn.execute("UPDATE universe.rulings SET note = repeat('x', 40000)")
    assert "32,767" in refused("export", "rulings", folder / "a.xlsx")
    (eras,) = conn.execute("SELECT count(*) FROM universe.eras").fetchone()
    monkeypatch.setattr(workbook, "MOST_ROWS", eras - 1)
    assert "rows that a sheet holds" in refused("export", "eras", folder / "a.xlsx")
    assert list(folder.iterdir()) == []
    monkeypatch.setattr(workbook, "MOST_ROWS", eras)
    invoke("export", "eras", folder / "a.xlsx")


def test_a_file_is_replaced_only_when_asked_and_only_by_a_whole_one(conn, folder, refused):
    (file := folder / "mine.xlsx").write_text("mine")
    assert "--overwrite" in refused("export", "eras", file)
    conn.execute("UPDATE universe.rulings SET note = repeat('x', 40000)")
    refused("export", "rulings", file, "--overwrite")
    assert file.read_text() == "mine"
    invoke("export", "eras", file, "--overwrite")
    assert openpyxl.load_workbook(file).sheetnames == ["universe.eras", "About"]
