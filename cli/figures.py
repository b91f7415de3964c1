"""Numbers and small charts as text."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from auditor.audit.explanation.advice import counted
from auditor.reports.numerals import interval, percent

if TYPE_CHECKING:
    from auditor.core.intervals import Rate

__all__ = ["columns", "counted", "percent", "performance_line", "rate_text"]

_EIGHTHS = " ▁▂▃▄▅▆▇█"


def rate_text(rate: "Rate") -> str:
    return percent(rate.value) + f" ({interval(rate)})" * (rate.value is not None)


def columns(shares: Sequence[float], height: int) -> list[str]:
    """A bar chart of values from 0 to 1, top line first. Anything above zero shows."""
    eighths = [max(round(share * height * 8), int(share > 0)) for share in shares]
    return ["".join(_EIGHTHS[min(max(bar - 8 * line, 0), 8)] for bar in eighths) for line in reversed(range(height))]


def performance_line(played: Mapping[str, float], flexible: bool = False) -> str:
    """Only `flexible` users make resolved differ from success."""
    resolves = flexible or played["resolved"] > played["success"]
    start = f"Resolved {percent(played['resolved'])}, success" if resolves else "Success"
    return (
        f"{start} {percent(played['success'])}, reward {played['reward']:.1f}, {played['turns']:.1f} turns, "
        f"dead-end rate {percent(played['dead_end_rate'])}."
    )
