"""The experiences of logs as the frames that `auditor experiences` writes and SQL reads."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from auditor.core import progress
from auditor.core.frames import looked_up
from auditor.experiences.logged import BASES, Origins, with_rescues
from auditor.experiences.rescues import Chooser, information_gain, self_resimulation
from auditor.experiences.scripts import Scripted
from auditor.experiences.source import LogSource
from auditor.experiences.transitions import KINDS, Experiences, RescueSettings
from auditor.simulation.following import Follower


def experience_frames(source: LogSource, seed: int, choose: Chooser | None = None) -> Iterator[pl.DataFrame]:
    """Rescues are by information gain or, given a policy's way to `choose`, by self-resimulation."""
    done = 0
    for scripted, steps in source.steps(seed):
        simulator = scripted.simulator
        rescue = self_resimulation(simulator, choose) if choose else information_gain(simulator)
        yield _frame(scripted, *with_rescues(scripted, steps, rescue, RescueSettings()))
        done += len(steps.before)
        progress.report("Building experiences", done, source.size.actions)


def _frame(scripted: Scripted[Follower], experiences: Experiences, origins: Origins) -> pl.DataFrame:
    order = np.lexsort((origins.turn, origins.dialogue))
    experiences = experiences.at(order)
    heads = scripted.dialogues.select("dialogue_id", "success", "outcome_from")[origins.dialogue[order]]
    return pl.DataFrame(
        {
            "dialogue_id": heads["dialogue_id"],
            "turn": origins.turn[order].astype(np.int32),
            "kind": looked_up(KINDS, experiences.kind),
            "basis": looked_up(BASES, origins.basis[order]),
            "action": looked_up(scripted.simulator.actions, experiences.action),
            "action_index": experiences.action.astype(np.int32),
            "reward": experiences.reward,
            "terminal": experiences.terminal,
            "truncated": origins.truncated[order] & ~experiences.terminal,
            "success": heads["success"],
            "outcome_from": heads["outcome_from"],
            "features": experiences.features,
            "next_features": experiences.next_features,
        }
    )
