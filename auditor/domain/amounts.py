"""Columns of numbers, with their decimal mark and their currency or unit: $1,299.00, 1.299,00 € and 16GB."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import polars as pl

from auditor.domain import text, units
from auditor.domain.scales import Cells, Extent, Scale, exactly

_EXPONENT = "(?:[eE][-+]?[0-9]{1,2})?"
_DIGITS = rf"(?:[0-9](?:[0-9.,' ]*[0-9])?|\B\.[0-9]+){_EXPONENT}"
_STARTS_A_NUMBER = "^[-(\u2212 ]*(?:[A-Za-z]{2,3}|[A-Z][$])?[^A-Za-z]{0,4}[0-9\uff10-\uff19]"
_WRITTEN_WITH = {
    # India groups by twos: 1,29,900.
    ".": rf"^(?:[0-9]*|[1-9][0-9]{{0,2}}(?:,[0-9]{{2}})*(?:[,' ][0-9]{{3}})+)(?:\.[0-9]+)?{_EXPONENT}$",
    ",": rf"^(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[.' ][0-9]{{3}})+)(?:,[0-9]+)?{_EXPONENT}$",
}
"""By decimal mark."""
_GROUPING = {".": "[,' ]", ",": "[.' ]"}
_CODE = "^(?:0[0-9][0-9 ]*|[0-9]{16,})$"
"""A number would lose the first digit of 08835, and the last of a card's."""
_AROUND = re.compile(
    r"(?P<open>\()?(?P<minus>-)? ?(?P<money>[A-Z]{0,2}[$£¥€₠-₿]|[A-Za-z]{2,3}(?=[. -]*#))?\.? ?(?P<late_minus>-)?"
    r"#(?:[.,]-+|st|nd|rd|th)?(?: ?(?P<times>k|[Tt]housand|[Mm]illion|Mio\.?|[Bb]illion|[Ll]akhs?|[Cc]rores?)\b)?"
    r"(?:[ -]?(?P<unit>/?(?:[^\W\d]|[$£¥€₠-₿%°*★\"”″/])+[23]?)\.?)?(?P<last_minus>-)?(?(open)\))"
)
_TIMES = {"k": 1e3, "tho": 1e3, "m": 1e6, "mil": 1e6, "mio": 1e6, "bil": 1e9, "lak": 1e5, "cro": 1e7}
_OF_THE_CALENDAR = ("year", "month", "week", "day")
_MOST_UNITS = 8
_FAR_BEYOND = 100
_DECIMAL_COMMA = r"^[^0-9]{0,4}[0-9][0-9.]*,[0-9]{1,2}[^0-9]{0,8}$"


class _Around(NamedTuple):
    """What stands around a number's digits."""

    times: float
    unit: str


@lru_cache(maxsize=4096)
def _around(shape: str) -> _Around | None:
    """`shape` has # for the digits, as in "-$#"."""
    found = _AROUND.fullmatch(shape.replace("\u2212", "-"))
    if not found or ((money := found["money"] or "").isalpha() and not units.currencies(money)):
        return None
    times, unit = found["times"] or "", found["unit"] or ""
    if money and unit in ("K", "M", "m"):
        times, unit = unit, ""
    if money and unit and units.factor(money, unit) == 1:
        money = ""
    sign = -1 if any(found.group("open", "minus", "late_minus", "last_minus")) else 1
    return _Around(sign * _TIMES.get(times[:3].lower(), 1), money + unit)


def _size(amount: float, around: _Around, unit: str, into: str) -> float | None:
    amount = amount * around.times if abs(around.times) == 1 else round(amount * around.times, 6)
    return units.converted(units.nominal(amount, unit), unit, into)


@dataclass(frozen=True)
class _Numbers:
    """Reads values as one column writes them."""

    header: list[str]
    mark: str | None
    units: list[str]
    """Sizes are in the first. A column of bare numbers has only ""."""
    least: float
    most: float

    def read(self, value: str) -> Extent | None:
        value = unicodedata.normalize("NFKC", value).strip()
        digits = re.search(_DIGITS, value)
        if not digits or not (around := _around(f"{value[: digits.start()]}#{value[digits.end() :]}")):
            return None
        marks = [mark for mark, pattern in _WRITTEN_WITH.items() if re.match(pattern, digits[0])]
        # Programs write 1.299 with a decimal point whatever the table does, and people may not.
        if len(marks) == 2 and self.mark != "," and ("," in digits[0] or (self.mark == "." and not around.unit)):
            marks = ["."]
        amounts = {float(re.sub(_GROUPING[mark], "", digits[0]).replace(",", ".")) for mark in marks}
        into = self.units[0] or (around.unit and _unit_in_header(self.header, around.unit))
        if into is None:
            return None
        said_in = [around.unit] if around.unit else self.units
        sizes = {size for n in amounts for unit in said_in if (size := _size(n, around, unit, into)) is not None}
        if len(sizes) > 1:
            # Among 8 GB to 1 TB, a bare 16 can only be GB.
            sizes = {size for size in sizes if self.least - abs(self.least) / 2 <= size <= 2 * abs(self.most)}
        if len(sizes) != 1:
            return None
        # A bare 500 is not meant in TB, nor 50000 in K.
        is_far = into and not around.unit and max(sizes) > _FAR_BEYOND * abs(self.most)
        return None if is_far and not units.currencies(into) else exactly(sizes.pop())


def _unit_in_header(header: list[str], unit: str) -> str | None:
    """What a column of bare numbers is in, as far as a value in `unit` needs to know: `weight_kg`, `price`."""
    # Neither `price_per_day` nor `year` is a length of time.
    own = [word for word in takewhile(lambda word: word != "per", header) if word not in _OF_THE_CALENDAR]
    if any(units.is_same(word, unit) for word in own):
        return unit
    if units.currencies(unit) and (named := [word for word in header if units.currencies(word)]):
        return named[0]
    if own and own[-1] == header[-1] and units.factor(unit, header[-1]):
        return header[-1]
    is_weight = units.is_same(unit, "pound") and "weight" in header
    return unit if units.currencies(unit) and not is_weight else None


def has_decimal_commas(table: pl.DataFrame) -> bool:
    return any(2 * cells.str.contains(_DECIMAL_COMMA).sum() > cells.count() for cells in table)


def number_scale(cells: Cells) -> Scale | None:
    if not cells.mostly(cells.distinct.str.contains(_STARTS_A_NUMBER) & (not cells.distinct.str.contains(_CODE).any())):
        return None
    written = cells.distinct.str.normalize("NFKC").str.strip_chars()
    amounts, is_number, mark = _amounts(written.str.extract(_DIGITS, 0), cells)
    table = pl.DataFrame({"shape": written.str.replace(_DIGITS, "#"), "amount": amounts, "rows": cells.rows})
    shapes = table.filter(is_number).group_by("shape").agg(pl.sum("rows")).sort("rows", "shape", descending=True)
    arounds = {shape: around for shape in shapes["shape"].head(4 * _MOST_UNITS) if (around := _around(shape))}
    if not cells.mostly(is_number & table["shape"].is_in(list(arounds))):
        return None
    header = text.words(re.sub(r"(?<=[a-z])(?=[A-Z])|[_()\[\]]", " ", cells.name))
    own = _units(list(dict.fromkeys(around.unit for around in arounds.values()))[:_MOST_UNITS], cells)

    sizes, fits = pl.repeat(None, table.height, dtype=pl.Float64, eager=True), []
    for shape, around in arounds.items():
        # Among GB and TB, a cell that names no unit could be in either.
        unit = around.unit or (own[0] if len(own) == 1 else None)
        into = own[0] or (unit and _unit_in_header(header, unit))
        if unit is None or into is None or units.factor(unit, into) is None:
            fits += [shape] if units.currencies(around.unit) else []
            continue
        fits.append(shape)
        at = (table["shape"] == shape).arg_true()
        found = amounts.gather(at)
        if around.times != 1 or units.factor(unit, into) != 1 or units.nominal(1024, unit) != 1024:
            found = pl.Series([n and _size(n, around, unit, into) for n in found], dtype=pl.Float64)
        sizes = sizes.scatter(at, found)
    if not cells.mostly(is_number & table["shape"].is_in(fits)):
        return None
    least, most = sizes.to_frame("size").select(pl.min("size"), most=pl.max("size")).fill_null(0).row(0)
    details = (f"in {' or '.join(own)}" if own[0] else "", "decimal comma" if mark == "," else "")
    return Scale("number", sizes, _Numbers(header, mark, own, least, most).read, tuple(filter(None, details)))


def _units(found: list[str], cells: Cells) -> list[str]:
    """The column's unit, and then those of other sizes that it uses too. `found` has the commonest first."""
    named = [unit for unit in found if unit]
    if cells.rules.unit:
        return [cells.rules.unit]
    if not named or (not found[0] and not units.currencies(named[0])):
        return [""]
    return [named[0], *(unit for unit in named if units.factor(unit, named[0]) not in (None, 1))]


def _amounts(digits: pl.Series, cells: Cells) -> tuple[pl.Series, pl.Series, str | None]:
    """Each cell's amount, whether it is written as a number at all, and the column's decimal mark if it shows one."""

    def read_with(mark: str) -> pl.Expr:
        amount = pl.col("digits").str.replace_all(_GROUPING[mark], "").str.replace(",", ".", literal=True)
        return pl.when(pl.col("digits").str.contains(_WRITTEN_WITH[mark])).then(amount.cast(pl.Float64, strict=False))

    point, comma = digits.to_frame("digits").select(point=read_with("."), comma=read_with(","))
    either = (point != comma).fill_null(False)
    only = {".": point.is_not_null() & comma.is_null(), ",": comma.is_not_null() & point.is_null()}
    shown = [mark for mark, flags in only.items() if flags.any()]
    mark: str | None = cells.rules.decimal or (shown[0] if len(shown) == 1 else None)
    if not mark and not shown and either.any():
        has_commas, whole = digits.filter(either).str.contains(",", literal=True), point.filter(point == comma)
        # Beside 899, 1.299 is the larger. Failing all else, 1,299 is English; 1.299 could be anything.
        if len(whole) and 2 * (whole >= 100).sum() >= len(whole) and has_commas.n_unique() == 1:
            mark = "." if has_commas.all() else ","
        elif cells.table_has_decimal_commas():
            mark = ","
        elif has_commas.all():
            mark = "."
    amounts = comma.fill_null(point) if mark == "," else point.fill_null(comma)
    return amounts if mark else amounts.set(either, None), amounts.is_not_null(), mark
