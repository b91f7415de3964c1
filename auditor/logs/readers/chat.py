"""Transcripts of assistants that call tools, as the OpenAI and Anthropic APIs and the tau benchmarks write them."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import msgspec

from auditor.core.documents import BadRecord
from auditor.logs.builder import TRUTHS, Dialogue, Row, scalars, speaker_of
from auditor.logs.results import arguments_of, read_result

MESSAGE_KEYS = ("messages", "traj", "trajectory", "conversation", "history", "input")
ID_KEYS = ("dialogue_id", "conversation_id", "session_id", "thread_id", "chat_id")
_SPEAKERS = {"user": "user", "assistant": "system", "tool": "tool", "system": "system", "developer": "system"}
_PROMPTS = ("system", "developer")
_NOT_ATTRIBUTES = ("system", "instructions", "success")


class _Call(msgspec.Struct, gc=False):
    turn: int
    tool: str | None
    arguments: dict[str, Any]


def is_message(record: Any) -> bool:
    return isinstance(record, dict) and "role" in record and ("content" in record or "tool_calls" in record)


def _messages(record: Any) -> list[Any] | None:
    if not isinstance(record, dict):
        return record if isinstance(record, list) else None
    return next((record[key] for key in MESSAGE_KEYS if isinstance(record.get(key), list)), None)


def recognises(record: Any) -> bool:
    return any(map(is_message, _messages(record) or ()))


def dialogues(record: Any) -> Iterator[Dialogue]:
    messages = _messages(record)
    if messages is None:
        raise BadRecord("a transcript needs a list of `messages`")
    about = record if isinstance(record, dict) else {}
    if isinstance(about.get("metadata"), dict):
        about = about["metadata"] | about
    key = next((key for key in (*ID_KEYS, "id") if about.get(key) is not None), "")
    attributes = scalars(about, but=(key, *_NOT_ATTRIBUTES))
    yield Dialogue(about.get(key), _Transcript().read(messages), _success(about), None, attributes)


def _success(about: dict[str, Any]) -> bool | None:
    if about.get("success") is not None:
        return TRUTHS.get(str(about["success"]).lower())
    # The tau benchmarks reward a solved task with 1. Anyone else's reward could be on any scale.
    scored = about["reward_info"] if isinstance(about.get("reward_info"), dict) else about
    reward = scored.get("reward") if "task_id" in about else None
    return reward > 1 - 1e-6 if isinstance(reward, int | float) else None


class _Transcript:
    def __init__(self) -> None:
        self._rows: list[Row] = []
        self._waiting: dict[str, list[_Call]] = {}

    def read(self, messages: list[Any]) -> list[Row]:
        for turn, message in enumerate(messages):
            if type(message) is not dict:
                raise BadRecord("it must be an object", f"turn {turn}")
            if "role" not in message and "type" in message:
                self._item(turn, message)
            else:
                self._message(turn, message)
        unanswered = [
            Row(call.turn, "tool", "none", call.tool, "call", state=call.arguments)
            for calls in self._waiting.values()
            for call in calls
        ]
        return sorted(self._rows + unanswered, key=attrgetter("turn")) if unanswered else self._rows

    def _message(self, turn: int, message: dict[str, Any]) -> None:
        get = message.get
        role, content = get("role"), get("content")
        speaker = _SPEAKERS.get(str(role)) or speaker_of(role, turn, "role")
        if speaker == "tool":
            failed = get("error") or get("is_error") or get("status") == "error"
            self._result(turn, get("tool_call_id") or get("id"), get("name") or get("tool_name"), content, failed)
            return
        row = Row(turn, speaker, "none", None, "prompt" if role in _PROMPTS else None, content)
        if type(content) is list:
            self._blocks(row, content)
        else:
            self._rows.append(row)
        for call in get("tool_calls") or ([message["function_call"]] if get("function_call") else ()):
            function = call.get("function") or call
            self._call(turn, call.get("id"), function.get("name"), function.get("arguments", function.get("args")))

    def _blocks(self, row: Row, content: list[Any]) -> None:
        turn, row.text = row.turn, _said(content)
        blocks = [block for block in content if type(block) is dict]
        results = [block for block in blocks if "tool_use_id" in block]
        # Anthropic's API has results arrive as the user's message, though the user said nothing.
        if row.text or not results or row.speaker != "user":
            self._rows.append(row)
        for block in blocks:
            if str(block.get("type")).endswith("tool_use"):
                self._call(turn, block.get("id"), block.get("name"), block.get("input"))
        for block in results:
            self._result(turn, block["tool_use_id"], None, block.get("content"), block.get("is_error"))

    def _item(self, turn: int, item: dict[str, Any]) -> None:
        """OpenAI's Responses API lists calls, results and reasoning beside the messages."""
        if item["type"] == "function_call_output":
            self._result(turn, item.get("call_id"), None, item.get("output"), False)
            return
        self._rows.append(Row(turn, "system"))
        if item["type"] == "function_call":
            self._call(turn, item.get("call_id"), item.get("name"), item.get("arguments"))

    def _call(self, turn: int, call_id: object, tool: object, arguments: object) -> None:
        if not tool:
            raise BadRecord("a call names no tool", f"turn {turn}")
        self._waiting.setdefault(str(call_id or ""), []).append(_Call(turn, str(tool), arguments_of(arguments)))

    def _answered(self, call_id: object, tool: str | None) -> _Call | None:
        """Ids can repeat or be absent, so a result answers the first fitting call of the latest message with one."""
        key = str(call_id or "")
        if key in self._waiting and len(self._waiting[key]) == 1:
            return self._waiting.pop(key)[0]
        # Two ids that differ belong to different calls, but either side may have none.
        keys = [key] if key in self._waiting else [""] if key else list(self._waiting)
        calls = [(key, call) for key in keys for call in self._waiting.get(key, ())]
        if not calls:
            return None
        key, call = max(calls, key=lambda waiting: (waiting[1].tool == tool, waiting[1].turn))
        self._waiting[key].remove(call)
        if not self._waiting[key]:
            del self._waiting[key]
        return call

    def _result(self, turn: int, call_id: object, tool: str | None, content: object, failed: object) -> None:
        call = self._answered(call_id, tool) or _Call(turn, tool, {})
        text = _result_text(content)
        matches, error = (None, True) if failed else read_result(text, call.arguments)
        self._rows.append(
            Row(turn, "tool", "none", call.tool, "call", text, None, None, call.arguments, matches, error)
        )


def _said(blocks: list[Any]) -> str | None:
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return "\n".join(text for text in texts if isinstance(text, str)) or None


def _result_text(content: Any) -> str | None:
    if content is None or isinstance(content, str):
        return content
    if isinstance(content, list) and content and all(map(_is_text_block, content)):
        return _said(content)
    return msgspec.json.encode(content).decode()


def _is_text_block(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") in ("text", "input_text", "output_text")
