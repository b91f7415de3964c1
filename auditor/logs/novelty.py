"""Telling the dialogues that a store already holds from new ones, by a digest of each."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from auditor.core.errors import require
from auditor.core.frames import read_parquet
from auditor.logs.chunks import Converted, Digests, digest_of
from auditor.logs.store import Shard

DIGESTS = "digests.parquet"


class Novelty:
    """Passes the dialogues that earlier imports did not store. Repeats within one import are the log's own."""

    def __init__(self, stores: Mapping[Path, list[Shard]]) -> None:
        self._stored = np.concatenate([np.zeros(0, np.uint64), *(stored_digests(*store) for store in stores.items())])
        self._sorted = np.sort(self._stored)
        self._new: list[Digests] = []
        self._read_again = [np.zeros(0, np.uint64)]

    @property
    def repeats(self) -> int:
        return sum(map(len, self._read_again))

    def unread(self) -> NDArray[np.bool_]:
        """For each stored dialogue, whether it has not come by again."""
        return np.isin(self._stored, np.concatenate(self._read_again), invert=True)

    def keep(self, converted: Converted) -> Converted:
        digests = converted.digests
        new = np.searchsorted(self._sorted, digests, "left") == np.searchsorted(self._sorted, digests, "right")
        self._new.append(digests[new])
        self._read_again.append(digests[~new])
        return converted if new.all() else converted._replace(batch=converted.batch.only(new), digests=digests[new])

    def save(self, store: Path, dropped: NDArray[np.bool_]) -> int:
        """Write the digests of the stored dialogues but the `dropped`, and of the kept ones. Returns their number."""
        digests = np.concatenate([self._stored[~dropped], *self._new])
        (store / DIGESTS).unlink(missing_ok=True)  # It may be a link to the earlier store's.
        pl.DataFrame({"digest": digests}).write_parquet(store / DIGESTS)
        return len(digests)


def stored_digests(store: Path, shards: list[Shard]) -> Digests:
    """One for each dialogue, in order. Those of a store that was not imported are made from its files."""
    sizes = [len(shard.keys()) for shard in shards]
    if not (store / DIGESTS).is_file():
        firsts = (np.uint64(digest_of(shard.path("turns").read_bytes())) for shard in shards)
        return np.concatenate(
            [first + np.arange(size, dtype=np.uint64) for first, size in zip(firsts, sizes, strict=True)]
        )
    stored = read_parquet(store / DIGESTS)
    require(
        stored.schema == {"digest": pl.UInt64} and stored["digest"].count() == stored.height == sum(sizes),
        f"{store / DIGESTS}: not a digest for each dialogue of the store",
    )
    return stored["digest"].to_numpy()
