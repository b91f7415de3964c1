"""The settings of a training run. An agent's name is a preset of them."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, field_validator

from auditor.core.errors import require
from auditor.core.settings import Settings
from auditor.experiences.rescues import RESCUES
from auditor.experiences.transitions import RescueSettings


class DqnSettings(Settings):
    # As in DDR, section 4.1.
    hidden_units: int = Field(80, ge=1)
    learning_rate: float = Field(0.001, gt=0)
    batch_size: int = Field(16, ge=1)
    discount: float = Field(0.95, ge=0, le=1)
    replay_capacity: int = Field(10_000, ge=1)
    epsilon_start: float = Field(0.1, ge=0, le=1)
    epsilon_end: float = Field(0.01, ge=0, le=1)
    # Left open by the paper.
    epsilon_epochs: int = Field(300, ge=1, description="Epochs over which epsilon falls, in a straight line.")
    target_period: int = Field(50, ge=1, description="Updates between copies to the target network.")
    reward_scale: float = Field(0.1, gt=0, description="Rewards are multiplied by this; the loss bends at 1.")
    feature_limit: float = Field(1.0, gt=0, description="Features are clipped here; counts would dwarf the flags.")


class TrainingConfig(Settings):
    agent: str
    seed: int = Field(0, ge=0, lt=2**63)
    noise: float = Field(0.0, ge=0, le=1, description="The share of the user's values that are misheard.")
    epochs: int = Field(500, ge=0, description="Training dialogues, each with one update a turn.")
    warm_start: int = Field(120, ge=0, description="Dialogues of the rule policy before those, learned from alike.")
    rescue: str | None = None
    rescuing: RescueSettings = RescueSettings()
    dqn: DqnSettings = DqnSettings()
    evaluate_every: int = Field(10, ge=1, description="Epochs between the points of the learning curve.")
    evaluation_dialogues: int = Field(1000, ge=1)

    @field_validator("rescue")
    @classmethod
    def _is_known(cls, rescue: str | None) -> str | None:
        if rescue is not None and rescue not in RESCUES:
            raise ValueError(f"choose from {', '.join(RESCUES)}")
        return rescue


PRESETS: dict[str, dict[str, Any]] = {
    "dqn": {},
    "ddr-ig": {"rescue": "information_gain"},
    "ddr-se": {"rescue": "self_resimulation"},
}
DEFAULT_AGENT = "ddr-se"


def resolve_config(agent: str | None, settings: Mapping[str, object]) -> TrainingConfig:
    """The agent's preset, changed by `settings`, whose keys can be dotted: `dqn.batch_size`."""
    agent = agent or DEFAULT_AGENT
    require(agent in PRESETS, f"{agent}: no such agent; choose from {', '.join(PRESETS)}")
    values: dict[str, Any] = {"agent": agent}
    for key, value in (PRESETS[agent] | dict(settings)).items():
        *sections, name = key.split(".")
        section = values
        for part in sections:
            section = section.setdefault(part, {})
            require(isinstance(section, dict), f"settings: {key}: unknown setting")
        section[name] = value
    return TrainingConfig.parse(values, "settings")
