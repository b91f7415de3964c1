"""Planning: fit users to the dialogues so far, and improve the policy by rehearsing with them.

A few hundred dialogues show well how users reply, but not which of two good questions is the better one. That takes
tens of thousands, which can be imagined.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from auditor.core.errors import require
from auditor.core.frames import offsets
from auditor.core.kernels import Flags, Floats, Int64s
from auditor.domain.domain_config import SlotFilling
from auditor.experiences.transitions import Dialogue
from auditor.learning.agents.expectations import Expectations
from auditor.learning.config import TrainingConfig
from auditor.learning.losses.policy_losses import clipped_loss, mean_entropy
from auditor.learning.networks.slot_inputs import Describer, Options
from auditor.learning.networks.slot_network import ActorCritic
from auditor.learning.networks.updating import Adam, frozen_copy, move_towards
from auditor.learning.parts import Learner, Mask, Problem, Weights
from auditor.simulation.play import best_actions
from auditor.simulation.slot_filling.fitted import FittedUsers
from auditor.simulation.slot_filling.hindsight import Past
from auditor.simulation.slot_filling.layout import ACTION
from auditor.simulation.slot_filling.simulator import SlotFillingSimulator
from auditor.simulation.state import FAILURE, ONGOING, OUTCOME, SUCCESS, TURN, States

_COMPETENT = 0.15
"""Below this share of rehearsed successes there is little to improve on, so the past dialogues are imitated too."""
_IMITATIONS, _IMITATED_TURNS, _ENTROPY_IN_IMITATION = 10, 256, 0.3
_SLOWEST = 0.1
"""The least share of the learning rate."""
_ENOUGH_TO_GO_ON = 100
"""Users who were fitted to fewer dialogues would undo a policy that was loaded."""


class _Turns(NamedTuple):
    dialogue: Int64s
    features: Floats
    action: Int64s
    log_chance: Floats
    value: Floats


class Planner(Learner):
    network: ActorCritic
    """The policy: a running average of the one that learns."""

    def __init__(self, problem: Problem, config: TrainingConfig, mask: Mask | None = None) -> None:
        super().__init__()
        is_slot_filling = isinstance(problem.domain.config.simulation, SlotFilling)
        require(is_slot_filling, f"{problem.domain.name}: the planner needs the papers' slot-filling users")
        require(mask is None, "settings: the planner takes no mask")
        self._settings = settings = config.planner
        self._domain, self._view, self._random = problem.domain, config.view, np.random.default_rng(config.seed)
        self._describer = describer = Describer(problem.features, problem.actions)
        self.learning = ActorCritic(describer, (settings.first_units, settings.second_units), self._random)
        self.network = frozen_copy(self.learning)
        self.actors_optimiser = Adam(self.learning.actor, settings.learning_rate)
        self.critics_optimiser = Adam(self.learning.critic, settings.learning_rate)
        self._expectations = Expectations(describer) if Expectations.apply_to(describer) else None
        self._past: list[States] = []
        self._dialogues = self._rehearsals = self._first_to_plan_after = 0

    @cached_property
    def _tracker(self) -> SlotFillingSimulator:
        return SlotFillingSimulator(self._domain, 0.0).viewed(self._view)

    def scores(self, features: Floats) -> Floats:
        options = self._describer.describe(features)
        with torch.inference_mode():
            return np.asarray(self.network.actor.option_logits(options)[0].numpy()[options.of_actions])

    def choose(self, features: Floats, banned: Flags | None) -> Int64s:
        options = self._describer.describe(features)
        with torch.inference_mode():
            chances = self.learning.log_chances(options).numpy()
        return self._draw(options, chances * (self._random.random() >= self._settings.epsilon), banned)

    def _draw(self, options: Options, log_chances: Floats, banned: Flags | None = None) -> Int64s:
        noise = self._random.gumbel(size=len(log_chances)).astype(np.float32)
        return best_actions((log_chances + noise)[options.of_actions], banned)

    def note_ending(self, last_features: Floats) -> None:
        if self._expectations:
            self._expectations.note(last_features)
            self._expectations.rescale()

    def end_dialogue(self, dialogue: Dialogue) -> None:
        self.note_ending(dialogue.turns.next_features[-1])
        self._past = [*self._past, dialogue.states][-self._settings.memory :]
        self._dialogues += 1
        if self._dialogues % self._settings.rehearse_every == 0 and self._dialogues >= self._first_to_plan_after:
            past = Past(np.concatenate(self._past), offsets(np.array(list(map(len, self._past)))))
            self.rehearse(FittedUsers(self._tracker, past))

    def rehearse(self, users: FittedUsers) -> None:
        """Play with `users`, and learn from it."""
        success = 0.0
        if len(users.played):
            played, succeeded = self._play(users)
            if success := float(succeeded.mean()):
                self._improve(played, succeeded)
        if success < _COMPETENT:
            self._imitate(users.tracker, users.past)
        move_towards(self.network, self.learning, self._settings.averaging)

    def _play(self, users: FittedUsers) -> tuple[list[_Turns], Flags]:
        """The dialogues that go on at each turn, and which succeeded."""
        states, played = users.start(self._random, self._settings.rehearsed), []
        rows = np.arange(len(states))
        while len(rows):
            features = users.tracker.observe(states, rows)
            options = self._describer.describe(features)
            with torch.inference_mode():
                chances = self.learning.log_chances(options).numpy()
                values = self.learning.value_logits(options).sigmoid().numpy()
            actions = self._draw(options, chances)
            played.append(_Turns(rows, features, actions, chances[options.of(actions)], values))
            users.step(states, rows, actions)
            rows = rows[states[rows, OUTCOME] == ONGOING]
        return played, states[:, OUTCOME] == SUCCESS

    def _returns(self, played: list[_Turns], succeeded: Flags) -> Floats:
        """Lambda-returns of the discounted chance of success."""
        ahead, returns, trust = succeeded.astype(np.float32), [], self._settings.trace_decay
        for turns in reversed(played):
            returns.append(own := self._settings.discount * ahead[turns.dialogue])
            ahead[turns.dialogue] = trust * own + (1 - trust) * turns.value
        return np.concatenate(returns[::-1])

    def _improve(self, played: list[_Turns], succeeded: Flags) -> None:
        settings, returns = self._settings, self._returns(played, succeeded)
        turns = _Turns._make(map(np.concatenate, zip(*played, strict=True)))
        advantages = returns - turns.value
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-6)
        pace, self._rehearsals = 1 / (1 + 2 * (self._rehearsals / settings.settling) ** 2), self._rehearsals + 1
        self.actors_optimiser.learning_rate = settings.learning_rate * max(pace, _SLOWEST)
        for rows in np.array_split(self._random.permutation(len(returns)), min(settings.updates, len(returns))):
            options = self._describer.describe(turns.features[rows])
            chances, values = self.learning.log_chances(options), self.learning.value_logits(options)
            then, advantage, target = (torch.from_numpy(own[rows]) for own in (turns.log_chance, advantages, returns))
            loss = clipped_loss(now=chances[options.of(turns.action[rows])], then=then, advantages=advantage)
            self.actors_optimiser.minimise(loss - pace * settings.entropy * mean_entropy(chances, len(rows)))
            self.critics_optimiser.minimise(functional.binary_cross_entropy_with_logits(values, target))

    def _imitate(self, tracker: SlotFillingSimulator, past: Past) -> None:
        """The actions of the dialogues that are not known to have failed."""
        acted = np.diff(past.states[:, TURN], append=0) > 0
        imitated = np.flatnonzero(acted & (past.ends[:, OUTCOME] != FAILURE).repeat(np.diff(past.firsts)))
        for _ in range(_IMITATIONS if len(imitated) else 0):
            rows = np.unique(self._random.choice(imitated, _IMITATED_TURNS))
            options = self._describer.describe(tracker.observe(past.states, rows))
            chances = self.learning.log_chances(options)
            taken = chances[options.of(past.states[rows + 1, ACTION])]
            self.actors_optimiser.minimise(-taken.mean() - _ENTROPY_IN_IMITATION * mean_entropy(chances, len(rows)))

    def weights(self) -> dict[str, Floats]:
        return super().weights() | (self._expectations.weights() if self._expectations else {})

    def load(self, weights: Weights) -> None:
        super().load({name: value for name, value in weights.items() if not name.startswith(Expectations.prefixes)})
        self.learning.load_state_dict(self.network.state_dict())
        if self._expectations:
            self._expectations.load(weights)
        self._rehearsals, self._first_to_plan_after = self._settings.settling, _ENOUGH_TO_GO_ON
