"""MultiWOZ 2.0 and 2.1: one object keyed by dialogue id. Odd turns are the system's, and only they carry a state."""

from collections.abc import Iterator
from typing import Any

from auditor.core.errors import blaming
from auditor.domain.tables import cell_text
from auditor.logs.builder import Dialogue, GoalItem, Row, batch_of
from auditor.logs.sources import JsonFile
from auditor.logs.tables import Batch

_UNSET = ("", "not mentioned", "none")
_GOAL_KINDS = {"info": "constraint", "fail_info": "first_choice", "book": "booking"}
_GOAL_BOOKKEEPING = ("invalid", "pre_invalid")


def recognises(first: Any) -> bool:
    dialogue = next(iter(first.values()), None) if isinstance(first, dict) else None
    return isinstance(dialogue, dict) and "log" in dialogue


def read(file: JsonFile) -> Iterator[Batch]:
    dialogues = []
    for position, (name, record) in enumerate(file.first.items(), 1):
        place = f"{file.source}: dialogue {name}"
        with blaming(place, KeyError, TypeError, AttributeError, ValueError, expected="a MultiWOZ dialogue"):
            dialogues.append(Dialogue(name, position, list(_rows(record["log"])), goal=_goal(record.get("goal"))))
    yield batch_of(dialogues, str(file.source))


def _rows(log: list[dict[str, Any]]) -> Iterator[Row]:
    started: set[str] = set()
    for turn, utterance in enumerate(log):
        speaker = "system" if turn % 2 else "user"
        first, *others = list(_acts(turn, speaker, utterance.get("dialog_act") or {})) or [Row(turn, speaker)]
        yield first._replace(text=str(utterance["text"]))
        yield from others
        for domain, slots in utterance["metadata"].items():
            state = [(slot, cell_text(value)) for slot, value in slots["semi"].items() if value not in _UNSET]
            if state or domain in started:
                started.add(domain)
                yield Row(turn, speaker, "replace", domain, state=state)


def _acts(turn: int, speaker: str, acts: dict[str, list[list[str]]]) -> Iterator[Row]:
    """Acts are kept for reading and learning; the state alone decides the matches."""
    for name, pairs in acts.items():
        domain, act = name.lower().split("-", 1)
        slots = [(slot.lower(), cell_text(value)) for slot, value in pairs if slot != "none"]
        row = Row(turn, speaker, domain=None if domain in ("general", "booking") else domain, act=act)
        yield row._replace(request=[slot for slot, _ in slots]) if act == "request" else row._replace(inform=slots)


def _goal(goal: dict[str, Any] | None) -> list[GoalItem] | None:
    items = []
    for domain, wishes in (goal or {}).items():
        if domain in ("message", "topic"):
            continue
        for key, kind in _GOAL_KINDS.items():
            slots = (slot for slot in wishes.get(key, {}).items() if slot[0] not in _GOAL_BOOKKEEPING)
            items += [GoalItem(domain, kind, slot, cell_text(value)) for slot, value in slots]
        items += [GoalItem(domain, "request", str(slot)) for slot in wishes.get("reqt", [])]
    return items or None
