"""The spans in which tools ran, each joined to the call that asked for it, or else added as a call of its own."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import lru_cache

from auditor.domain import text
from auditor.logs.traces.contents import bare_arguments, bare_result
from auditor.logs.traces.conventions import call_id_of, names_tool, tool_of
from auditor.logs.traces.entries import ASSISTANT, CALL, Entry, call_entry
from auditor.logs.traces.recordings import arguments_given, result_given
from auditor.logs.traces.span import Span
from auditor.logs.traces.tree import SpanTree
from auditor.logs.usage import Usage


@lru_cache(maxsize=1 << 12)
def is_named_alike(tool: str, other: str) -> bool:
    """One may put a server or a namespace before the name that the other gives."""
    shorter, longer = sorted((tool.lower(), other.lower()), key=len)
    has_prefix = longer.endswith(shorter) and longer.removesuffix(shorter).endswith(("__", ".", ":", "/", " ", "-"))
    return has_prefix or text.key(tool) == text.key(other)


def runs_of(trace: SpanTree, spans: list[Span], tools: Collection[str]) -> list[Entry]:
    """A span of no particular kind is a run if it has the name of one of `tools`. Its entry's time is its start."""
    names = {span.id: tool_of(span) for span in spans if _is_run(span, trace.kinds[span.id], tools)}
    runs: list[Entry] = []
    for span in (span for span in spans if span.id in names):
        around = next((names[above.id] for above in trace.ancestors(span) if above.id in names), None)
        is_retriever = trace.kinds[span.id] == "retriever"
        # A framework, an MCP client and its server may each record the call. A retriever within a tool is its means.
        if around and (is_retriever or is_named_alike(names[span.id], around)):
            continue
        run = _run(span, names[span.id], "query" if is_retriever else "input")
        is_like = runs and run.call_id and (run.call_id, run.key) == (runs[-1].call_id, runs[-1].key)
        if not (is_like and _overlap(runs[-1], run)):
            runs.append(run)
    # An agent's own spans may report a run, and then several do.
    for span in (span for span in spans if trace.kinds[span.id] == "other" and span.id not in names):
        if names_tool(span) and result_given(span) is not None:
            run = _run(span, tool_of(span), "input")
            if not any(is_named_alike(run.tool, own.tool) and own.result == run.result for own in runs):
                runs.append(run)
    return runs


def _is_run(span: Span, kind: str, tools: Collection[str]) -> bool:
    if kind == "other":
        return span.name in tools and (span.error is not None or result_given(span) is not None)
    return kind != "model"


def _run(span: Span, tool: str, bare_name: str) -> Entry:
    returned = bare_result(result_given(span))
    run = call_entry(call_id_of(span) or returned.call_id, tool, bare_arguments(arguments_given(span), bare_name))
    run.trace, run.usage, run.answered_at, run.has_span = span.trace, Usage(span.start), span.end or span.start, True
    if span.error is not None or returned.failed:
        run.result, run.failed = returned.content or span.error, True
    elif returned.content is not None:
        run.result, run.failed = returned.content, False
    return run


def _overlap(first: Entry, second: Entry) -> bool:
    return (second.usage.time or 0) < (first.answered_at or 0)


_SIGNS: list[Callable[[Entry, Entry], bool]] = [
    lambda run, call: bool(run.call_id) and run.call_id == call.call_id and run.key[-1] == call.key[-1],
    lambda run, call: bool(run.call_id) and run.call_id == call.call_id,
    lambda run, call: run.key[-1] == call.key[-1] and (run.trace == call.trace or not (run.call_id and call.call_id)),
    lambda run, call: run.trace == call.trace if call.usage.time else call.answered_at is not None,
]
"""That a run is of a call with a like name, the surest first."""


def with_runs(entries: list[Entry], runs: list[Entry]) -> list[Entry]:
    by_tool: dict[str, list[Entry]] = defaultdict(list)
    for entry in (entry for entry in entries if entry.kind == CALL):
        by_tool[entry.tool].append(entry)
    named = {
        name: [call for tool, calls in by_tool.items() if is_named_alike(tool, name) for call in calls]
        for name in {run.tool for run in runs}
    }
    by_id: dict[str, list[Entry]] = defaultdict(list)
    for entry in (entry for entry in entries if entry.call_id):
        by_id[entry.call_id].append(entry)
    for is_its in _SIGNS:
        left = []
        for run in runs:
            # With no like name, an id is enough.
            fitting = named[run.tool] or by_id[run.call_id]
            if calls := [call for call in fitting if not call.has_span and is_its(run, call)]:
                _join(run, min(calls, key=lambda call: _distance(run, call)))
            else:
                left.append(run)
        runs = left
    return _inserted(entries, runs) if runs else entries


def _distance(run: Entry, call: Entry) -> tuple[bool, int]:
    """A call that is known only from a later input has the time of that input."""
    time = call.usage.time or call.answered_at
    return time is None, abs((run.usage.time or 0) - (time or 0))


def _join(run: Entry, call: Entry) -> None:
    """What the model was given is the tool's result without any wrapping of the tracer's, so that is kept."""
    call.has_span, call.arguments = True, call.arguments or run.arguments
    if call.result in (None, "", []) and run.failed is not None:
        call.result, call.failed = run.result, run.failed
    call.failed, call.answered_at = run.failed or call.failed, run.answered_at or call.answered_at


def _inserted(entries: list[Entry], runs: list[Entry]) -> list[Entry]:
    """Each before the first turn that is later. Runs that overlap are calls of one message."""
    merged: list[Entry] = []
    waiting = runs[::-1]
    for entry in [*entries, None]:
        while waiting and (entry is None or (entry.opens_turn and _is_before(waiting[-1], entry))):
            run = waiting.pop()
            run.opens_turn = not (merged and merged[-1].has_span and _overlap(merged[-1], run))
            merged.append(run)
        merged += [entry] if entry else []
    return merged


def _is_before(run: Entry, entry: Entry) -> bool:
    start, time = run.usage.time or 0, entry.usage.time
    return time is not None and (start < time or (start == time and entry.kind == ASSISTANT))
