"""Rasa trackers, from dumps and SQL stores. Events count in the order given; their timestamps are not reliable."""

import re
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from auditor.core.files import Source, quoted, table_names
from auditor.domain import text
from auditor.logs.builder import MOST_MATCHES, Conversation, Row
from auditor.logs.json_files import joined, json_object
from auditor.logs.messages.dialects import is_message
from auditor.logs.notes import Intake
from auditor.logs.reader_interface import NotALog, Reader, Record
from auditor.logs.readers._rasa_slots import SlotHistory, Slots
from auditor.logs.tools.arguments import as_object
from auditor.logs.tools.calls import call_row
from auditor.logs.usage import time_in

_WRITES = ("slot", "memory_set", "memory_cleared")
_CALLS = ("tool_executed", "mcp_tool_executed")
_RESETS = ("reset_slots", "restart", "routing_session_ended")
_ONLY_IN_PRO = ("stack", "flow_started")
_KINDS = {
    text.key(kind): kind
    for kind in (
        *("user", "bot", "action", "session_started", "rewind", "undo"),
        *("active_loop", "form", "action_execution_rejected", *_WRITES, *_CALLS, *_RESETS, *_ONLY_IN_PRO),
    )
}
_BUILT_IN = {
    *("requested_slot", "session_started_metadata", "session_start_metadata", "flow_hashes", "dialogue_stack"),
    *("knowledge_base_listed_objects", "knowledge_base_last_object", "knowledge_base_last_object_type"),
    *("mocked_datetime", "route_session_to_calm", "silence_timeout", "consecutive_silence_timeouts", "csat_score"),
    *("confirm_correction", "continue_conversation", "max_clarification_options", "interrupted_flow_to_continue"),
    "continue_interrupted_flow_confirmation",
}
_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(?:[-_]\w+)*")
_RESULT_SLOTS = ("matches", "results", "search_results")
_SENDER_COLUMNS = ("sender_id", "conversation_id")


def recognises(record: Any) -> bool:
    match record:
        case {"events": [{"event": _}, *_]} | {"events": [], "sender_id": _}:
            return True
    return False


def is_event(record: Any) -> bool:
    match record:
        case {"event": _, "sender_id": _} | {"event": _, "timestamp": _}:
            return not is_message(record)
    return False


def dialogues(record: Any) -> Iterator[Conversation]:
    """One for each session in which something was said, and at least one."""
    kinds = [_KINDS.get(text.key(event["event"]), "") for event in record["events"]]
    is_pro = any(kind in _ONLY_IN_PRO for kind in kinds)
    sessions = [_Session(is_pro)]
    for kind, event in zip(kinds, record["events"], strict=True):
        if kind == "session_started" and sessions[-1].rows:
            sessions.append(_Session(is_pro))
        sessions[-1].apply(kind, event)
    sender = record.get("sender_id", record.get("conversation_id"))
    for number, session in enumerate(sessions, 1):
        if number == 1 or session.rows:
            yield Conversation(sender if number == 1 or sender is None else f"{sender}#{number}", session.rows)


class _Session:
    """A turn is a message or a tool's call. A message's state is the slots as they stand when the next one comes."""

    def __init__(self, is_pro: bool) -> None:
        self.rows: list[Row] = []
        self._history = SlotHistory()
        self._message: Row | None = None
        self._owns_language = is_pro
        # What the session began with is nobody's wish until the session sets a slot of its own.
        self._inherited: Slots = {}
        self._begin_exchange()

    def _begin_exchange(self) -> None:
        self._given: set[tuple[str, str]] = set()
        self._fullest: Slots = {}
        # What was asked for, if the assistant has cleared some of it: no message might otherwise show it.
        self._asked: Slots = {}

    def apply(self, kind: str, event: dict[str, Any]) -> None:
        self._history.apply(kind, event.get("name"))
        if kind == "user":
            self._begin_exchange()
            self._say("user", ((event.get("parse_data") or {}).get("intent") or {}).get("name"), event)
        elif kind == "bot":
            self._say("system", (event.get("metadata") or {}).get("utter_action"), event)
        elif kind in _CALLS:
            self.rows.append(_tool_row(len(self.rows), event))
        elif kind in _WRITES:
            self._write(kind, event)
        elif kind in ("rewind", "undo"):
            self._begin_exchange()
        elif kind not in _RESETS:
            return
        if not self._asked and self._given - self._history.slots.keys():
            self._asked = self._fullest
        if self._message:
            self._message.state = {name: value for (_, name), value in self._state(self._message).items()}

    def _say(self, speaker: str, act: str | None, event: dict[str, Any]) -> None:
        self._message = Row(len(self.rows), speaker, "replace", act=act, text=event.get("text"), time=time_in(event))
        self.rows.append(self._message)

    def _state(self, message: Row) -> Slots:
        slots = self._history.slots
        # An apology that drops the last wish has recovered nothing yet. With no slot left, it has no count anyway.
        if self._given - slots.keys() and (slots or message.speaker == "user"):
            return self._asked
        return {} if slots is self._inherited else slots

    def _write(self, kind: str, event: dict[str, Any]) -> None:
        # Memory is named `skill.entry`, `project.entry` or, where it is Rasa's own, `system.entry`.
        scope, _, name = ("", "", event["name"]) if kind == "slot" else event["key"].rpartition(".")
        # A flow that ends puts its slots back to their initial values, which nobody asked for.
        value = None if (event.get("metadata") or {}).get("reset") else event.get("value")
        if name in _RESULT_SLOTS:
            count = len(value) if isinstance(value, list) else value
            if self._message and type(count) is int and 0 <= count <= MOST_MATCHES:
                self._message.matches = count
        elif scope != "system" and not self._is_built_in(name, value):
            was_inherited = self._history.slots is self._inherited
            self._history.set((scope, name), value)
            if not self._message or (was_inherited and value is None):
                self._inherited = self._history.slots
            elif value is not None:
                self._given.add((scope, name))
                self._fullest = self._history.slots

    def _is_built_in(self, name: str, value: Any) -> bool:
        """Rasa Pro keeps the conversation's language in `language`. Elsewhere that is a slot like any other."""
        if name == "language" and _LANGUAGE_CODE.fullmatch(str(value)):
            self._owns_language |= not self._message
            return self._owns_language
        return name in _BUILT_IN


def _tool_row(turn: int, event: dict[str, Any]) -> Row:
    tool = ".".join(filter(None, [event.get("mcp_server"), event["tool_name"]]))
    failed = bool(event.get("is_error"))
    result = (failed and event.get("error_message")) or event.get("result")
    row = call_row(turn, tool, as_object(event.get("arguments")), result, failed)
    row.time = time_in(event)
    return row


def _events_table(database: sqlite3.Connection, source: Source) -> tuple[str, str]:
    """The table of events, and its column of senders."""
    for table in table_names(database):
        columns = {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])}
        for sender in _SENDER_COLUMNS:
            if {"id", "data", sender} <= columns and "event" in table.lower():
                return table, sender
    raise NotALog(source, "a SQLite database, but not a Rasa tracker store")


def stored_trackers(source: Source, intake: Intake) -> Iterator[Record]:
    """In the order in which their senders first appear."""
    with source.database() as database:
        table, sender = _events_table(database, source)
        rows = database.execute(
            f"SELECT {sender}, CAST(id AS INTEGER) AS number, CAST(coalesce(data, '') AS BLOB) FROM {quoted(table)} "
            f"ORDER BY min(CAST(id AS INTEGER)) OVER (PARTITION BY {sender}), {sender}, number"
        )
        for name, own in groupby(rows, key=lambda row: row[0]):
            good = [(at, data) for _, at, data in own if json_object(data, f"{source}: row {at}", intake) is not None]
            if good:
                yield joined(name, "events", good)


READER = Reader(
    "rasa",
    recognises,
    dialogues,
    ["events"],
    grows=True,
    is_loose=is_event,
    id_keys=["sender_id"],
    kinds=["sqlite"],
    records=stored_trackers,
)
