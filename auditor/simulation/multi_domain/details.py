"""The detailed view: flags for each slot and domain, and the state of whichever domain is being talked of."""

from auditor.core.kernels import Floats, Int64s, bit, flag_bits, inner, kernel
from auditor.simulation.multi_domain import layout, system, tracker
from auditor.simulation.multi_domain.layout import ACTIVE, ACTS, NOTHING, OPEN, Task
from auditor.simulation.state import MATCHES, UTTERANCES, State, States

_OF_SLOTS = ("user_requests", "user_informs", "system_requests", "filled", "assumed", "missing_detail")
_OF_THE_DIALOGUE = (
    "offered",
    "booked",
    "wants_booking",
    "wants_offer",
    "can_book",
    "no_matches",
    "one_match",
    "user_books",
    "turn",
)


def detail_names(slots: list[str], domains: list[str]) -> list[str]:
    names = [f"{group}:{slot}" for group in (*_OF_SLOTS, "active") for slot in slots]
    names += [f"active:{domain}" for domain in domains] + [f"system_act_{act}" for act in ACTS]
    return [*names, *_OF_THE_DIALOGUE]


@inner
def _detail(task: Task, state: State, features: Floats) -> None:
    domain, start = state[ACTIVE], 0
    active, missing = task.domains[domain, layout.SLOTS], task.domains[domain, layout.DETAILS] & ~tracker.given(state)
    name = task.domains[domain, layout.NAME]
    for members in (
        state[OPEN] & ~name,
        state[layout.USER_INFORMS],
        state[layout.SYSTEM_REQUESTS],
        state[layout.FILLED],
        state[layout.ASSUMED],
        missing,
        active,
    ):
        flag_bits(features, start, members & active)
        start += len(task.slots)
    features[start + domain] = 1
    start += len(task.domains)
    concerning = -1 if state[layout.SYSTEM_DOMAIN] == domain else layout.REQMORE | layout.BYE
    flag_bits(features, start, state[layout.SYSTEM_ACTS] & concerning)
    start += len(ACTS)
    for field in (layout.OFFERED, layout.BOOKED, layout.WANTS_BOOKING):
        features[start] = state[field] & bit(domain) != 0
        start += 1
    features[start], features[start + 1] = state[OPEN] & name != 0, system.can_book(task, state, domain)
    features[start + 2], features[start + 3] = state[MATCHES] == 0, state[MATCHES] == 1
    features[start + 4], features[start + 5] = state[layout.USER_BOOKS], min(state[UTTERANCES] / task.max_turns, 1)


@kernel
def detail(task: Task, states: States, rows: Int64s, features: Floats) -> None:
    """`features` starts as zeros, and stays so until the user brings up a domain."""
    for position in range(len(rows)):
        if states[rows[position], ACTIVE] != NOTHING:
            _detail(task, states[rows[position]], features[position])
