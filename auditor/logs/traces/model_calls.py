"""A conversation's model calls: each once, with what it adds to an earlier one, and whether the user hears it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from auditor.core.documents import BadRecord
from auditor.logs.messages.parts import words_of
from auditor.logs.traces.contents import Recorded, messages_in
from auditor.logs.traces.conventions import usage_of
from auditor.logs.traces.entries import ASSISTANT, CALL, EntryLog
from auditor.logs.traces.recordings import recordings
from auditor.logs.traces.span import Span, parsed_text
from auditor.logs.traces.tool_runs import is_named_alike
from auditor.logs.traces.tree import SpanTree
from auditor.logs.usage import Usage

_MOST_THREADS = 8
"""So many agents may take turns in a conversation, and each still have its history read only once."""
_PROMPT_OPENING = 40
"""The rest of an agent's prompt may change with the date or the state."""
_SILENCE = EntryLog(())


@dataclass(eq=False, slots=True)
class ModelCall:
    span: Span
    usage: Usage
    given: Recorded
    said: Recorded
    is_in_tool: bool = False
    """It serves a tool, as an agent within an agent does."""
    earlier: "ModelCall | None" = None
    """One whose whole input this one's begins with."""
    input: EntryLog = _SILENCE
    """Only what follows that."""
    output: EntryLog = _SILENCE
    is_spoken: bool = False

    @property
    def is_blank(self) -> bool:
        return not (self.earlier or self.input.entries or self.input.loose_results or self.output.entries)

    @property
    def has_messages(self) -> bool:
        return bool(self.given.messages or self.said.messages)


def model_call(span: Span) -> ModelCall:
    given = messages_in(recordings(span, "input"), "user")
    if given.messages and (instructions := parsed_text(span.attributes.get("gen_ai.system_instructions"))):
        prompt = words_of(instructions) if isinstance(instructions, list) else instructions
        given = given._replace(messages=[{"role": "system", "content": prompt}, *given.messages])
    return ModelCall(span, usage_of(span), given, messages_in(recordings(span, "output"), "assistant"))


def calls_of(trace: SpanTree, spans: list[Span]) -> list[ModelCall]:
    """A framework and the client within it may each record a call. The innermost counts, with the best record."""
    calls = {span.id: model_call(span) for span in spans if trace.kinds[span.id] == "model"}
    around: dict[ModelCall, list[ModelCall]] = {call: [] for call in calls.values()}
    for call, own in around.items():
        for above in trace.ancestors(call.span):
            if trace.kinds[above.id] in ("tool", "retriever"):
                call.is_in_tool = True
                break
            own += [calls[above.id]] if above.id in calls else []
    wrappers = {wrapper for own in around.values() for wrapper in own}
    innermost = [call for call in calls.values() if call not in wrappers]
    wrapped: dict[ModelCall, list[ModelCall]] = defaultdict(list)
    for call in innermost:
        for wrapper in around[call]:
            wrapped[wrapper].append(call)
    for wrapper, inner in wrapped.items():
        # Around several calls, it is a loop. Its record stands in for theirs only if they have none.
        if len(inner) == 1 or not any(call.has_messages for call in inner):
            _improve(inner[-1], wrapper, with_usage=len(inner) == 1)
    return innermost


def _improve(call: ModelCall, wrapper: ModelCall, with_usage: bool) -> None:
    def better(own: Recorded, other: Recorded) -> Recorded:
        return max(own, other, key=lambda side: (bool(side.messages), side.is_structured))

    call.given, call.said = better(call.given, wrapper.given), better(call.said, wrapper.said)
    if with_usage:
        call.usage = Usage._make(own or other for own, other in zip(call.usage, wrapper.usage, strict=True))


def listen(calls: list[ModelCall]) -> list[ModelCall]:
    """Read the messages of calls in their order. Returns them without those that another instrumentation doubled."""
    latest: list[ModelCall] = []
    kept: list[ModelCall] = []
    for call in calls:
        items = call.given.messages
        extended = (own for own in latest if _extends(items, own.given.messages, own.span.trace == call.span.trace))
        call.earlier = max(extended, key=lambda own: len(own.given.messages), default=None)
        try:
            call.input = EntryLog(items[len(call.earlier.given.messages) :] if call.earlier else items)
            call.output = EntryLog(call.said.messages)
        except (BadRecord, LookupError, TypeError, AttributeError):
            call.earlier, call.input, call.output, items = None, _SILENCE, _SILENCE, []
        if kept and _is_double(call, kept[-1]):
            continue
        if call.earlier or call.input.entries:
            latest = [call, *(own for own in latest if own is not call.earlier)][:_MOST_THREADS]
        kept.append(call)
    return kept


def _extends(items: list[Any], earlier: list[Any], is_same_trace: bool) -> bool:
    """In a new trace, the very same input is the user saying it again."""
    return len(items) >= len(earlier) + (not is_same_trace) and items[: len(earlier)] == earlier


def _is_double(call: ModelCall, before: ModelCall) -> bool:
    start, end = call.span.start, before.span.end
    if start is None or end is None or start >= end or not call.output.entries:
        return False
    said = [[entry.key for entry in own.output.entries] for own in (call, before)]
    return said[0] == said[1] and len(call.given.messages) <= len(before.given.messages) + 1


def _threads(calls: list[ModelCall]) -> dict[ModelCall, list[ModelCall]]:
    """For each, the calls that extend one another's input, itself among them."""
    threads: dict[ModelCall, list[ModelCall]] = {}
    for call in calls:
        threads[call] = threads[call.earlier] if call.earlier else []
        threads[call].append(call)
    return threads


def choose_spoken(calls: list[ModelCall], tools_run: Collection[str], answers: Collection[tuple[str, ...]]) -> None:
    """Tell the conversation from routers, guards and judges. `answers` are the keys of what whole traces returned."""
    repeated = {entry.key for call in calls for entry in call.input.entries if entry.kind in (ASSISTANT, CALL)}
    threads = _threads(calls)

    def takes_part(call: ModelCall) -> bool:
        said = call.output.entries
        return (
            not call.given.messages
            or call.input.ends_with_result
            or any(entry.key in repeated or entry.key in answers for entry in said)
            or any(is_named_alike(entry.tool, tool) for entry in said if entry.tool for tool in tools_run)
        )

    def speak(call: ModelCall) -> None:
        for own in threads[call] if not call.is_spoken else ():
            own.is_spoken = not own.is_in_tool

    def weight(call: ModelCall) -> tuple[int, int]:
        return len(call.given.messages), len(threads[call][0].input.prompt_text)

    by_trace: dict[str, list[ModelCall]] = defaultdict(list)
    for call in (call for call in calls if not call.is_in_tool and not call.is_blank):
        by_trace[call.span.trace].append(call)
        if not call.is_spoken and takes_part(call):
            speak(call)
    for own in by_trace.values():
        if not any(call.is_spoken and call.given.messages for call in own):
            speak(max(reversed(own), key=weight))
    prompts = {threads[call][0].input.prompt_text[:_PROMPT_OPENING] for call in calls if call.is_spoken} - {""}
    for call in (call for own in by_trace.values() for call in own):
        if call.input.prompt_text[:_PROMPT_OPENING] in prompts:
            speak(call)
