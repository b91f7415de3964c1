"""Constraints from one message, judged by the rows that they leave."""

import random

import pytest
from making import domain_of

from auditor.logs.text.constraints import ConstraintReader

COLUMNS = (
    "name",
    "origin",
    "destination",
    "date",
    "departure_time",
    "arrival_time",
    "price",
    "stops",
    "airline",
    "wifi",
)
FLIGHTS = [
    dict(zip(COLUMNS, row, strict=True))
    for row in [
        ("Dawn One", "Boston", "Denver", "2027-05-20", "08:00", "11:00", "320", "0", "Delta", "yes"),
        ("Dusk Two", "Denver", "Boston", "2027-05-21", "17:30", "22:00", "520", "1", "United", "no"),
        ("Night Owl", "New York", "Denver", "2027-05-20", "19:00", "23:00", "180", "0", "Delta", "no"),
        ("Early Bird", "Boston", "New York", "2027-05-22", "06:00", "07:00", "90", "2", "Aéro", "yes"),
        ("Red Eye", "Denver", "New York", "2027-05-22", "06:10", "07:10", "95", "2", "Aéro", "no"),
    ]
]
DOMAIN = domain_of(FLIGHTS)
READER = ConstraintReader(DOMAIN)


def rows(message, known=None, asked=()):
    state = (known or {}) | {own.slot: own.value for own in READER.read(message, known or {}, asked)}
    return DOMAIN.matcher.matching_rows(DOMAIN.table(), {slot: own for slot, own in state.items() if own}).tolist()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("I need to get from Boston to Denver.", [0]),
        ("Denver to New York please", [4]),
        ("something under 200", [2, 3, 4]),
        ("I don't want to pay more than $100", [3, 4]),
        ("nothing over $100", [3, 4]),
        ("no pricier than 100", [3, 4]),
        ("no cheaper than $320", [0, 1]),
        ("without going over 100", [3, 4]),
        ("It can't be more expensive than $100", [3, 4]),
        ("It must not exceed $100", [3, 4]),
        ("It doesn't have to be under $100", [0, 1, 2, 3, 4]),
        ("No, over $400", [1]),
        ("no wifi under 200", [2, 4]),
        ("nothing leaving after 7am", [3, 4]),
        ("It shouldn't be Delta", [1, 3, 4]),
        ("over 100 but under 400", [0, 2]),
        ("between $100 and $400, for 2 people", [0, 2]),
        ("after 5pm", [1, 2]),
        ("arriving before 9:30 a.m.", [3, 4]),
        ("on May 20th", [0, 2]),
        ("at most one stop", [0, 1, 2]),
        ("with wifi, and not Delta", [3]),
        ("no wifi", [1, 2, 4]),
        ("United or aero", [1, 3, 4]),
        ("Delta, no wait, United", [1]),
        ("to Paris", []),
        ("with the Lufthansa airline", []),
        ("Does it have wifi? What is the price?", [0, 1, 2, 3, 4]),
    ],
)
def test_a_first_message(message, expected):
    assert rows(message) == expected


@pytest.mark.parametrize(
    ("message", "asked", "expected"),
    [
        ("United instead of Delta", (), [1]),
        ("Any airline is fine", (), [1, 2, 4]),
        ("I don't care about wifi", (), [0, 2]),
        ("It doesn't matter", ["airline"], [1, 2, 4]),
        ("Denver", ["origin"], []),
        ("Tell me about the Red Eye", (), [4]),
    ],
)
def test_a_change_of_mind(message, asked, expected):
    assert rows(message, {"airline": "Delta", "wifi": "no"}, asked) == expected


def test_the_words_behind_each_constraint_and_its_doubt():
    message = "İzmir? No: Delta,  under $300, to Paris"
    found = [(own.slot, message[own.start : own.end], own.is_sure) for own in READER.read(message, {})]
    assert found == [("airline", "Delta", True), ("price", "under $300", True), ("destination", "Paris", False)]


def test_a_list_gains_and_loses_items():
    cells = ["wifi, pool", "pool, gym", "wifi, gym, pool", "wifi"]
    reader = ConstraintReader(domain_of([{"extras": cell} for cell in cells]))
    (both,) = reader.read("with a gym too", {"extras": "wifi"})
    assert both.value == '["wifi", "gym"]'
    assert reader.read("I don't need the gym", {"extras": both.value})[0].value == "wifi"


def test_any_jumble_of_words_is_read_within_its_bounds():
    words = "not no any to from under between and or 5 pm $ 1,200 May , . ? ' Delta Denver wifi price stop - 北 + a p m"
    draw = random.Random(0)
    for _ in range(3000):
        message = draw.choice([" ", " ", ""]).join(draw.choices(words.split(), k=draw.randrange(9)))
        for own in READER.read(message, {"airline": "Delta"}, draw.sample(COLUMNS, draw.randrange(2))):
            assert 0 <= own.start < own.end <= len(message)
            assert own.slot in COLUMNS


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("a black shirt", {"thing": "shirt", "colour": "black"}),
        ("black glasses", {"thing": "glasses", "frame_colour": "black"}),
        (
            "a black laptop with 32 GB of RAM and an i7",
            {"thing": "laptop", "colour": "black", "ram": "32", "cpu": "i7"},
        ),
        ("a bag with a laptop pocket", {"thing": "bag", "pocket": "laptop"}),
    ],
)
def test_a_value_of_several_columns_goes_by_the_kind_of_thing(message, expected):
    things = [
        *({"thing": "shirt", "colour": colour} for colour in ("black", "red")),
        *({"thing": "glasses", "frame_colour": colour} for colour in ("black", "red")),
        {"thing": "laptop", "colour": "black", "ram": "32 GB", "cpu": "i7"},
        {"thing": "laptop", "colour": "red", "ram": "8 GB", "cpu": "i5"},
        *({"thing": "bag", "pocket": pocket} for pocket in ("laptop", "bottle", "camera")),
    ]
    columns = dict.fromkeys(["thing", "colour", "frame_colour", "ram", "cpu", "pocket"], "")
    read = ConstraintReader(domain_of([columns | thing for thing in things])).read(message, {})
    assert {own.slot: own.value.removesuffix(" gb") for own in read} == expected


@pytest.mark.parametrize(
    ("weight", "message", "expected"),
    [
        ("weight_kg", "lighter than 1.3 kg", [("weight_kg", "< 1.3", True)]),
        ("weight_kg", "no heavier than 3 lbs", [("weight_kg", "<= 3 lbs", True)]),
        ("weight_kg", "lighter than 2", [("weight_kg", "< 2", True)]),
        ("weight", "lighter than 1.3 kg", [("weight", "< 1.3", False)]),
        ("weight", "lighter than 1300 grams", []),
        ("weight", "under 2 hours", []),
        ("weight", "a 15-inch laptop", [("screen_inches", "15", False)]),
        ("weight", "a 15-inch screen", [("screen_inches", "15", True)]),
        ("weight", "no wider than 12 inches", [("width_inches", "<= 12", True)]),
        ("weight", "14 inches wide", [("width_inches", "14", True)]),
        ("weight", "a year newer than 2021", []),
    ],
)
def test_a_measure_finds_its_column_of_bare_numbers(weight, message, expected):
    columns = (weight, "screen_inches", "width_inches", "year")
    laptops = [("1.1", "13.3", "11.9", "2021"), ("1.8", "15", "14", "2022"), ("2.6", "17", "15.5", "2023")]
    reader = ConstraintReader(domain_of([dict(zip(columns, row, strict=True)) for row in laptops]))
    assert [(own.slot, own.value, own.is_sure) for own in reader.read(message, {})] == expected
