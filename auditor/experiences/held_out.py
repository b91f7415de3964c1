"""Keeping dialogues about held-out goals from a policy that will be evaluated on those goals."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from auditor.domain.domain import Domain
from auditor.domain.multi_config import MultiDomain, full_name
from auditor.simulation.multi_domain.task import is_held_out

_Wishes = frozenset[tuple[str, str | None]]


def _wishes(constraints: dict[str, str], requests: Iterable[str]) -> _Wishes:
    return frozenset((dict.fromkeys(requests) | constraints).items())


def without_held_out(domain: Domain, config: MultiDomain, dialogues: pl.DataFrame) -> pl.DataFrame:
    """A logged goal is a held-out one if it ends with the same wishes and requests."""
    held_out = {_wishes(goal.constraints, goal.requests) for goal in domain.goals if is_held_out(goal, config.held_out)}
    slots = {full_name(name, slot) for name, service in config.domains.items() for slot in service.slots}
    _, firsts, codes = np.unique(dialogues["goal"].hash().to_numpy(), return_index=True, return_inverse=True)
    kept = []
    for items in dialogues["goal"].gather(firsts).to_list():
        named = [(name, item) for item in items or () if (name := full_name(item["domain"], item["slot"])) in slots]
        constraints = {name: item["value"] for name, item in named if item["kind"] in ("constraint", "booking")}
        kept.append(_wishes(constraints, (name for name, item in named if item["kind"] == "request")) not in held_out)
    return dialogues.filter(np.array(kept, np.bool_)[codes])
