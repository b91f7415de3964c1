"""Files to batches. Records are gathered into chunks, so that many small files cost no more than one large one."""

import gc
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from auditor.core import progress
from auditor.core.documents import BadRecord, Json, parsed
from auditor.core.errors import InputError, first_line
from auditor.core.files import Source
from auditor.core.frames import read_parquet, reading_parquet
from auditor.core.sheets import Sheet, layout_of, read_sheet
from auditor.logs.builder import Dialogue, batch_of
from auditor.logs.readers import Reader, flat, reader_for, usual_name
from auditor.logs.reading import ReadingNotes, ReadOptions
from auditor.logs.records import NotALog, Record, Records, json_records, sqlite_records
from auditor.logs.tables import Batch

_CHUNK_BYTES = 8 << 20
_OTHER_ARCHIVES = (".tar", ".tgz", ".zip", ".bz2", ".xz", ".zst", ".7z")


Digests = NDArray[np.uint64]


class Converted(NamedTuple):
    batch: Batch
    is_chat: bool
    """Its searches are still to be told from its other calls."""
    digests: Digests
    """For each dialogue, if asked for: equal when the same one is read again."""


class _Piece(NamedTuple):
    """Records of one file."""

    source: str
    format: str
    unit: str
    reader: Reader
    opening: int
    """The digest of the file's first record."""
    records: list[Record]


@dataclass
class _Chunk:
    is_chat: bool
    pieces: list[_Piece] = field(default_factory=list)
    size: int = 0


class Converter:
    def __init__(self, options: ReadOptions, notes: ReadingNotes) -> None:
        self._options, self._notes = options, notes
        self._chunk = _Chunk(False)
        self._with_digests = False
        self.not_logs: list[str] = []
        """Why each ignored file is no log."""
        self.flat_columns: set[str] = set()

    def convert(self, sources: list[Source], with_digests: bool) -> Iterator[Converted]:
        self._with_digests = with_digests
        for job in self._jobs(sources):
            if isinstance(job, _Chunk):
                job, problems = _convert(job, with_digests)
                for problem in problems:
                    self._skip(problem)
            yield job

    def _skip(self, problem: str) -> None:
        self._notes.skip(problem, self._options)

    def _jobs(self, sources: list[Source]) -> Iterator[_Chunk | Converted]:
        for done, source in enumerate(sources):
            progress.report(f"Reading {source}", done, len(sources))
            try:
                yield from self._read(source)
            except NotALog as error:
                self._notes.ignored_files.append(str(source))
                self.not_logs.append(str(error))
            except InputError as error:
                # A bad record that was read earlier comes first.
                yield from self._flush()
                self._skip(str(error))
        yield from self._flush()

    def _flush(self) -> Iterator[_Chunk]:
        chunk, self._chunk = self._chunk, _Chunk(self._chunk.is_chat)
        if chunk.size:
            yield chunk

    def _read(self, source: Source) -> Iterator[_Chunk | Converted]:
        format = self._options.format and usual_name(self._options.format)
        kind = source.kind() or ("csv" if format == "flat" else None)
        if kind in ("csv", "parquet"):
            yield from self._flat(source, kind)
        elif kind == "sqlite":
            yield from self._gather(source, sqlite_records(source, self._skip))
        elif kind == "json":
            try:
                found = json_records(source, None if format == "flat" else format, self._skip)
            except InputError as error:
                # Plenty of text starts with a bracket, but not with a brace.
                with source.open() as file:
                    if source.named_kind or b'{"' in b"".join(file.read(200).split())[:8]:
                        raise
                raise NotALog(f"{source}: not a log in a format that auditor reads") from error
            yield from self._gather(source, found)
        elif source.suffix in _OTHER_ARCHIVES:
            raise InputError(f"{source}: an archive that auditor can't look into; unpack it")
        else:
            raise NotALog(f"{source}: not a log in a format that auditor reads")

    def _gather(self, source: Source, found: Records) -> Iterator[_Chunk]:
        if self._chunk.is_chat != (found.format == "openai"):
            yield from self._flush()
            self._chunk.is_chat = found.format == "openai"
        reader, piece, opening = reader_for(found.format, source), None, 0
        for record in found.records:
            if piece is None:
                opening = opening or digest_of(record.json)
                piece = _Piece(str(source), found.format, found.unit, reader, opening, [])
                self._chunk.pieces.append(piece)
            piece.records.append(record)
            self._chunk.size += len(record.json) + 100
            if self._chunk.size >= _CHUNK_BYTES:
                yield from self._flush()
                piece = None

    def _flat(self, source: Source, kind: str) -> Iterator[_Chunk | Converted]:
        def own_columns(names: list[str]) -> dict[str, str]:
            own = flat.own_columns(names, self._options.rename)
            if not flat.resembles_log(own):
                raise NotALog(f"{source}: not a log: it lacks the columns dialogue_id, turn and speaker (see --rename)")
            self.flat_columns.update(own.values())
            return own

        if kind == "csv":
            layout = layout_of(source)
            own, sheet = own_columns(layout.names), read_sheet(source, layout)
        else:
            with source.on_disk() as path, reading_parquet(path):
                own = own_columns(pl.scan_parquet(path, glob=False).collect_schema().names())
                cells = read_parquet(path)
            rows = pl.int_range(1, cells.height + 1, dtype=pl.UInt32, eager=True)
            sheet = Sheet(cells, rows, rows == 0)
        yield from self._flush()
        for batch in flat.batches(sheet, own, str(source), self._skip):
            contents = flat.contents(batch) if self._with_digests else []
            yield Converted(batch, False, np.array([digest_of(content) for content in contents], np.uint64))


def _convert(chunk: _Chunk, with_digests: bool) -> tuple[Converted, list[str]]:
    dialogues: list[Dialogue] = []
    problems, digests = [], []
    with _without_collection():
        for piece in chunk.pieces:
            for record in piece.records:
                try:
                    found = list(piece.reader(parsed(record.json)))
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                    problems.append(_problem(piece, record, error))
                    continue
                for dialogue in found:
                    dialogue.source, dialogue.position = piece.source, record.position
                    if dialogue.dialogue_id is None:
                        dialogue.dialogue_id = record.name
                    if with_digests:
                        digests.append(_digest(dialogue, record, piece))
                dialogues += found
        return Converted(batch_of(dialogues), chunk.is_chat, np.array(digests, np.uint64)), problems


def digest_of(content: Json, context: object = "") -> int:
    hashed = hashlib.sha256(content)
    hashed.update(str(context).encode())
    return int.from_bytes(hashed.digest()[:8])


def _digest(dialogue: Dialogue, record: Record, piece: _Piece) -> int:
    """Two people can have the very same exchange, so one without an id is known by its place in its file as well."""
    # A Rasa tracker grows by whole sessions, and each is a dialogue.
    content = msgspec.json.encode(dialogue.rows) if piece.format == "rasa" else record.json
    return digest_of(
        content, (piece.opening, record.position) if dialogue.dialogue_id is None else dialogue.dialogue_id
    )


def _problem(piece: _Piece, record: Record, error: Exception) -> str:
    place = f"dialogue {record.name}" if record.name else f"{piece.unit} {record.position}"
    if isinstance(error, BadRecord):
        return f"{piece.source}: {', '.join(filter(None, [place, error.inside]))}: {error}"
    cause = f"it lacks `{error.args[0]}`" if isinstance(error, KeyError) else first_line(error)
    return f"{piece.source}: {place}: not a dialogue in the {piece.format} format ({cause})"


@contextmanager
def _without_collection() -> Iterator[None]:
    """Parsed JSON has no cycles, and looking for them would take a third of the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
