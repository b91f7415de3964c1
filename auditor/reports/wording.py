"""An audit's figures in plain sentences. The terminal and the page both quote these, and so agree."""

from typing import TYPE_CHECKING

from auditor.audit.explanation.advice import counted, listed
from auditor.reports.numerals import duration, money, percent

if TYPE_CHECKING:
    from auditor.audit.results.base_rates import SignalRates
    from auditor.audit.results.ranking import ProblemGroup
    from auditor.audit.results.summary import Summary

_MOST_NAMES = 4

SIGNALS = {
    "error_loop": "3 failures in a row",
    "false_denial": "rows did match",
    "idle_turn": "no progress",
    "loop": "says the same again",
    "missed_relaxation": "gave up early",
    "premature_ending": "request left open",
    "repeated_call": "same arguments",
    "repeated_write": "went through twice",
    "sweep": "tries value after value",
    "unfounded_claim": "nothing was found",
    "weak_question": "rules out little",
}
CAUSE_NAMES = {
    "impossible_goal": "impossible goal",
    "misheard": "user was misheard",
    "ran_out": "list ran out",
    "system_no_value": "system's value has no row",
    "system_volunteered": "system chose for the user",
    "table_gap": "gap in the table",
    "unknown": "cause unknown",
    "unknown_value": "value not in the table",
    "user_combination": "wishes clash",
}


def headline(summary: "Summary") -> str:
    if summary.dead_end_rate is None:
        return f"The dead-end rate is unknown: no search was counted in {counted(summary.dialogues, 'dialogue')}"
    share = f"{summary.dead_end_dialogues:,} of {counted(summary.counted_dialogues, 'dialogue')}"
    return f"{share} ({percent(summary.dead_end_rate)}) hit a dead-end"


def turns_lost(summary: "Summary") -> str:
    return f"wasting {summary.turns_wasted:,} of {counted(summary.turns, 'turn')}"


def answer(summary: "Summary") -> list[str]:
    """What follows the headline."""
    if summary.dead_end_rate is None:
        return []
    uncounted, undecided = summary.dialogues - summary.counted_dialogues, summary.undecided_dialogues
    why = "had no search that could be counted" if summary.coverage.unknown_counts else "never searched"
    doubts = {
        f"Another {uncounted:,} {why}, of {summary.dialogues:,} in all.": uncounted,
        f"Up to {undecided:,} more may have hit one: their last search could not be counted.": undecided,
    }
    slow = [f"Recovering wasted another {counted(summary.turns_recovering, 'turn')}."] * bool(summary.turns_recovering)
    return [*filter(doubts.get, doubts), _outcomes(summary), _endings(summary), *slow]


def _outcomes(summary: "Summary") -> str:
    failed, succeeded = summary.dead_end_share_of_failures, summary.dead_end_share_of_successes
    if not summary.success.among:
        return "The logs don't say which dialogues succeeded."
    if failed.value is None:
        return "None of those is known to have failed."
    rest = "" if succeeded.value is None else f", and {percent(succeeded.value)} of {succeeded.among:,} that succeeded"
    return f"{percent(failed.value)} of {counted(failed.among, 'failed dialogue')} had one{rest}."


def _endings(summary: "Summary") -> str:
    if not summary.findings:
        return "No dialogue got stuck with nothing matching."
    ran_out = f", {summary.exhausted:,} at the end of a list" * bool(summary.exhausted)
    return (
        f"Stuck with no match {counted(summary.findings, 'time')}: {summary.dead_ends:,} for good "
        f"({'a dead-end' if summary.dead_ends == 1 else 'dead-ends'}), {summary.recovered:,} recovered{ran_out}."
    )


def problem(group: "ProblemGroup", summary: "Summary") -> str:
    return f"{group.domain}: " * bool(len(summary.by_domain) > 1 or group.calls_wasted) + f"{group.problem}."


def toll(group: "ProblemGroup", summary: "Summary") -> str:
    """Only what was measured, so that each figure is a part of a total that the report gives."""
    ends = f" ({counted(group.dead_end_dialogues, 'dead-end')})" * bool(group.dead_end_dialogues)
    price = group.price or 0
    losses = {
        counted(group.turns_wasted, "turn"): group.turns_wasted,
        counted(group.calls_wasted, "call"): group.calls_wasted,
        f"{money(price)} in cost" if summary.ranked_by == "cost" else counted(round(price), "token"): price,
    }
    lost = listed(list(filter(losses.get, losses)))
    return counted(group.dialogues, "dialogue") + ends + f", {lost} wasted" * bool(lost)


def waste(summary: "Summary") -> list[str]:
    """All but the turns, which follow the headline."""
    spent, wasted = summary.spent, summary.wasted
    prices = {
        f"{wasted.tokens or 0:,} of {counted(spent.tokens or 0, 'token')}": spent.tokens,
        f"{money(wasted.cost or 0)} of {money(spent.cost or 0)} in cost": spent.cost,
        f"{duration(wasted.seconds or 0)} of {duration(spent.seconds or 0)}": spent.seconds,
    }
    price = listed(list(filter(prices.get, prices)))
    lines = {
        f"{price} after dead-ends": price and summary.dead_end_rate is not None,
        f"{summary.calls_wasted:,} of {counted(summary.calls, 'call')} failed or found nothing": summary.calls_wasted,
    }
    return list(filter(lines.get, lines))


def gaps(summary: "Summary") -> list[str]:
    """Where the audit could not count, or did not take the logs at their word."""
    coverage, names = summary.coverage, summary.coverage.slots_left_out
    some = ", ".join(names[:_MOST_NAMES]) + ", …" * (len(names) > _MOST_NAMES)
    lines = {
        f"Matches could not be counted at {counted(coverage.unknown_counts, 'turn')}.": coverage.unknown_counts,
        f"Ignored {counted(len(names), 'slot')} that the table can't search ({some}).": len(names),
        f"Read {counted(coverage.values_rewritten, 'value')} in another form.": coverage.values_rewritten,
        f"Could not read {counted(coverage.values_unreadable, 'value')}.": coverage.values_unreadable,
        f"The log's count is not the table's at {counted(coverage.disagreements, 'turn')}.": coverage.disagreements,
    }
    return list(filter(lines.get, lines)) or ["Every search was counted."] * bool(coverage.known_counts)


def signal_name(name: str) -> str:
    """With a few words on what it means, unless it is the owner's own."""
    return name.replace("_", " ") + (f" ({SIGNALS[name]})" if name in SIGNALS else "")


def link_to_failure(signal: "SignalRates") -> str:
    """Whether similar dialogues fail more often with it, by more than chance would give."""
    excess = signal.like_for_like
    return "yes" if excess and excess.low > 0 else "reverse" if excess and excess.high < 0 else "unclear"
