"""Users' files, wherever they are: plain, gzipped or inside a zip archive. They are only ever read."""

import codecs
import gzip
import io
import shutil
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO

from auditor.core.errors import InputError, blaming, require
from auditor.core.scratch import Scratch

MOST_WHOLE_BYTES = 1 << 30
"""Of a file that can't be read piece by piece: a JSON document, a CSV file."""
MOST_EXPANSION = 500
"""Real logs unpack to 5-50 times their size."""
FREELY_UNPACKED_BYTES = 256 << 20

KINDS = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".sqlite", ".sqlite3", ".db"], "sqlite"),
    **dict.fromkeys([".xlsx", ".xlsm"], "excel"),
}
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
NOT_UTF_8 = "it is not UTF-8 text; save it as UTF-8, or name its encoding, as in --encoding cp1252"

# zipfile raises RuntimeError for an encrypted member.
_ARCHIVE_ERRORS = (EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, RuntimeError)
_BLOCK = 1 << 20
_SUSPECT_EXPANSION = 100


def size_text(size: int) -> str:
    return f"{size >> 30} GB" if size >> 30 else f"{size >> 20} MB"


@dataclass(frozen=True)
class Source:
    path: Path
    member: str | None = None
    """The file's name inside a zip archive."""
    encoding: str | None = None
    """Of a text file that is not UTF-8. It reads as UTF-8 all the same."""

    def __str__(self) -> str:
        name = f"{self.path}/{self.member}" if self.member else str(self.path)
        return name.encode(errors="replace").decode()

    @property
    def _is_gzipped(self) -> bool:
        return (self.member or self.path.name).lower().endswith(".gz")

    @property
    def suffix(self) -> str:
        """The extension, under any `.gz`."""
        return "." + (self.member or self.path.name).lower().removesuffix(".gz").rpartition(".")[2]

    @property
    def named_kind(self) -> str | None:
        """What the file's extension promises."""
        return KINDS.get(self.suffix)

    def kind(self) -> str | None:
        """json, csv, parquet, sqlite or excel: as the extension says, or else the first bytes."""
        if self.named_kind:
            return self.named_kind
        with self.open() as file:
            start = file.read(4096).removeprefix(BYTE_ORDER_MARK).lstrip()
        signs = {b"SQLite format 3": "sqlite", b"PAR1": "parquet", b"{": "json", b"[": "json"}
        return next((kind for sign, kind in signs.items() if start.startswith(sign)), None)

    def beside(self, name: str) -> "Source | None":
        """The file of this name in the same folder, if there is one."""
        if self.member is None:
            return replace(self, path=self.path.with_name(name)) if self.path.with_name(name).is_file() else None
        member = self.member[: self.member.rfind("/") + 1] + name
        return replace(self, member=member) if member in _archive(self.path).NameToInfo else None

    @contextmanager
    def open(self, may_look_ahead: bool = True) -> Iterator[BinaryIO]:
        with blaming(self, *_ARCHIVE_ERRORS, expected="a whole archive"), ExitStack() as stack:
            stream: Any = stack.enter_context(
                _archive(self.path).open(self.member) if self.member else self.path.open("rb")
            )
            if self._is_gzipped:
                stream = io.BufferedReader(_Gunzipped(stream, self, may_look_ahead), _BLOCK)
            # One option covers a command's logs and its table, and those that are UTF-8 must not be garbled by it.
            if self.encoding and self.named_kind in (None, "csv", "json") and not _is_utf_8(self, _version(self.path)):
                stream = io.BytesIO(self._as_utf_8(stream.read(MOST_WHOLE_BYTES + 1), self.encoding))
            yield stream

    def _as_utf_8(self, content: bytes, encoding: str) -> bytes:
        require(len(content) <= MOST_WHOLE_BYTES, f"{self}: too large to convert from {encoding}; save it as UTF-8")
        try:
            return content.decode(encoding).encode()
        except LookupError as error:
            raise InputError(f"--encoding {encoding}: no such encoding; try cp1252, latin-1 or utf-16") from error
        except UnicodeError as error:
            raise InputError(f"{self}: it is not {encoding} text; name another with --encoding") from error

    def text(self, content: bytes) -> str:
        """Of what was read from it. A last character that is cut short is left out."""
        try:
            return codecs.getincrementaldecoder("utf-8-sig")().decode(content)
        except UnicodeDecodeError as error:
            raise InputError(f"{self}: {NOT_UTF_8}") from error

    def read(self, advice: str = "split it") -> bytes:
        too_big = f"{self}: larger than {size_text(MOST_WHOLE_BYTES)}, the limit for a file of its kind; {advice}"
        with self.open() as file, io.BytesIO() as whole:
            require(self.member or self.path.stat().st_size <= MOST_WHOLE_BYTES, too_big)
            if file.read(len(BYTE_ORDER_MARK)) != BYTE_ORDER_MARK:
                file.seek(0)
            while block := file.read(_BLOCK):
                whole.write(block)
                require(whole.tell() <= MOST_WHOLE_BYTES, too_big)
            return whole.getvalue()

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """For libraries that need a real file."""
        if not (self.member or self._is_gzipped):
            yield self.path
            return
        with Scratch() as folder:
            with self.open() as packed, (Path(folder) / "unpacked").open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
            yield Path(folder) / "unpacked"

    @contextmanager
    def database(self) -> Iterator[sqlite3.Connection]:
        with self.on_disk() as path, blaming(self, sqlite3.Error, expected="a SQLite database"):
            with path.open("rb") as file:
                write_ahead = file.read(19)[18:] == b"\2"
            # Even a read-only connection to a write-ahead database leaves files beside it, unless told it is idle.
            idle = write_ahead and not Path(f"{path.resolve()}-wal").exists()
            address = f"{path.resolve().as_uri()}?mode=ro&immutable={int(idle)}"
            with closing(sqlite3.connect(address, uri=True)) as database:
                database.execute("PRAGMA trusted_schema = OFF")
                yield database


@lru_cache(maxsize=8)
def _is_utf_8(source: Source, version: object) -> bool:
    """UTF-16 can pass for it, but for its zeros."""
    with replace(source, encoding=None).open() as file:
        try:
            return not any("\0" in text for text in codecs.iterdecode(iter(partial(file.read, _BLOCK), b""), "utf-8"))
        except UnicodeDecodeError:
            return False


def _version(path: Path) -> object:
    about = path.stat()
    return about.st_ino, about.st_size, about.st_mtime_ns


def table_names(database: sqlite3.Connection) -> list[str]:
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY name"
    return [name for (name,) in database.execute(listing)]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sources_in(path: Path, encoding: str | None = None) -> list[Source]:
    """The file itself, or the members of a zip archive."""
    require(path.is_file(), f"{path}: not a regular file; logs are read more than once, so save a pipe to a file")
    if path.suffix.lower() != ".zip":
        return [Source(path, None, encoding)]
    with blaming(path, *_ARCHIVE_ERRORS, expected="a whole zip archive"):
        require(path.stat().st_size, f"{path}: the file is empty")
        names = member_names(_archive(path), path.stat().st_size, path)
    return [Source(path, name, encoding) for name in names if not Path(name).name.startswith(".")]


def member_names(archive: zipfile.ZipFile, size: int, file: object) -> list[str]:
    """In order. An archive that unpacks to too many times its `size` is refused."""
    members = [member for member in archive.infolist() if member.filename and not member.is_dir()]
    _require_modest(sum(member.file_size for member in members), size, file)
    return sorted(member.filename for member in members)


def _archive(path: Path) -> zipfile.ZipFile:
    """Opening an archive reads its whole listing, which must not happen again for each member."""
    return _opened_archive(path, _version(path))


@lru_cache(maxsize=1)
def _opened_archive(path: Path, version: object) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def _require_modest(unpacked: int, packed: int, file: object) -> None:
    if unpacked > max(FREELY_UNPACKED_BYTES, MOST_EXPANSION * packed):
        raise InputError(f"{file}: unpacks to more than {MOST_EXPANSION} times its size, the limit; unpack it yourself")


class _Gunzipped(gzip.GzipFile):
    """A gzip file doesn't say how large it is, so that is watched as it unpacks."""

    def __init__(self, packed: BinaryIO, source: Source, may_look_ahead: bool) -> None:
        super().__init__(fileobj=packed, mode="rb")
        self._packed, self._source, self._may_look_ahead = packed, source, may_look_ahead

    def readinto(self, buffer: Any) -> int:
        _require_modest(self.tell(), self._packed.tell(), self._source)
        if self._may_look_ahead and self.tell() > _SUSPECT_EXPANSION * self._packed.tell():
            # Unpacking up to the limit takes a moment, where parsing up to it would take a minute.
            self._may_look_ahead = False
            with self._source.open(may_look_ahead=False) as ahead:
                while ahead.read(_BLOCK) and ahead.tell() <= FREELY_UNPACKED_BYTES + 2 * _BLOCK:
                    pass
        return super().readinto(memoryview(buffer)[:_BLOCK])
