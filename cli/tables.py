"""Plain tables that read well at 80 columns, without colour, and piped."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from .console import plain
from .figures import counted

if TYPE_CHECKING:
    import polars as pl

_MOST_ROWS = 100


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], show_header: bool = True) -> Table:
    """A header that starts with > aligns its column to the right. Cells wrap; none is cut."""
    built = Table(box=None, pad_edge=False, show_header=show_header, header_style="bold")
    for header in headers:
        built.add_column(
            Text(plain(header.removeprefix(">"))), justify="right" if header[:1] == ">" else "left", overflow="fold"
        )
    for row in rows:
        built.add_row(*(cell if isinstance(cell, Text) else Text(plain(cell)) for cell in row))
    return built


def json_rows(frame: "pl.DataFrame") -> object:
    return _finite(frame.to_dicts())


def _finite(value: object) -> object:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {str(key): _finite(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def frame_table(frame: "pl.DataFrame") -> RenderableType:
    def cell(value: object) -> object:
        if isinstance(value, float):
            return f"{value:.6g}"
        return (
            json.dumps(value, ensure_ascii=False, default=str)
            if value is None or isinstance(value, list | dict)
            else value
        )

    headers = [(">" if kind.is_numeric() or name[:1] == ">" else "") + name for name, kind in frame.schema.items()]
    shown = table(headers, (list(map(cell, row)) for row in frame.head(_MOST_ROWS).rows()))
    rest = f"; the first {_MOST_ROWS} are shown, and --json gives all" if frame.height > _MOST_ROWS else ""
    return Group(shown, Text(f"{counted(frame.height, 'row')}{rest}", style="dim"))
