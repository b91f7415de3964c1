"""Messages as entries: things said, and calls with their results, in a form that can be told again in a history."""

from collections.abc import Iterable
from typing import Any

import msgspec

from auditor.logs.builder import Row
from auditor.logs.messages.dialects import read_item
from auditor.logs.messages.model import MessageLog
from auditor.logs.tools.arguments import arguments_of, as_object
from auditor.logs.traces.contents import tidied
from auditor.logs.usage import Usage, if_date

USER, ASSISTANT, PROMPT, CALL = "user", "system", "prompt", "call"
_CANONICAL = msgspec.json.Encoder(order="sorted")


class Entry(msgspec.Struct, gc=False, eq=False):
    kind: str
    key: tuple[str, ...]
    """Equal wherever the entry is repeated faithfully. A call's ends with its arguments."""
    text: str | None = None
    opens_turn: bool = True
    trace: str = ""
    """The first that has it."""
    usage: Usage = Usage()
    """Its time is None if the entry is known only as history."""
    prompt: str = ""
    """The agent's, if this is the first entry that was made under it."""

    call_id: str = ""
    tool: str = ""
    arguments: dict[str, Any] = {}
    result: Any = None
    failed: bool | None = None
    """None until there is a result."""
    answered_at: int | None = None
    has_span: bool = False

    def take_result(self, other: "Entry") -> None:
        if self.failed is None:
            self.result, self.failed, self.answered_at = other.result, other.failed, other.answered_at


def call_entry(call_id: object, tool: str, arguments: object) -> Entry:
    flat = arguments_of(arguments)
    key = (CALL, tool, _CANONICAL.encode(flat).decode())
    return Entry(CALL, key, call_id=str(call_id or ""), tool=tool, arguments=as_object(arguments))


class EntryLog:
    """The entries of some messages. It is a `Listener` to the dialects."""

    def __init__(self, items: Iterable[Any]) -> None:
        self.turn = 0
        self.entries: list[Entry] = []
        self.prompt_text = ""
        """Of the system messages before all others. It can change from call to call, and so is no entry."""
        self.loose_results: list[Entry] = []
        """Those whose calls are not among these messages."""
        self.ends_with_result = False
        self._is_new_turn = True
        for item in filter(None, map(tidied, items)):
            read_item(self, item)

    def end_turn(self) -> None:
        self._is_new_turn = True

    def say(self, speaker: str, text: Any = None) -> None:
        if speaker == ASSISTANT and self.loose_results:
            # An id-less result that the assistant has spoken after belongs to an earlier call than any that waits.
            self.loose_results = [result for result in self.loose_results if result.call_id]
        if words := text if text is None or isinstance(text, str) else msgspec.json.encode(text).decode():
            self._add(Entry(speaker, (speaker, words.strip()), words))

    def prompt(self, text: Any) -> None:
        if self.entries:
            self.say(PROMPT, text)
        elif text and str(text) != self.prompt_text:
            self.prompt_text = f"{self.prompt_text}\n{text}" if self.prompt_text else str(text)

    def call(self, call_id: object, tool: object, arguments: object) -> None:
        if tool:
            self._add(call_entry(call_id, str(tool), arguments))

    def finished_call(self, tool: object, arguments: object, content: object, failed: bool | None) -> None:
        self.call(None, tool or "tool", arguments)
        self.entries[-1].result, self.entries[-1].failed = content, failed

    def result(self, call_id: object, tool: str | None, content: object, failed: bool) -> None:
        # Without its content, a result says only that there was one.
        known = None if content is None and not failed else failed
        result = Entry(CALL, (), call_id=str(call_id or ""), tool=tool or "", result=content, failed=known)
        if call := waiting_for(result, self.entries):
            call.take_result(result)
        else:
            self.loose_results.append(result)
        self.ends_with_result = True

    def _add(self, entry: Entry) -> None:
        entry.opens_turn, self._is_new_turn, self.ends_with_result = self._is_new_turn, False, False
        self.entries.append(entry)


def waiting_for(result: Entry, entries: list[Entry]) -> Entry | None:
    """The first fitting call of the latest message that has one. Ids can repeat, and either side may lack one."""
    fitting: list[Entry] = []
    for entry in reversed(entries):
        is_other = entry.call_id and result.call_id and entry.call_id != result.call_id
        if entry.kind == CALL and entry.failed is None and not is_other:
            fitting.append(entry)
        if entry.opens_turn and fitting:
            break
    return max(reversed(fitting), key=lambda call: call.tool == result.tool, default=None)


def rows_of_entries(entries: list[Entry]) -> list[Row]:
    """As a transcript of chat messages gives them."""
    log, calls = MessageLog(), list[Entry]()

    def answer_calls() -> None:
        for call in sorted(calls, key=lambda call: call.failed is not None):
            if call.failed is not None:
                log.end_turn()
            first = len(log)
            log.finished_call(call.tool, call.arguments, call.result, call.failed)
            log.note(first, Usage(if_date(call.answered_at)))
        log.end_turn()
        calls.clear()

    for entry in entries:
        if entry.opens_turn or entry.kind != CALL:
            answer_calls()
            if entry.prompt:
                log.prompt(entry.prompt)
                # Only the first prompt is a message of the conversation.
                if not log.turn:
                    log.end_turn()
            first = len(log)
            if entry.kind == PROMPT:
                log.prompt(entry.text)
            else:
                log.say(USER if entry.kind == USER else ASSISTANT, entry.text)
            log.note(first, entry.usage._replace(time=if_date(entry.usage.time)))
        if entry.kind == CALL:
            calls.append(entry)
    answer_calls()
    return log.rows()
