"""`--fail-above`: status 1 if a rate is too high, and 2 if that can't be told."""

import sys
from typing import TYPE_CHECKING, NamedTuple

from typer import Exit

from auditor.core.errors import InputError, blaming, require

from .figures import counted, percent

if TYPE_CHECKING:
    from auditor.audit.results.summary import Summary


class Limit(NamedTuple):
    share: float
    rate: str
    option: str
    """Both as they were given."""


def read_limits(given: list[str]) -> dict[str, Limit]:
    """By signal. The limit that names none is under an empty name."""
    from auditor.audit.results.checks import signal_name

    limits = {}
    for text in given:
        option, (name, _, rate) = f"--fail-above {text}", text.rpartition("=")
        with blaming(option, ValueError, expected="a rate"):
            # Unrounded, 0.7% would come out below 7 in 1,000.
            share = round(float(rate.strip().removesuffix("%")) / 100, 15) if "%" in rate else float(rate)
        require(0 <= share <= 1, f"{option}: expected a share from 0 to 1, or a percentage such as 5%")
        limits[signal_name(name)] = Limit(share, rate, option)
    return limits


def enforce(given: dict[str, Limit], summary: "Summary", unjudged: dict[str, str]) -> None:
    """A bare limit holds for the dead-end rate and for each check, unless they have their own."""
    signals, limits = {signal.name: signal for signal in summary.signals}, dict(given)
    if bare := limits.pop("", None):
        limits = {name: bare for name, signal in signals.items() if signal.is_check or name == "dead_end"} | limits
    for name, limit in limits.items():
        require(name in signals, f"{limit.option}: no such signal; choose from {', '.join(signals)}")
    shares = {name: signal.dialogues / summary.dialogues for name, signal in signals.items()}
    shares["dead_end"] = summary.dead_end_rate or 0
    if above := [name for name, limit in limits.items() if shares[name] > limit.share]:
        for name in above:
            what = "the dead-end rate" if name == "dead_end" else f"the share of dialogues with {name}"
            print(f"auditor: {what}, {percent(shares[name])}, is above {limits[name].rate}", file=sys.stderr)
        raise Exit(1)
    for name, limit in limits.items():
        require(name not in unjudged, f"{limit.option}: it is unknown, since {unjudged.get(name)}")
    if "dead_end" in limits:
        _require_decided(limits["dead_end"], summary)


def _require_decided(limit: Limit, summary: "Summary") -> None:
    if summary.dead_end_rate is None or summary.highest_dead_end_rate is None:
        raise InputError(f"{limit.option}: the dead-end rate is unknown, since no search was counted")
    require(
        summary.highest_dead_end_rate <= limit.share,
        f"{limit.option}: the dead-end rate could be as high as {percent(summary.highest_dead_end_rate)}, "
        f"since the last count is unknown in {counted(summary.undecided_dialogues, 'dialogue')}",
    )
