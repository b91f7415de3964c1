"""The parts of a message's content, as Anthropic, Bedrock, Gemini, OpenTelemetry and agent frameworks write them."""

import re
from typing import Any

from auditor.logs.messages.model import Listener

_FAILED = ("error", "failed", "failure", "incomplete", "timeout", "cancelled", "denied")
_ARGUMENT_KEYS = ("arguments", "args", "input", "action")
_RESULT_KEYS = ("result", "results", "output", "outputs")
_ABOUT_A_TOOL = re.compile(r"(?i:tool|function).?(?i:use|call|invocation)|_call$")
_RESULT_PARTS = frozenset(["tool_use_id", "toolResult", "functionResponse", "function_response"])
_RESULT_KINDS = ("tool-result", "tool-error", "tool-return", "builtin-tool-return", "tool_call_response")


def has_failed(result: dict[Any, Any]) -> bool:
    get = result.get
    return bool(get("error") or get("is_error") or get("isError") or (get("status") or get("outcome")) in _FAILED)


def _first(part: dict[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := part.get(key)) is not None:
            return value
    return None


def lone_text(parts: list[Any]) -> str | None:
    """Of a content that is one part of text and nothing else, as most are. It needs no closer look."""
    part = parts[0] if len(parts) == 1 else None
    if type(part) is dict and len(part) == 2 and part.get("type") == "text":
        text = part.get("text") or part.get("content")
        return text if type(text) is str else None
    return None


def words_of(parts: list[Any]) -> str | None:
    """A model's reasoning is not said to the user."""
    texts = []
    for part in parts:
        match part:
            case {"thought": True} | {"type": "reasoning" | "thinking"}:
                pass
            case str(text) | {"text": str(text)} | {"part_kind": "text" | "user-prompt", "content": str(text)}:
                texts.append(text)
            case {"type": "text", "content": str(text)}:
                texts.append(text)
            case {"part_kind": "user-prompt", "content": list(inner)}:
                texts.append(words_of(inner) or "")
    return "\n".join(texts) or None


def is_result(part: Any) -> bool:
    if type(part) is not dict:
        return False
    kind = part.get("type") or part.get("part_kind")
    # Pydantic AI asks for a retry when a call fails, but also when it dislikes a reply.
    if kind in _RESULT_KINDS or (kind == "retry-prompt" and part.get("tool_name")):
        return True
    return not _RESULT_PARTS.isdisjoint(part) and _first(part, *_RESULT_PARTS) is not None


def read_call(log: Listener, call: dict[str, Any]) -> None:
    """As OpenAI, Anthropic and LangChain write one. It may hold its own result."""
    get = call.get
    server = get("server_name") or get("server_label")
    tool = f"{server}.{call['name']}" if server and get("name") else get("name") or get("toolName")
    arguments, result = _first(call, *_ARGUMENT_KEYS), _first(call, *_RESULT_KEYS, "error")
    if result is None:
        log.call(get("call_id") or get("toolCallId") or get("id"), tool, arguments)
    else:
        log.finished_call(tool, arguments, result, has_failed(call))


def read_call_part(log: Listener, part: dict[str, Any]) -> None:
    """Does nothing with a part that is no call."""
    match part:
        case {"type": str(kind)} if kind.endswith("tool_use") or (kind == "tool_call" and "name" in part):
            read_call(log, part)
        case {"toolUse": dict(call)}:
            log.call(call.get("toolUseId"), call.get("name"), call.get("input"))
        case {"functionCall": dict(call)} | {"function_call": dict(call)}:
            read_call(log, call)
        case {"type": "tool-call", "toolName": tool}:
            log.call(part.get("toolCallId"), tool, _first(part, "input", "args"))
        case {"part_kind": "tool-call" | "builtin-tool-call"}:
            log.call(part.get("tool_call_id"), part.get("tool_name"), part.get("args"))
        case _:
            names = [str(part["type"])] if "type" in part else [key for key in part if part[key] is not None]
            if unknown := next(filter(_ABOUT_A_TOOL.search, names), None):
                # Its layout is not known. As a call with no result, it is at least reported.
                log.finished_call(unknown, None, None, failed=None)


def read_result_part(log: Listener, part: dict[str, Any]) -> None:
    get = part.get
    match part:
        case {"tool_use_id": call_id}:
            log.result(call_id, None, get("content"), has_failed(part))
        case {"toolResult": dict(result)}:
            blocks = [{"type": "text"} | block if "text" in block else block for block in result.get("content") or ()]
            log.result(result.get("toolUseId"), None, blocks or None, has_failed(result))
        case {"functionResponse": dict(result)} | {"function_response": dict(result)}:
            # A response must be an object, so anything else is put under a key.
            match response := result.get("response"):
                case {"output": inner, **rest} | {"return_value": inner, **rest} if not rest:
                    response = inner
            log.result(result.get("id"), result.get("name"), response, failed=False)
        case {"type": "tool_call_response"}:
            log.result(get("id"), get("name"), _first(part, "response", "result"), has_failed(part))
        case {"part_kind": kind}:
            log.result(
                get("tool_call_id"), get("tool_name"), get("content"), kind == "retry-prompt" or has_failed(part)
            )
        case _:
            output = _first(part, "output", "result", "error")
            is_denied = isinstance(output, dict) and output.get("type") == "execution-denied"
            log.result(get("toolCallId"), get("toolName"), output, is_denied or has_failed(part))


def shown_call(part: Any) -> dict[str, Any] | None:
    """The Vercel AI SDK's UI messages keep a call and its result in one part."""
    match part:
        case {"type": "tool-invocation", "toolInvocation": dict(call)}:
            return call
        case {"type": "dynamic-tool"}:
            return dict(part)
        case {"type": str(kind), "state": _} if kind.startswith("tool-"):
            return {"toolName": kind.removeprefix("tool-"), **part}
    return None


def read_shown_calls(log: Listener, calls: list[dict[str, Any]]) -> None:
    """Each result takes a turn of its own, as it does in the messages that the model is sent."""
    for call in calls:
        log.call(call.get("toolCallId"), call.get("toolName"), _first(call, "input", "args", "rawInput"))
    for call in calls:
        failed = call.get("state") in ("output-error", "output-denied")
        if failed or "output" in call or "result" in call:
            log.end_turn()
            log.result(
                call.get("toolCallId"), call.get("toolName"), _first(call, "output", "result", "errorText"), failed
            )
