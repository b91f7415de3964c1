"""Small domains and logs, written as a user would write them."""

import json

from auditor.domain.config import DomainConfig
from auditor.domain.domain import Domain
from auditor.domain.tables import table_from_records

RESTAURANTS = [
    {"name": "Lotus", "food": "thai", "area": "centre", "pricerange": "moderate", "phone": "101"},
    {"name": "Basil", "food": "thai", "area": "west", "pricerange": "expensive", "phone": "102"},
    {"name": "Orto", "food": "italian", "area": "north", "pricerange": "moderate", "phone": "103"},
    {"name": "Forno", "food": "italian", "area": "centre", "pricerange": "expensive", "phone": "104"},
]


def domain_of(rows=RESTAURANTS, matching=None, **table):
    config = {"name": "test", "matching": matching or {}, "tables": {"test": {"file": "test.csv", **table}}}
    return Domain(DomainConfig.model_validate(config), {"test": table_from_records(rows)})


def user(**inform):
    return {"speaker": "user", "act": "inform", "inform": inform}


def system(**inform):
    return {"speaker": "system", "act": "inform", "inform": inform}


def asks(slot, speaker="system"):
    return {"speaker": speaker, "act": "request", "request": [slot]}


def write_log(path, *dialogues):
    """Each dialogue is a list of turns, or a whole record."""
    records = [{"turns": dialogue} if isinstance(dialogue, list) else dialogue for dialogue in dialogues]
    lines = [
        json.dumps({"dialogue_id": f"d{number}"} | record, ensure_ascii=False) for number, record in enumerate(records)
    ]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path
