"""The audit on one screen, the answer first."""

from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.text import Text

from .console import plain
from .figures import columns, counted, percent

if TYPE_CHECKING:
    from auditor.audit.summary import Summary, Tally

_CHART_WIDTH = 40
_MOST_NAMES = 5


def audit_report(summary: "Summary", notes: list[str]) -> RenderableType:
    lines: list[RenderableType] = [*_answer(summary), ""]
    if summary.by_turn:
        lines.append(_by_turn(summary.by_turn))
    if summary.by_domain:
        lines.append(f"Domains   {_commonest(summary.by_domain)}")
    if summary.by_slot:
        lines.append(f"Slots     {_commonest(summary.by_slot)}")
    return Group(*lines, *map(plain, notes))


def _answer(summary: "Summary") -> list[RenderableType]:
    headline = (
        f"{summary.dead_end_dialogues:,} of {counted(summary.counted_dialogues, 'dialogue')} "
        f"({percent(summary.dead_end_rate)}) hit a dead-end."
    )
    if summary.dead_end_share_of_failures is not None:
        outcomes = (
            f"{percent(summary.dead_end_share_of_failures)} of the "
            f"{counted(summary.failed_dialogues, 'failed dialogue')} had one."
        )
    else:
        outcomes = "None is known to have failed." if summary.known_outcomes else "Success is unknown in these logs."
    wasted = f"{summary.turns_wasted:,} of {counted(summary.turns, 'turn')} were wasted in one."
    runs = (
        f"{counted(summary.findings, 'run')} of zero matches: {counted(summary.dead_ends, 'dead-end')}, "
        f"{summary.recovered:,} recovered, {summary.exhausted:,} exhausted."
    )
    return [Text(headline, style="bold"), f"{outcomes} {wasted}", runs]


def _by_turn(tallies: "list[Tally]") -> str:
    last = int(tallies[-1].name)
    turns_per_bar = last // _CHART_WIDTH + 1
    bars = [0] * (last // turns_per_bar + 1)
    for tally in tallies:
        bars[int(tally.name) // turns_per_bar] += tally.dead_ends + tally.recovered
    peak = max(tallies, key=lambda tally: tally.dead_ends + tally.recovered)
    return f"Onset     turn 0 {columns([bar / max(bars) for bar in bars], 1)[0]} {last}, most at {peak.name}"


def _commonest(tallies: "list[Tally]") -> str:
    ranked = sorted(tallies, key=lambda tally: -tally.dead_ends - tally.recovered)[:_MOST_NAMES]
    return ", ".join(f"{plain(tally.name)} {tally.dead_ends + tally.recovered:,}" for tally in ranked)
