"""The settings of a training run: a learner, a mask, a rescue and a treatment. An agent's name is a preset of them."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from auditor.core.errors import require
from auditor.core.settings import Settings
from auditor.domain.domain import Domain
from auditor.experiences.transitions import OnlineRescueSettings
from auditor.experiences.treatments import TreatmentSettings
from auditor.learning.agents.acer_settings import AcerSettings
from auditor.learning.agents.dqn_settings import DqnSettings
from auditor.learning.agents.mask_settings import TamSettings
from auditor.learning.agents.planner_settings import PlannerSettings
from auditor.learning.agents.slotwise_settings import SlotwiseSettings
from auditor.learning.offline_settings import OfflineSettings
from auditor.simulation.simulator import View

# The classes of parts.py, by name. They are imported when used, so that settings can be read without torch.
LEARNERS = {
    "dqn": "auditor.learning.agents.dqn:Dqn",
    "acer": "auditor.learning.agents.acer:Acer",
    "slotwise": "auditor.learning.agents.slotwise:Slotwise",
    "planner": "auditor.learning.agents.planner:Planner",
}
MASKS = {
    "trainable": "auditor.learning.agents.trainable_mask:TrainableMask",
    "handcrafted": "auditor.learning.agents.rule_mask:HandcraftedMask",
}


class TrainingConfig(Settings):
    agent: str
    seed: int = Field(0, ge=0, lt=2**63)
    noise: float = Field(0.0, ge=0, le=1, description="The share of the user's values that are misheard.")
    epochs: int = Field(500, ge=0, description="Training dialogues.")
    warm_start: int = Field(120, ge=0, description="Dialogues of the rule policy before those, learned from alike.")
    round: int = Field(1, ge=1, le=10_000, description="The most dialogues that are played between two updates.")
    evaluate_every: int = Field(10, ge=1, description="Epochs between the points of the learning curve.")
    evaluation_dialogues: int = Field(1000, ge=1)

    view: View = "published"
    learner: str = "dqn"
    mask: str | None = None
    # These two act only in training, so their names are looked up then, and a run opens without their code.
    rescue: str | None = None
    treatment: str | None = None

    slotwise: SlotwiseSettings = SlotwiseSettings()
    planner: PlannerSettings = PlannerSettings()
    dqn: DqnSettings = DqnSettings()
    offline: OfflineSettings | None = Field(None, description="Set in a run that learned from logs.")
    acer: AcerSettings = AcerSettings()
    tam: TamSettings = TamSettings()
    rescuing: OnlineRescueSettings = OnlineRescueSettings()
    treating: TreatmentSettings = TreatmentSettings()

    @field_validator("learner", "mask")
    @classmethod
    def _is_known(cls, name: str | None, field: ValidationInfo) -> str | None:
        known = LEARNERS if field.field_name == "learner" else MASKS
        if name is not None and name not in known:
            raise ValueError(f"choose from {', '.join(known) or 'null'}")
        return name

    @model_validator(mode="after")
    def _plays_rounds_only_if_it_can(self) -> Self:
        if self.round > 1 and self.learner != "slotwise":
            raise ValueError(f"round: the {self.learner} learner plays one dialogue at a time; set round=1")
        return self


_ACER = {"learner": "acer", "epochs": 4000, "warm_start": 0, "evaluate_every": 200}
PRESETS: dict[str, dict[str, Any]] = {
    "slotwise": {"learner": "slotwise", "view": "detailed"},
    "dqn": {},
    "ddr-ig": {"rescue": "information_gain"},
    "ddr-se": {"rescue": "self_resimulation"},
    "her": {"treatment": "hindsight"},
    "lcpo": {"treatment": "loop_clipping"},
    "acer": _ACER,
    "tam": _ACER | {"mask": "trainable"},
}
DEFAULT_AGENT = "slotwise"
_SLOTWISE_BY_KIND: dict[str, dict[str, Any]] = {
    # The other agents of that environment start from nothing, since its rule policy is as good as any.
    "belief_state": {"warm_start": 0, "epochs": 1000},
    # Here good choices differ by a percent or two, which takes thousands of dialogues to see.
    "flexible": {
        "warm_start": 0,
        "epochs": 10_000,
        "round": 200,
        "evaluate_every": 1000,
        "slotwise.batch_size": 256,
        "slotwise.updates": 12,
        "slotwise.replay_capacity": 30_000,
        "slotwise.renewed": 800,
        "slotwise.discount": 0.985,
        "slotwise.weight_decay": 0.05,
        "slotwise.sparsity": 0.0,
        "slotwise.imitation": 0.0,
        # Giving up is wrong nearly everywhere, so it takes a large bonus to try it where it is right.
        "slotwise.novelty": 1.0,
        "slotwise.epsilon": 0.03,
    },
}


def resolve_config(agent: str | None, settings: Mapping[str, object], domain: Domain | None = None) -> TrainingConfig:
    """The agent's preset for `domain`, changed by `settings`, whose keys can be dotted: `dqn.batch_size`."""
    agent = agent or DEFAULT_AGENT
    require(agent in PRESETS, f"{agent}: no such agent; choose from {', '.join(PRESETS)}")
    kind = domain.config.simulation.kind if domain and agent == "slotwise" else ""
    # The flexible users' preset is made for rounds, which no other learner plays.
    kind = "" if kind == "flexible" and settings.get("learner", agent) != agent else kind
    preset = PRESETS[agent] | _SLOTWISE_BY_KIND.get(kind, {})
    return _config_of({"agent": agent} | preset | dict(settings))


def changed_config(config: TrainingConfig, settings: Mapping[str, object]) -> TrainingConfig:
    return _config_of(dotted(config) | dict(settings))


def dotted(settings: Settings) -> dict[str, object]:
    """Every setting by its dotted key. An online run has none under `offline`."""
    values: dict[str, object] = {}
    for name, value in settings:
        if isinstance(value, Settings):
            values |= {f"{name}.{key}": inner for key, inner in dotted(value).items()}
        elif name != "offline":
            values[name] = value
    return values


def _config_of(settings: Mapping[str, object]) -> TrainingConfig:
    values: dict[str, Any] = {}
    for key, value in settings.items():
        *sections, name = key.split(".")
        section = values
        for part in sections:
            section = section.setdefault(part, {})
            require(isinstance(section, dict), f"settings: {key}: unknown setting")
        section[name] = value
    return TrainingConfig.parse(values, "settings")
