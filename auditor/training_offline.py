"""Training and evaluating policies from logs alone."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import TYPE_CHECKING

import polars as pl

from auditor.core import progress
from auditor.core.errors import require
from auditor.core.folders import PathLike, require_writable
from auditor.domain.domain import DomainLike
from auditor.experiencing import domain_for, open_source
from auditor.learning.agent import Agent
from auditor.learning.config import resolve_config
from auditor.learning.offline import learn_offline
from auditor.learning.offline_settings import OfflineSettings
from auditor.learning.online import evaluate_policy
from auditor.learning.parts import Problem
from auditor.learning.runs import Run, load_run, save_run
from auditor.logs.opening import LogsLike
from auditor.logs.reading import ReadOptions
from auditor.simulation.kinds import make_simulator
from auditor.simulation.play import Performance

if TYPE_CHECKING:
    from auditor.learning.fitted import Estimate

OFFLINE_AGENTS = ("ddr-se", "ddr-ig", "dqn", "bc")
"""The first is the default."""
# The weight of the conservative penalty was tuned at these values, whichever suit online training.
_TUNED = {
    "dqn.reward_scale": 0.1,
    "dqn.huber_bend": 1.0,
    "dqn.feature_limit": 1.0,
    "dqn.count_scale": 1.0,
    "dqn.initial_value": 0.0,
    "rescuing.warning_penalty": 1.0,
    "rescuing.warning_is_terminal": True,
}


def train_offline(
    logs: LogsLike,
    agent: str | None = None,
    *,
    db: PathLike | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
    skip_unmapped: bool = False,
    noise: float = 0.0,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Run:
    """Learn a policy from `logs` by conservative Q-learning, or by cloning them (`bc`), and save the run.

    If the domain has goals, the run's metrics hold evaluations against its simulated user, at `noise`. Nothing is
    learned from those.
    """
    agent = agent or OFFLINE_AGENTS[0]
    require(agent in OFFLINE_AGENTS, f"{agent}: can't learn from logs; choose from {', '.join(OFFLINE_AGENTS)}")
    own = {"offline.cloning": agent == "bc", "epochs": 0, "warm_start": 0, "noise": noise, "seed": seed}
    config = resolve_config("dqn" if agent == "bc" else agent, _TUNED | own | dict(settings or {}))
    config = config.model_copy(update={"agent": agent})
    require(
        config.learner == "dqn" and not (config.mask or config.treatment or config.dqn.distributional),
        "settings: learning from logs takes no other learner, mask, treatment or distributional values",
    )
    if out is not None:
        require_writable(out, "run", overwrite)
    offline, metrics = config.offline or OfflineSettings(), []
    with open_source(logs, db, domain, reading, skip_unmapped, for_training=True) as source:
        trained = Agent(Problem(source.domain, source.simulator.features, source.simulator.actions), config)
        simulator = make_simulator(source.domain, config.noise) if source.domain.goals else None
        for checkpoint in learn_offline(source, trained, config, offline):
            measured = dict.fromkeys(field.name for field in fields(Performance))
            if simulator:
                measured = asdict(evaluate_policy(simulator, trained.scores, config.seed, config.evaluation_dialogues))
            sizes = {"logged_dialogues": source.size.dialogues, "cut_dialogues": source.size.cut_dialogues}
            metrics.append({"updates": checkpoint.updates, **sizes, **checkpoint.experiences, **measured})
            progress.report("Learning from the logs", checkpoint.updates, offline.updates)
    return save_run(out, overwrite, config, source.simulator, pl.DataFrame(metrics), trained)


def evaluate_offline(
    run: PathLike | Run,
    logs: LogsLike,
    *,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
    skip_unmapped: bool = False,
    seed: int = 0,
) -> "Estimate":
    """Estimate a policy's success, reward and turns from `logs` by fitted Q evaluation, with no simulator."""
    require(seed >= 0, f"seed must be at least 0, not {seed}")
    loaded = load_run(run)
    from auditor.learning.fitted import fitted_q_evaluation  # Only this needs torch.
    from auditor.learning.values import sample_transitions

    with open_source(logs, None, domain_for(loaded, None, domain), reading, skip_unmapped) as source:
        loaded.require_fit(source.simulator)
        return fitted_q_evaluation(sample_transitions(source, seed), loaded.policy, seed)
