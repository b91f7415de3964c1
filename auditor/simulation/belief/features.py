"""The belief state as a policy sees it: 268 numbers in the Cambridge restaurant domain."""

from typing import NamedTuple

import numpy as np

from auditor.core.kernels import Floats, Int64s, inner, kernel
from auditor.simulation.belief import layout
from auditor.simulation.belief.layout import CERTAIN, DISCRIMINABLE, KEPT, LIKELIEST, LISTED, Task, dont_care
from auditor.simulation.belief.task import CompiledTask
from auditor.simulation.belief.tracker import belief, belief_in_none, likely_value
from auditor.simulation.state import State, States


def feature_names(task: CompiledTask) -> list[str]:
    names = []
    for slot, words, listed in zip(task.slots, task.vocabularies, task.arrays.slots[:, LISTED], strict=False):
        ranks = [f"{slot}: likeliest value {rank + 1}" for rank in range(LIKELIEST)]
        names += [
            f"{slot}: none",
            f"{slot}: don't care",
            *([f"{slot}={word}" for word in words[1:]] if listed else ranks),
        ]
    names += [f"method: {method}" for method in layout.METHODS]
    names += [f"discourse: {act}" for act in layout.DISCOURSE_ACTS]
    names += [f"requested: {slot}" for slot in task.slots]
    names += ["system reported no match", "system made an offer"]
    summary = [*(f"{bucket} matches" for bucket in layout.MATCH_BUCKETS), "discriminable"]
    return names + [f"surest {count + 1}: {part}" for count in range(task.summaries) for part in summary]


class Landmarks(NamedTuple):
    """Positions among the features. The last feature says whether all accepted values leave matches discriminable."""

    slots: Int64s
    """Of each constraint and the name: its none, which its values follow."""
    methods: int
    offered: int


def landmarks(names: list[str]) -> Landmarks:
    slots = [place - 1 for place, name in enumerate(names) if name.endswith(": don't care")]
    methods = len(names) - 1 - names[::-1].index(f"method: {layout.METHODS[0]}")
    return Landmarks(np.array(slots), methods, names.index("system made an offer"))


@inner
def _describe_slot(task: Task, state: State, slot: int, features: Floats) -> int:
    """Returns where the next slot's features start."""
    first, listed, shown = task.slots[slot, layout.FIRST_FEATURE], task.slots[slot, LISTED], 0
    features[first] = belief_in_none(task, state, slot) / CERTAIN
    for rank in range(KEPT):
        if not belief(task, state, slot, rank):
            break
        offset = likely_value(task, state, slot, rank) - dont_care(task, slot)
        if offset and not listed:
            shown += 1
            offset = shown
        if listed or offset <= LIKELIEST:
            features[first + 1 + offset] = belief(task, state, slot, rank) / CERTAIN
    return int(first + 1 + (task.slots[slot, layout.END_VALUE] - dont_care(task, slot) if listed else 1 + LIKELIEST))


@kernel
def describe(task: Task, states: States, rows: Int64s, described: Floats) -> None:
    """`described` starts as zeros."""
    for position in range(len(rows)):
        state, features, place = states[rows[position]], described[position], 0
        for slot in range(task.constraints + 1):
            place = _describe_slot(task, state, slot, features)
        for first, end in ((layout.METHOD, layout.TEMPER), (task.at.requested, task.at.accepted)):
            for field in range(first, end):
                features[place] = state[field] / CERTAIN
                place += 1
        features[place] = state[layout.SYSTEM_ACT] in (layout.NO_MATCH, layout.NO_MORE)
        features[place + 1] = state[layout.SYSTEM_ACT] == layout.OFFER
        place += 2
        for summary in state[task.at.summaries : task.at.system_values]:
            features[place + summary % DISCRIMINABLE] = 1
            features[place + DISCRIMINABLE] = summary >= DISCRIMINABLE
            place += DISCRIMINABLE + 1
