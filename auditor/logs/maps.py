"""`--map FILE.toml`: a reader for any layout, from JMESPath expressions that say where each thing is."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import jmespath
from pydantic import Field

from auditor.core.documents import BadRecord
from auditor.core.errors import blaming, require
from auditor.core.files import sources_in
from auditor.core.settings import Settings
from auditor.domain.text import NO_VALUE
from auditor.logs.builder import MOST_MATCHES, SPEAKER_NAMES, TRUTHS, Conversation, Row, scalars, success_of
from auditor.logs.messages.model import MessageLog
from auditor.logs.messages.parts import words_of
from auditor.logs.reader_interface import Reader
from auditor.logs.traces.span import parsed_text
from auditor.logs.usage import Usage, amount, moment, time_in, tokens_of

_GATHERED = "gathered turns"
_NO_ERROR = {"none", *map(str.lower, NO_VALUE), *(spelling for spelling, truth in TRUTHS.items() if not truth)}


class LogMap(Settings):
    """docs/maps.md explains each."""

    id: str | None = None
    turns: str | None = None
    outcome: str | None = None
    began: str | None = None

    speaker: str
    text: str | None = None
    time: str | None = None
    tokens: str | None = None
    cost: str | None = None
    inform: str | None = None
    state: str | None = None
    calls: str | None = None

    tool: str | None = None
    arguments: str | None = None
    call_id: str | None = None
    result: str | None = None
    error: str | None = None
    matches: str | None = None

    speakers: dict[str, Literal["user", "assistant", "system", "tool", "prompt", "skip"]] = Field(default_factory=dict)


def mapped_reader(path: Path) -> Reader:
    require(path.is_file(), f"--map {path}: no such file")
    source = sources_in(path)[0]
    with blaming(path, tomllib.TOMLDecodeError, expected="valid TOML"):
        mapped = _Mapped(LogMap.parse(tomllib.loads(source.text(source.read())), path), path)
    reader = Reader(f"mapped ({path.name})", mapped.recognises, mapped.dialogues, [_GATHERED], is_tabular=True)
    return reader if mapped.has("turns") else reader._replace(is_loose=mapped.recognises, id_of=mapped.id_of)


class _Mapped:
    def __init__(self, given: LogMap, path: Path) -> None:
        self._speakers = SPEAKER_NAMES | {
            name.lower(): SPEAKER_NAMES.get(it, it) for name, it in given.speakers.items()
        }
        self._expressions = {}
        for name, written in given.model_dump(exclude={"speakers"}, exclude_none=True).items():
            with blaming(f"{path}: {name}", jmespath.exceptions.JMESPathError, expected="a JMESPath expression"):
                self._expressions[name] = jmespath.compile(written)
        require(self.has("tool") or not self.has("calls"), f"{path}: `calls` needs `tool`, the name within each call")

    def has(self, name: str) -> bool:
        return name in self._expressions

    def _find(self, name: str, within: Any) -> Any:
        try:
            return self._expressions[name].search(within) if name in self._expressions else None
        except jmespath.exceptions.JMESPathError as error:
            raise BadRecord(f"the map's `{name}` fails on it: {str(error)[:120]}") from error

    def id_of(self, record: Any) -> object:
        return self._find("id", record)

    def recognises(self, record: Any) -> bool:
        try:
            if self.has("turns"):
                return isinstance(parsed_text(self._find("turns", record)), list)
            return isinstance(record, dict) and self._find("speaker", record) is not None
        except BadRecord:
            return False

    def dialogues(self, record: Any) -> Iterator[Conversation]:
        turns = parsed_text(self._find("turns", record)) if self.has("turns") else record[_GATHERED]
        if not isinstance(turns, list):
            raise BadRecord("the map's `turns` finds no list in it")
        if not self.has("turns") and None not in (times := [moment(self._find("time", turn)) for turn in turns]):
            turns = [turns[at] for at in sorted(range(len(turns)), key=lambda at: times[at] or 0)]
        heads = [record] if self.has("turns") else turns
        log = MessageLog()
        for turn in turns:
            self._read_turn(log, turn)
        outcome = next((own for head in reversed(heads) if (own := self._find("outcome", head)) is not None), None)
        about = scalars(record) if self.has("turns") and isinstance(record, dict) else {}
        began = moment(self._find("began", heads[0])) or time_in(about)
        yield Conversation(self.id_of(heads[0]), log.rows(), success_of(outcome), None, about, began)

    def _read_turn(self, log: MessageLog, turn: Any) -> None:
        named = self._find("speaker", turn)
        speaker = self._speakers.get(str(named).strip().lower())
        if speaker is None:
            unknown = f"the speaker {str(named)[:60]} is not known; say who it is under [speakers] in the map"
            raise BadRecord("the map's `speaker` finds nothing" if named is None else unknown, f"turn {log.turn}")
        first, text = len(log), self._find("text", turn)
        text = words_of(text) if isinstance(text, list) else text
        calls = (parsed_text(self._find("calls", turn)) or []) if self.has("calls") else [turn]
        calls = calls if isinstance(calls, list) else [calls]
        if speaker == "prompt":
            log.prompt(text)
        elif speaker == "tool":
            for call in calls or [turn]:
                self._read_call(log, call, text, is_result=True)
        elif speaker != "skip":
            log.say(speaker, text)
            self._add_slots(log[-1], turn)
            for call in (call for call in calls if self._find("tool", call)):
                self._read_call(log, call, None, is_result=False)
        usage = (
            moment(self._find("time", turn)),
            tokens_of(self._find("tokens", turn)),
            amount(self._find("cost", turn)),
        )
        log.note(first, Usage(*usage))
        log.end_turn()

    def _add_slots(self, row: Row, turn: Any) -> None:
        if self.has("inform") or self.has("state"):
            row.inform, row.state = (_object(self._find(name, turn), name) for name in ("inform", "state"))
            row.effect, row.matches = "update" if row.state is None else "replace", self._count(turn)

    def _read_call(self, log: MessageLog, call: Any, text: Any, is_result: bool) -> None:
        tool, call_id, error = (self._find(name, call) for name in ("tool", "call_id", "error"))
        arguments, result, count = _merged(self._find("arguments", call)), self._find("result", call), self._count(call)
        # In a table, every cell is text.
        failed = bool(error) and str(error).strip().lower() not in _NO_ERROR
        if result is None:
            result = error if failed and not isinstance(error, bool) else text
        if not is_result and result is None and count is None and not failed:
            log.call(call_id, tool, arguments)
            return
        if is_result and (arguments is None or log.awaits(call_id, tool)):
            log.result(call_id, tool, result, failed)
        else:
            log.finished_call(tool, arguments, result, failed)
        if self.has("matches"):
            # The map says which calls are searches, so nothing is left to be learned from their results.
            row = log[-1]
            row.outline, row.matches = None, None if failed else count
            row.effect = "none" if count is None else "search"

    def _count(self, within: Any) -> int | None:
        """Logs write -1 for no count."""
        count = amount(self._find("matches", within))
        return None if count is None else min(int(count), MOST_MATCHES)


def _merged(arguments: Any) -> Any:
    """Some logs give a list, with an object for each argument."""
    is_listed = isinstance(arguments, list) and all(isinstance(own, dict) and len(own) == 1 for own in arguments)
    return {name: value for own in arguments for name, value in own.items()} if is_listed else arguments


def _object(value: Any, name: str) -> dict[str, Any] | None:
    if (found := _merged(parsed_text(value))) is None or isinstance(found, dict):
        return found
    raise BadRecord(f"the map's `{name}` must find an object of slots and values, not {str(value)[:60]}")
