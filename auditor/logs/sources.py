"""Log files, wherever they are: plain, gzipped or inside a zip archive."""

import gzip
import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO

from auditor.core.errors import InputError, blaming, require

_ARCHIVE_ERRORS = (EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError)
_CHUNK_CHARACTERS = 32 << 20


@dataclass(frozen=True)
class Source:
    path: Path
    member: str | None = None
    """The file's name inside a zip archive."""

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        with blaming(self, *_ARCHIVE_ERRORS, expected="a whole archive"), ExitStack() as stack:
            stream: Any = stack.enter_context(self.path.open("rb"))
            if self.member:
                stream = stack.enter_context(zipfile.ZipFile(stream)).open(self.member)
            if str(self).lower().endswith(".gz"):
                stream = stack.enter_context(gzip.open(stream))
            yield stack.enter_context(io.TextIOWrapper(stream, encoding="utf-8-sig"))


def sources_in(path: Path) -> list[Source]:
    require(path.exists(), f"{path}: no such file or folder")
    require(path.stat().st_size, f"{path}: the file is empty")
    if path.suffix.lower() != ".zip":
        return [Source(path)]
    with blaming(path, *_ARCHIVE_ERRORS, expected="a whole zip archive"), zipfile.ZipFile(path) as archive:
        names = sorted(member.filename for member in archive.infolist() if not member.is_dir())
    return [Source(path, name) for name in names if not Path(name).name.startswith(".")]


class JsonFile:
    """JSON Lines, or one JSON document."""

    def __init__(self, source: Source) -> None:
        self.source = source

    @cached_property
    def _start(self) -> tuple[Any, bool]:
        with self.source.open() as file:
            skipped = ""
            while (line := file.readline()) and not line.strip():
                skipped += line
            require(line, f"{self.source}: the file is empty")
            require(line.lstrip().startswith(("{", "[")), f"{self.source}: not a log in a format that auditor reads")
            try:
                return json.loads(line), any(rest.strip() for rest in file)
            except json.JSONDecodeError:
                return parsed(skipped + line + file.read(), self.source), False

    @property
    def first(self) -> Any:
        """The first line of JSON Lines, or the whole document."""
        return self._start[0]

    @property
    def has_lines(self) -> bool:
        return self._start[1]

    def line_chunks(self) -> Iterator[tuple[int, list[str]]]:
        """Runs of lines that are small enough to hold, each with the number of its first line."""
        number = 1
        with self.source.open() as file:
            while lines := file.readlines(_CHUNK_CHARACTERS):
                yield number, lines
                number += len(lines)


def parsed(text: str, source: Source, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cut_short = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the JSON stops short, as in a truncated file" if cut_short else f"not valid JSON ({error.msg})"
        raise InputError(
            f"{source}: line {first_line + min(error.lineno - 1, text.rstrip().count(chr(10)))}: {cause}"
        ) from error
