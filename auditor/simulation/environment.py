"""Gymnasium environments over any simulator.

Running out of turns is part of the task, and is rewarded as its ending. So dialogues terminate and are never
truncated.
"""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from auditor.core.errors import require
from auditor.core.kernels import Flags, Floats, Int64s
from auditor.domain.domain import DEFAULT_DOMAIN, DomainLike, load_domain
from auditor.simulation.kinds import make_simulator
from auditor.simulation.simulator import Simulator
from auditor.simulation.state import MATCHES, ONGOING, OUTCOME, SUCCESS, States

_STREAM = "gymnasium"
_ONLY_ROW = np.zeros(1, np.int64)


def _spaces(simulator: Simulator) -> tuple[gymnasium.Space[Any], gymnasium.Space[Any]]:
    features = Box(0, np.finfo(np.float32).max, (len(simulator.features),), np.float32)
    return features, Discrete(len(simulator.actions))


def _seed_from(generator: np.random.Generator) -> int:
    return int(generator.integers(2**62))


class DialogueEnv(gymnasium.Env[Floats, np.int64]):
    """`info` holds `matches` and `success`; `simulator.actions` and `simulator.features` name the spaces."""

    def __init__(self, domain: DomainLike = DEFAULT_DOMAIN, noise: float = 0.0) -> None:
        self.simulator = make_simulator(load_domain(domain), noise)
        self.observation_space, self.action_space = _spaces(self.simulator)
        self._states: States | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._states = self.simulator.start(_seed_from(self.np_random), _STREAM, 0, 1)
        return self.simulator.observe(self._states, _ONLY_ROW)[0], self._info(self._states)

    def step(self, action: np.int64 | int) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if (states := self._states) is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        reward = self.simulator.step(states, _ONLY_ROW, np.array([action], np.int64).reshape(1))[0]
        over = bool(states[0, OUTCOME] != ONGOING)
        return self.simulator.observe(states, _ONLY_ROW)[0], float(reward), over, False, self._info(states)

    @staticmethod
    def _info(states: States) -> dict[str, Any]:
        return {"matches": int(states[0, MATCHES]), "success": bool(states[0, OUTCOME] == SUCCESS)}


class DialogueVectorEnv(VectorEnv[Floats, Int64s, Any]):
    """A step returns a finished dialogue's true last observation; the next step ignores its action and starts anew."""

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(self, num_envs: int = 1, domain: DomainLike = DEFAULT_DOMAIN, noise: float = 0.0) -> None:
        require(num_envs >= 1, "num_envs must be at least 1")
        self.simulator = make_simulator(load_domain(domain), noise)
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = _spaces(self.simulator)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._rows = np.arange(num_envs)
        self._states: States | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._states = self.simulator.start(_seed_from(self.np_random), _STREAM, 0, self.num_envs)
        return self.simulator.observe(self._states, self._rows), self._info(self._states)

    def step(self, actions: Int64s) -> tuple[Floats, Floats, Flags, Flags, dict[str, Any]]:
        if (states := self._states) is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        going = states[:, OUTCOME] == ONGOING
        rewards = np.zeros(self.num_envs, np.float32)
        rewards[going] = self.simulator.step(states, self._rows[going], np.asarray(actions, np.int64)[going])
        if not going.all():
            states[~going] = self.simulator.start(_seed_from(self.np_random), _STREAM, 0, int((~going).sum()))
        over = states[:, OUTCOME] != ONGOING
        return self.simulator.observe(states, self._rows), rewards, over, np.zeros_like(over), self._info(states)

    def _info(self, states: States) -> dict[str, Any]:
        info = {"matches": states[:, MATCHES].copy(), "success": states[:, OUTCOME] == SUCCESS}
        return info | {f"_{name}": np.ones(self.num_envs, np.bool_) for name in info}


gymnasium.register(
    "auditor/Dialogue-v0", entry_point=f"{__name__}:DialogueEnv", vector_entry_point=f"{__name__}:DialogueVectorEnv"
)
