"""The terminal: results on standard output, everything else on standard error, and users' text as plain text."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from auditor.core import progress

# Control characters could move the cursor or set the title; direction marks could reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain(value: object) -> str:
    """`value` on one line, with anything that a terminal would obey spelled out."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(value))


def finish(as_json: bool, values: Mapping[str, object], report: Callable[[], RenderableType]) -> None:
    if as_json:
        print(json.dumps(values, default=str))
        return
    output = console()
    with output.capture() as captured:
        output.print(report())
    # Tables pad their last column, which only gets in the way of copying and of diffs.
    text = "\n".join(line.rstrip() for line in captured.get().splitlines())
    print(text.encode(output.encoding, errors="replace").decode(output.encoding))


class Status(logging.Handler):
    """Shows the latest progress report of the library, or a picture in its place."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._console = console(stderr=True)
        self._spinner = Spinner("dots", "Starting")
        self.live = Live(self._spinner, console=self._console, transient=True, refresh_per_second=8)
        self._announced = self._compiling = False
        self._activity = "Starting"

    def emit(self, record: logging.LogRecord) -> None:
        if record.msg in (progress.COMPILING, progress.COMPILED):
            self._compiling = record.msg == progress.COMPILING
        else:
            done, total = getattr(record, "done", 0), getattr(record, "total", None)
            self._activity = plain(record.getMessage()) + (f" ({done:,} of {total:,})" if total else "")
        if self._console.is_terminal:
            self._spinner.update(text=Text(progress.COMPILING if self._compiling else self._activity))
            self.live.update(self._spinner)
        elif self._compiling and not self._announced:
            self._announced = True
            print(progress.COMPILING, file=sys.stderr)

    def show(self, picture: RenderableType) -> None:
        self.live.update(picture)


@contextmanager
def working() -> Iterator[Status]:
    status, level = Status(), progress.logger.level
    progress.logger.addHandler(status)
    progress.logger.setLevel(logging.INFO)
    try:
        if status.live.console.is_terminal:
            status.live.start()
        yield status
    finally:
        status.live.stop()
        progress.logger.removeHandler(status)
        progress.logger.setLevel(level)
