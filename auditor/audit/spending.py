"""The tokens, money and time that turns and dialogues took, where the log has them."""

import polars as pl

from auditor.core.kernels import Int32s
from auditor.logs.stored_tables import SPENDING

SPENT = pl.Schema({"tokens": pl.Int64(), "cost": pl.Float64(), "seconds": pl.Float64()})
WASTED = pl.Schema({f"{name}_wasted": kind for name, kind in SPENT.items()})
_LONGEST_PAUSE = 30 * 60
"""In seconds. Nobody was waiting through a longer one: the user had left."""


def by_turn(turns: pl.DataFrame, dialogues: Int32s) -> pl.DataFrame | None:
    """A turn's seconds are those since the latest earlier time in its dialogue. None if the log has no such figures."""
    if not any(turns[name].count() for name in SPENDING):
        return None
    latest, dialogue = pl.col("time"), pl.col("dialogue")
    before = pl.when(dialogue == dialogue.shift()).then(latest.shift()).fill_null(latest)
    pause = (latest - before).dt.total_microseconds() / 1e6
    return (
        turns.select("turn", *SPENDING)
        .with_columns(dialogue=dialogues)
        .group_by("dialogue", "turn", maintain_order=True)
        .agg(pl.col("time").max(), *map(_total, ["tokens", "cost"]))
        .with_columns(pl.col("time").forward_fill().cum_max().over("dialogue"))
        .with_columns(seconds=pause * (pause <= _LONGEST_PAUSE))
        .drop("time")
    )


def by_dialogue(spending: pl.DataFrame | None, count: int) -> pl.DataFrame:
    if spending is None:
        return SPENT.to_frame().clear(count)
    totals = spending.group_by("dialogue").agg(map(_total, SPENT))
    numbers = pl.int_range(count, dtype=pl.Int32, eager=True).to_frame("dialogue")
    return numbers.join(totals, on="dialogue", how="left", maintain_order="left").drop("dialogue")


def _total(name: str) -> pl.Expr:
    return pl.when(pl.col(name).count() > 0).then(pl.col(name).sum())
