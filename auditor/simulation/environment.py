"""Gymnasium environments over any simulator.

Running out of turns is part of the task, and is rewarded as its ending. So dialogues terminate, and only
`max_episode_steps` truncates them.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from auditor.core.errors import require
from auditor.core.kernels import Flags, Floats, Int64s
from auditor.domain.domain import DEFAULT_DOMAIN, DomainLike, load_domain
from auditor.simulation.kinds import make_simulator
from auditor.simulation.one_dialogue import ONLY_ROW
from auditor.simulation.simulator import Simulator
from auditor.simulation.state import MATCHES, ONGOING, OUTCOME, SUCCESS, TURN, States, are_resolved

_STREAM = "gymnasium"
_NO_RENDERING = "render_mode must be None; dialogues are not rendered"


def _spaces(simulator: Simulator) -> tuple[gymnasium.Space[Any], gymnasium.Space[Any]]:
    features = Box(0, np.finfo(np.float32).max, (len(simulator.features),), np.float32)
    return features, Discrete(len(simulator.actions))


def _opening(simulator: Simulator, generator: np.random.Generator) -> States:
    return simulator.start(int(generator.integers(2**62)), _STREAM, 0, 1)


class DialogueEnv(gymnasium.Env[Floats, np.int64]):
    """`info` holds `matches`, `success` and `resolved`; `simulator.actions` and `.features` name the spaces."""

    def __init__(self, domain: DomainLike = DEFAULT_DOMAIN, noise: float = 0.0, render_mode: None = None) -> None:
        require(render_mode is None, _NO_RENDERING)
        self.simulator = make_simulator(load_domain(domain), noise)
        self.observation_space, self.action_space = _spaces(self.simulator)
        self._states: States | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._states = _opening(self.simulator, self.np_random)
        return self.simulator.observe(self._states, ONLY_ROW)[0], self._info(self._states)

    def step(self, action: np.int64 | int) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if (states := self._states) is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        reward = self.simulator.step(states, ONLY_ROW, np.array([action], np.int64).reshape(1))[0]
        over = bool(states[0, OUTCOME] != ONGOING)
        return self.simulator.observe(states, ONLY_ROW)[0], float(reward), over, False, self._info(states)

    @staticmethod
    def _info(states: States) -> dict[str, Any]:
        success, resolved = bool(states[0, OUTCOME] == SUCCESS), bool(are_resolved(states[0]))
        return {"matches": int(states[0, MATCHES]), "success": success, "resolved": resolved}


class DialogueVectorEnv(VectorEnv[Floats, Int64s, Any]):
    """Plays the same dialogues as Gymnasium's SyncVectorEnv of `DialogueEnv`s would.

    A step returns a finished dialogue's true last observation; the next step ignores its action and starts anew.
    """

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # type: ignore[misc]

    def __init__(
        self,
        num_envs: int = 1,
        domain: DomainLike = DEFAULT_DOMAIN,
        noise: float = 0.0,
        max_episode_steps: int | None = None,
        render_mode: None = None,
    ) -> None:
        require(num_envs >= 1, "num_envs must be at least 1")
        require(render_mode is None, _NO_RENDERING)
        # To gymnasium.make, -1 is no limit.
        self._most_steps = np.inf if max_episode_steps is None or max_episode_steps == -1 else max_episode_steps
        require(self._most_steps >= 1, "max_episode_steps must be at least 1")
        self.simulator = make_simulator(load_domain(domain), noise)
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = _spaces(self.simulator)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._rows = np.arange(num_envs)
        self._generators = self.np_random.spawn(num_envs)
        self._states: States | None = None

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """One `seed` stands for seed, seed + 1 and so on. `options["reset_mask"]` picks the dialogues to start anew."""
        if seed is None or isinstance(seed, int):
            super().reset(seed=seed)
            seed = [None if seed is None else seed + row for row in range(self.num_envs)]
        require(len(seed) == self.num_envs, f"a list of seeds needs one for each of the {self.num_envs} environments")
        chosen = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_)))
        require(
            chosen.dtype == np.bool_ and chosen.shape == (self.num_envs,) and chosen.any(),
            f"reset_mask must be {self.num_envs} booleans, at least one of them true",
        )
        if self._states is None and not chosen.all():
            raise gymnasium.error.ResetNeeded("reset every environment before resetting some")
        for row in np.flatnonzero(chosen).tolist():
            if seed[row] is not None:
                self._generators[row] = seeding.np_random(seed[row])[0]
        if self._states is None:
            self._states = self._openings(chosen)
        else:
            self._states[chosen] = self._openings(chosen)
        return self.simulator.observe(self._states, self._rows), self._info(self._states, chosen)

    def step(self, actions: Int64s) -> tuple[Floats, Floats, Flags, Flags, dict[str, Any]]:
        if (states := self._states) is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        over = np.logical_or(*self._endings(states))
        rewards = np.zeros(self.num_envs, np.float32)
        rewards[~over] = self.simulator.step(states, self._rows[~over], np.asarray(actions, np.int64)[~over])
        if over.any():
            states[over] = self._openings(over)
        features, info = self.simulator.observe(states, self._rows), self._info(states, np.ones_like(over))
        return features, rewards, *self._endings(states), info

    def _openings(self, chosen: Flags) -> States:
        return np.concatenate([_opening(self.simulator, self._generators[row]) for row in np.flatnonzero(chosen)])

    def _endings(self, states: States) -> tuple[Flags, Flags]:
        """Terminated, and truncated."""
        return states[:, OUTCOME] != ONGOING, states[:, TURN] >= self._most_steps

    @staticmethod
    def _info(states: States, given: Flags) -> dict[str, Any]:
        info = {"matches": states[:, MATCHES] * given, "success": (states[:, OUTCOME] == SUCCESS) & given}
        info["resolved"] = are_resolved(states) & given
        return info | {f"_{name}": given.copy() for name in info}


gymnasium.register(
    "auditor/Dialogue-v0", entry_point=f"{__name__}:DialogueEnv", vector_entry_point=f"{__name__}:DialogueVectorEnv"
)
