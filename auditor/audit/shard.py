"""The audit of one shard. It needs nothing from the others, so shards can run anywhere, in any order."""

from io import BytesIO

import numpy as np
import polars as pl

from auditor.audit.coverage import coverage_frame
from auditor.audit.encoding import NO_EFFECT, encode_goals, encode_rows
from auditor.audit.findings import Findings
from auditor.audit.fold import count_matches
from auditor.audit.planning import Plan
from auditor.audit.questions import advise, list_questions
from auditor.audit.runs import DEAD_END, argument_numbers, find_runs
from auditor.audit.signals import SIGNALS, encode_talk, find_signals
from auditor.audit.vocabulary import Vocabulary
from auditor.core.frames import looked_up, numbered
from auditor.core.kernels import Flags, Int32s, Integers
from auditor.domain.index import UNKNOWN


def audit_shard(plan: Plan) -> dict[str, pl.DataFrame]:
    """This shard's rows of each result table. `number` is a dialogue's place in the whole audit."""
    dialogues, turns = plan.read_dialogues(), plan.read_turns()
    domain, names = numbered(turns["domain"])
    vocabulary = Vocabulary(plan.domain, names.to_list(), [plan.tables[name] for name in names])
    rows = encode_rows(turns, domain, dialogues["dialogue"], vocabulary, plan.shard.path("turns"))
    goals = encode_goals(dialogues["goal"], rows, vocabulary)
    talk, questions = encode_talk(turns, rows, vocabulary), list_questions(vocabulary)

    log = count_matches(rows, *vocabulary.arrays())
    runs = find_runs(log, argument_numbers(log, vocabulary))
    findings = Findings(log, turns, vocabulary, goals, runs)
    advice = advise(log, questions, findings.rows_to_rescue)
    marks = find_signals(log, turns, talk, vocabulary, advice.weak)
    signals = {name: np.flatnonzero(marks[name]) for name in SIGNALS}

    numbers, starts = dialogues["number"].to_numpy(), np.searchsorted(rows.dialogue, np.arange(dialogues.height + 1))

    def per_dialogue(flags: Flags) -> Int32s:
        totals = np.zeros(len(flags) + 1, np.int32)
        np.cumsum(flags, out=totals[1:])
        return np.diff(totals[starts])

    def among(chosen: Integers) -> Int32s:
        return np.bincount(rows.dialogue[chosen], minlength=dialogues.height).astype(np.int32)

    searched, known = rows.effect != NO_EFFECT, log.matches != UNKNOWN
    disagrees = (log.computed != UNKNOWN) & (rows.logged != UNKNOWN) & (log.computed != rows.logged)
    places = pl.DataFrame({"number": numbers[rows.dialogue], "turn": turns["turn"], "part": turns["part"]})
    signal_rows = np.concatenate(list(signals.values()))
    signal_codes = np.repeat(np.arange(len(SIGNALS)), list(map(len, signals.values())))
    return {
        "dialogues": dialogues.select("number", "dialogue_id", "source", "success", "attributes").with_columns(
            turns=per_dialogue(turns["part"].to_numpy() == 0),
            known_counts=per_dialogue(known),
            unknown_counts=per_dialogue(searched & ~known),
            dead_ends=among(runs.first[runs.status == DEAD_END]),
            **{f"{name}s": among(chosen) for name, chosen in signals.items()},
        ),
        "turns": places.with_columns(
            domain=pl.lit(vocabulary.domains[0]) if len(names) == 1 else looked_up(vocabulary.domains, rows.domain),
            matches=pl.when(pl.Series(known)).then(pl.Series(log.matches)),
        ).filter(searched),
        "findings": dialogues.select("number", "dialogue_id")[rows.dialogue[runs.first]].hstack(findings.frame(advice)),
        "signals": places[signal_rows].with_columns(signal=looked_up(SIGNALS, signal_codes)),
        "disagreements": places.filter(disagrees).with_columns(
            logged=rows.logged[disagrees], computed=log.computed[disagrees]
        ),
        "coverage": coverage_frame(rows, vocabulary),
    }


def result_files(plans: list[Plan], number: int) -> dict[str, bytes]:
    """The audit of one of `plans` as Parquet files, by name."""
    files = {}
    for table, frame in audit_shard(plans[number]).items():
        frame.write_parquet(file := BytesIO(), compression="lz4", statistics=False)
        files[result_name(table, number)] = file.getvalue()
    return files


def result_name(table: str, shard: int) -> str:
    return f"{table}-{shard:05}.parquet"
