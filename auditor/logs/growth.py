"""Dialogues that were stored while still going on, and have now been read again with more turns.

Ids are reused and short dialogues recur, so where the evidence is thin both stay: a repeat costs less than a loss.
"""

from collections.abc import Collection

import numpy as np
import polars as pl
from numpy.typing import NDArray

from auditor.logs.store import Shard
from auditor.logs.tables import Batch

_HEADS = {
    "dialogue": pl.col("dialogue"),
    "key": pl.coalesce(pl.format("id {}", "dialogue_id"), pl.format("at {}:{}", "source", "position")).hash(),
    "has_id": pl.col("dialogue_id").is_not_null(),
    "source": pl.col("source"),
    "about": pl.struct("attributes", "goal").hash(),
    "is_open": pl.col("success").is_null(),
}
_IS_SETTLED = (pl.col("speaker") != "tool") | pl.col("error").is_not_null()
"""A call that awaits its result moves to the result's turn."""


def outgrown(
    old: list[Shard], unread: NDArray[np.bool_], new: list[Shard], files: Collection[str]
) -> NDArray[np.bool_]:
    """For each dialogue of `old`, whether one of `new` that came from `files` goes on from it.

    Only the `unread` can be: the others are still in the logs as they were.
    """
    found = np.zeros(len(unread), np.bool_)
    if not (new and unread.any()):
        return found
    heads = [_heads(shard).filter(pl.col("source").is_in(list(files))) for shard in new]
    keys, candidates, first = pl.concat(heads)["key"].implode(), [], 0
    for shard in old:
        stored = _heads(shard).with_row_index("place", first)
        chosen = stored.filter(unread[first : first + stored.height], pl.col("key").is_in(keys))
        if chosen.height:
            candidates.append(_beginnings(shard, chosen).filter("is_whole"))
        first += stored.height
    if not candidates:
        return found
    ends = pl.concat(candidates)
    pairs = pl.concat(
        ends.join(_beginnings(shard, own.join(ends, on="key", how="semi")), on=["key", "said"], suffix="_now")
        for shard, own in zip(new, heads, strict=True)
    )
    longer, same_about = ~pl.col("is_whole_now"), pl.col("about") == pl.col("about_now")
    signs = pl.sum_horizontal(same_about, "is_open", pl.col("source") == pl.col("source_now"))
    pairs = pairs.filter(signs >= 2, longer | same_about)
    # Those without an id are known by their file's first dialogue too, so when it grows they all look new.
    first_grew = (longer & (pl.col("position") == 1)).any().over("source")
    pairs = pairs.filter(pl.col("has_id") | longer | first_grew)
    found[pairs.sort("place").unique("dialogue_now", keep="last")["place"]] = True
    return found


def _heads(shard: Shard) -> pl.DataFrame:
    return shard.read("dialogues").select("position", **_HEADS)


def _beginnings(shard: Shard, heads: pl.DataFrame) -> pl.DataFrame:
    """For each dialogue, a hash of all that was `said` before its first turn, and until the end of each.

    The latest turn's state is left out, since Rasa's slots change until the next message.
    """
    rows = shard.read("turns").join(heads, on="dialogue", how="semi").filter(_IS_SETTLED)
    words = pl.struct("turn", "speaker", "domain", "act", "text", "inform", "request")
    # Halved in width, the hashes add up without overflow.
    said, state = ((part.hash() // 2**32).sum() for part in (words, pl.struct("turn", "state")))
    turns = rows.group_by("dialogue", "turn").agg(said=said, state=state)
    nothing = heads.select("dialogue", turn=pl.lit(-1, pl.Int32), said=pl.lit(0, pl.UInt64), state=pl.lit(0, pl.UInt64))
    so_far = (pl.col("said") + pl.col("state")).cum_sum().over("dialogue") - pl.col("state")
    last = pl.col("turn") == pl.col("turn").max().over("dialogue")
    turns = pl.concat([nothing, turns]).sort("dialogue", "turn").select("dialogue", said=so_far, is_whole=last)
    return turns.join(heads, on="dialogue")


def drop_dialogues(shards: list[Shard], dropped: NDArray[np.bool_]) -> list[Shard]:
    """Rewrite the shards of a scratch store without the `dropped` dialogues, and return those that hold any."""
    if not dropped.any():
        return shards
    left = []
    for shard in shards:
        keys = shard.keys()
        own, dropped = dropped[: len(keys)], dropped[len(keys) :]
        if own.all():
            for table in Batch._fields:
                shard.path(table).unlink()
            continue
        if own.any():
            shard.write(shard.batch().only(~own).counted_from(keys[0]))
        left.append(shard)
    return left
