"""The audit on one screen, the answer first."""

from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.text import Text

from auditor.reports import wording

from .console import console, plain
from .figures import columns, counted, percent
from .tabular import table

if TYPE_CHECKING:
    from auditor.audit.results.ranking import ProblemGroup
    from auditor.audit.results.slices import Trend
    from auditor.audit.results.summary import FindingCount, Summary

_MOST_NAMES, _MOST_ERRORS = 4, 3


def audit_report(summary: "Summary", notes: list[str], top: int) -> RenderableType:
    lost = "" if summary.dead_end_rate is None else f", {wording.turns_lost(summary)}"
    parts: list[RenderableType] = [Text.assemble((wording.headline(summary), "bold"), f"{lost}.")]
    parts += wording.answer(summary)
    if summary.ranking:
        problems = [(number, _problem(group, summary)) for number, group in enumerate(summary.ranking[:top], 1)]
        parts += ["", table([">", ""], problems, show_header=False)]
    facts = {
        "Wasted": "; ".join(wording.waste(summary)),
        "Trend": _trend(summary.trend) if summary.trend else "",
        "Stuck at": _turns(summary.by_turn),
        "Stuck in": _commonest(summary.by_domain) * (len(summary.by_domain) > 1),
        "Stuck on": _commonest(summary.by_slot),
        "Unmet": "; ".join(_wishes(summary)),
        "Signals": "" if summary.success.among else _signal_counts(summary),
        "Inspect": _evidence(summary),
        "Errors": _errors(summary),
        "Notes": Text("\n".join(map(plain, filter(None, [" ".join(wording.gaps(summary)), *notes])))),
    }
    known = [(Text(name, style="bold"), fact) for name, fact in facts.items() if fact]
    parts += ["", table(["", ""], known, show_header=False)]
    if summary.success.among:
        parts.append(_signals(summary))
    return Group(*parts)


def _problem(group: "ProblemGroup", summary: "Summary") -> Text:
    toll = f"{wording.toll(group, summary)}. See "
    # As many examples as fit on the line, which follows the rank.
    lines = [plain(toll + ", ".join(group.examples[:count])) for count in range(len(group.examples), 0, -1)]
    line = next((line for line in lines if cell_len(line) <= console().width - len("1  ")), lines[-1])
    return Text.assemble((plain(wording.problem(group, summary)), "bold"), f"\n{plain(group.fix)}.\n", (line, "dim"))


def _trend(trend: "Trend") -> str:
    steps = [(step.value, step.dead_end_rate.value) for step in trend.steps if step.dead_end_rate.value is not None]
    if len(steps) < 2:
        return ""
    (first, first_rate), (last, last_rate), highest = steps[0], steps[-1], max(rate for _, rate in steps) or 1
    bars = columns([rate / highest for _, rate in steps], 1)[0].replace(" ", "_")
    return f"Dead-ends by {trend.period}, {first} to {last}: {percent(first_rate)} {bars} {percent(last_rate)}"


def _times(tally: "FindingCount") -> int:
    return tally.dead_ends + tally.recovered


def _turns(tallies: "list[FindingCount]") -> str:
    if len(tallies) < 2:
        return "".join(f"turn {tally.name}" for tally in tallies)
    peak, total = max(tallies, key=_times), sum(map(_times, tallies))
    span = f"turns {tallies[0].name} to {tallies[-1].name}"
    return f"{span}, most often turn {peak.name} ({_times(peak):,} of {total:,} times)"


def _commonest(tallies: "list[FindingCount]") -> str:
    return ", ".join(
        f"{tally.name} {f'{_times(tally):,}' if place else counted(_times(tally), 'time')}"
        for place, tally in enumerate(tallies[:_MOST_NAMES])
    )


def _wishes(summary: "Summary") -> list[str]:
    """As many of the commonest as fit on a line, and at least one."""
    wishes: list[str] = []
    for wish in summary.unmet_wishes:
        wanted = " + ".join(f"{slot}={value[:30]}" for slot, value in wish.constraints.items())
        text = (
            f"{wish.dialogues:,} for {wanted}"
            if wishes
            else f"{counted(wish.dialogues, 'dialogue')} asked for {wanted}"
        )
        if wishes and len("; ".join([*wishes, text])) > 70:
            break
        wishes.append(text)
    return wishes


def _errors(summary: "Summary") -> Text:
    lines = [
        f"{own.tool} failed {counted(own.calls, 'time')} ({own.corrected:,} corrected): {own.template[:120]}"
        for own in summary.errors[:_MOST_ERRORS]
    ]
    rest = summary.failed_calls - sum(own.calls for own in summary.errors[:_MOST_ERRORS])
    return Text("\n".join(map(plain, lines + [f"and {counted(rest, 'other failed call')}"] * bool(rest))))


def _signal_counts(summary: "Summary") -> Text:
    lines = [
        f"{wording.signal_name(signal.name)} in {counted(signal.dialogues, 'dialogue')}"
        for signal in summary.signals
        if signal.dialogues and not signal.examples and signal.name != "dead_end"
    ]
    return Text("\n".join(map(plain, lines)))


def _evidence(summary: "Summary") -> Text:
    """A check is named even if it finds nothing, to show that it ran."""
    lines = [
        f"{signal.name.replace('_', ' ')} in {signal.dialogues:,} of {counted(signal.among, 'dialogue')} "
        f"{signal.among_those}".strip()
        + f": {', '.join(signal.examples)}" * bool(signal.examples)
        for signal in summary.signals
        if signal.examples or signal.is_check
    ]
    return Text("\n".join(map(plain, lines)))


def _signals(summary: "Summary") -> RenderableType:
    rows = [
        (
            wording.signal_name(signal.name),
            f"{signal.dialogues:,}" + f" of {signal.among:,}" * bool(signal.among_those),
            percent(signal.failure_with.value),
            percent(signal.failure_without.value),
            wording.link_to_failure(signal),
        )
        for signal in summary.signals
        if signal.dialogues or signal.name == "dead_end"
    ]
    return table(["Signal", ">Dialogues", ">Failed", ">Others failed", "Linked"], rows)
