"""CSV files as spreadsheets save them. Every cell stays text."""

import csv
import io
from collections import Counter
from itertools import islice, takewhile
from statistics import median_low
from typing import NamedTuple

import polars as pl

from auditor.core.errors import blaming, require
from auditor.core.files import Source

OVERFLOW = "it has more cells than the header; put quotes around a value that holds the separator"

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 200
_MOST_FOOTER_ROWS = 20
_SAMPLE_CHARACTERS = 100_000
"""Less than the longest cell that the csv module takes."""


class Layout(NamedTuple):
    separator: str
    names: list[str]
    """The header's cells; a blank one is ""."""
    header_row: int
    """From 1."""
    header_lines: int
    """How many lines come before the data. A quoted cell can hold several."""


class Sheet(NamedTuple):
    cells: pl.DataFrame
    rows: pl.Series
    """The number that a spreadsheet shows beside each row."""
    overflows: pl.Series
    """Whether the row has more cells than the header."""


def layout_of(source: Source) -> Layout:
    """The separator that splits the most rows alike, and the first row that is as full as those below it."""
    with (
        source.open() as file,
        blaming(source, csv.Error, expected="a CSV table"),
        io.TextIOWrapper(file, encoding="utf-8-sig") as text,
    ):
        sample = text.read(_SAMPLE_CHARACTERS)
        require(sample.strip(), f"{source}: the file is empty")
        separator, rows = max(((mark, _split(sample, mark)) for mark in _SEPARATORS), key=lambda it: _fit(it[1]))
    filled = [sum(map(bool, cells)) for _, cells in rows]
    for at, (lines, cells) in enumerate(rows):
        usual = median_low([count for count in filled[at + 1 :] if count] or [1])
        # An index column, as pandas writes it, has no name.
        is_full = filled[at] + (cells[:1] == [""]) >= usual
        # A header that is a little short must not be passed over as a title: the rows below it overflow.
        nearly_full = 2 * filled[at] > usual and filled[at + 1 : at + 2] != [0]
        if filled[at] >= min(2, max(filled)) and (is_full or nearly_full):
            return Layout(separator, cells, at + 1, lines)
    return Layout(separator, rows[0][1], 1, rows[0][0])


def _split(sample: str, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, [cell.strip() for cell in cells]) for cells in islice(reader, _SAMPLE_ROWS)]


def _fit(rows: list[tuple[int, list[str]]]) -> tuple[int, int]:
    widths = Counter(len(cells) for _, cells in rows if any(cells))
    count, width = max(((count, width) for width, count in widths.items() if width > 1), default=(0, 1))
    several = widths.total() - widths[1]
    return (count, width) if several > widths[1] or (width > 2 and count > 1) else (0, 1)


def read_sheet(source: Source, layout: Layout) -> Sheet:
    """Blank rows, repeats of the header, a footer and empty unnamed columns are left out. An empty cell is null."""
    places = [f"column {number}" for number in range(1, len(layout.names) + 9)]
    content = source.read().replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\0", b"")
    with blaming(source, pl.exceptions.PolarsError, expected="a CSV table"):
        cells = pl.read_csv(
            content,
            has_header=False,
            separator=layout.separator,
            skip_lines=layout.header_lines,
            schema=dict.fromkeys(places, pl.String),
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
        )
    cells = cells.select(pl.all().str.strip_chars().replace("", None))
    if len(layout.names) > 1:
        cells = cells.head(cells.height - _footer_rows(cells, content, layout.separator))
    named = {place: name for place, name in zip(places, layout.names, strict=False) if name}
    repeated = [name for name, count in Counter(named.values()).items() if count > 1]
    require(not repeated, f"{source}: two columns are named {''.join(repeated[:1])}; rename one")
    require(named, f"{source}: it has no header row")
    is_header = pl.all_horizontal(pl.col(place).eq_missing(name) for place, name in named.items())
    kept = cells.with_row_index("row", layout.header_row + 1).filter(
        pl.any_horizontal(pl.col(places).is_not_null()), ~is_header | (len(named) == 1)
    )
    own, beyond = places[: len(layout.names)], places[len(layout.names) :]
    used = [place for place in own if place in named or kept[place].null_count() < kept.height]
    overflows = kept.select(pl.any_horizontal(pl.col(beyond).is_not_null())).to_series()
    return Sheet(kept.select(pl.col(place).alias(named.get(place, place)) for place in used), kept["row"], overflows)


def _footer_rows(cells: pl.DataFrame, content: bytes, separator: str) -> int:
    """Notes in the first column alone, at the end: after a blank row, or with no place for other cells.

    Otherwise such a row is an entry with only a name, and a line that breaks off may be a truncated one.
    """
    rows = cells.tail(_MOST_FOOTER_ROWS + 1).reverse().rows()
    notes = [row[0] for row in takewhile(lambda row: not any(row[1:]), rows)]
    # Where blank rows stand between all entries, one more sets nothing apart.
    is_spaced = any(not any(row) for row in rows[len(notes) :])
    after_gap = 0 if is_spaced else max((at for at, note in enumerate(notes) if note is None), default=0)
    lines = content[-_SAMPLE_CHARACTERS:].split(b"\n")[::-1]
    bare = [] if lines[0] else list(takewhile(lambda line: separator.encode() not in line, lines[1 : len(notes) + 1]))
    return max(after_gap, len(bare)) if len(notes) < len(rows) else 0
