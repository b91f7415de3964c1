"""Tables in workbooks, nested JSON and other encodings, and the rows around their entries."""

import gzip
import json
import random
import sqlite3
import zipfile
from contextlib import closing
from datetime import date, datetime, time

import polars as pl
import pytest
import xlsxwriter
from cells import matches

import auditor
from auditor.core import files
from auditor.domain.domain import domain_of_table
from auditor.domain.tables import read_table, read_tables


def test_a_workbook_has_a_table_on_each_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        rooms = book.add_worksheet("rooms")
        rooms.merge_range("B1:D1", "Our rooms")
        rooms.write_row("B3", ["city", "zip", "price", "pets", "free", "opens", "updated"])
        rooms.merge_range("B4:B5", "Oslo")
        rooms.write_row("C4", ["08835", 0.1 + 0.2, True])
        rooms.write_row("C5", [10115, 1299, False])
        moments = {"yyyy-mm-dd": date(2027, 3, 25), "hh:mm": time(17, 45), "d/m/yy h:mm": datetime(2027, 1, 2, 9, 30)}
        for place, (style, moment) in enumerate(moments.items(), 5):
            rooms.write_datetime(3, place, moment, book.add_format({"num_format": style}))
        pl.DataFrame({"make": ["Fiat"], "seats": [4]}).write_excel(book, "cars")
        book.add_worksheet("about").write_column("A1", ["Read me", "Prices are per night."])
        book.add_worksheet("blank")
        (old := book.add_worksheet("old")).write_column("A1", ["seats", 2])
        old.hide()
    tables = read_tables(tmp_path / "t.xlsx", left_out=(left_out := []))
    assert {name: table.rows() for name, table in tables.items()} == {
        "rooms": [
            ("Oslo", "08835", "0.3", "true", "2027-03-25", "17:45:00", "2027-01-02T09:30:00"),
            ("Oslo", "10115", "1299", "false", None, None, None),
        ],
        "cars": [("Fiat", "4")],
    }
    assert left_out == [
        "old: a hidden sheet",
        "about: a sheet of one column, taken for notes",
        "rooms: row 1 (above the header): Our rooms",
    ]
    assert read_table(tmp_path / "t.xlsx:old").rows() == [("2",)]
    (tmp_path / "t.xlsx").write_bytes((tmp_path / "t.xlsx").read_bytes()[:900])
    with pytest.raises(auditor.InputError, match="not an Excel workbook"):
        read_tables(tmp_path / "t.xlsx")


@pytest.mark.parametrize("form", ["json", "parquet"])
def test_a_nested_field_goes_by_its_last_name_if_no_other_has_it(tmp_path, form):
    rows = [{"address": {"city": city, "code": "a"}, "owner": {"code": "b"}} for city in ("Paris", "Rome")]
    getattr(pl.DataFrame(rows), f"write_{form}")(tmp_path / f"t.{form}")
    domain = domain_of_table(tmp_path / f"t.{form}")
    assert matches(domain, city="Rome") == matches(domain, **{"address.city": "Rome", "owner.code": "b"}) == [1]
    assert domain.table().slot("code") is None


def test_rows_one_level_down(tmp_path):
    flights = {
        "F1": {"to": "Oslo", "crew": [{"name": "A"}, {"name": "B"}], "dates": {"2027-01-02": {"to": "Bern"}}},
        "F2": {"to": "Rome", "crew": [], "dates": {}},
    }
    (tmp_path / "t.json").write_text(json.dumps(flights))
    assert read_table(tmp_path / "t.json").to_dicts() == [
        {"id": "F1", "to": "Oslo", "crew.name": "A|B", "date": "2027-01-02", "dates.to": "Bern"},
        {"id": "F2", "to": "Rome", "crew.name": None, "date": None, "dates.to": None},
    ]


def test_real_flights_and_products(samples):
    def inner(name, holder):
        records = json.loads(gzip.decompress((samples / f"tables/{name}.json.gz").read_bytes())).values()
        return [record | row | {"key": key} for record in records for key, row in record[holder].items()]

    flights, products = (domain_of_table(samples / f"tables/{name}.json.gz") for name in ("flights", "products"))
    assert matches(flights, origin="JFK", date="May 20, 2024", status="available", **{"prices.economy": "< 150"}) == [
        number
        for number, row in enumerate(inner("flights", "dates"))
        if (row["origin"], row["key"], row["status"]) == ("JFK", "2024-05-20", "available")
        and row["prices"]["economy"] < 150
    ]
    assert matches(products, color="blue", available="yes", price="under $100") == [
        number
        for number, row in enumerate(inner("products", "variants"))
        if row["options"].get("color") == "blue" and row["available"] and row["price"] < 100
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "city\n" + "Bonn\n" * 30_000 + "Köln\n"),
        ("t.json", '[{"city": "Köln"}]'),
        ("t.jsonl", '{"city": "Bonn"}\n{"city": "Köln"}\n'),
    ],
    ids=["csv", "json", "jsonl"],
)
def test_another_encoding_must_be_named(cli, tmp_path, encoding, name, content):
    (tmp_path / name).write_text(content, encoding=encoding)
    for option, cause in (([], "--encoding"), (["--encoding", "ascii"], "not ascii"), (["--encoding", "x"], "no such")):
        refused = cli("domain", "init", name, "--out", "d", *option)
        assert refused.status == 2
        assert cause in refused.err
    assert cli("domain", "init", name, "--out", "d", "--encoding", encoding).status == 0
    assert read_table(tmp_path / "d/t.parquet")["city"][-1] == "Köln"


@pytest.mark.parametrize(
    ("first", "last", "kept", "left_out"),
    [
        (",kg\n", "", 2, ["t: row 2 (units): kg"]),
        ("Orto,n/a\n", "", 3, []),
        ("", 'Total,"3,5"\n', 2, ["t: row 4 (totals): Total, 3,5"]),
        ("", "Total,7\n", 3, []),
        (
            "",
            "name,weight\n\nSource: us\n",
            2,
            ["t: row 4 (the header again): name, weight", "t: row 6 (a footer): Source: us"],
        ),
    ],
)
def test_what_is_no_entry_is_left_out_and_reported(tmp_path, first, last, kept, left_out):
    (tmp_path / "t.csv").write_text(f'name,weight\n{first}Lotus,"1,5"\nBasil,2\n{last}')
    domain = domain_of_table(tmp_path / "t.csv")
    assert (domain.table().rows, domain.left_out) == (kept, left_out)


def test_an_encoding_covers_logs_and_tables_and_spares_those_in_utf_8(cli, tmp_path):
    log, table = "dialogue_id,turn,speaker,city\na,0,user,Łódź\n", "city,stars\nŁódź,3\nRome,4\n"
    for encodings in (("utf-8", "cp1250"), ("cp1250", "utf-8"), ("cp1250", "cp1250")):
        for name, content, encoding in zip(("log.csv", "t.csv"), (log, table), encodings, strict=True):
            (tmp_path / name).write_text(content, encoding=encoding)
        assert "--encoding" in cli("detect", "log.csv", "--db", "t.csv").err
        found = cli("detect", "log.csv", "--db", "t.csv", "--encoding", "cp1250", "--json").json
        assert (found["counted_dialogues"], found["findings"]) == (1, 0)


def test_an_encoding_puts_no_limit_on_a_log_in_utf_8(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_WHOLE_BYTES", 10)
    monkeypatch.setattr(files, "_BLOCK", 3)
    (log := tmp_path / "log.jsonl").write_text("é" * 20, encoding="utf-8")
    with files.Source(log, encoding="cp1252").open() as file:
        assert file.read().decode() == "é" * 20


def test_a_quote_within_a_cell_is_text_and_one_left_open_is_located(tmp_path):
    draw, table = random.Random(0), tmp_path / "table.csv"
    written = {'15"': '15"', 'a "b" c': 'a "b" c', "x": "x", "a, b": '"a, b"', 'a\n"': '"a\n"""'}
    for _ in range(60):
        rows = [(str(number), *draw.choices(list(written), k=2)) for number in range(draw.randint(1, 5))]
        table.write_text("id,a,b\n" + "".join(f"{at},{written[a]},{written[b]}\n" for at, a, b in rows))
        assert read_table(table).rows() == rows
    table.write_text('id,a\n1,x\n2,"y\n3,z\n')
    with pytest.raises(auditor.InputError, match="line 3: a cell opens with a quote"):
        read_table(table)


def test_no_table_is_lost_for_its_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "years.zip", "w") as archive:
        for year in (2026, 2027):
            archive.writestr(f"{year}/rooms.csv", f"name,year\na,{year}\n")
    with pytest.raises(auditor.InputError, match="two tables would be called rooms"):
        read_tables(tmp_path / "years.zip")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE SQLiteItems AS SELECT 'a' AS name")
    assert list(read_tables(tmp_path / "shop.db")) == ["SQLiteItems"]
