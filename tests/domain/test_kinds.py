"""Values and bounds are compared in their column's kind. What can't be read in it is unknown (None), never zero."""

import operator
import random
import shutil
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_currency
from cells import column, matches
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from making import domain_of

import auditor

OPERATORS = {"<": operator.lt, "<=": operator.le, "": operator.eq, ">=": operator.ge, ">": operator.gt}
COLUMNS = [
    (["yes", "No", "TRUE"], "boolean", {"true": [0, 2], "1": [0, 2], "nein": [1], "maybe": None}),
    (["1", "0"], "boolean", {"yes": [0], "false": [1], ">= 1": [0], "2": []}),
    (["F", "M", "F"], "text", {"f": [0, 2], "no": []}),
    (["free", "paid"], "text", {"true": None, "20": None, "under 50": None, "<= 5": None, "valet": []}),
    (["08835", "10115"], "text", {"08835": [0], "8835": [], "10115": [1]}),
    (["4111111111111111111", "4111111111111111112"], "text", {"4111111111111111112": [1]}),
    (
        ["$1,299.00", "$15.00", "$20"],
        "number",
        {"1299": [0], "15 USD": [1], "20 dollars": [2], "15,00": [1], "$1.5k": [], "15 €": None, "cheap": None},
    ),
    (
        ["99", "150", "500", "1,200"],
        "number",
        {
            "under 500": [0, 1],
            "at most $500": [0, 1, 2],
            "no less than 500": [2, 3],
            "500+": [2, 3],
            "150 or less": [0, 1],
            "100-200": [1],
            "between 99 and 500": [0, 1, 2],
            "from 100 to 1,200": [1, 2, 3],
            "bis 150": [0, 1],
            "< 100|> 1k": [0, 3],
            "200-100": None,
            "about 500": None,
            "1 TB": None,
            "10:00": None,
        },
    ),
    (["1.299,00 €", "15,50 €", "12 EUR"], "number", {"1299": [0], "15.5": [1], "<= 1.299 €": [0, 1, 2], "$12": None}),
    (["1.299 €", "899 €", "37,- €"], "number", {"1299": [0], "37": [2]}),
    (["1.299", "2.499"], "number", {"1.299": [0], "> 1000": None, "< 3": None}),
    (["(20.75)", "\u22125", "3-", "1.5E+01", "1 234"], "number", {"< 0": [0, 1, 2], "15": [3], "1234": [4]}),
    (["$15", "$20", "12 €"], "number", {"15": [0], "12": None, "12 €": [2]}),
    (
        ["8GB", "16 GB", "512gb", "1TB"],
        "number",
        {">= 16": [1, 2, 3], "at least 16 GB": [1, 2, 3], "1024 GB": [3], "0.5-2 TB": [2, 3], "16 kg": None},
    ),
    (["1.1 kg", "500 g", "2 KG"], "number", {"1100 g": [0], "under 3 lbs": [0, 1]}),
    (["3", "'3", "4"], "number", {"3": [0, 1]}),
    (["1 TB", "2 TB"], "number", {">= 2": [1], ">= 4": [], ">= 500": None}),
    (["20 °C", "25 °C"], "number", {"> 22": [1], "> 70 °F": None}),
    (["1st", "2nd", "3rd", "4th", "5th"], "number", {"<= 3": [0, 1, 2]}),
    (["3 stars", "1 star", "4 stars"], "number", {"3+ stars": [0, 2], "1": [1]}),
    (["3/4/2027", "3/25/2027"], "date", {"2027-03-04": [0], "03/04/2027": [0], "25 March 2027": [1], "soon": None}),
    (["01/02/2027", "03/04/2027"], "date", {"01/02/2027": [0], "2027-02-01": None, "> 2026-01-01": None}),
    (["01.02.2027", "25. März 2027"], "date", {"2027-02-01": [0], "March 2027": [1], "before 2027": []}),
    (
        ["2027-01-02", "2027-02-01"],
        "date",
        {"01/02/2027": None, "Sat, Jan 2nd, 2027": [0], "2027-01-02T10:00": [0], "2027-01-01 - 2027-01-31": [0]},
    ),
    (
        ["2027-03-25 10:30:00", "2027-03-25T23:59:59.5", "2027-03-26 00:00"],
        "date",
        {"2027-03-25": [0, 1], "<= 2027-03-25": [0, 1], "after 3/25/2027": [2], "after 5pm": None},
    ),
    (["09:00", "5:45 pm", "22:00"], "time", {"after 5pm": [1, 2], "5-7pm": [1], "before noon": [0], "after 5": None}),
    (["wifi, pool", "wifi", "spa, wifi"], "list of text", {"pool": [0], "pool, wifi": [0], "pool|spa": [0, 2]}),
    (
        ['["spa", "caf\\u00e9"]', "['a, b']", '{TV,"spa"}', "[]"],
        "list of text",
        {"spa": [0, 2], "café": [0], "a": None},
    ),
    (["38; 40", "40", "42; 44"], "list of number", {"40.0": [0, 1], "> 41": [2], "39": []}),
    (["[1, 23]", "[12, 3]"], "list of number", {"3": [1]}),
    (["Paris, France", "Lyon, France", "Paris, Texas"], "text", {"paris, france": [0], "Paris": None, "Rome": []}),
    (["12 Elm St, Troy, NY", "4 Oak Rd, Troy, NY", "9 Elm St, Rome, GA"], "text", {"4 Oak Rd, Troy, NY": [1]}),
]


@pytest.mark.parametrize(("cells", "kind", "expected"), COLUMNS, ids=[cells[0] for cells, _, _ in COLUMNS])
def test_values_are_read_in_the_columns_kind(cells, kind, expected):
    domain = domain_of(column(*cells))
    assert domain.table().slot("x").column.kind == kind
    assert {said: matches(domain, x=said) for said in expected} == expected
    assert all(row in matches(domain, x=cell) for row, cell in enumerate(cells) if cell != "[]")


def assert_agrees(cells, truths, wishes):
    domain = domain_of(column(*cells))
    for said, meant in wishes:
        for sign, holds in OPERATORS.items():
            assert matches(domain, x=f"{sign} {said}") == [row for row, own in enumerate(truths) if holds(own, meant)]


@pytest.mark.parametrize("locale", ["en_US", "de_DE", "fr_FR", "de_CH", "en_IN", "nl_NL", "pt_BR", "sv_SE"])
@pytest.mark.parametrize("currency", ["EUR", "USD", "CHF"])
def test_prices_as_each_country_writes_them(locale, currency):
    chance = random.Random(0)
    prices = [Decimal(chance.randrange(-500, 10 ** chance.randint(2, 9))) / 100 for _ in range(60)]
    cells = [format_currency(price, currency, locale=locale) for price in prices]
    assert_agrees(cells, prices, [*zip(cells[:8], prices, strict=False), *((own, own) for own in prices[8:16])])


@pytest.mark.parametrize("locale", ["en_US", "en_GB", "de_DE", "fr_FR", "es_ES", "nl_NL"])
@pytest.mark.parametrize("style", ["short", "medium", "long", "full"])
def test_dates_as_each_country_writes_them(locale, style):
    days = [date(2026, 12, 1) + timedelta(11 * step) for step in range(40)]
    cells = [format_date(day, style, locale=locale) for day in days]
    assert_agrees(cells, days, [*zip(cells[:8], days, strict=False), *((day, day) for day in days[8:16])])


def test_timestamps_are_compared_as_instants_and_their_days_are_local():
    chance = random.Random(0)
    zones = [timezone(timedelta(hours=hours)) for hours in (-5, 0, 5.5)]
    moments = [datetime(2027, 3, 25, tzinfo=chance.choice(zones)) + timedelta(hours=hour) for hour in range(60)]
    cells = [moment.isoformat() for moment in moments]
    assert_agrees(cells, moments, [(own.astimezone(zones[0]).isoformat(), own) for own in moments[::7]])
    assert_agrees(cells, [moment.date() for moment in moments], [("2027-03-26", date(2027, 3, 26))])


def test_a_zero_stands_only_if_no_unreadable_cell_could_undo_it():
    prices = {"Oslo": "900", "Rome": "on request", "Bern": "100", "Riga": "50"}
    domain = domain_of([{"city": city, "price": price} for city, price in prices.items()])
    assert [matches(domain, city=city, price="< 500") for city in prices] == [[], None, [2], [3]]


def test_the_header_gives_the_unit_of_bare_numbers():
    domain = domain_of([{"Weight (kg)": "1.5", "price_eur": "20", "ram": "16"}])
    wishes = [{"weight": "1500 g"}, {"price_eur": "20 €"}, {"price_eur": "$20"}, {"ram": "16 GB"}]
    assert [matches(domain, **wish) for wish in wishes] == [[0], [0], None, None]


def test_other_columns_settle_the_decimal_mark():
    assert matches(domain_of([{"km": "45.000", "litres": "1,250", "price": "15,50"}]), km="45000", litres="1.25") == [0]


@pytest.mark.parametrize(
    ("cells", "rules", "said"),
    [
        (["1.299", "2.499"], {"decimal": ","}, "1299"),
        (["01/02/2027", "03/04/2027"], {"day_first": True}, "2027-02-01"),
        (["16", "8"], {"unit": "GB"}, "16 GB"),
        (["01", "02"], {"kind": "number"}, "< 2"),
        (["17.30", "9.00"], {"kind": "time"}, "5:30pm"),
        (["Thai, Lao", "Greek"], {"kind": "list"}, "lao"),
        (["1/2", "3"], {"kind": "number", "separator": "/"}, "2.0"),
        (["1", "yes"], {"kind": "text"}, "1"),
    ],
)
def test_a_domain_overrides_what_is_inferred(cells, rules, said):
    assert matches(domain_of(column(*cells)), x=said) != [0]
    assert matches(domain_of(column(*cells), columns={"X": rules}), x=said) == [0]


def test_an_override_must_name_a_column():
    with pytest.raises(auditor.InputError, match="columns names zip"):
        domain_of(columns={"zip": {"kind": "text"}}).table()


def test_a_check_shows_kinds_and_misfits(cli, tmp_path):
    (tmp_path / "t.csv").write_text("Our shop\n\nname;price;tags\nA;1,50 €;a|b\nB;ask;a\nC;2 €;b\n")
    assert "row 1 (above the header): Our shop" in cli("domain", "init", "t.csv", "--out", "d").out
    assert cli("domain", "check", "d").out.splitlines()[1:6] == [
        "  name   text",
        '  price  number, in €, decimal comma; 1 cell can\'t be read, as "ask"',
        "  tags   list of text, split at '|'",
        "It has no goals, which only simulating and training need.",
        "No empty columns.",
    ]


def test_a_run_from_before_kinds_keeps_its_matching(tmp_path):
    run = auditor.load_run(shutil.copytree(ROOT / "tests/fixtures/run-1", tmp_path / "run"))
    run.domain.save(tmp_path / "copy")
    for domain in (run.domain, auditor.load_domain(tmp_path / "copy")):
        assert (matches(domain, food="italien"), matches(domain, food="thaï")) == ([1], [])
    alone = auditor.load_domain(ROOT / "tests/fixtures/domain-1")
    assert (matches(alone, food="italien"), matches(alone, food="thaï")) == ([], [0])


PIECES = [
    *"0123456789.,-/:|;[]\"' €$%+()kmT#\\",
    "GB",
    "TB",
    "kg",
    "2027",
    "May",
    "pm",
    "e9",
    "yes",
    "under ",
    "NA",
    "٣",
]
ODD = st.lists(st.sampled_from(PIECES), max_size=7).map("".join)
KINDS = st.sampled_from([None, None, None, "text", "boolean", "number", "date", "time", "list"])


@settings(derandomize=True, deadline=None)
@given(st.lists(ODD, min_size=1, max_size=4), ODD, KINDS)
def test_no_cell_is_a_dead_end_for_itself(cells, said, kind):
    domain = domain_of(column(*cells), columns={"x": {"kind": kind}})
    domain.table().slot("x").nearest(said)
    matches(domain, x=said)
    for row, cell in enumerate(cells):
        found = matches(domain, x=cell)
        assert found is None or row in found or not any(map(str.isalnum, cell))


@pytest.mark.parametrize(
    ("name", "expected"), [("year", None), ("price_per_year", None), ("age_years", 1), ("age_months", 3)]
)
def test_a_header_gives_a_unit_only_where_it_is_one(name, expected):
    domain = domain_of([{name: cell} for cell in ("1", "3", "12", "30")])
    rows = domain.matcher.matching_rows(domain.table(), {name: "under 2 years"})
    assert (rows if rows is None else len(rows)) == expected
