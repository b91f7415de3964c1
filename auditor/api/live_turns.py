"""The turns of a live dialogue, as every kind of assistant reads and writes them."""

from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from auditor.core.errors import require
from auditor.domain.matcher import Meaning, SearchTable
from auditor.domain.tables import cell_text
from auditor.logs.builder import SPEAKER_NAMES, Conversation, Row, batch_of
from auditor.logs.stored_tables import conformed

Turn = Mapping[str, Any]
"""As in the plain format: `speaker`, and any of `domain`, `act`, `inform`, `request` and `state`."""


def row_of(number: int, turn: Turn) -> Row:
    request = turn.get("request") or []
    return Row(
        turn=number,
        speaker=SPEAKER_NAMES[turn["speaker"].lower()],
        effect="update" if turn.get("state") is None else "replace",
        domain=cell_text(turn.get("domain")),
        act=cell_text(turn.get("act")),
        inform=_as_text(turn.get("inform")),
        request=[request] if isinstance(request, str) else list(map(str, request)),
        state=_as_text(turn.get("state")),
    )


def _as_text(values: Any) -> dict[str, str | None]:
    return {str(name): cell_text(value) for name, value in dict(values or {}).items()}


def system_turn(act: str, **more: Any) -> dict[str, Any]:
    return {"speaker": "system", "act": act, "inform": {}, "request": [], **more}


def as_stored(rows: list[Row]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tables `dialogues` and `turns` of a store that holds only this dialogue."""
    dialogues, turns = batch_of([Conversation("live", rows)])
    return conformed(dialogues, "dialogues"), conformed(turns, "turns")


def stated(row: Row) -> list[tuple[str, str | None]]:
    """Its state, and then its informs."""
    return [*(row.state or {}).items(), *(row.inform or {}).items()]


def named_slots(rows: list[Row]) -> list[str]:
    return [name for row in rows for part in (row.state, row.inform, row.request) for name in part or ()]


def require_checkable(can_be_checked: object, name: str, table: str) -> None:
    require(can_be_checked, f"{name}: not a slot of {table}, so no offer can be checked against it")


def last_words(rows: list[Row], table: SearchTable, is_known: Callable[[str], object]) -> dict[str, str]:
    """The user's last word on each slot of the table. A wish for a slot that is not known is refused."""
    wishes: dict[str, str] = {}
    for row in (row for row in rows if row.speaker == "user"):
        wishes = {} if row.effect == "replace" else wishes
        for name, spelling in stated(row):
            slot = table.slot(name)
            require_checkable(spelling is None or is_known(name), name, table.name)
            if slot and spelling is None:
                wishes.pop(slot.name, None)
            elif slot and spelling is not None and slot.read(spelling).meaning != Meaning.IGNORED:
                wishes[slot.name] = spelling
    return wishes
