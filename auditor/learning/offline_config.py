"""The settings of a run that learns from logs, and of one that goes on from another."""

from collections.abc import Mapping

from auditor.core.errors import require
from auditor.domain.domain import Domain
from auditor.domain.multi_config import MultiDomain
from auditor.learning.config import DEFAULT_AGENT, TrainingConfig, resolve_config

OFFLINE_AGENTS = (DEFAULT_AGENT, "ddr-se", "ddr-ig", "dqn", "bc")
_OF_ANY_AGENT = ("offline.updates", "offline.passes")
_BY_LEARNER: dict[str, dict[str, object]] = {
    "planner": {"offline.updates": 400, "planner.memory": 5000, "planner.settling": 60},
    "slotwise": {"offline.updates": 3000, "slotwise.replay_capacity": 40_000, "slotwise.imitation": 0.03},
    # The weight of the conservative penalty was tuned at these values, whichever suit online training.
    "dqn": {
        "dqn.reward_scale": 0.1,
        "dqn.huber_bend": 1.0,
        "dqn.feature_limit": 1.0,
        "dqn.count_scale": 1.0,
        "dqn.initial_value": 0.0,
        "rescuing.warning_penalty": 1.0,
        "rescuing.warning_is_terminal": True,
    },
}
_IMITATION_WITH_SEVERAL_DOMAINS = 1.0
"""People try few of those many actions in any state, so the values of the rest can't be trusted."""
_RATE_AFTER_OFFLINE = 3e-5
"""Without the conservative penalty, a DQN's first online updates at the usual rate undo what it learned from logs."""


def offline_config(agent: str | None, settings: Mapping[str, object], domain: Domain | None) -> TrainingConfig:
    """With no `agent`, a setting that only the DQNs have chooses `ddr-se`."""
    of_dqns = [key for key in settings if key.startswith(("dqn.", "offline.")) and key not in _OF_ANY_AGENT]
    agent = agent or ("ddr-se" if of_dqns else DEFAULT_AGENT)
    require(agent in OFFLINE_AGENTS, f"{agent}: can't learn from logs; choose from {', '.join(OFFLINE_AGENTS)}")
    preset = "dqn" if agent == "bc" else agent
    own: dict[str, object] = {"offline.cloning": agent == "bc", "epochs": 0, "warm_start": 0}
    learner = resolve_config(preset, settings, domain).learner
    if learner == "slotwise" and domain and isinstance(domain.config.simulation, MultiDomain):
        own["slotwise.imitation"] = _IMITATION_WITH_SEVERAL_DOMAINS
    config = resolve_config(preset, _BY_LEARNER.get(learner, {}) | own | {"learner": learner} | dict(settings), domain)
    require(
        learner in _BY_LEARNER and not (config.mask or config.treatment or config.dqn.distributional),
        "settings: learning from logs takes no other learner, mask, treatment or distributional values",
    )
    require(learner == "dqn" or not of_dqns, f"settings: {', '.join(of_dqns)}: only for ddr-se, ddr-ig, dqn and bc")
    return config.model_copy(update={"agent": agent})


def continued_config(
    start: TrainingConfig, agent: str | None, settings: Mapping[str, object], domain: Domain
) -> TrainingConfig:
    """Online, with the agent of `start` unless another is named, and the settings of its learner and mask."""
    sections = start.model_dump(include={"slotwise", "planner", "dqn", "acer", "tam"})
    inherited = {f"{part}.{name}": value for part, values in sections.items() for name, value in values.items()}
    if agent in (None, start.agent):
        inherited |= start.model_dump(include={"view", "learner", "mask"})
    if start.offline and start.learner == "dqn":
        inherited["dqn.learning_rate"] = _RATE_AFTER_OFFLINE
    elif start.offline or start.learner == "planner":
        # The rule policy would teach it less than it knows.
        inherited["warm_start"] = 0
    return resolve_config(agent or start.agent.replace("bc", "dqn"), inherited | dict(settings), domain)
