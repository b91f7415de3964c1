"""Numbers as people read them, the same in the terminal and on the page."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from auditor.core.intervals import Rate


def percent(share: float | None) -> str:
    """Never rounds some to none, or most to all."""
    if share is None:
        return "unknown"
    text = f"{share:.1%}"
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text) if 0 < share < 1 else f"{share:.0%}"


def interval(rate: "Rate") -> str:
    return f"{math.floor(100 * rate.low)}-{math.ceil(100 * rate.high)}"


def money(amount: float) -> str:
    """A model call can cost a small part of a cent."""
    return f"{amount:,.2f}" if amount >= 1 or not amount else f"{amount:.{1 - math.floor(math.log10(amount))}f}"


def duration(seconds: float) -> str:
    size, unit = (3600, "h") if seconds >= 7200 else (60, "min") if seconds >= 120 else (1, "s")
    return f"{seconds / size:,.{int(0 < seconds / size < 10)}f} {unit}"
