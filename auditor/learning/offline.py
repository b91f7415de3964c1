"""The offline training loop: logged experiences stream through a learner of values, or a planner rehearses."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch

from auditor.core.kernels import Flags, Floats, Int64s
from auditor.experiences.logged import BASES, with_rescues
from auditor.experiences.logged_past import past_of
from auditor.experiences.plugins import find_plugin
from auditor.experiences.rescues import RESCUES
from auditor.experiences.source import LogSource
from auditor.experiences.transitions import KINDS, Experiences
from auditor.learning.agents.agent import Agent
from auditor.learning.agents.conservative_dqn import ConservativeDqn
from auditor.learning.agents.planner import Planner
from auditor.learning.agents.slotwise import Slotwise
from auditor.learning.config import TrainingConfig
from auditor.learning.networks.stateful import Stateful
from auditor.learning.networks.updating import one_thread, seeded
from auditor.learning.offline_settings import OfflineSettings
from auditor.learning.parts import Problem
from auditor.learning.runs.checkpoints import Checkpoints
from auditor.simulation.slot_filling.fitted import FittedUsers
from auditor.simulation.state import TURN

_MILESTONES = 20


class _Student(Protocol):
    def choose(self, features: Floats, banned: Flags | None) -> Int64s: ...

    def take_in(self, experiences: Experiences, unfailed: Flags, endings: Floats) -> None:
        """`unfailed` marks those of dialogues that are not known to have failed; `endings` has their last features."""

    def study(self) -> int:
        """Make some updates, and say how many."""


@dataclass(frozen=True)
class Milestone:
    updates: int
    experiences: dict[str, int]
    """Of the latest pass over the logs, by kind and by basis."""


class _Bookmark(Stateful):
    def __init__(self, passes: int) -> None:
        super().__init__()
        self.counts = [dict.fromkeys((*KINDS, *BASES), 0) for _ in range(passes)]
        self.remembered = 0
        """Logged actions, through all passes."""
        self.updates, self.torchs_generator = 0, torch.default_generator

    def passes_a_milestone(self, updates: int, total: int) -> bool:
        """Count `updates` more, of `total` in all."""
        before, self.updates = self.updates, min(self.updates + updates, total)
        return self.updates * _MILESTONES // total > before * _MILESTONES // total


def learn_offline(
    source: LogSource, agent: Agent, config: TrainingConfig, settings: OfflineSettings, checkpoints: Checkpoints
) -> Iterator[Milestone]:
    """Train `agent` in place."""
    with one_thread(), seeded(config.seed):
        if isinstance(agent.learner, Planner):
            yield from _plan(source, checkpoints.track("learner", agent.learner), config, settings, checkpoints)
        elif isinstance(agent.learner, Slotwise):
            yield from _stream(source, checkpoints.track("learner", agent.learner), config, settings, checkpoints)
        else:
            learner = checkpoints.track("learner", ConservativeDqn(Problem.of(source.simulator), config))
            for milestone in _stream(source, learner, config, settings, checkpoints):
                agent.learner.load(learner.weights())
                yield milestone


def _stream(
    source: LogSource, student: _Student, config: TrainingConfig, settings: OfflineSettings, checkpoints: Checkpoints
) -> Iterator[Milestone]:
    """Logs pass through the replay, each part getting its share of the updates."""
    make_rescue = find_plugin("rescue", config.rescue, RESCUES) if config.rescue else None
    random = np.random.default_rng([config.seed, 1])
    passes = int(np.clip(settings.updates * settings.batch_size // source.size.actions, 1, settings.passes))
    tally, read = checkpoints.track("tally", _Bookmark(passes)), 0
    for counts in tally.counts:
        for scripted, steps in source.steps(config.seed, random):
            read += len(steps.before)
            # A resumed run reads its way back to where it was.
            if read > tally.remembered:
                experiences, origins = steps.experiences, steps.origins
                endings = experiences.next_features[np.diff(origins.dialogue, append=-1) != 0]
                if make_rescue:
                    rescue = make_rescue(scripted.simulator, student.choose)
                    experiences, origins = with_rescues(scripted, steps, rescue, config.rescuing)
                unfailed = scripted.dialogues["success"].fill_null(True).to_numpy()[origins.dialogue]
                student.take_in(experiences.at(origins.learnable), unfailed[origins.learnable], endings)
                for names, codes in ((KINDS, experiences.kind), (BASES, origins.basis)):
                    for name, count in zip(names, np.bincount(codes[origins.learnable], minlength=3), strict=True):
                        counts[name] += int(count)
                tally.remembered = read
            while tally.updates < settings.updates * read // (passes * source.size.actions):
                checkpoints.offer()
                if tally.passes_a_milestone(student.study(), settings.updates):
                    yield Milestone(tally.updates, dict(counts))


def _plan(
    source: LogSource, planner: Planner, config: TrainingConfig, settings: OfflineSettings, checkpoints: Checkpoints
) -> Iterator[Milestone]:
    """Users are fitted once, to the logs or to a sample of them."""
    tracker, past = past_of(source, config.planner.memory, config.seed)
    tally, users = checkpoints.track("tally", _Bookmark(1)), FittedUsers(tracker, past)
    if not tally.remembered:
        tally.remembered = int(past.ends[:, TURN].sum())
        for features in tracker.observe(past.states, past.firsts[1:] - 1):
            planner.note_ending(features)
    counts = tally.counts[0] | dict.fromkeys(("original", "observed"), tally.remembered)
    while tally.updates < settings.updates:
        checkpoints.offer()
        planner.rehearse(users)
        if tally.passes_a_milestone(config.planner.updates, settings.updates):
            yield Milestone(tally.updates, counts)
