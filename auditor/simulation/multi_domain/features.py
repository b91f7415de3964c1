"""The state features: flags for each slot and each domain, the last acts, and the turn."""

from auditor.core.kernels import Floats, Int64s, bit, flag_bits, inner, kernel
from auditor.simulation.multi_domain import layout, system
from auditor.simulation.multi_domain.layout import ACTS, COUNT, NAME, OPEN, OPENED, Task, of
from auditor.simulation.state import UTTERANCES, State, States

_SLOT_GROUPS = {
    "user_informs": layout.USER_INFORMS,
    "user_requests": OPEN,
    "system_informs": layout.SYSTEM_INFORMS,
    "system_requests": layout.SYSTEM_REQUESTS,
    "filled": layout.FILLED,
    "assumed": layout.ASSUMED,
}
_DOMAIN_GROUPS = {"offered": layout.OFFERED, "booked": layout.BOOKED, "wants_booking": layout.WANTS_BOOKING}
_SLOT_FIELDS, _DOMAIN_FIELDS = tuple(_SLOT_GROUPS.values()), tuple(_DOMAIN_GROUPS.values())
_DERIVED_GROUPS = ("active", "wants_offer", "can_book", "matches_0", "matches_1", "matches_2_to_4", "matches_5_up")
_USER_ACTS = ("inform", "request", "book")


def feature_names(slots: list[str], domains: list[str]) -> list[str]:
    groups = dict.fromkeys(_SLOT_GROUPS, slots) | dict.fromkeys([*_DOMAIN_GROUPS, *_DERIVED_GROUPS], domains)
    groups |= {"system_act": list(ACTS), "user_act": list(_USER_ACTS)}
    return [*(f"{group}:{member}" for group, members in groups.items() for member in members), "turn"]


@inner
def _describe(task: Task, state: State, features: Floats) -> None:
    start, domains = 0, len(task.domains)
    for field in _SLOT_FIELDS:
        flag_bits(features, start, state[field])
        start += len(task.slots)
    for field in _DOMAIN_FIELDS:
        flag_bits(features, start, state[field])
        start += domains
    for domain in range(domains):
        if state[OPENED] & bit(domain):
            count = state[of(task, COUNT, domain)]
            features[start + domain] = domain == state[layout.ACTIVE]
            features[start + domains + domain] = state[OPEN] & task.domains[domain, NAME] != 0
            features[start + 2 * domains + domain] = system.can_book(task, state, domain)
            features[start + (3 + min(count, 2) + (count >= 5)) * domains + domain] = 1
    start += len(_DERIVED_GROUPS) * domains
    flag_bits(features, start, state[layout.SYSTEM_ACTS])
    start += len(ACTS)
    features[start] = state[layout.USER_INFORMS] != 0
    features[start + 1] = state[layout.USER_REQUESTS] != 0
    features[start + 2] = state[layout.USER_BOOKS]
    features[start + 3] = min(state[UTTERANCES] / task.max_turns, 1)


@kernel
def describe(task: Task, states: States, rows: Int64s, features: Floats) -> None:
    """`features` starts as zeros."""
    for position in range(len(rows)):
        _describe(task, states[rows[position]], features[position])
