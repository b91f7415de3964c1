"""A run's folder: the resolved configuration, its domain, metrics as Parquet, weights as safetensors."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
import safetensors.numpy
from safetensors import SafetensorError

from auditor.core.errors import InputError, blaming, require
from auditor.core.folders import Claim, PathLike, read_manifest
from auditor.core.frames import read_parquet
from auditor.core.kernels import Floats
from auditor.core.manifests import read_json
from auditor.core.settings import Settings
from auditor.domain.domain import Domain, DomainLike, carried_domain, load_domain
from auditor.domain.flexible_config import FlexibleUsers
from auditor.domain.holding_out import held_out_wishes, wish_set
from auditor.domain.multi_config import MultiDomain
from auditor.experiences.logged import BASES
from auditor.experiences.transitions import KINDS
from auditor.learning.config import TrainingConfig
from auditor.simulation.kinds import make_simulator
from auditor.simulation.multi_domain.task import is_held_out
from auditor.simulation.play import Performance, measure, scripts_of
from auditor.simulation.simulator import Simulator

if TYPE_CHECKING:
    from auditor.learning.agents.agent import Agent

_CONFIG, _DOMAIN, _METRICS, _WEIGHTS = "config.json", "domain", "metrics.parquet", "weights.safetensors"
_ONLINE_COUNTS = ("epoch", "simulator_turns", "rescues")
_OFFLINE_COUNTS = ("updates", "logged_dialogues", *KINDS, *BASES)


class RunRecord(Settings):
    """What config.json holds."""

    training: TrainingConfig
    auditor: str
    simulator: str
    actions: list[str]
    features: list[str]
    inputs: dict[str, str]
    """Digests of what it was given, by the option that gave it: domain, db, init, offline."""


@dataclass(frozen=True, eq=False)
class Run:
    """A trained policy, and how it was made."""

    folder: Path
    record: RunRecord
    domain: Domain
    metrics: pl.DataFrame
    """The learning curve: a row for each evaluation, the last being the saved policy's."""
    agent: "Agent"
    resumed: bool = False
    """The call that returned it found some or all of the training done."""

    @property
    def config(self) -> TrainingConfig:
        return self.record.training

    @property
    def digest(self) -> str:
        """Of its weights."""
        return hashlib.sha256(safetensors.numpy.save(self.agent.weights())).hexdigest()[:20]

    def policy(self, features: Floats) -> Floats:
        """Scores [dialogue, action] for features [dialogue, feature]."""
        return self.agent.policy(features)

    def simulator(self, domain: DomainLike | None = None, noise: float | None = None) -> Simulator:
        """The one that the policy was trained in, or that of another domain, with the same view."""
        judging, noise = load_domain(domain or self.domain), self.config.noise if noise is None else noise
        require(judging.config.simulation.kind == self.domain.config.simulation.kind, self._refusal(judging))
        return make_simulator(judging, noise, self.config.view)

    def _refusal(self, domain: Domain) -> str:
        return f"{self.folder}: its policy was trained with other actions or features than {domain.name} has"

    def scripts(
        self, dialogues: int, domain: DomainLike | None = None, noise: float | None = None, seed: int | None = None
    ) -> dict[str, Performance]:
        """How the hand-written policies do with the very users of an evaluation that has these arguments."""
        simulator, seed = self.simulator(domain, noise), self.config.seed if seed is None else seed
        actors = scripts_of(simulator).items()
        return {name: measure(simulator, actor, seed, "evaluation", dialogues) for name, actor in actors}

    def trained_on_goals(self, domain: DomainLike | None = None) -> bool | None:
        """Whether an evaluation, in its own domain or another, has goals that it was trained on.

        None if that can't be told, as of what it learned from logs or took over from another run.
        """
        judging = load_domain(domain or self.domain)
        own = judging is self.domain or judging.digest == self.domain.digest
        # Flexible users' goals may be taken from the logs' own words, and then no logged goal gives them away.
        if own and _held_out(judging) and not (self.config.offline and judging.has_flexible_users):
            return False
        if self.config.offline:
            return None
        trained = _goal_keys(self.domain) - _held_out(self.domain)
        if own or trained & (_held_out(judging) or _goal_keys(judging)):
            return True
        return False if judging.goals and "init" not in self.record.inputs else None

    def agent_for(self, simulator: Simulator) -> "Agent":
        """Its agent, if that fits the simulator. One that shares its weights across slots fits other slots too."""
        record, refusal = self.record, self._refusal(simulator.domain)
        same_kind = simulator.version == record.simulator
        if same_kind and (simulator.actions, simulator.features) == (record.actions, record.features):
            return self.agent
        portable = self.config.learner in ("slotwise", "planner") and self.config.mask is None
        require(same_kind and portable and simulator.view == self.config.view != "published", refusal)
        agent = _new_agent(simulator.domain, simulator.features, simulator.actions, self.config)
        try:
            agent.load(self.agent.weights())
        except ValueError as error:
            raise InputError(refusal) from error
        return agent


def _new_agent(domain: Domain, features: list[str], actions: list[str], config: TrainingConfig) -> "Agent":
    # Commands that can take a run wait for torch only when they are given one.
    from auditor.learning.agents.agent import Agent
    from auditor.learning.parts import Problem

    return Agent(Problem(domain, features, actions), config)


def _goal_keys(domain: Domain) -> set[object]:
    if domain.has_flexible_users:
        return {wish_set(goal.constraints) for goal in domain.goals}
    return {goal.model_dump_json() for goal in domain.goals}


def _held_out(domain: Domain) -> set[object]:
    if isinstance(config := domain.config.simulation, FlexibleUsers):
        return set(held_out_wishes(domain.goals, config.held_out))
    share = config.held_out if isinstance(config, MultiDomain) else 0
    return {goal.model_dump_json() for goal in domain.goals if is_held_out(goal, share)}


def record_of(config: TrainingConfig, simulator: Simulator, inputs: Mapping[str, str]) -> RunRecord:
    return RunRecord(
        training=config,
        auditor=version("deadend-auditor"),
        simulator=simulator.version,
        actions=simulator.actions,
        features=simulator.features,
        inputs=dict(inputs),
    )


def save_run(claim: Claim, record: RunRecord, domain: Domain, metrics: pl.DataFrame, agent: "Agent") -> None:
    """In place of any run that is there."""
    with claim.writing("run", overwrite=True) as folder:
        (folder / _CONFIG).write_text(record.model_dump_json(indent=1) + "\n", encoding="utf-8")
        domain.save(folder / _DOMAIN)
        metrics.write_parquet(folder / _METRICS)
        (folder / _WEIGHTS).write_bytes(safetensors.numpy.save(agent.weights()))


def load_weights(agent: "Agent", path: Path) -> None:
    with blaming(path, SafetensorError, ValueError, KeyError, RuntimeError, expected="this run's weights"):
        agent.load(safetensors.numpy.load(path.read_bytes()))


def load_run(run: PathLike | Run) -> Run:
    """Open a run's folder. Nothing in it is executed."""
    if isinstance(run, Run):
        return run
    folder = Path(run)
    read_manifest(folder, "run")
    record = RunRecord.parse(read_json(folder / _CONFIG), folder / _CONFIG)
    domain = carried_domain(folder / _DOMAIN)
    agent = _new_agent(domain, record.features, record.actions, record.training)
    load_weights(agent, folder / _WEIGHTS)
    return Run(folder, record, domain, _read_metrics(folder / _METRICS, record.training), agent)


def _read_metrics(path: Path, config: TrainingConfig) -> pl.DataFrame:
    metrics, measured = read_parquet(path), [field.name for field in fields(Performance)]
    if "success" in metrics and "resolved" not in metrics:
        # A run from before flexible users, in which the two are the same.
        metrics = metrics.with_columns(resolved="success")
    needed = _OFFLINE_COUNTS if config.offline else _ONLINE_COUNTS
    # A domain without goals has no evaluations.
    is_unmeasured = config.offline and all(metrics.schema.get(name) == pl.Null for name in measured)
    for name in needed if is_unmeasured else [*needed, *measured]:
        is_number = name in metrics and metrics[name].dtype.is_numeric()
        is_whole = is_number and 0 < metrics[name].is_between(-(2**53), 2**53).sum() == metrics.height
        require(is_whole, f"{path}: it lacks the {name} of each evaluation")
    return metrics
