"""Rasa trackers, from dumps and SQL stores. Events count in the order given; their timestamps are not reliable."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from auditor.core.files import quoted, table_names
from auditor.domain import text
from auditor.logs.builder import MOST_MATCHES, Dialogue, Row

_KINDS = {
    text.key(kind): kind
    for kind in ("user", "bot", "action", "slot", "reset_slots", "restart", "session_started", "rewind", "undo")
}
_BOOKKEEPING = ("requested_slot", "session_started_metadata", "session_start_metadata", "flow_hashes", "dialogue_stack")
_RESULT_SLOTS = ("matches", "results", "search_results")
_SENDER_COLUMNS = ("sender_id", "conversation_id")


def recognises(record: Any) -> bool:
    match record:
        case {"events": [{"event": _}, *_]} | {"events": [], "sender_id": _}:
            return True
    return False


def is_event(record: Any) -> bool:
    return isinstance(record, dict) and "event" in record and ("sender_id" in record or "timestamp" in record)


def dialogues(record: Any) -> Iterator[Dialogue]:
    """One for each session in which something was said, and at least one."""
    sessions = [_Session()]
    for event in record["events"]:
        kind = _KINDS.get(text.key(event["event"]))
        if kind == "session_started" and sessions[-1].rows:
            sessions.append(_Session())
        sessions[-1].apply(kind, event)
    sender = record.get("sender_id", record.get("conversation_id"))
    for number, session in enumerate(sessions, 1):
        if number == 1 or session.rows:
            yield Dialogue(sender if number == 1 or sender is None else f"{sender}#{number}", session.rows)


class _Session:
    """A turn is a user's or the bot's message. Its state is the slots as they stand when the next one comes."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._slots: dict[str, Any] = {}
        self._before: dict[str, list[dict[str, Any]]] = {"user": [], "action": []}

    def apply(self, kind: str | None, event: dict[str, Any]) -> None:
        if kind in self._before:
            self._before[kind].append(self._slots)
        if kind == "user":
            intent = ((event.get("parse_data") or {}).get("intent") or {}).get("name")
            self.rows.append(Row(len(self.rows), "user", "replace", act=intent, text=event.get("text")))
        elif kind == "bot":
            action = (event.get("metadata") or {}).get("utter_action")
            self.rows.append(Row(len(self.rows), "system", "replace", act=action, text=event.get("text")))
        elif kind == "slot":
            self._set(event["name"], event.get("value"))
        elif kind in ("reset_slots", "restart", "session_started"):
            self._slots = {}
        elif kind in ("rewind", "undo") and (earlier := self._before["user" if kind == "rewind" else "action"]):
            self._slots = earlier.pop()
        if self.rows:
            self.rows[-1].state = self._slots

    def _set(self, slot: str, value: Any) -> None:
        if slot in _RESULT_SLOTS:
            count = len(value) if isinstance(value, list) else value
            if self.rows and type(count) is int and 0 <= count <= MOST_MATCHES:
                self.rows[-1].matches = count
        elif slot not in _BOOKKEEPING:
            # Earlier rows keep the mapping that they have, so it is replaced rather than changed.
            self._slots = {name: held for name, held in (self._slots | {slot: value}).items() if held is not None}


def events_table(database: sqlite3.Connection) -> tuple[str, str] | None:
    """The table of events, and its column of senders."""
    for table in table_names(database):
        columns = {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])}
        for sender in _SENDER_COLUMNS:
            if {"id", "data", sender} <= columns and "event" in table.lower():
                return table, sender
    return None


def stored_trackers(
    database: sqlite3.Connection, table: str, sender: str
) -> Iterator[tuple[str, list[tuple[int, bytes]]]]:
    """Each sender's events with their row ids; senders in the order in which they first appear."""
    events = database.execute(
        f"SELECT {sender}, CAST(id AS INTEGER) AS number, CAST(coalesce(data, '') AS BLOB) FROM {quoted(table)} "
        f"ORDER BY min(CAST(id AS INTEGER)) OVER (PARTITION BY {sender}), {sender}, number"
    )
    for name, own in groupby(events, key=lambda event: event[0]):
        yield name, [(number, data) for _, number, data in own]
