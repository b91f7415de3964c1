"""A dialogue's state is one row of int64, its random stream included, so a rollback is a copy.

Every simulator's row starts with the fields named here, and what follows is its own.
"""

import numpy as np

from auditor.core.kernels import Float64s, Int64s, bit_count, inner, kernel, lowest_bit, scrambled

RANDOM = 0
TURN = 1
"""System actions taken."""
UTTERANCES = 2
"""Of both speakers, without the user's parting words."""
OUTCOME = 3
MATCHES = 4
"""The paper's n, after the last utterance."""
COMMON_FIELDS = 5

ONGOING, SUCCESS, FAILURE = range(3)

States = Int64s
"""[dialogue, field]"""
State = Int64s
"""One row of `States`."""


@inner
def uniform(state: State) -> float:
    """The next number of the dialogue's own stream, in [0, 1)."""
    state[RANDOM] = scrambled(state[RANDOM])
    return float(state[RANDOM] >> 11 & (1 << 53) - 1) / (1 << 53)


@inner
def below(state: State, end: int) -> int:
    return int(uniform(state) * end)


@inner
def random_member(state: State, members: int) -> int:
    """One of the set bits of a non-zero mask."""
    for _ in range(below(state, bit_count(members))):
        members &= members - 1
    return lowest_bit(members)


@kernel
def draw_uniform(states: States, rows: Int64s, drawn: Float64s) -> None:
    for position in range(len(rows)):
        drawn[position] = uniform(states[rows[position]])


def blank_states(width: int, seed: int, stream: str, first: int, count: int) -> States:
    """Dialogue `first + i` gets the same random stream however dialogues are batched.

    Streams of different names (training, evaluation) are unrelated, whatever their seeds.
    """
    origin = np.random.SeedSequence([seed, *stream.encode()]).generate_state(1, np.uint64).view(np.int64)
    states = np.zeros((count, width), np.int64)
    states[:, RANDOM] = origin + np.arange(first, first + count)
    return states
