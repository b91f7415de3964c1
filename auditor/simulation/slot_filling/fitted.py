"""Users fitted to past dialogues, to rehearse with.

Each has the goal that one past user turned out to have, opens as they did, and replies as users did in the same
situation. The tracker and the table are the assistant's own. Values are misheard as often as they seem to have been.
"""

from typing import NamedTuple

import numpy as np

from auditor.core.frames import offsets
from auditor.core.kernels import Int64s, inner, kernel
from auditor.simulation.slot_filling import memory, replies, system, user
from auditor.simulation.slot_filling.hindsight import COUNTS, Lessons, Past, study
from auditor.simulation.slot_filling.layout import GOAL, NOTHING, THANKS, USER_INFORMS, Buffers, Task
from auditor.simulation.slot_filling.simulator import SlotFillingSimulator
from auditor.simulation.state import FAILURE, ONGOING, OUTCOME, RANDOM, SUCCESS, TURN, UTTERANCES, State, States, below


class _Seen(NamedTuple):
    """Situation s got the `replies` from `starts[s]` to `starts[s + 1]`."""

    starts: Int64s
    replies: Int64s


@inner
def _draw_reply(task: Task, state: State, seen: _Seen) -> int:
    """One of those seen in the situation, or else in any variant of it.

    Where there is none, the user says nothing, but is pleased with a booking or a farewell that lacks nothing.
    """
    situation = replies.situation(task, state)
    first, end = seen.starts[situation], seen.starts[situation + 1]
    if first == end:
        general = situation - situation % replies.VARIANTS
        first, end = seen.starts[general], seen.starts[general + replies.VARIANTS]
    if first < end:
        return int(seen.replies[first + below(state, end - first)])
    kind = replies.kind_of_turn(task, state)
    is_served = kind == THANKS and not replies.shortcomings(task, state)
    is_served |= kind == replies.BOOKING and not replies.unmet_wishes(task, state)
    return replies.IS_PLEASED if is_served else 0


@kernel
def _take_turns(
    task: Task, states: States, rows: Int64s, actions: Int64s, seen: _Seen, noise: float, buffers: Buffers
) -> None:
    for position in range(len(rows)):
        state = states[rows[position]]
        system.speak(task, state, actions[position], NOTHING, buffers)
        state[TURN] += 1
        state[UTTERANCES] += 2
        reply = _draw_reply(task, state, seen)
        if 2 * state[TURN] > task.max_turns:
            state[OUTCOME] = FAILURE
        elif replies.kind_of_turn(task, state) == THANKS:
            state[OUTCOME] = SUCCESS if reply & replies.IS_PLEASED else FAILURE
        else:
            replies.utter(task, state, reply)
            user.mishear(task, state, noise)
            memory.hear(task, state, state[USER_INFORMS], buffers)


class FittedUsers:
    """`tracker` must number values as the simulator that made `past` did. Its goals and its user play no part."""

    def __init__(self, tracker: SlotFillingSimulator, past: Past) -> None:
        self.tracker, self.past, count = tracker, past, len(past.firsts) - 1
        goals, masks = np.full((count, len(tracker.task.slots)), NOTHING, np.int32), np.zeros((count, 2), np.int64)
        self.task = tracker.task.arrays._replace(goals=goals, goal_masks=masks)
        situations, given = np.full((2, len(past.states)), NOTHING)
        lessons = Lessons(np.zeros(count, np.bool_), np.zeros((count, len(COUNTS)), np.int64), situations, given)
        study(self.task, past, np.zeros((2, past.states.shape[1]), np.int64), tracker.buffers, lessons)

        situations, given = situations[given != NOTHING], given[given != NOTHING]
        starts = offsets(np.bincount(situations, minlength=replies.SITUATIONS))
        self._seen = _Seen(starts, given[np.argsort(situations, kind="stable")])
        self.played = np.flatnonzero(lessons.is_possible)
        """The past dialogues whose goals are played. One that no row meets has nothing to teach."""
        said, misheard, repeated, changed = lessons.values[self.played].sum(axis=0)
        # The first share rests on guessed goals. The second is too high, since doubtful values are asked for again.
        self.noise = float(min(misheard / max(said, 1), changed / repeated if repeated else 1))

    def start(self, random: np.random.Generator, count: int) -> States:
        goals = random.choice(self.played, count)
        states: States = self.past.states[self.past.firsts[goals]]
        states[:, RANDOM], states[:, GOAL], states[:, OUTCOME] = random.integers(2**63, size=count), goals, ONGOING
        return states

    def step(self, states: States, rows: Int64s, actions: Int64s) -> None:
        _take_turns(self.task, states, rows, actions, self._seen, self.noise, self.tracker.buffers)
