"""The spans of a conversation, as its transcript."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from auditor.logs.builder import Conversation, outcome_of
from auditor.logs.traces.contents import Recorded
from auditor.logs.traces.conventions import description_of, metadata_of
from auditor.logs.traces.entries import ASSISTANT, CALL, USER, Entry, EntryLog, rows_of_entries
from auditor.logs.traces.history import History
from auditor.logs.traces.model_calls import ModelCall, calls_of, choose_spoken, listen, model_call
from auditor.logs.traces.recordings import tools_given
from auditor.logs.traces.span import Span
from auditor.logs.traces.tool_runs import runs_of, with_runs
from auditor.logs.traces.tree import SpanTree
from auditor.logs.usage import Usage, if_date

Part = tuple[SpanTree, list[Span]]
"""A trace, and those of its spans that belong to one conversation."""
Mark = tuple[object, object]
"""All that the user has said, and the key of the last entry."""
NO_TRACE = " "
"""Begins the made-up trace id of a span that has none."""


@dataclass
class Assembled:
    name: str | None
    roots: list[Span]
    """Of each trace."""
    entries: list[Entry]
    calls: list[ModelCall]
    speakers: list[Span]
    """The first model call that the user hears, and any that wrap it."""

    @property
    def has_content(self) -> bool:
        return any(entry.text or entry.arguments or entry.result is not None for entry in self.entries)

    def conversation(self) -> Conversation:
        first = self.roots[0]
        speaker = next(iter(self.speakers), first)
        about: dict[str, Any] = description_of(speaker) | description_of(first) | metadata_of(first)
        outcome = metadata_of(self.roots[-1]).get("success", about.pop("success", None))
        name = self.name or (None if first.trace.startswith(NO_TRACE) else first.trace)
        rows, success = rows_of_entries(self.entries), outcome_of(outcome)
        found = Conversation(name, rows, success, None, about, if_date(first.start), first.source, first.position)
        found.tools = next(filter(None, map(tools_given, self.speakers)), None)
        return found

    def marks(self) -> tuple[Mark | None, Mark]:
        """How the history that it was given ends, if there is one, and how it ends itself."""

        def mark(own: list[Entry]) -> Mark:
            return [entry.key for entry in own if entry.kind == USER], own[-1].key if own else None

        first = next((call for call in self.calls if call.is_spoken and call.input.entries), None)
        given = first.input.entries if first else []
        history = given[: max((at + 1 for at, own in enumerate(given) if own.kind in (ASSISTANT, CALL)), default=0)]
        return mark(history) if any(entry.kind == USER for entry in history) else None, mark(self.entries)


def conversations_in(spans: list[Span], named_tools: Collection[str]) -> Iterator[Assembled]:
    """Traces that name no conversation are taken for one. Spans of `named_tools` are runs, whatever their kind."""
    by_trace: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        by_trace[span.trace].append(span)
    parts: dict[str | None, list[Part]] = defaultdict(list)
    for trace in map(SpanTree, by_trace.values()):
        for name, own in trace.by_conversation().items():
            parts[name].append((trace, own))
    for name, own_parts in parts.items():
        yield _assembled(name, own_parts, named_tools)


def _assembled(name: str | None, parts: list[Part], named_tools: Collection[str]) -> Assembled:
    called = [(part, sorted(calls_of(*part), key=_call_order)) for part in parts]
    called.sort(key=lambda own: (own[0][1][0].start or 0, len(own[1][0].given.messages) if own[1] else 0))
    parts, calls = [part for part, _ in called], listen([call for _, own in called for call in own])
    tools = {*named_tools, *(entry.tool for call in calls for entry in call.output.entries)} - {""}
    runs = sorted((run for part in parts for run in runs_of(*part, tools)), key=lambda run: run.usage.time or 0)
    outermost = [_outermost(*part) for part in parts]
    wholes = [_whole(trace, own, spans) for (trace, spans), own in zip(parts, outermost, strict=True)]
    answers = {entry.key for whole in wholes if whole for entry in whole.output.entries[-1:]}
    choose_spoken(calls, {run.tool for run in runs}, answers)

    by_trace: dict[str, list[ModelCall]] = defaultdict(list)
    for call in calls:
        by_trace[call.span.trace].append(call)
    history = History()
    for (_, spans), whole in zip(parts, wholes, strict=True):
        began = spans[0].start
        for call in _completed(by_trace[spans[0].trace], whole):
            history.add(call, began or call.span.start)
            began = None if call.is_spoken else began
        history.settle()
    spoken = ((trace, call.span) for (trace, _), own in called for call in own if call.is_spoken)
    speakers = [
        span
        for trace, own in islice(spoken, 1)
        for span in (own, *trace.ancestors(own))
        if trace.kinds[span.id] == "model"
    ]
    return Assembled(name, [own[0] for own in outermost], with_runs(history.entries, runs), calls, speakers)


def _call_order(call: ModelCall) -> tuple[int, int]:
    """Where clocks are coarse, the longer history came later."""
    return call.span.start or 0, len(call.given.messages)


def _outermost(trace: SpanTree, spans: list[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: len(list(trace.ancestors(span))))


def _whole(trace: SpanTree, outermost: list[Span], spans: list[Span]) -> ModelCall | None:
    """What went into the trace and came out, by the outermost span that says so and is around all its calls."""
    inner = next((span for span in spans if trace.kinds[span.id] != "other"), None)
    around = {span.id for span in trace.ancestors(inner)} if inner else {span.id for span in outermost[:3]}
    for span in outermost:
        if span.id in around and (whole := model_call(span)).has_messages:
            whole.usage, whole.is_spoken = Usage(span.end or max(own.end or 0 for own in spans) or span.start), True
            return listen([whole])[0]
    return None


def _completed(calls: list[ModelCall], whole: ModelCall | None) -> list[ModelCall]:
    """A trace's own input and output stand in where its model calls give no such words."""
    spoken = [call for call in calls if call.is_spoken]
    if whole is None or not spoken:
        return [*calls, whole] if whole else calls
    nothing = Recorded([], False)
    if not any(call.given.messages for call in spoken):
        calls = [ModelCall(whole.span, Usage(), whole.given, nothing, input=whole.input, is_spoken=True), *calls]
    last = whole.output.entries[-1:]
    if last and last[0].kind == ASSISTANT and not spoken[-1].output.entries:
        words = EntryLog([{"role": "assistant", "content": last[0].text}])
        calls = [*calls, ModelCall(whole.span, whole.usage, nothing, nothing, output=words, is_spoken=True)]
    return calls
