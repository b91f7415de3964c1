"""Fitted Q-learning of the chance of success, over options."""

import numpy as np
import torch

from auditor.core.kernels import Flags, Floats, Int64s
from auditor.experiences.transitions import WARNING, Dialogue, Experiences
from auditor.learning.agents.expectations import Expectations
from auditor.learning.agents.exploration import Exploration
from auditor.learning.agents.habits import WishHabits
from auditor.learning.agents.hang_ups import HangUpModel
from auditor.learning.agents.replay import Replay
from auditor.learning.config import TrainingConfig
from auditor.learning.losses.returns import Trace, sigmoid, success_loss, targets_of
from auditor.learning.networks.slot_inputs import Describer, Options
from auditor.learning.networks.slot_network import Ensemble
from auditor.learning.networks.updating import Adam, frozen_copy, move_towards
from auditor.learning.parts import Learner, Mask, Problem, Weights
from auditor.simulation.play import best_actions

_STATES_AT_ONCE = 128
"""Their options' activations stay in the processor's cache."""
_NEWEST_AT_ONCE = 2048
"""Enough for a round of dialogues, whose returns would be cut where a part ends."""
_ENOUGH_FOR_ALL_UPDATES = 300
"""Transitions. With fewer, a full round would learn them by heart."""
_ROWS_FOR_A_RIVAL = 4


class Slotwise(Learner):
    """Scoring all of a state's options costs far more than learning from one. So each transition keeps its input and
    its target, and those are renewed in turn (Daley and Amato 2019).
    """

    network: Ensemble
    """The policy: a running average of the ensemble that learns."""

    def __init__(self, problem: Problem, config: TrainingConfig, mask: Mask | None = None) -> None:
        super().__init__()
        self._settings = settings = config.slotwise
        self._banned = mask.banned if mask else None
        self._random = np.random.default_rng(config.seed)
        self._describer = describer = Describer(problem.features, problem.actions)
        inputs, capacity = describer.context_size + describer.option_size, settings.replay_capacity
        self.learning = Ensemble(inputs, (settings.first_units, settings.second_units), settings.networks, self._random)
        self.network = frozen_copy(self.learning)
        self.optimiser = Adam(self.learning, settings.learning_rate)
        self._novelty = Exploration(describer)
        kinds = [kind for kind in (WishHabits, Expectations) if settings.expectations and kind.apply_to(describer)]
        self._expectations = kinds[0](describer) if kinds else None
        hang_ups = HangUpModel(problem.features)
        self._hang_ups = hang_ups if settings.hang_ups and hang_ups.applies else None
        self._idleness = np.array(problem.features) == "idle_turns"

        self._replay = Replay(capacity, len(problem.features))
        # By place in the replay. A rival is another option of the same state.
        self._taken, self._rivals = (np.zeros((capacity, inputs), np.float32) for _ in range(2))
        self._targets, self._imitation = (np.zeros(capacity, np.float32) for _ in range(2))
        self._succeeded = np.zeros(capacity, np.bool_)
        self._new = self._of_this_dialogue = self._next_to_renew = self._explorer = 0

    def begin_dialogue(self, epoch: int) -> None:
        self._explorer = epoch % self._settings.networks

    def choose(self, features: Floats, banned: Flags | None) -> Int64s:
        options = self._describer.describe(features)
        with torch.inference_mode():
            logits = self.learning.option_logits(options).numpy()
        states = options.states
        scores = sigmoid(logits[(self._explorer + states) % len(logits), np.arange(len(states))])
        scores += self._settings.novelty * self._novelty.of(options)
        if (at_random := self._random.random(len(features)) < self._settings.epsilon).any():
            scores = np.where(at_random[states], self._random.random(len(scores), np.float32), scores)
        return best_actions(scores[options.of_actions], banned)

    def scores(self, features: Floats) -> Floats:
        parts = np.array_split(features, len(features) // _STATES_AT_ONCE + 1)
        return np.concatenate([self._logits(own)[own.of_actions] for own in map(self._describer.describe, parts)])

    def _logits(self, options: Options) -> Floats:
        with torch.inference_mode():
            return self.network.option_logits(options).mean(dim=0).numpy()

    def remember(self, experiences: Experiences) -> None:
        self._replay.add(experiences)
        self._new += len(experiences.action)
        self._of_this_dialogue += len(experiences.action)

    def end_dialogue(self, dialogue: Dialogue) -> None:
        self._succeeded[self._replay.latest(self._of_this_dialogue)], self._of_this_dialogue = dialogue.succeeded, 0
        if self._expectations:
            self._expectations.note(dialogue.turns.next_features[-1])

    def take_in(self, experiences: Experiences, unfailed: Flags, endings: Floats) -> None:
        """From logs, in place of `remember` and `end_dialogue`."""
        for first in range(0, len(unfailed), self._settings.replay_capacity):
            part = slice(first, first + self._settings.replay_capacity)
            self.remember(experiences.at(part))
            self._succeeded[self._replay.latest(self._of_this_dialogue)], self._of_this_dialogue = unfailed[part], 0
        if self._expectations:
            for features in endings:
                self._expectations.note(features)

    def end_round(self) -> None:
        self.study()

    def study(self) -> int:
        """A round of updates; returns the most that one has."""
        settings, held = self._settings, len(self._replay)
        if self._expectations:
            self._expectations.rescale()
        if not held:
            return settings.updates
        newest, self._new = self._replay.latest(self._new), 0
        fresh = self._replay.take(newest)
        if self._hang_ups:
            self._hang_ups.note(fresh)
        older = (self._next_to_renew + np.arange(min(settings.renewed, held))) % held
        self._next_to_renew = (self._next_to_renew + len(older)) % held
        for places, most in ((older, _STATES_AT_ONCE), (newest, _NEWEST_AT_ONCE)):
            for part in np.array_split(places, len(places) // most + 1) if len(places) else ():
                self._renew(part)
        self._novelty.note(*np.hsplit(self._taken[newest], [self._describer.context_size]))
        self._imitation[newest] = settings.imitation * (self._succeeded[newest] & self._helped(fresh))
        self._learn(round(settings.updates * min(held / _ENOUGH_FOR_ALL_UPDATES, 1)))
        return settings.updates

    def _helped(self, turns: Experiences) -> Flags:
        """A dialogue can succeed in spite of idle turns, and imitating those would keep them for ever."""
        idle = turns.next_features[:, self._idleness].any(axis=1) & ~turns.terminal
        return np.asarray(~idle & (turns.kind != WARNING))

    def _renew(self, places: Int64s) -> None:
        batch, turns, settings = self._replay.take(places), np.arange(len(places)), self._settings
        continued = np.append((batch.next_features[:-1] == batch.features[1:]).all(axis=1), False) & ~batch.terminal
        # With a model of hang-ups, the state in which the user left has a value like any other.
        ended = batch.terminal & (batch.reward > 0) if self._hang_ups else batch.terminal
        loose = ~(continued | ended)
        states = np.concatenate([batch.features, batch.next_features[loose]])
        options = self._describer.describe(states)
        logits, of_actions = self._logits(options), options.of_actions
        values = sigmoid(logits)[of_actions]
        best = (values * ~self._banned(states) if self._banned else values).max(axis=1)

        following = np.where(ended, batch.reward > 0, np.roll(best[turns], -1))
        following[loose] = best[len(places) :]
        if self._hang_ups:
            following[~ended] *= self._hang_ups.survival(batch)[~ended]
            continued = np.zeros_like(continued)
        steps = Trace(np.minimum(values[turns, batch.action] / best[turns], 1), following, ended, continued)
        self._targets[places] = targets_of(
            steps, discount=settings.discount, trace_decay=settings.trace_decay, gap=settings.gap
        )

        taken, offered = options.of(batch.action), of_actions[turns]
        drawn = (logits + self._random.gumbel(size=len(logits)).astype(np.float32))[offered]
        rivals = offered[turns, best_actions(drawn, offered == taken[:, None])]
        for inputs, rows in ((self._taken, taken), (self._rivals, rivals)):
            inputs[places] = np.hstack([options.contexts[turns], options.rows[rows]])

    def _learn(self, updates: int) -> None:
        settings = self._settings
        for _ in range(updates):
            places = self._random.integers(len(self._replay), size=(settings.networks, settings.batch_size))
            paired = places[:, : settings.batch_size // _ROWS_FOR_A_RIVAL]
            inputs = np.concatenate([self._taken.take(places, 0), self._rivals.take(paired, 0)], 1)
            targets, imitation = torch.from_numpy(self._targets[places]), torch.from_numpy(self._imitation[paired])
            logits = self.learning(torch.from_numpy(inputs))
            self.optimiser.minimise(success_loss(logits, targets=targets, imitation=imitation))
        travel, first = updates * settings.learning_rate, self.learning.first.weight.detach()
        for weights in self.learning.parameters():
            weights.detach().mul_(np.exp(-settings.weight_decay * travel))
        first -= first.clamp(-settings.sparsity * travel, settings.sparsity * travel)
        move_towards(self.network, self.learning, settings.averaging)

    def weights(self) -> dict[str, Floats]:
        return super().weights() | (self._expectations.weights() if self._expectations else {})

    def load(self, weights: Weights) -> None:
        of_slots = (*Expectations.prefixes, WishHabits.prefix)
        super().load({name: value for name, value in weights.items() if not name.startswith(of_slots)})
        self.learning.load_state_dict(self.network.state_dict())
        if self._expectations:
            self._expectations.load(weights)
