"""The spans of one trace, as a tree."""

from collections import defaultdict
from collections.abc import Iterator

from auditor.logs.traces.conventions import Kind, conversation_of, kind_of
from auditor.logs.traces.span import Span

_MOST_DEPTH = 200
"""Damaged parents could form a ring."""


def start_order(span: Span) -> tuple[int, int]:
    return span.start or 0, span.end or 0


class SpanTree:
    def __init__(self, spans: list[Span]) -> None:
        """A span that was exported twice counts in its last, finished form. Log records become its events."""
        self._by_id = {span.id: span for span in sorted(spans, key=lambda span: span.end or 0) if not span.is_event}
        records = {(span.id, span.start, str(span.events)): span for span in spans if span.is_event}
        for record in sorted(records.values(), key=start_order):
            owner = self._by_id.setdefault(record.id, record)
            if owner is not record:
                owner.events = owner.events + record.events
            elif record.events[0][0].startswith("gen_ai."):
                owner.attributes["gen_ai.operation.name"] = "chat"
        self.spans = sorted(self._by_id.values(), key=start_order)
        for span in self.spans:
            for name, fields in span.events:
                if name.startswith(("gen_ai.content.", "gen_ai.client.inference.")):
                    span.attributes = fields | span.attributes
        self.kinds: dict[str, Kind] = {span.id: kind_of(span) for span in self.spans}

    def ancestors(self, span: Span) -> Iterator[Span]:
        """The nearest first."""
        for _ in range(_MOST_DEPTH):
            if span.parent not in self._by_id or span.parent == span.id:
                return
            yield (span := self._by_id[span.parent])

    def by_conversation(self) -> dict[str | None, list[Span]]:
        """A span belongs to the outermost conversation that is named around it, or else to the trace's first."""
        names = {span.id: name for span in self.spans if (name := conversation_of(span))}
        if len(set(names.values())) <= 1:
            return {next(iter(names.values()), None): self.spans}
        around = {
            span.id: [names[own.id] for own in (span, *self.ancestors(span)) if own.id in names][-1:]
            for span in self.spans
        }
        first = next(name for own in around.values() for name in own)
        found: dict[str | None, list[Span]] = defaultdict(list)
        for span in self.spans:
            found[next(iter(around[span.id]), first)].append(span)
        return found
