"""A chunk of records, of one file or many, to a batch. Chunks need nothing from each other, so any process will do."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
import polars as pl

from auditor.core.documents import BadRecord, parsed
from auditor.core.errors import first_line
from auditor.logs.builder import Conversation, batch_of
from auditor.logs.digests import MARKS, MarkedBatch, digest_of, is_time, time_mark
from auditor.logs.reader_interface import Reader, Record

RECORD_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""What a reader raises on a record of another shape than it expects."""


class Piece(NamedTuple):
    """Records of one file."""

    source: str
    reader: Reader
    opening: int
    """The digest of the file's first record."""
    records: list[Record]


@contextmanager
def without_collection() -> Iterator[None]:
    """A job makes few cycles, and looking for them as it goes would take a third of its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@without_collection()
def convert_chunk(chunk: list[Piece], with_digests: bool) -> MarkedBatch:
    try:
        return _converted(chunk, with_digests, try_each=False)
    except RecursionError:
        # A value can be just shallow enough to parse, and too deep to write as text.
        return _converted(chunk, with_digests, try_each=True)


def _converted(chunk: list[Piece], with_digests: bool, try_each: bool) -> MarkedBatch:
    dialogues: list[Conversation] = []
    problems, marks = [], []
    for piece in chunk:
        for record in piece.records:
            try:
                found = list(piece.reader.dialogues(value := parsed(record.json)))
                if try_each:
                    batch_of(found)
            except RECORD_ERRORS as error:
                problems.append(problem_of(piece, record, error))
                continue
            for dialogue in found:
                dialogue.source, dialogue.position = piece.source, record.position
                if dialogue.dialogue_id is None:
                    dialogue.dialogue_id = record.name
                if with_digests:
                    marks.append(_marks(dialogue, record, piece, time_mark(_first_time(value))))
            dialogues += found
    return MarkedBatch(batch_of(dialogues), pl.DataFrame(marks, MARKS, orient="row"), tuple(problems))


def _first_time(record: Any) -> object:
    """Of the first messages or events. A time beside them is one of the dialogue's other keys."""
    for listed in record.values() if isinstance(record, dict) else [record]:
        for item in listed[:2] if isinstance(listed, list) else ():
            for name in filter(is_time, item) if isinstance(item, dict) else ():
                return item[name]
    return None


def _marks(dialogue: Conversation, record: Record, piece: Piece, began: int) -> tuple[int, int]:
    """Two people can have the very same exchange, so one without an id is known by its place in its file as well."""
    content = msgspec.json.encode((began, dialogue.rows)) if piece.reader.grows else record.json
    name = (piece.opening, record.position) if dialogue.dialogue_id is None else dialogue.dialogue_id
    return digest_of(content, name), began


def problem_of(piece: Piece, record: Record, error: Exception) -> str:
    place = f"dialogue {record.name}" if record.name else f"{piece.reader.unit} {record.position}"
    if isinstance(error, BadRecord):
        return f"{piece.source}: {', '.join(filter(None, [place, error.inside]))}: {error}"
    cause = f"it lacks `{error.args[0]}`" if isinstance(error, KeyError) else first_line(error)
    expected = "span" if piece.reader.spans else "dialogue"
    return f"{piece.source}: {place}: not a {expected} in the {piece.reader.name} format ({cause})"
