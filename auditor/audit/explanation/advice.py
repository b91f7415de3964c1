"""Findings in words, the same in the terminal, in JSON and on the page."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

_LONGEST_VALUE = 40


def listed(names: Sequence[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)


def quoted(value: str | None) -> str:
    text = value or ""
    return f'"{text[: _LONGEST_VALUE - 1]}…"' if len(text) > _LONGEST_VALUE else f'"{text}"'


def rescue(act: str | None, slot: str | None) -> str:
    actions = {
        "request": f"ask for {slot}",
        "inform": f"answer the user's request for {slot}",
        "offer": "offer what already matches",
        "confirm": f"confirm {slot} with the user",
    }
    return actions.get(act or "", "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def change(retry: Mapping[str, Any]) -> str:
    """One of a finding's `retries`, as in "dropping category and changing query"."""
    steps = [f"calling {retry['tool']}"] if retry["tool"] else []
    steps += [
        f"{verb} {listed(retry[how])}" for how, verb in (("dropped", "dropping"), ("changed", "changing")) if retry[how]
    ]
    return listed(steps) or "repeating the search"


class Phrases(NamedTuple):
    """What a cause can say of a finding."""

    slot: str | None
    """The one to blame."""
    said: str
    """Its value, in quotes."""
    nearest: str
    slots: str
    """All that block: "area and food"."""
    either: str
    """The same: "area or food"."""
    others: str
    """The same, without the one to blame."""
    instead: str
    """The rescue."""
    is_search: bool


def phrases(finding: Mapping[str, Any], one_of_many: bool = False) -> Phrases:
    """Of a row of the findings table."""
    slot, blocking = finding["slot"], finding["blocking"]
    return Phrases(
        slot=slot,
        said="e.g. " * one_of_many + quoted(finding["value"]),
        nearest=listed([quoted(known) for known in finding["nearest"]]),
        slots=listed(blocking),
        either=" or ".join(blocking),
        others=listed([name for name in blocking if name != slot]),
        instead=rescue(finding["rescue_act"], finding["rescue_slot"]),
        is_search=finding["evidence"] == "result",
    )
