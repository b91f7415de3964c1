"""The detailed view: how sure the tracker is of each slot, whatever its values, and what the system last did."""

from auditor.core.kernels import Floats, Int64s, bit, inner, kernel
from auditor.simulation.belief import layout
from auditor.simulation.belief.layout import CERTAIN, LAST_OFFER, NOTHING, SYSTEM_ACT, Task, dont_care
from auditor.simulation.belief.lookup import is_discriminable
from auditor.simulation.belief.system import named_value, row_meets
from auditor.simulation.belief.tracker import belief, likely_value
from auditor.simulation.state import MATCHES, TURN, State, States

_OF_SLOTS = (
    *("likeliest", "runner_up", "unknown", "doubt", "accepted", "dont_care"),
    *("user_informs", "requested", "offer_clashes"),
)
_SYSTEM_ACTS = ("request", "confirm", "select", "offer", "no_match", "no_more", "reqmore", "bye", "silence")
_OF_THE_DIALOGUE = ("asking", "name", "offered", "no_matches", "one_match", "discriminable", "turn")


def detail_names(constraints: list[str]) -> list[str]:
    names = [f"{group}:{slot}" for slot in constraints for group in _OF_SLOTS]
    names += [f"method_{method}" for method in layout.METHODS] + [f"discourse_{act}" for act in layout.DISCOURSE_ACTS]
    names += [f"system_act_{act}" for act in _SYSTEM_ACTS]
    return [*names, *_OF_THE_DIALOGUE]


@inner
def _detail_slot(task: Task, state: State, slot: int, features: Floats) -> None:
    accepted, offer = state[task.at.accepted + slot], state[LAST_OFFER]
    top = belief(task, state, slot, 0) / CERTAIN
    features[0], features[1] = top, belief(task, state, slot, 1) / CERTAIN
    features[2], features[3] = 1 - top, 4 * top * (1 - top)
    features[4] = accepted != NOTHING
    features[5] = top > 0 and likely_value(task, state, slot, 0) == dont_care(task, slot)
    features[6] = state[task.at.heard + layout.INFORMS] & bit(slot) != 0
    features[7] = state[task.at.requested + slot] / CERTAIN
    features[8] = accepted != NOTHING and offer != NOTHING and not row_meets(task, accepted, offer)


@inner
def _detail(task: Task, state: State, features: Floats) -> None:
    start = 0
    for slot in range(task.constraints):
        _detail_slot(task, state, slot, features[start:])
        start += len(_OF_SLOTS)
    for field in range(layout.METHOD, layout.TEMPER):
        features[start] = state[field] / CERTAIN
        start += 1
    features[start + state[SYSTEM_ACT]] = 1
    start += len(_SYSTEM_ACTS)
    for field in range(task.at.requested, task.at.accepted):
        features[start] = max(features[start], state[field] / CERTAIN)
    features[start + 1], features[start + 2] = named_value(task, state) != NOTHING, state[LAST_OFFER] != NOTHING
    features[start + 3], features[start + 4] = state[MATCHES] == 0, state[MATCHES] == 1
    features[start + 5], features[start + 6] = is_discriminable(task, state), state[TURN] / task.max_turns


@kernel
def detail(task: Task, states: States, rows: Int64s, features: Floats) -> None:
    """`features` starts as zeros."""
    for position in range(len(rows)):
        _detail(task, states[rows[position]], features[position])
