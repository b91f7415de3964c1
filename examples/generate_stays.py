"""Generate the table and goals of the built-in domain: `python examples/generate_stays.py FOLDER`.

Regions differ in the kinds of stay that they have, and kinds in their prices, so some combinations have no row.
"""

import csv
import itertools
import json
import random
import sys
from pathlib import Path

ROWS, GOALS, WISHFUL_GOALS = 1000, 200, 10

KINDS_BY_REGION = {
    "coast": {"cottage": 5, "apartment": 4, "hotel": 4, "hostel": 2, "houseboat": 2},
    "old town": {"apartment": 6, "hotel": 6, "hostel": 3},
    "harbour": {"apartment": 4, "hotel": 3, "houseboat": 5, "hostel": 1},
    "lakes": {"cabin": 5, "cottage": 4, "houseboat": 2, "hotel": 1},
    "highlands": {"cabin": 7, "cottage": 3, "hostel": 2},
    "vineyards": {"cottage": 6, "hotel": 3, "apartment": 1},
}
PRICES_BY_KIND = {
    "hostel": {"budget": 9, "moderate": 1},
    "cabin": {"budget": 4, "moderate": 5, "premium": 1},
    "apartment": {"budget": 3, "moderate": 5, "premium": 2},
    "cottage": {"budget": 1, "moderate": 5, "premium": 4},
    "houseboat": {"moderate": 4, "premium": 6},
    "hotel": {"budget": 1, "moderate": 4, "premium": 5},
}
RATES = {"budget": range(30, 70, 5), "moderate": range(70, 150, 10), "premium": range(150, 400, 25)}
CHECK_IN_TIMES = ["13:00", "14:00", "15:00", "16:00"]
NAME_WORDS = (
    ["Amber", "Blue", "Copper", "Golden", "Hidden", "Little", "Misty", "Quiet", "Silver", "Wild"],
    ["Birch", "Fern", "Heron", "Juniper", "Lantern", "Maple", "Otter", "Pebble", "Thistle", "Willow"],
    ["Corner", "Court", "Haven", "Hollow", "Landing", "Nook", "Place", "Rest", "Retreat", "View"],
)
MONTHS = ["april", "may", "june", "july", "august", "september"]
OPTIONAL_WISHES = ["price", "bedrooms", "pets"]


def weighted(chance: random.Random, weights: dict[str, int]) -> str:
    return chance.choices(list(weights), list(weights.values()))[0]


def make_row(chance: random.Random, name: str) -> dict[str, str]:
    region = chance.choice(list(KINDS_BY_REGION))
    kind = weighted(chance, KINDS_BY_REGION[region])
    price = weighted(chance, PRICES_BY_KIND[kind])
    return {
        "name": name,
        "region": region,
        "kind": kind,
        "price": price,
        "bedrooms": weighted(
            chance, {"1": 8, "2": 2} if kind in ("hostel", "hotel") else {"1": 3, "2": 4, "3": 2, "4": 1}
        ),
        "month": chance.choice(MONTHS),
        # Nobody recorded whether the harbour's houseboats take pets: a gap for the audit to find.
        "pets": "" if (region, kind) == ("harbour", "houseboat") else weighted(chance, {"yes": 1, "no": 2}),
        "rate": str(chance.choice(RATES[price])),
        "check_in": chance.choice(CHECK_IN_TIMES),
    }


def make_goal(chance: random.Random, wish: dict[str, str]) -> dict:
    slots = [
        "region",
        "kind",
        "month",
        *chance.sample([slot for slot in OPTIONAL_WISHES if wish[slot]], chance.randint(0, 1)),
    ]
    constraints = {slot: wish[slot] for slot in slots} | {"guests": str(chance.randint(1, 2 * int(wish["bedrooms"])))}
    return {
        "constraints": constraints,
        "requests": ["name", *chance.sample(["rate", "check_in"], chance.randint(0, 1))],
    }


def has_row(goal: dict, rows: list[dict[str, str]]) -> bool:
    return any(all(row.get(slot, value) == value for slot, value in goal["constraints"].items()) for row in rows)


def generate(folder: Path) -> None:
    chance = random.Random(0)
    names = chance.sample([" ".join(words) for words in itertools.product(*NAME_WORDS)], ROWS)
    rows = [make_row(chance, name) for name in names]
    goals = [make_goal(chance, chance.choice(rows)) for _ in range(GOALS - WISHFUL_GOALS)]
    while len(goals) < GOALS:
        goal = make_goal(chance, {slot: chance.choice(rows)[slot] for slot in rows[0]})
        if not has_row(goal, rows):
            goals.append(goal)
    chance.shuffle(goals)

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "stays.csv").open("x", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    with (folder / "goals.jsonl").open("x", encoding="utf-8") as file:
        file.writelines(json.dumps(goal) + "\n" for goal in goals)


if __name__ == "__main__":
    generate(Path(sys.argv[1]))
