"""Dialogues as people read them: each turn with its matches, and each finding in words."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from auditor.audit.results.entries import entries
from auditor.audit.results.sentences import explained
from auditor.logs.stored_tables import attributes_of

Fields = dict[str, Any]
RESULTS_SHOWN = ("turns", "signals", "findings", "readings")


@dataclass(frozen=True)
class Turn:
    turn: int
    speaker: str
    text: str | None
    acts: list[str]
    """As in `inform(food=thai)`. Of a logged state, only what changed."""
    matches: dict[str, int | None]
    """By domain."""
    signals: list[str]
    fatal: bool
    marks: list[tuple[int, int]]
    """Where a constraint was read from `text`: its first character, and the one after its last."""


@dataclass(frozen=True)
class Transcript:
    dialogue_id: str
    success: bool | None
    goal: list[str]
    attributes: dict[str, Any]
    length: int
    """In turns. Only an excerpt lacks some of them."""
    turns: list[Turn]
    """Each tool call has an entry of its own, so several can have one number."""
    findings: list[Fields]
    """Rows of the findings table, each with its `explanation` in sentences."""


def transcripts(
    dialogues: pl.DataFrame,
    stored_turns: pl.DataFrame,
    results: Mapping[str, pl.DataFrame],
    most_turns: int | None = None,
) -> list[Transcript]:
    """`results` holds these dialogues' rows of the tables RESULTS_SHOWN.

    Of a dialogue longer than `most_turns`, that many are given: the nearest to its dead-ends and their causes, or else
    to its first finding. With them come the findings in them, and every dead-end.
    """
    lengths = stored_turns.group_by("dialogue").agg(length=pl.col("turn").max() + 1)
    dialogues = dialogues.join(lengths, on="dialogue", how="left", maintain_order="left")
    stored = stored_turns.join(dialogues.select("dialogue", "number"), on="dialogue", maintain_order="left")
    if most_turns is not None and (dialogues["length"] > most_turns).any():
        stored, results = _excerpts(stored, results, most_turns)
    turns, findings = _turns(entries(stored, results)), defaultdict(list)
    for finding in results["findings"].iter_rows(named=True):
        findings[finding.pop("number")].append(finding | {"explanation": list(explained(finding))})
    return [
        Transcript(
            dialogue_id=head["dialogue_id"],
            success=head["success"],
            goal=[_wish(item) for item in head["goal"] or ()],
            attributes=attributes_of(head),
            length=head["length"] or 0,
            turns=turns[head["number"]],
            findings=findings[head["number"]],
        )
        for head in dialogues.iter_rows(named=True)
    ]


def _excerpts(
    stored: pl.DataFrame, results: Mapping[str, pl.DataFrame], most: int
) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
    findings, place, dies = results["findings"], ["number", "turn"], pl.col("status") == "dead_end"
    telling = findings.filter(dies | (~dies.any() & (pl.col("turn") == pl.col("turn").min())).over("number"))
    anchors = pl.concat(telling.select("number", anchor=turn) for turn in ("turn", "fatal_turn")).drop_nulls()
    turns = stored.select(place).unique().sort("turn")
    near = turns.join_asof(
        anchors.sort("anchor"),
        left_on="turn",
        right_on="anchor",
        by="number",
        strategy="nearest",
        check_sortedness=False,
    )
    distance = (pl.col("turn") - pl.col("anchor").fill_null(0)).abs()
    kept = near.filter(distance.rank("ordinal").over("number") <= most).select(*place, is_kept=True)
    findings = findings.join(kept, on=place, how="left", maintain_order="left").filter(dies | pl.col("is_kept"))
    excerpts = stored.join(kept, on=place, how="semi", maintain_order="left")
    return excerpts, {**results, "findings": findings.drop("is_kept")}


def _wish(item: Fields) -> str:
    slot = f"{item['domain']}.{item['slot']}" if item["domain"] else item["slot"]
    if item["kind"] == "request":
        return f"{slot}?"
    return f"{slot}={item['value']}" + (" (first choice)" if item["kind"] == "first_choice" else "")


def _turns(frame: pl.DataFrame) -> dict[int, list[Turn]]:
    turns = defaultdict(list)
    columns = "number", "turn", "speaker", "text", "acts", "domains", "matches", "signals", "fatal", "starts", "ends"
    for number, turn, speaker, text, acts, domains, counts, signals, fatal, starts, ends in frame[columns].iter_rows():
        matches = dict(zip(domains, counts, strict=True)) if domains else {}
        marks = list(zip(starts, ends, strict=True)) if starts else []
        turns[number].append(Turn(turn, speaker, text, acts or [], matches, signals or [], fatal, marks))
    return turns
