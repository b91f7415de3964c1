"""Transcripts of assistants that call tools, as model APIs, agent frameworks and benchmarks write them."""

from collections.abc import Iterator
from typing import Any

from auditor.core.documents import BadRecord
from auditor.logs.builder import ID_KEYS, Conversation, Row, outcome_of, scalars
from auditor.logs.messages.dialects import is_message, rows_of
from auditor.logs.messages.envelopes import MESSAGE_KEYS, PROMPT_KEYS, REQUEST_KEYS, opened, prompt_in, response_in
from auditor.logs.reader_interface import Reader
from auditor.logs.usage import time_in, usage_in

_ID_KEYS = (
    *("dialogue_id", "conversation_id", "session_id", "thread_id", "chat_id"),
    *("conversationId", "sessionId", "threadId", "chatId"),
)


def recognises(record: Any) -> bool:
    envelope = opened(record)
    return envelope is not None and any(map(is_message, envelope.items))


def _is_loose(record: Any) -> bool:
    return is_message(record) and not recognises(record)


def dialogues(record: Any) -> Iterator[Conversation]:
    if (envelope := opened(record)) is None:
        raise BadRecord("a transcript needs a list of `messages`")
    items, about = envelope
    if isinstance(about.get("metadata"), dict):
        about = about["metadata"] | about
    key = next((key for key in (*_ID_KEYS, "id", "custom_id") if about.get(key) is not None), "")
    rows = rows_of(items)
    if items and not rows:
        return
    if rows and (prompt := prompt_in(about)):
        # Given beside the messages, it has no position of its own.
        rows.insert(0, Row(0, "system", "none", None, "prompt", prompt))
    if rows and (response := response_in(record)):
        reply = next((row for row in reversed(rows) if row.speaker == "system"), rows[-1])
        if not (reply.tokens or reply.time):
            reply.note(usage_in(about | response))
    others = scalars(about, (key, "success", "input", *PROMPT_KEYS))
    tools = about["tools"] if isinstance(about.get("tools"), list) else None
    yield Conversation(about.get(key), rows, _success(about), None, others, time_in(about), tools=tools)


def _success(about: dict[str, Any]) -> bool | None:
    if about.get("success") is not None:
        return outcome_of(about["success"])
    # The tau benchmarks reward a solved task with 1. Anyone else's reward could be on any scale.
    scored = about["reward_info"] if isinstance(about.get("reward_info"), dict) else about
    reward = scored.get("reward") if "task_id" in about else None
    return reward > 1 - 1e-6 if isinstance(reward, int | float) else None


READER = Reader(
    "openai",
    recognises,
    dialogues,
    keys=(*MESSAGE_KEYS, *REQUEST_KEYS, "ticks"),
    vagueness=1,
    repeats_history=True,
    is_loose=_is_loose,
    id_keys=(*_ID_KEYS, *ID_KEYS),
)
