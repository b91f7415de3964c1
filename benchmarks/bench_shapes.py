"""The audit on inputs of awkward shapes, each of 1M turns in which nearly every state is new."""

import numpy as np
import polars as pl
from measuring import Figure, command

from auditor.core.folders import writing
from auditor.core.frames import grouped
from auditor.logs.store import write_shards
from auditor.logs.tables import Batch

TURNS, TURNS_A_BATCH = 1_000_000, 100_000


def write_table(path, rows, sizes, random):
    columns = {f"slot{number}": random.integers(size, size=rows) for number, size in enumerate(sizes)}
    pl.DataFrame(columns).select(pl.format("v{}", name).alias(name) for name in columns).write_parquet(path)


def random_log(sizes, length, random):
    """The system asks for a random slot, and the user gives a random value of it."""
    for _ in range(TURNS // TURNS_A_BATCH):
        row = np.arange(TURNS_A_BATCH)
        slot = random.integers(len(sizes), size=TURNS_A_BATCH // 2)
        names = pl.Series("slot", [f"slot{number}" for number in range(len(sizes))]).gather(slot)
        said = pl.DataFrame({"slot": names, "value": random.integers(np.array(sizes)[slot])})
        turns = pl.DataFrame(
            {
                "dialogue": row // length,
                "turn": row % length,
                "speaker": pl.Series(["system", "user"]).gather(row % 2),
                "request": grouped(names, 1 - row % 2),
                "inform": grouped(said.with_columns(value=pl.format("v{}", "value")).to_struct(), row % 2),
            }
        )
        dialogues = pl.DataFrame({"dialogue": np.arange(TURNS_A_BATCH // length), "source": "random"})
        ids = pl.Series(random.integers(2**62, size=dialogues.height)).cast(pl.String)
        yield Batch(dialogues.with_columns(dialogue_id=ids), turns.with_columns(part=0, effect=pl.lit("update")))


def figures(scratch, domain):
    shapes = {
        "a table of 1M rows": (1_000_000, [2, 3, 5, 8, 12, 30, 100, 1000, 50_000, 1_000_000], 20, 30),
        "50 slots of 2 or 3 values": (5000, [2, 3] * 25, 100, None),
        "dialogues of 100,000 turns": (1000, [3, 4, 5, 6, 7], 100_000, None),
    }
    for number, (name, (rows, sizes, length, target)) in enumerate(shapes.items()):
        random, table, logs = np.random.default_rng(0), scratch / f"{number}.parquet", scratch / f"logs-{number}"
        write_table(table, rows, sizes, random)
        with writing(logs, "logs") as folder:
            write_shards(folder, random_log(sizes, length, random))
        yield Figure(
            f"`detect`, 1M turns, {name}",
            command("detect", logs, "--db", table, repeats=1).seconds,
            "s",
            at_most=target,
        )
