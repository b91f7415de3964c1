"""Users fitted to past dialogues, to rehearse with.

Each has the goal that one past user turned out to have, opens as they did, and replies as users did in the same
situation. The tracker and the table are the assistant's own.
"""

import numpy as np

from auditor.core.frames import offsets
from auditor.core.kernels import Int64s, inner, kernel
from auditor.simulation.slot_filling import memory, replies, system, user
from auditor.simulation.slot_filling.hindsight import Lessons, Past, study
from auditor.simulation.slot_filling.layout import GOAL, NOTHING, THANKS, USER_INFORMS, Buffers, Task
from auditor.simulation.slot_filling.simulator import SlotFillingSimulator
from auditor.simulation.state import FAILURE, OUTCOME, RANDOM, SUCCESS, TURN, State, States, below


@inner
def _draw_reply(state: State, situation: int, starts: Int64s, seen: Int64s) -> int:
    """One of those seen in the situation, or else in any variant of it. Where there is none, the user says nothing."""
    first, end = starts[situation], starts[situation + 1]
    if first == end:
        general = situation - situation % replies.VARIANTS
        first, end = starts[general], starts[general + replies.VARIANTS]
    return int(seen[first + below(state, end - first)]) if end > first else 0


@kernel
def _take_turns(
    task: Task, states: States, rows: Int64s, actions: Int64s, starts: Int64s, seen: Int64s, noise: float, buffers: Buffers
) -> None:
    for position in range(len(rows)):
        state = states[rows[position]]
        system.speak(task, state, actions[position], NOTHING, buffers)
        state[TURN] += 1
        reply = _draw_reply(state, replies.situation(task, state), starts, seen)
        if 2 * state[TURN] > task.max_turns:
            state[OUTCOME] = FAILURE
        elif replies.kind_of_turn(task, state) == THANKS:
            state[OUTCOME] = SUCCESS if reply & replies.IS_PLEASED else FAILURE
        else:
            replies.utter(task, state, reply)
            user.mishear(task, state, noise)
            memory.hear(task, state, state[USER_INFORMS], buffers)


class FittedUsers:
    """Plays like a `Simulator`. `tracker` must number values as the one that made `past` did."""

    def __init__(self, tracker: SlotFillingSimulator, past: Past) -> None:
        self._tracker, count = tracker, len(past.succeeded)
        self._task = tracker.task.arrays._replace(
            goals=np.full((count, len(tracker.task.slots)), NOTHING, np.int32), goal_masks=np.zeros((count, 2), np.int64)
        )
        flags, by_state = np.ones((2, count), np.bool_), np.full((2, len(past.states)), NOTHING)
        lessons = Lessons(flags[0], flags[1], np.zeros((count, 2), np.int64), by_state[0], by_state[1])
        study(self._task, past, past.states[:2].copy(), tracker.buffers, lessons)

        counted = lessons.is_explained.repeat(np.diff(past.firsts)) & (lessons.replies != NOTHING)
        situations = lessons.situations[counted]
        self._starts = offsets(np.bincount(situations, minlength=replies.SITUATIONS))
        self._seen = lessons.replies[counted][np.argsort(situations, kind="stable")]
        self.users = np.flatnonzero(lessons.is_explained & lessons.is_possible)
        """The past dialogues whose goals are played."""
        self._openings = past.states[past.firsts[:-1]]
        said, misheard = lessons.values[self.users].sum(axis=0)
        self.noise = float(misheard / max(said, 1))

    def start(self, random: np.random.Generator, count: int) -> States:
        goals = random.choice(self.users, count)
        states = self._openings[goals]
        states[:, RANDOM], states[:, GOAL] = random.integers(2**63, size=count), goals
        return states

    def step(self, states: States, rows: Int64s, actions: Int64s) -> None:
        _take_turns(self._task, states, rows, actions, self._starts, self._seen, self.noise, self._tracker.buffers)
