"""One dialogue, turn by turn."""

import re
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.text import Text

from .console import plain
from .tabular import table

if TYPE_CHECKING:
    from auditor.audit.results.transcripts import Transcript, Turn
    from auditor.learning.agents.blocked_actions import BlockedAction

_LONGEST_RESULT, _LONGEST_TEXT = 160, 600
_SIGNS, _COLOURS = {True: "✗", False: "!"}, {True: "red", False: "yellow"}
"""By whether the zero was a dead-end."""


def dialogue_report(transcript: "Transcript", blocked: "dict[int, list[BlockedAction]]") -> RenderableType:
    outcome = {True: "succeeded", False: "failed", None: "outcome unknown"}[transcript.success]
    parts: list[RenderableType] = [Text(plain(f"{transcript.dialogue_id}: {outcome}"), style="bold")]
    if transcript.goal:
        parts.append(plain(f"Goal: {', '.join(transcript.goal)}"))
    named = len({domain for turn in transcript.turns for domain in turn.matches}) > 1
    deaths = {finding["fatal_turn"] for finding in transcript.findings if finding["status"] == "dead_end"}
    rows = [
        (
            _SIGNS[turn.turn in deaths] * turn.fatal + f" {turn.turn}",
            turn.speaker,
            _said(turn, _COLOURS[turn.turn in deaths] if turn.fatal else "cyan", blocked.get(turn.turn, [])),
            _matches(turn, named),
        )
        for turn in transcript.turns
    ]
    turns = table([">Turn", "Who", "Said", ">Matches"], rows)
    for column in (0, 1):
        turns.columns[column].no_wrap = True
    parts += ["", turns]
    if (shown := len({turn.turn for turn in transcript.turns})) < transcript.length:
        parts += ["", f"These are {shown:,} of {transcript.length:,} turns; --json gives all, with their findings."]
    for finding in transcript.findings:
        ending = "" if finding["recovery_turn"] is None else f" at turn {finding['recovery_turn']}"
        status = finding["status"].replace("_", "-") + ending
        domain = "" if finding["domain"] == "default" else f"in {finding['domain']} "
        dies = finding["status"] == "dead_end"
        title = f"{_SIGNS[dies]} No matches {domain}from turn {finding['turn']}: {status}"
        parts += ["", Text(plain(f"{title} ({finding['cause']})"), style=f"bold {_COLOURS[dies]}")]
        parts += [plain(f"{line}.") for line in finding["explanation"]]
    return Group(*parts, *([] if transcript.findings else ["", "It never got stuck with nothing matching."]))


def _said(turn: "Turn", colour: str, blocked: "list[BlockedAction]") -> Text:
    lines = [Text(plain(act), style=colour) for act in turn.acts]
    if turn.text:
        longest = _LONGEST_RESULT if turn.speaker == "tool" else _LONGEST_TEXT
        lines.insert(len(lines) if turn.speaker == "tool" else 0, _marked(turn.text, turn.marks, longest))
    if turn.signals:
        lines.append(Text(f"! {', '.join(turn.signals).replace('_', ' ')}", style="yellow"))
    for mask, why in (("termination", "end in failure"), ("useless", "change nothing")):
        if names := [entry.action for entry in blocked if entry.mask == mask]:
            lines.append(Text(plain(f"The mask blocks, as it would {why}: {', '.join(names)}"), style="dim"))
    return Text("\n").join(lines)


def _marked(text: str, marks: list[tuple[int, int]], longest: int) -> Text:
    """The words behind a constraint are in brackets as well as underlined, for output that has no styles."""
    said, done = Text(), 0
    for start, end in sorted(marks):
        if start >= done:
            said.append(_on_one_line(text[done:start]))
            said.append(f"[{_on_one_line(text[start:end])}]", style="bold underline")
            done = end
    said.append(_on_one_line(text[done:] if marks else text.strip()))
    return said[:longest].append("…") if len(said) > longest else said


def _on_one_line(text: str) -> str:
    return plain(re.sub(r"\s+", " ", text))


def _matches(turn: "Turn", named: bool) -> Text:
    # A tool's name is already beside its call.
    named = named and turn.speaker != "tool"
    return Text("\n").join(
        Text(
            plain(f"{domain} " * named + ("?" if count is None else f"{count:,}")),
            style="bold red" if count == 0 else "",
        )
        for domain, count in turn.matches.items()
    )
