"""Training and evaluating policies."""

from collections.abc import Callable, Mapping

from auditor.core.errors import blaming, require
from auditor.core.folders import PathLike, require_writable
from auditor.domain.domain import DomainLike, load_domain
from auditor.learning.agent import Agent
from auditor.learning.config import TrainingConfig, resolve_config
from auditor.learning.online import CurvePoint, evaluate_policy, train_online
from auditor.learning.parts import Problem
from auditor.learning.runs import Run, curve_frame, load_run, save_run
from auditor.simulation.kinds import make_simulator
from auditor.simulation.play import Performance

_RATE_AFTER_OFFLINE = 3e-5
"""Without the conservative penalty, the first online updates at the usual rate undo what was learned from logs."""


def train(
    agent: str | None = None,
    *,
    domain: DomainLike | None = None,
    epochs: int | None = None,
    noise: float = 0.0,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    init: PathLike | Run | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    on_progress: Callable[[TrainingConfig, CurvePoint], None] | None = None,
) -> Run:
    """Train an agent against the domain's simulated user, and save the run in `out` or a new folder under runs/.

    `epochs` defaults to the agent's preset, and `settings` changes the rest of it, as in `{"dqn.batch_size": 32}`.
    `on_progress` hears of each evaluation. With `init`, training goes on from that run's weights, by default with its
    domain, agent, mask, and `dqn`, `acer` and `tam` settings.
    """
    start = None if init is None else load_run(init)
    inherited = {}
    if start:
        sections = start.config.model_dump(include={"dqn", "acer", "tam"})
        inherited = {f"{part}.{name}": value for part, values in sections.items() for name, value in values.items()}
        inherited |= {} if agent else {"learner": start.config.learner, "mask": start.config.mask}
        if start.config.offline:
            inherited["dqn.learning_rate"] = _RATE_AFTER_OFFLINE
        agent, domain = agent or start.config.agent.replace("bc", "dqn"), domain or start.domain
    require(agent != "bc", "bc: cloning learns from logs; give --offline LOGS")
    length = {} if epochs is None else {"epochs": epochs}
    config = resolve_config(agent, {**length, "noise": noise, "seed": seed, **inherited, **(settings or {})})
    require(config.offline is None, "settings: offline.* needs --offline LOGS")
    if out is not None:
        require_writable(out, "run", overwrite)
    simulator = make_simulator(load_domain(domain), config.noise)
    curve = []
    trained = Agent(Problem(simulator.domain, simulator.features, simulator.actions), config)
    if start:
        start.require_fit(simulator)
        with blaming(start.folder, ValueError, KeyError, RuntimeError, expected=f"weights that {config.agent} can use"):
            trained.load(start.agent.weights())
    for point in train_online(simulator, trained, config):
        curve.append(point)
        if on_progress:
            on_progress(config, point)
    return save_run(out, overwrite, config, simulator, curve_frame(curve), trained)


def evaluate(
    run: PathLike | Run,
    dialogues: int = 1000,
    *,
    domain: DomainLike | None = None,
    noise: float | None = None,
    seed: int | None = None,
) -> Performance:
    """Measure a policy unassisted: greedy, with no rollback. `domain`, `noise` and `seed` default to the run's."""
    require(dialogues >= 1, f"dialogues must be at least 1, not {dialogues}")
    require(seed is None or seed >= 0, f"seed must be at least 0, not {seed}")
    loaded = load_run(run)
    seed = loaded.config.seed if seed is None else seed
    return evaluate_policy(loaded.simulator(domain, noise), loaded.policy, seed, dialogues)
