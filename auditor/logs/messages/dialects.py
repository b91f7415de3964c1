"""A message in any vendor's or framework's dialect. Each is first given a `role`, as OpenAI's have."""

from itertools import groupby
from typing import Any

from auditor.core.documents import BadRecord
from auditor.logs.builder import Row, speaker_of
from auditor.logs.messages.model import Listener, MessageLog
from auditor.logs.messages.parts import (
    has_failed,
    is_result,
    lone_text,
    read_call,
    read_call_part,
    read_result_part,
    read_shown_calls,
    shown_call,
    words_of,
)
from auditor.logs.usage import USAGE_SIGNS, usage_in

Message = dict[str, Any]
_SPEAKERS = {"user": "user", "assistant": "system", "tool": "tool", "system": "system", "developer": "system"}
_PROMPTS = ("system", "developer")
_CONTENTS = frozenset(["content", "parts", "tool_calls", "toolCalls"])
_STEP_MARK = {"type": "step-start"}
_LANGCHAINS = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "tool"}


def _langchains_role(kind: object) -> str | None:
    """From a type, such as `ai`, or a class's name, such as `AIMessageChunk`."""
    return _LANGCHAINS.get(str(kind).lower().removesuffix("chunk").removesuffix("message"))


def with_role(item: Any) -> Message | None:
    """The message that an item is or wraps, if any."""
    match item:
        case {"role": _}:
            return item  # type: ignore[no-any-return]
        case {"message": {"role": _} as message}:
            return dict(message)
        case {"content": {"parts": list(parts)} as content}:  # An event of Google's ADK.
            role = content.get("role") or ("user" if item.get("author") == "user" else "assistant")
            return {"role": role, "parts": parts}
        case {"kind": "request" | "response" as kind, "parts": list(parts)}:  # Pydantic AI.
            time = item.get("timestamp") or next((part.get("timestamp") for part in parts[-1:]), None)
            return {"role": "user" if kind == "request" else "assistant", "parts": parts, "timestamp": time}
        case {"lc": _, "id": [*_, kind], "kwargs": dict(fields)} | {"type": kind, "data": {"content": _} as fields}:
            return {"role": role, **fields} if (role := _langchains_role(kind)) else with_role(fields)
        case {"type": kind, "content": _} if role := _langchains_role(kind):
            return {"role": role, **item}
    return None


def is_message(item: Any) -> bool:
    message = with_role(item)
    return message is not None and not _CONTENTS.isdisjoint(message)


def rows_of(items: list[Any]) -> list[Row]:
    """OpenAI lists items newest first unless told otherwise. That shows in results that come before their calls."""
    items = _once_each(items)
    log = _read(items)
    if log.orphans and not (backwards := _read(items[::-1])).orphans:
        log = backwards
    return log.rows()


def _once_each(items: list[Any]) -> list[Any]:
    """A resumed session can write its messages again. Ids are trusted only if no two different messages share one."""
    seen: dict[str, Any] = {}
    kept = []
    for item in items:
        identity = type(item) is dict and (item.get("uuid") or item.get("id"))
        # A result's `id` can be that of its call, and calls can share theirs.
        if type(identity) is not str or (item.get("role") == "tool" and "tool_call_id" not in item):
            kept.append(item)
        elif identity not in seen:
            kept.append(seen.setdefault(identity, item))
        elif seen[identity] != item:
            return items
    return kept


def _read(items: list[Any]) -> MessageLog:
    log = MessageLog()
    for item in items:
        first, fields = len(log), read_item(log, item)
        if not USAGE_SIGNS.isdisjoint(fields):
            log.note(first, usage_in(fields), item.get("requestId"))
    return log


def read_item(log: Listener, item: Any) -> Message:
    """Returns its fields, with those of any message within it."""
    if type(item) is not dict:
        raise BadRecord("it must be an object", f"turn {log.turn}")
    fields: Message = item
    if "role" in item:
        _read_message(log, item)
    elif ("invocation_id" in item or "invocationId" in item) and (item.get("partial") or not item.get("content")):
        return {}  # ADK's events also carry changes of state, and the fragments of a streamed reply.
    elif message := with_role(item):
        _read_message(log, message)
        fields = item | message
    elif "type" in item:
        _read_bare_item(log, item)
    else:
        speaker_of(None, log.turn, "role")
    log.end_turn()
    return fields


def _read_message(log: Listener, message: Message) -> None:
    get = message.get
    role = get("role")
    content: Any = get("parts") or get("content")
    speaker = _SPEAKERS.get(str(role)) or speaker_of(role, log.turn, "role")
    calls = get("tool_calls") or ([message["function_call"]] if get("function_call") else ())
    if not calls and type(get("toolCalls")) is list:
        calls = message["toolCalls"]
    if not calls and "additional_kwargs" in message:
        calls = (message["additional_kwargs"] or {}).get("tool_calls") or ()
    if type(content) is list and speaker != "tool":
        content = lone_text(content) or content
    has_parts = type(content) is list
    if speaker == "tool" and not (has_parts and any(map(is_result, content))):
        tool = get("name") or get("tool_name") or get("toolName")
        log.result(get("tool_call_id") or get("toolCallId") or get("id"), tool, content, has_failed(message))
    elif role in _PROMPTS:
        log.prompt(words_of(content) if has_parts else content)
    elif not has_parts:
        log.say(speaker, content)
    else:
        # LangChain lists each call both among the parts and beside them.
        listed = [call["id"] for call in calls if call.get("id")]
        parts = [
            part for part in content if type(part) is not dict or (part.get("call_id") or part.get("id")) not in listed
        ]
        # One of the Vercel AI SDK's UI messages holds all the steps of a reply.
        steps = [list(step) for is_mark, step in groupby(parts, lambda part: part == _STEP_MARK) if not is_mark]
        for number, step in enumerate(steps or [[]]):
            if number:
                log.end_turn()
            _read_parts(log, speaker, step)
    for call in calls:
        read_call(log, call | (call.get("function") or call.get("custom") or {}))
    if get("toolInvocations") and not get("parts"):
        read_shown_calls(log, message["toolInvocations"])


def _read_parts(log: Listener, speaker: str, content: list[Any]) -> None:
    words, parts = words_of(content), [part for part in content if type(part) is dict]
    results, prompts = list(filter(is_result, parts)), [own for own in parts if own.get("part_kind") == "system-prompt"]
    for prompt in prompts:
        log.prompt(prompt.get("content"))
    # Results often arrive as the user's message, though the user said nothing.
    if speaker == "system" or (speaker == "user" and (words or not (results or prompts))):
        log.say(speaker, words)
    shown = []
    for part in parts:
        if call := shown_call(part):
            shown.append(call)
        elif not is_result(part):
            read_call_part(log, part)
    for part in results:
        read_result_part(log, part)
    read_shown_calls(log, shown)


def _read_bare_item(log: Listener, item: Message) -> None:
    """OpenAI's Responses API lists calls, results and reasoning beside the messages."""
    kind = str(item["type"])
    if kind.endswith("_call_output"):
        log.result(item.get("call_id") or item.get("id"), None, item.get("output"), has_failed(item))
        return
    # A session's log also has lines of its own bookkeeping, which are no items.
    if "id" in item or kind.endswith(("_call", "reasoning")):
        log.say("system")
    if kind.endswith("_call"):
        built_in = {"name": kind.removesuffix("_call")} if kind != "function_call" else {}
        queries = {"arguments": {"queries": item["queries"]}} if "queries" in item else {}
        read_call(log, built_in | queries | item)
