"""Keeping dialogues about held-out goals from a policy that will be evaluated on those goals."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from auditor.domain.domain import Domain
from auditor.domain.flexible_config import FlexibleUsers
from auditor.domain.holding_out import held_out_wishes, wish_set
from auditor.domain.multi_config import MultiDomain
from auditor.experiences.glossary import Glossary
from auditor.experiences.scripts import distinct_goals
from auditor.simulation.multi_domain.task import is_held_out

_Wishes = frozenset[tuple[str, str | None]]
_Test = Callable[[list[dict[str, str]]], bool]
"""Of a logged goal's items."""


def _wishes(constraints: dict[str, str], requests: Iterable[str]) -> _Wishes:
    return frozenset((dict.fromkeys(requests) | constraints).items())


def without_held_out(domain: Domain, dialogues: pl.DataFrame) -> pl.DataFrame:
    config = domain.config.simulation
    if isinstance(config, MultiDomain):
        is_held = _of_several_domains(domain, config)
    elif isinstance(config, FlexibleUsers):
        is_held = _of_flexible_users(domain, config)
    else:
        return dialogues
    codes, goals = distinct_goals(dialogues["goal"])
    return dialogues.filter(~np.array(list(map(is_held, goals)), np.bool_)[codes])


def _of_several_domains(domain: Domain, config: MultiDomain) -> _Test:
    """A logged goal is a held-out one if it ends with the same wishes and requests."""
    held_out = {_wishes(goal.constraints, goal.requests) for goal in domain.goals if is_held_out(goal, config.held_out)}
    glossary = Glossary(domain, config)

    def is_held(items: list[dict[str, str]]) -> bool:
        named = [(name, item) for item in items if (name := glossary.full_name(item["domain"], item["slot"]))]
        constraints = {name: item["value"] for name, item in named if item["kind"] in ("constraint", "booking")}
        return _wishes(constraints, (name for name, item in named if item["kind"] == "request")) in held_out

    return is_held


def _of_flexible_users(domain: Domain, config: FlexibleUsers) -> _Test:
    held_out = held_out_wishes(domain.goals, config.held_out)
    return lambda items: wish_set({item["slot"] or "": item["value"] for item in items if item["value"]}) in held_out
