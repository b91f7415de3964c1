"""The audit of one shard. It needs nothing from the others, so shards can run anywhere, in any order."""

from pathlib import Path

import numpy as np
import polars as pl

from auditor.audit.blocking import mark_blocking
from auditor.audit.encoding import NO_EFFECT, encode_rows, read_rows
from auditor.audit.fold import count_matches
from auditor.audit.planning import Plan
from auditor.audit.runs import DEAD_END, STATUSES, argument_numbers, find_runs
from auditor.audit.snapshots import take_snapshots
from auditor.core.frames import grouped
from auditor.domain.index import UNKNOWN


def audit_shard(plan: Plan) -> dict[str, pl.DataFrame]:
    """This shard's rows of each result table."""
    dialogues = plan.read_dialogues()
    turns = read_rows(plan.shard, dialogues)
    rows, vocabulary = encode_rows(turns, plan.domain.matcher if plan.domain else None, plan.tables)
    mentions, index = vocabulary.arrays()
    counts = count_matches(rows, mentions, index)
    counted = rows.effect != NO_EFFECT
    matches = np.where(counted & (counts.computed == UNKNOWN), rows.logged, counts.computed)
    arguments = argument_numbers(rows, mentions, vocabulary)
    runs = find_runs(rows, matches, counts.changed, len(vocabulary.domains), arguments)
    snapshots = take_snapshots(rows, mentions, counts, runs.explained)
    blocking = mark_blocking(rows, mentions, index, counts.computed, matches, runs, snapshots)

    def per_dialogue(owners: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(owners, weights, minlength=dialogues.height).astype(np.int32)

    slot_names = pl.Series([slot.name for slot in vocabulary.slots], dtype=pl.String)
    owners = np.repeat(np.arange(len(runs.first)), np.diff(snapshots.starts))
    dead = runs.status == DEAD_END
    finding_dialogue = rows.dialogue[runs.first]
    return {
        "turns": turns.select(
            number=pl.col("dialogue").cast(pl.Int64) + plan.first_dialogue,
            turn="turn",
            part="part",
            domain="domain",
            matches=pl.when(pl.Series(matches != UNKNOWN)).then(pl.Series(matches)),
        ).filter(counted),
        "findings": pl.DataFrame(
            {
                "dialogue_id": dialogues["dialogue_id"].gather(finding_dialogue),
                "domain": turns["domain"].gather(runs.first),
                "turn": rows.turn[runs.first],
                "status": pl.Series(STATUSES).gather(runs.status),
                "cause": pl.repeat("unknown", len(runs.first), eager=True),
                "blocking": grouped(
                    slot_names.gather(mentions.slot[snapshots.mention[blocking]]),
                    np.bincount(owners[blocking], minlength=len(runs.first)),
                ).list.sort(),
                "turns_wasted": runs.wasted,
            }
        ),
        "dialogues": dialogues.select(
            "number",
            "dialogue_id",
            "success",
            turns=per_dialogue(rows.dialogue[turns["part"].to_numpy() == 0]),
            counted=per_dialogue(rows.dialogue[matches != UNKNOWN]) > 0,
            dead_end=per_dialogue(finding_dialogue[dead]) > 0,
        ),
    }


def write_results(tables: dict[str, pl.DataFrame], folder: Path, number: int) -> None:
    for name, frame in tables.items():
        frame.write_parquet(folder / f"{name}-{number:05}.parquet", compression="lz4", statistics=False)
