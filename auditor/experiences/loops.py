"""LCPO's loop clipping (Wu and Rasmussen 2021), carried over to replay.

LCPO removes loops from a trajectory before it estimates values, and gives the turns inside them an advantage that is
never positive. Here a loop's turns leave the chain of bootstrapping: the turn before the loop leads to the state
after it. The turns inside are dropped or, with `keep_loops`, lead back to where they began, so that they never gain.
"""

import numpy as np

from auditor.core.kernels import Flags, Floats
from auditor.experiences.transitions import Dialogue, Experiences


def looping_turns(places: Floats, similarity: float) -> Flags:
    """Turns i to j - 1, wherever states i and j of `places` [turn, feature] are as good as the same."""
    directions = places / np.maximum(np.linalg.norm(places, axis=1, keepdims=True), 1e-12)
    same = directions @ directions.T >= similarity - 1e-6
    looping, turn = np.zeros(len(places), np.bool_), 0
    while turn < len(places):
        last_visit = int(np.flatnonzero(same[turn]).max(initial=turn))
        looping[turn:last_visit] = True
        turn = last_visit + 1
    return looping


def clip_loops(dialogue: Dialogue, timeless: Flags, similarity: float, keep_loops: bool) -> Experiences:
    """`timeless` marks the features that say where a dialogue is; the clock never comes round again."""
    turns = dialogue.turns
    looping = looping_turns(np.minimum(turns.features[:, timeless], 1), similarity)
    path = turns.at(~looping)
    path.next_features[:-1] = path.features[1:]
    if not keep_loops:
        return path
    loops = turns.at(looping)
    return Experiences.joined([path, loops._replace(next_features=loops.features)])
