"""A domain's goals, checked, as the arrays that the simulated user plays from."""

from collections.abc import Callable

import numpy as np

from auditor.core.errors import require
from auditor.domain.column import spelling_key
from auditor.domain.domain import Domain
from auditor.domain.domain_config import Goal, MultiGoal
from auditor.domain.matcher import special_values
from auditor.domain.multi_config import MultiDomain, full_name, split_name
from auditor.simulation.multi_domain import layout
from auditor.simulation.multi_domain.action_names import ActionNames
from auditor.simulation.multi_domain.layout import DONT_CARE, NOTHING, WORDS, GoalArrays


def goal_arrays(
    domain: Domain, config: MultiDomain, names: ActionNames, value_of: Callable[[int, str], int]
) -> GoalArrays:
    """`value_of` numbers a slot's spelling."""
    goals = domain.goals
    indifferent = np.arange(len(names.slots), dtype=np.int32) * len(WORDS) + DONT_CARE
    wishes, requests = np.tile(indifferent, (len(goals), 2, 1)), np.zeros(len(goals), np.int64)
    order = np.full((len(goals), len(names.domains) + 1), NOTHING, np.int64)
    for number, goal in enumerate(goals):
        first_choice = goal.first_choice if isinstance(goal, MultiGoal) else {}
        parts = _checked_parts(goal, first_choice, domain, config, names, f"{domain.name}: goal {number + 1}")
        order[number, : len(parts)], requests[number] = parts, names.mask(goal.requests)
        first = goal.constraints | _failing(first_choice, goal.constraints, domain, config)
        for values, constraints in zip(wishes[number], (first, goal.constraints), strict=True):
            for name, spelling in constraints.items():
                if (value := value_of(names.numbers[name], spelling)) != NOTHING:
                    values[names.numbers[name]] = value
    first_wishes, final_wishes = wishes[:, layout.FIRST], wishes[:, layout.FINAL]
    flags = (first_wishes != indifferent, first_wishes != final_wishes, final_wishes != indifferent)
    masks = [chosen @ (1 << np.arange(len(names.slots))) for chosen in flags]
    return GoalArrays(wishes, np.stack([*masks, requests], axis=1), order)


def _checked_parts(
    goal: Goal, first_choice: dict[str, str], domain: Domain, config: MultiDomain, names: ActionNames, source: str
) -> list[int]:
    """The goal's domains, in order."""
    special, key = special_values(domain.config.matching), spelling_key(domain.config.matching)
    for name in [*goal.constraints, *first_choice, *goal.requests]:
        part, slot = split_name(name)
        require(name in names.numbers, f"{source}: {name} is not a slot of simulation.domains, as domain.slot")
        service = config.domains[part]
        if name in goal.requests:
            require(slot in (service.name_slot, *service.requests), f"{source}: {name} is not among the requests")
        else:
            require(slot in service.constraints + service.booking, f"{source}: {name} is not among the constraints")
        for detail in service.booking if slot in service.booking else ():
            needed = full_name(part, detail)
            final = goal.constraints.get(needed, WORDS[DONT_CARE])
            vague = any(key(value) in special for value in (final, first_choice.get(needed, final)))
            require(not vague, f"{source}: its booking needs a value for {needed}")
    return list(dict.fromkeys(map(names.domain_of, [*goal.constraints, *goal.requests])))


def _failing(
    first_choice: dict[str, str], constraints: dict[str, str], domain: Domain, config: MultiDomain
) -> dict[str, str]:
    """A first choice that some row meets would never be given up, so the user skips it."""
    failing = {}
    for name, value in first_choice.items():
        part, slot = split_name(name)
        if slot in config.domains[part].booking or (
            part in domain.tables and not domain.can_meet(part, constraints | first_choice)
        ):
            failing[name] = value
    return failing
