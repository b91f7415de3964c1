"""CSV files as spreadsheets save them. Every cell stays text."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice, takewhile
from statistics import median_low
from typing import NamedTuple

import polars as pl

from auditor.core.errors import InputError, blaming, require
from auditor.core.files import Source

OVERFLOW = "it has more cells than the header; put quotes around a value that holds the separator"

_SEPARATORS = ",;\t|"
SAMPLE_ROWS = 200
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
    above: tuple[str, ...] = ()
    """The rows above the header, such as a title, as they are reported."""


class Sheet(NamedTuple):
    cells: pl.DataFrame
    rows: pl.Series
    """The number that a spreadsheet shows beside each row."""
    overflows: pl.Series
    """Whether the row has more cells than the header."""
    left_out: tuple[str, ...] = ()
    """Each row that holds text and is no part of `cells`, with its number and the reason."""


def layout_of(source: Source) -> Layout:
    """By the separator that splits the most rows alike."""
    with source.open() as file:
        sample = io.StringIO(source.text(file.read(_SAMPLE_CHARACTERS)), newline=None).read()
    require(sample.strip(), f"{source}: the file is empty")
    with blaming(source, csv.Error, expected="a CSV table"):
        separator, rows = max(((mark, _split(sample, mark)) for mark in _SEPARATORS), key=lambda it: _fit(it[1]))
    return layout_in(rows, separator)


def layout_in(rows: list[tuple[int, list[str]]], separator: str) -> Layout:
    """The header is the first row that is as full as those below it. Each row comes with its last line's number."""
    filled = [sum(map(bool, cells)) for _, cells in rows]
    for at, (lines, cells) in enumerate(rows):
        usual = median_low([count for count in filled[at + 1 :] if count] or [1])
        # An index column, as pandas writes it, has no name.
        is_full = filled[at] + (cells[:1] == [""]) >= usual
        # A header that is a little short must not be passed over as a title: the rows below it overflow.
        nearly_full = 2 * filled[at] > usual and filled[at + 1 : at + 2] != [0]
        if filled[at] >= min(2, max(filled)) and (is_full or nearly_full):
            above = ((row, own) for row, (_, own) in enumerate(rows[:at], 1) if any(own))
            return Layout(separator, cells, at + 1, lines, tuple(noted(*row, "above the header") for row in above))
    return Layout(separator, rows[0][1], 1, rows[0][0])


def noted(row: int, cells: Iterable[str | None], reason: str) -> str:
    return f"row {row} ({reason}): {', '.join(filter(None, cells))[:60]}"


def _split(sample: str, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, [cell.strip() for cell in cells]) for cells in islice(reader, SAMPLE_ROWS)]


def _fit(rows: list[tuple[int, list[str]]]) -> tuple[int, int]:
    widths = Counter(len(cells) for _, cells in rows if any(cells))
    count, width = max(((count, width) for width, count in widths.items() if width > 1), default=(0, 1))
    several = widths.total() - widths[1]
    return (count, width) if several > widths[1] or (width > 2 and count > 1) else (0, 1)


def places(count: int) -> list[str]:
    return [f"column {number}" for number in range(1, count + 1)]


def read_sheet(source: Source, layout: Layout, is_note: Callable[[str], object] = bool) -> Sheet:
    """Text that stands apart at the end is a footer if `is_note` agrees."""
    content = source.read().replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\0", b"")
    if not content.isascii():
        source.text(content)
    with blaming(source, pl.exceptions.PolarsError, expected="a CSV table"):
        try:
            cells = _cells(content, layout)
        except pl.exceptions.ComputeError:
            cells = _cells(_requoted(source.text(content), layout.separator, source), layout)
    lines = content[-_SAMPLE_CHARACTERS:].split(b"\n")[::-1]
    bare = [] if lines[0] else list(takewhile(lambda line: layout.separator.encode() not in line, lines[1:]))
    return tidied(cells, layout, source, is_note, len(bare))


def _cells(content: bytes, layout: Layout) -> pl.DataFrame:
    return pl.read_csv(
        content,
        has_header=False,
        separator=layout.separator,
        skip_lines=layout.header_lines,
        schema=dict.fromkeys(places(len(layout.names) + 8), pl.String),
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
    )


def _requoted(text: str, separator: str, source: Source) -> bytes:
    """Polars takes the mark of 15" for the start of a quotation. Spreadsheets don't, and nor does the csv module."""
    reader, saved, line = csv.reader(io.StringIO(text), delimiter=separator, strict=True), io.StringIO(), 1
    writer = csv.writer(saved, delimiter=separator, lineterminator="\n")
    try:
        for cells in reader:
            writer.writerow(cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}: line {line}: a cell opens with a quote, and does not end with one") from error
    return saved.getvalue().encode()


def tidied(cells: pl.DataFrame, layout: Layout, source: object, is_note: Callable[[str], object], bare: int) -> Sheet:
    """Blank rows, repeats of the header, a footer and empty unnamed columns are left out. An empty cell is null.

    `cells` has the rows below the header, by their `places`. The last `bare` rows have no room for a second cell.
    """
    every, first_row = cells.columns, layout.header_row + 1
    named = {place: name for place, name in zip(every, layout.names, strict=False) if name}
    repeated = [name for name, count in Counter(named.values()).items() if count > 1]
    require(not repeated, f"{source}: two columns are named {''.join(repeated[:1])}; rename one")
    require(named, f"{source}: it has no header row")
    cells = cells.select(pl.all().str.strip_chars().replace("", None))
    apart = cells.tail(_rows_apart(cells, bare) if len(layout.names) > 1 else 0).to_series().to_list()
    notes = {
        row: note for row, note in enumerate(apart, first_row + cells.height - len(apart)) if note and is_note(note)
    }
    cells = cells.with_row_index("row", first_row)
    is_header = pl.all_horizontal(pl.col(place).eq_missing(name) for place, name in named.items()) & (len(named) > 1)
    left_out = (
        *layout.above,
        *(noted(row, layout.names, "the header again") for row in cells.select(pl.col("row").filter(is_header))["row"]),
        *(noted(row, [note], "a footer") for row, note in notes.items()),
    )
    kept = cells.filter(pl.any_horizontal(pl.col(every).is_not_null()), ~is_header, ~pl.col("row").is_in(list(notes)))
    own, beyond = every[: len(layout.names)], every[len(layout.names) :]
    used = [place for place in own if place in named or kept[place].null_count() < kept.height]
    overflows = kept.select(pl.any_horizontal(pl.col("row").is_null(), pl.col(beyond).is_not_null())).to_series()
    cells = kept.select(pl.col(place).alias(named.get(place, place)) for place in used)
    return Sheet(cells, kept["row"], overflows, left_out)


def _rows_apart(cells: pl.DataFrame, bare: int) -> int:
    """How many rows have text in the first column alone, at the end: after a blank row, or on a bare line.

    Otherwise such a row is an entry with only a name, and a line that breaks off may be a truncated one.
    """
    rows = cells.tail(_MOST_FOOTER_ROWS + 1).reverse().rows()
    notes = [row[0] for row in takewhile(lambda row: not any(row[1:]), rows)]
    # Where blank rows stand between all entries, one more sets nothing apart.
    is_spaced = any(not any(row) for row in rows[len(notes) :])
    after_gap = 0 if is_spaced else max((at for at, note in enumerate(notes) if note is None), default=0)
    return max(after_gap, min(bare, len(notes))) if len(notes) < len(rows) else 0
