"""Telling the dialogues that a store already holds from new ones, by a digest of each."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from auditor.core.frames import read_parquet
from auditor.logs.chunks import Converted, Digests, digest_of
from auditor.logs.store import Shard
from auditor.logs.tables import Batch

DIGESTS = "digests.parquet"


class Novelty:
    """Passes the dialogues that earlier imports did not store. Repeats within one import are the log's own."""

    def __init__(self, stores: Mapping[Path, list[Shard]]) -> None:
        self._digests = [np.zeros(0, np.uint64), *(stored_digests(*store) for store in stores.items())]
        self._sorted = np.sort(np.concatenate(self._digests))
        self.repeats = 0

    def keep(self, converted: Converted) -> Converted:
        digests = converted.digests
        new = np.searchsorted(self._sorted, digests, "left") == np.searchsorted(self._sorted, digests, "right")
        self._digests.append(digests[new])
        self.repeats += int((~new).sum())
        if new.all():
            return converted
        kept, numbers = pl.Series(new), pl.Series(np.cumsum(new) - 1)
        owner = pl.col("dialogue")
        frames = (
            frame.filter(pl.lit(kept).gather(owner)).with_columns(dialogue=pl.lit(numbers).gather(owner))
            for frame in converted.batch
        )
        return converted._replace(batch=Batch(*frames), digests=digests[new])

    def save(self, store: Path) -> int:
        """Write the digests of the earlier dialogues and the kept ones, and return their number."""
        digests = np.concatenate(self._digests)
        (store / DIGESTS).unlink(missing_ok=True)  # It may be a link to the earlier store's.
        pl.DataFrame({"digest": digests}).write_parquet(store / DIGESTS)
        return len(digests)


def stored_digests(store: Path, shards: list[Shard]) -> Digests:
    """One for each dialogue, in order. Those of a store that was not imported are made from its files."""
    if (store / DIGESTS).is_file():
        return read_parquet(store / DIGESTS)["digest"].to_numpy()
    made = []
    for shard in shards:
        first = np.uint64(digest_of(shard.path("turns").read_bytes()))
        made.append(first + np.arange(shard.read("dialogues", ["dialogue"]).height, dtype=np.uint64))
    return np.concatenate(made)
