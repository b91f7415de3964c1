"""Spans in any order and in any files, gathered by conversation. They wait on disk, and memory holds only an index."""

import marshal
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl

from auditor.core import progress
from auditor.core.documents import parsed
from auditor.core.errors import blaming, first_line, require
from auditor.core.files import size_text
from auditor.core.scratch import TEMPORARY, Scratch
from auditor.logs.builder import batch_of
from auditor.logs.chunks import RECORD_ERRORS, Piece, problem_of, without_collection
from auditor.logs.digests import MARKS, NO_TIME, MarkedBatch, digest_of
from auditor.logs.notes import Intake, SpanNotes
from auditor.logs.traces.conventions import capture_setting, conversation_of
from auditor.logs.traces.conversations import NO_TRACE, Assembled, Mark, conversations_in
from auditor.logs.traces.grouping import Link, chained_groups, named_groups
from auditor.logs.traces.span import Span
from auditor.logs.workers import Runner

MOST_CONVERSATION_BYTES = 256 << 20
_JOB_BYTES = 16 << 20
_INDEX: dict[str, Any] = {"trace": pl.String, "name": pl.String, "offset": pl.Int64, "size": pl.Int32}

Places = list[tuple[int, int, int, int]]
"""Each span's group, file, offset and size."""


class Shelved(NamedTuple):
    spans: pl.DataFrame
    """For each: hashes of its trace and of the conversation that it names, and where it lies."""
    problems: tuple[str, ...]


class Shelf:
    def __init__(self, intake: Intake) -> None:
        self._intake, self._scratch = intake, Scratch()
        self._folder, self._tools = Path(self._scratch.name), frozenset(intake.options.search_tools)
        self.indexes: list[pl.DataFrame] = []

    def job(self, chunk: list[Piece]) -> Callable[[], Shelved]:
        return partial(_shelve, chunk, self._folder)

    def batches(self, run: Runner) -> Iterator[MarkedBatch]:
        """Once every job has been run, and its spans added to `indexes`."""
        notes, dialogues = self._intake.notes.spans, 0
        with self._scratch:
            for marked, own in run(self._jobs(partial(_assemble, self._intake.with_digests), self._grouped(run))):
                dialogues += marked.batch.dialogues.height
                notes.add(own)
                yield marked
        if not dialogues:
            blank = f"the traces were recorded without their messages; {notes.capture_setting}"
            idle = "no span is a model call or a tool call; see docs/traces.md for the conventions that auditor reads"
            self._intake.emptiness.append(f"{min(self._intake.traces)}: {blank if notes.capture_setting else idle}")

    def _grouped(self, run: Runner) -> pl.DataFrame:
        index = pl.concat(self.indexes, rechunk=False)
        self.indexes.clear()
        groups = named_groups(index)
        unnamed = index.join(groups, on="trace", how="anti", maintain_order="left").rename({"trace": "group"})
        groups = pl.concat([groups, chained_groups([link for own in run(self._jobs(_links, unnamed)) for link in own])])
        return index.drop("name").join(groups, on="trace", maintain_order="left").drop("trace")

    def _jobs(self, work: Callable[..., Any], index: pl.DataFrame) -> Iterator[Callable[[], Any]]:
        """Each of whole groups, in the order in which they first appear."""
        totals = index.group_by("group", maintain_order=True).agg(pl.col("size").cast(pl.Int64).sum())
        require(
            not (totals["size"] > MOST_CONVERSATION_BYTES).any(),
            f"{min(self._intake.traces)}: the spans of one conversation take more than "
            f"{size_text(MOST_CONVERSATION_BYTES)}, the limit; do all of them share a session id?",
        )
        places = totals.select("group", job=pl.col("size").cum_sum() // _JOB_BYTES).with_row_index("rank")
        index = index.join(places, on="group", maintain_order="left").sort("rank", maintain_order=True)
        start, lengths = 0, index["job"].rle().struct.field("len")
        for done, length in enumerate(lengths):
            progress.report("Gathering the spans", done, len(lengths))
            own = index[start : start + length].select("group", "file", "offset", "size").rows()
            yield partial(work, own, self._folder, self._tools)
            start += length


@without_collection()
def _shelve(chunk: list[Piece], folder: Path) -> Shelved:
    rows, problems = [], []
    with blaming(TEMPORARY), (folder / str(os.getpid())).open("ab", buffering=1 << 20) as file:
        offset = file.tell()
        for piece, record in ((own, record) for own in chunk for record in own.records):
            try:
                spans = list(piece.reader.spans(parsed(record.json))) if piece.reader.spans else []
                names = list(map(conversation_of, spans))
            except RECORD_ERRORS as error:
                problems.append(problem_of(piece, record, error))
                continue
            for number, (span, name) in enumerate(zip(spans, names, strict=True)):
                span.source, span.position = piece.source, record.position
                if not (span.trace and span.id):
                    place = f"{NO_TRACE}{piece.source}:{record.position}:{number}"
                    span.trace, span.id = span.trace or place, span.id or place
                size = file.write(marshal.dumps(msgspec.structs.astuple(span)))
                rows.append((span.trace, name, offset, size))
                offset += size
    index = pl.DataFrame(rows, _INDEX, orient="row").with_columns(
        pl.col("trace").hash(),
        pl.when(pl.col("name").is_not_null()).then(pl.col("name").hash(1)),
        file=pl.lit(os.getpid(), pl.UInt32),
    )
    return Shelved(index, tuple(problems))


def _groups(places: Places, folder: Path) -> Iterator[tuple[int, list[Span]]]:
    with blaming(TEMPORARY), ExitStack() as stack:
        names = {name for _, name, _, _ in places}
        files = {name: stack.enter_context((folder / str(name)).open("rb", buffering=0)) for name in names}
        for group, own in groupby(places, key=lambda place: place[0]):
            spans = []
            for _, name, offset, size in own:
                files[name].seek(offset)
                spans.append(Span(*marshal.loads(files[name].read(size))))
            yield group, spans


@without_collection()
def _links(places: Places, folder: Path, tools: frozenset[str]) -> list[Link]:
    def digests(mark: Mark) -> tuple[int, int]:
        return digest_of(b"", mark[0]), digest_of(b"", mark[1])

    links = []
    for trace, spans in _groups(places, folder):
        try:
            opening, closing = next(conversations_in(spans, tools)).marks()
        except RECORD_ERRORS:  # It is reported when the trace is read for good.
            opening, closing = None, (trace, None)
        start = min(span.start or 0 for span in spans)
        links.append(Link(start, trace, digests(opening) if opening else None, digests(closing)))
    return links


@without_collection()
def _assemble(with_digests: bool, places: Places, folder: Path, tools: frozenset[str]) -> tuple[MarkedBatch, SpanNotes]:
    dialogues, problems, notes = [], [], SpanNotes()
    for _, spans in _groups(places, folder):
        try:
            assembled = list(conversations_in(spans, tools))
            dialogues += [own.conversation() for own in assembled if own.has_content]
        except RECORD_ERRORS as error:
            problems.append(f"{spans[0].source}: trace {spans[0].trace}: its spans can't be read ({first_line(error)})")
            continue
        for own in assembled:
            notes.add(_notes(own))
    digests = (digest_of(msgspec.json.encode(own.rows), own.dialogue_id) for own in dialogues if with_digests)
    marks = pl.DataFrame([(digest, NO_TIME) for digest in digests], MARKS, orient="row")
    return MarkedBatch(batch_of(dialogues), marks, tuple(problems)), notes


def _notes(own: Assembled) -> SpanNotes:
    has_content = own.has_content
    blank = [call for call in own.calls if call.is_blank or not has_content]
    return SpanNotes(
        asides=sum(not (call.is_spoken or call.is_blank) for call in own.calls),
        blank_calls=len(blank),
        capture_setting=capture_setting(blank[0].span) if blank else None,
        idle_traces=0 if has_content else len(own.roots),
        unnamed=own.name is None and has_content,
    )
