"""Stored dialogues as the numbers that a simulator's tracker can follow: what each kind of simulator does alike."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np
import polars as pl

from auditor.core.frames import flattened, numbered, offsets
from auditor.core.kernels import Flags, Float64s, Int32s, Int64s
from auditor.simulation.following import Follower, LogArrays
from auditor.simulation.state import NOTHING, States

_Follower = TypeVar("_Follower", bound=Follower, covariant=True)
_CHUNK_ROWS = 40_000


@dataclass(frozen=True, eq=False)
class Scripted(Generic[_Follower]):
    """Dialogues in which a user speaks, each from the user's first turn."""

    simulator: _Follower
    script: LogArrays
    dialogues: pl.DataFrame
    turn: Int32s
    """By utterance, as are the next two."""
    reward: Float64s
    """NaN where the log has none."""
    exact: Flags
    """The system did its action and no more, and the log says so itself."""
    unmapped: Counter[str]
    """The system's turns that are no action, by what they say. The script has them as UNMAPPED."""
    idle: Counter[str] = field(default_factory=Counter)
    """Those that decide nothing, such as small talk. The script lacks them."""

    def followed(self, first: int, end: int, seed: int, stream: str) -> States:
        return self.simulator.followed(self.script, first, end, seed, stream)

    def chunks(self) -> Iterator[tuple[int, int]]:
        """A few thousand dialogues at a time, since features take a hundred times the room of the log."""
        firsts = self.script.firsts
        bounds = np.unique([*np.searchsorted(firsts, np.arange(0, firsts[-1], _CHUNK_ROWS)), len(firsts) - 1])
        return pairwise(bounds.tolist())


def speaking(dialogues: pl.DataFrame, owners: pl.Series) -> tuple[pl.DataFrame, Int64s]:
    """The dialogues that have an utterance, and where each one's begin. `owners` has each utterance's dialogue."""
    places = np.searchsorted(dialogues["dialogue"].to_numpy(), owners.to_numpy())
    lengths = np.bincount(places, minlength=dialogues.height)
    return dialogues.filter(lengths > 0), offsets(lengths[lengths > 0])


def given_items(turns: pl.DataFrame) -> tuple[Flags, pl.Series, Int32s]:
    """Whether each row gives the user's whole state; then all rows' states or informs, and each one's number."""
    whole = ((turns["effect"] == "replace") & (turns["speaker"] == "user")).to_numpy()
    given = turns.select(pl.when(pl.Series(whole)).then("state").otherwise("inform") if whole.any() else "inform")
    return whole, *flattened(given.to_series())


def distinct_values(slots: Int32s, spellings: pl.Series) -> tuple[Int32s, list[tuple[int, str]]]:
    """Each item's place among the distinct (slot, spelling) pairs, or NOTHING if it lacks either; and those pairs."""
    codes, distinct = numbered(spellings)
    known, size = (slots != NOTHING) & spellings.is_not_null().to_numpy(), max(len(distinct), 1)
    places = np.full(len(slots), NOTHING, np.int32)
    keys, places[known] = np.unique(slots[known] * np.int64(size) + codes[known], return_inverse=True)
    return places, list(zip((keys // size).tolist(), distinct.gather(keys % size), strict=True))


def distinct_goals(logged: pl.Series) -> tuple[Int64s, list[list[dict[str, str]]]]:
    """Each dialogue's place among the distinct goals, and the items of those."""
    _, firsts, codes = np.unique(logged.hash().to_numpy(), return_index=True, return_inverse=True)
    return codes, [items or [] for items in logged.gather(firsts).to_list()]
