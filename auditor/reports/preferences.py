"""Preference pairs for training language-model agents: the rescue against the system's fatal act."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from auditor.audit.results.exposure import learn_stored_turns, learn_transcripts
from auditor.audit.results.finished import Audit
from auditor.audit.results.transcripts import Transcript, Turn, transcripts
from auditor.core import progress
from auditor.core.redaction import Redaction

_DIALOGUES_AT_A_TIME = 5000
_FROM_THE_LOG = ("prompt", "chosen", "rejected", "dialogue_id")


def preference_pairs(audit: Audit, redaction: Redaction | None = None) -> Iterator[dict[str, object]]:
    """Only where the system was at fault. Both sides are bare acts, so that style can't tell them apart.

    Private values are masked; a `redaction` of the caller's can be raw, and says afterwards what it masked.
    """
    redaction = redaction or Redaction()
    at_fault = "SELECT DISTINCT dialogue_id, number FROM findings WHERE responsible = 'system' ORDER BY number"
    dialogues = audit.query(at_fault)
    for number, ids in enumerate(dialogues.iter_slices(_DIALOGUES_AT_A_TIME)):
        progress.report("Writing pairs", number * _DIALOGUES_AT_A_TIME, dialogues.height)
        for heads, turns, results in audit.rows_of(ids["dialogue_id"]):
            faults = _faults(results["findings"])
            openings = _openings(heads, turns, results, faults, redaction)
            for fault in faults.iter_rows(named=True):
                pair = _pair(openings[fault["dialogue_id"]], fault)
                yield pair | {key: redaction.text(str(pair[key]), fault["dialogue_id"]) for key in _FROM_THE_LOG}


def _faults(findings: pl.DataFrame) -> pl.DataFrame:
    """One for each fatal turn."""
    faults = findings.filter(responsible="system").drop_nulls("rescue_act")
    faults = faults.select("dialogue_id", "fatal_turn", "cause", "slot", "rescue_act", "rescue_slot")
    return faults.group_by("dialogue_id", "fatal_turn", maintain_order=True).last()


def _openings(
    heads: pl.DataFrame,
    turns: pl.DataFrame,
    results: dict[str, pl.DataFrame],
    faults: pl.DataFrame,
    redaction: Redaction,
) -> dict[str, Transcript]:
    """By id, only as much as prompts need. A later turn can still show that an earlier value is private."""
    ends = heads.join(faults.group_by("dialogue_id").agg(end=pl.max("fatal_turn")), on="dialogue_id", how="left")
    turns = turns.join(ends["dialogue", "dialogue_id", "end"], on="dialogue", maintain_order="left")
    learn_stored_turns(redaction, turns)
    early = turns.filter(pl.col("turn") < pl.col("end")).drop("dialogue_id", "end")
    unshown = {name: results[name].clear() for name in ("turns", "signals", "findings")}
    openings = transcripts(heads, early, results | unshown)
    learn_transcripts(redaction, openings)
    return {opening.dialogue_id: opening for opening in openings}


def why_no_pairs(audit: Audit, are_acts: bool, some_left_out: bool) -> str:
    if some_left_out:
        return "There are no pairs, since every fault was left out for a reason above."
    findings = audit.query("SELECT count(*) FROM findings").item()
    if are_acts and findings:
        remedy = "" if audit.plans[0].domain else " A table (--db) can tell more causes."
        return f"There are no pairs: no finding (of {findings:,}) is a value that the system gave itself.{remedy}"
    if are_acts:
        return "There are no pairs: the matches never fall to zero."
    if not audit.reading.tools:
        return "There are no pairs: the logs have neither tool calls nor acts."
    searches = "every empty search recovered, with no invented filter" if findings else "no search is known to be empty"
    return f"There are no pairs: no call failed, and {searches}."


def _pair(transcript: Transcript, fault: dict[str, Any]) -> dict[str, object]:
    turn, act, slot = fault["fatal_turn"], fault["rescue_act"], fault["rescue_slot"]
    return {
        "prompt": "".join(_line(own) for own in transcript.turns if own.turn < turn) + "system:",
        "chosen": f" {act}({slot})" if slot else f" {act}",
        "rejected": f" inform({fault['slot']})",
        "dialogue_id": transcript.dialogue_id,
        "turn": turn,
        "cause": fault["cause"],
    }


def _line(turn: Turn) -> str:
    return f"{turn.speaker}: {' '.join([*filter(None, [turn.text]), *turn.acts])}\n"
