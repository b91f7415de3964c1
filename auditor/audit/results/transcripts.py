"""Dialogues as people read them: each turn with its matches, and each finding in words."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import polars as pl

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

    Of a dialogue longer than `most_turns`, that many are given, around its first finding, with the findings in them
    and any dead-end.
    """
    lengths = stored_turns.group_by("dialogue").agg(length=pl.col("turn").max() + 1)
    dialogues = dialogues.join(lengths, on="dialogue", how="left", maintain_order="left")
    if most_turns is not None:
        stored_turns, results = _excerpts(dialogues, stored_turns, results, most_turns)

    def by(frame: pl.DataFrame, key: str) -> dict[int, list[Fields]]:
        groups = defaultdict(list)
        for row in frame.iter_rows(named=True):
            groups[row.pop(key)].append(row)
        return groups

    stored = by(stored_turns, "dialogue")
    shown = {table: by(results[table], "number") for table in RESULTS_SHOWN}
    findings = shown["findings"]
    return [
        Transcript(
            dialogue_id=head["dialogue_id"],
            success=head["success"],
            goal=[_wish(item) for item in head["goal"] or ()],
            attributes=attributes_of(head),
            length=head["length"] or 0,
            turns=_turns(stored[head["dialogue"]], *(table[head["number"]] for table in shown.values())),
            findings=[finding | {"explanation": list(explained(finding))} for finding in findings[head["number"]]],
        )
        for head in dialogues.iter_rows(named=True)
    ]


def _excerpts(
    dialogues: pl.DataFrame, stored_turns: pl.DataFrame, results: Mapping[str, pl.DataFrame], most: int
) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
    onsets = results["findings"].group_by("number").agg(onset=pl.col("turn").min())
    first = pl.min_horizontal(pl.col("onset").fill_null(0) - most // 2, pl.col("length") - most).clip(0)
    firsts = dialogues.join(onsets, on="number", how="left").with_columns(first=first)

    within = (pl.col("turn") - pl.col("first")).is_between(0, most - 1)

    def cut(rows: pl.DataFrame, key: str, kept: pl.Expr = within) -> pl.DataFrame:
        return rows.join(firsts.select(key, "first"), on=key, maintain_order="left").filter(kept).drop("first")

    findings = cut(results["findings"], "number", within | (pl.col("status") == "dead_end"))
    others = {name: cut(results[name], "number") for name in RESULTS_SHOWN if name != "findings"}
    return cut(stored_turns, "dialogue"), others | {"findings": findings}


def _wish(item: Fields) -> str:
    slot = f"{item['domain']}.{item['slot']}" if item["domain"] else item["slot"]
    if item["kind"] == "request":
        return f"{slot}?"
    return f"{slot}={item['value']}" + (" (first choice)" if item["kind"] == "first_choice" else "")


def _turns(
    rows: list[Fields], counts: list[Fields], signals: list[Fields], findings: list[Fields], readings: list[Fields]
) -> list[Turn]:
    readings_at = defaultdict(list)
    for reading in readings:
        readings_at[reading["turn"], reading["part"]].append(reading)
    count_at = {(count["turn"], count["part"]): count for count in counts}
    signals_at = defaultdict(list)
    for signal in signals:
        signals_at[signal["turn"], signal["part"]].append(signal["signal"])
    fatal = {(finding["fatal_turn"], finding["evidence"] == "result") for finding in findings}
    states: dict[str | None, Fields] = {}
    turns = []
    for (turn, _), group in groupby(rows, key=_entry):
        parts = list(group)
        places, speaker = [(turn, part["part"]) for part in parts], parts[0]["speaker"]
        matches = {count["domain"]: count["matches"] for count in filter(None, map(count_at.get, places))}
        # Where the words were read, a spreadsheet's other columns were no state.
        acts = [act for part in parts for act in _acts(part | {"state": None} if readings else part, states)]
        text = "\n".join(part["text"] for part in parts if part["text"]) or None
        shown = sorted({signal for place in places for signal in signals_at[place]})
        is_fatal = (turn, speaker == "tool") in fatal and (speaker != "tool" or 0 in matches.values())
        marks, offset = [], 0
        for place, part in zip(places, parts, strict=True):
            acts += _read_acts(readings_at[place])
            spans = ((own["first_character"], own["characters"]) for own in readings_at[place] if own["characters"])
            marks += [(offset + first, offset + first + length) for first, length in dict.fromkeys(spans)]
            offset += len(part["text"]) + 1 if part["text"] else 0
        turns.append(Turn(turn, speaker, text, acts, matches, shown, is_fatal, marks))
    return turns


def _read_acts(readings: list[Fields]) -> list[str]:
    """A constraint that is in doubt is `perhaps`."""
    acts = [own["act"].replace("_", " ") for own in readings if not own["slot"]]
    for name, is_sure in (("read", True), ("perhaps", False)):
        if values := {own["slot"]: own["value"] for own in readings if own["is_sure"] is is_sure}:
            acts.append(_call(name, values))
    return acts


def _entry(row: Fields) -> tuple[int, int | None]:
    """Each call, and a prompt, is an entry of its own, even where it shares a turn."""
    return row["turn"], row["part"] if row["speaker"] == "tool" or row["act"] == "prompt" else None


def _acts(row: Fields, states: dict[str | None, Fields]) -> list[str]:
    informs, state = ({item["slot"]: item["value"] for item in row[name] or ()} for name in ("inform", "state"))
    if row["speaker"] == "tool" and row["domain"]:
        return [_call(row["domain"], state) + (" failed" if row["error"] else "")]
    acts = []
    if row["act"] or informs or row["request"]:
        acts.append(_call(row["act"] or ("inform" if informs else "request"), informs, row["request"] or []))
    if row["effect"] in ("replace", "search"):
        before, states[row["domain"]] = states.get(row["domain"], {}), state
        changes = {slot: state.get(slot) for slot in before | state if before.get(slot) != state.get(slot)}
        if changes:
            acts.append(_call(f"{row['domain']} state" if row["domain"] else "state", changes))
    return acts


def _call(name: str, values: Fields, requests: list[str] | None = None) -> str:
    arguments = [f"{slot}={'(cleared)' if value is None else value}" for slot, value in values.items()]
    arguments += [f"{slot}?" for slot in requests or ()]
    return f"{name}({', '.join(arguments)})" if arguments else name
