"""Planning: fit users to the dialogues so far, and improve the policy by rehearsing with them.

A few hundred dialogues show well how users reply, but not which of two good questions is the better one. That takes tens
of thousands, which can be imagined.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from auditor.core.errors import require
from auditor.core.frames import offsets
from auditor.core.kernels import Flags, Floats, Int64s
from auditor.experiences.transitions import Dialogue
from auditor.learning.agents.expectations import Expectations
from auditor.learning.config import TrainingConfig
from auditor.learning.losses.policy_losses import clipped_loss, log_chances, mean_entropy
from auditor.learning.networks.slot_inputs import Describer, Options
from auditor.learning.networks.slot_network import Ensemble
from auditor.learning.networks.updating import Adam, frozen_copy, move_towards
from auditor.learning.parts import Learner, Mask, Problem, Weights
from auditor.simulation.play import best_actions
from auditor.simulation.slot_filling.fitted import FittedUsers
from auditor.simulation.slot_filling.hindsight import Past
from auditor.simulation.slot_filling.layout import ACTION
from auditor.simulation.slot_filling.simulator import SlotFillingSimulator
from auditor.simulation.state import ONGOING, OUTCOME, SUCCESS, States

_COMPETENT = 0.15
"""Below this share of rehearsed successes there is little to improve on, so real successes are imitated."""
_IMITATIONS, _IMITATED_TURNS = 10, 256


class _Turns(NamedTuple):
    dialogue: Int64s
    features: Floats
    action: Int64s
    log_chance: Floats
    value: Floats


class Planner(Learner):
    network: Ensemble
    """The policy: a running average of the actor."""

    def __init__(self, problem: Problem, config: TrainingConfig, mask: Mask | None = None) -> None:
        super().__init__()
        self._describer = describer = Describer(problem.features, problem.actions)
        self._settings, self._domain, self._view = config.planner, problem.domain, config.view
        self._random = random = np.random.default_rng(config.seed)
        units = self._settings.first_units, self._settings.second_units
        actor = Ensemble(describer.context_size + describer.option_size, units, 1, random)
        self.learning = nn.ModuleDict({"actor": actor, "critic": Ensemble(describer.context_size, units, 1, random)})
        self.network = frozen_copy(actor)
        self.optimiser = Adam(self.learning, self._settings.learning_rate)
        self._expectations = Expectations(describer)
        self._past: list[States] = []
        self._dialogues = self._rehearsals = 0
        self._success = 0.0

    @cached_property
    def _tracker(self) -> SlotFillingSimulator:
        return SlotFillingSimulator(self._domain, 0.0).viewed(self._view)

    def scores(self, features: Floats) -> Floats:
        options = self._describer.describe(features)
        with torch.inference_mode():
            return np.asarray(self.network.option_logits(options)[0].numpy()[options.of_actions])

    def choose(self, features: Floats, banned: Flags | None) -> Int64s:
        options = self._describer.describe(features)
        with torch.inference_mode():
            chances = self._log_chances(options).numpy()
        if self._random.random() < self._settings.epsilon:
            chances = np.zeros_like(chances)
        return self._draw(options, chances, banned)

    def _draw(self, options: Options, log_chances: Floats, banned: Flags | None = None) -> Int64s:
        noise = -np.log(self._random.standard_exponential(len(log_chances), np.float32) + np.float32(1e-30))
        return best_actions((log_chances + noise)[options.of_actions], banned)

    def _log_chances(self, options: Options) -> Tensor:
        logits = self.learning["actor"].option_logits(options)[0]
        return log_chances(logits, torch.from_numpy(options.states), len(options.contexts))

    def _value_logits(self, options: Options) -> Tensor:
        logits: Tensor = self.learning["critic"](torch.from_numpy(options.contexts)[None])[0]
        return logits

    def end_dialogue(self, dialogue: Dialogue) -> None:
        self._expectations.note(dialogue.turns.next_features[-1])
        self._past = [*self._past[1 - self._settings.memory :], dialogue.states]
        self._dialogues += 1
        if self._dialogues % self._settings.rehearse_every == 0:
            firsts = offsets(np.array(list(map(len, self._past))))
            states = np.concatenate(self._past)
            self.plan(self._tracker, Past(states, firsts, states[firsts[1:] - 1, OUTCOME] == SUCCESS))

    def plan(self, tracker: SlotFillingSimulator, past: Past) -> None:
        self._expectations.rescale()
        if self._success < _COMPETENT and past.succeeded.any():
            self._imitate(tracker, past)
        self.users = users = FittedUsers(tracker, past)
        if len(users.users):
            self._improve(*self._rehearse(tracker, users))
        move_towards(self.network, self.learning["actor"], self._settings.averaging)

    def _imitate(self, tracker: SlotFillingSimulator, past: Past) -> None:
        imitated = past.succeeded.repeat(np.diff(past.firsts))
        imitated[past.firsts[1:] - 1] = False
        for _ in range(_IMITATIONS):
            rows = np.unique(self._random.choice(np.flatnonzero(imitated), _IMITATED_TURNS))
            options = self._describer.describe(tracker.observe(past.states, rows))
            chances = self._log_chances(options)
            taken = chances[options.of(past.states[rows + 1, ACTION])]
            self.optimiser.minimise(-taken.mean() - 0.3 * mean_entropy(chances, len(rows)) + 0 * self._value_logits(options).sum())

    def _rehearse(self, tracker: SlotFillingSimulator, users: FittedUsers) -> tuple[_Turns, Floats]:
        """The turns, and their lambda-returns."""
        settings, played = self._settings, []
        states = users.start(self._random, settings.rehearsed)
        rows = np.arange(len(states))
        while len(rows):
            features = tracker.observe(states, rows)
            options = self._describer.describe(features)
            with torch.inference_mode():
                chances, values = self._log_chances(options).numpy(), self._value_logits(options).sigmoid().numpy()
            actions = self._draw(options, chances)
            played.append(_Turns(rows, features, actions, chances[options.of(actions)], values))
            users.step(states, rows, actions)
            rows = rows[states[rows, OUTCOME] == ONGOING]
        ahead, returns = (states[:, OUTCOME] == SUCCESS).astype(np.float32), []
        self._success = float(ahead.mean())
        for turns in reversed(played):
            returns.append(own := settings.discount * ahead[turns.dialogue])
            ahead[turns.dialogue] = settings.trace_decay * own + (1 - settings.trace_decay) * turns.value
        return _Turns._make(map(np.concatenate, zip(*played, strict=True))), np.concatenate(returns[::-1])

    def _improve(self, turns: _Turns, returns: Floats) -> None:
        settings = self._settings
        pace = 1 / (1 + 2 * (self._rehearsals / settings.settling) ** 2)
        self.optimiser.learning_rate, self._rehearsals = settings.learning_rate * max(pace, 0.1), self._rehearsals + 1
        advantages = returns - turns.value
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-6)
        for rows in np.array_split(self._random.permutation(len(returns)), min(settings.updates, len(returns))):
            options = self._describer.describe(turns.features[rows])
            chances = self._log_chances(options)
            then, advantage, target = (torch.from_numpy(own[rows]) for own in (turns.log_chance, advantages, returns))
            loss = clipped_loss(now=chances[options.of(turns.action[rows])], then=then, advantages=advantage)
            loss = loss - pace * settings.entropy * mean_entropy(chances, len(rows))
            self.optimiser.minimise(loss + functional.binary_cross_entropy_with_logits(self._value_logits(options), target))

    def weights(self) -> dict[str, Floats]:
        return super().weights() | self._expectations.weights()

    def load(self, weights: Weights) -> None:
        super().load({name: value for name, value in weights.items() if not name.startswith(Expectations.prefix)})
        self.learning["actor"].load_state_dict(self.network.state_dict())
        self._expectations.load(weights)
