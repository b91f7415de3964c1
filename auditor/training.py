"""Training and evaluating policies."""

from collections.abc import Callable, Mapping

from auditor.core.errors import blaming, require
from auditor.core.folders import PathLike
from auditor.domain.domain import Domain, DomainLike, load_domain
from auditor.learning.agent import Agent
from auditor.learning.config import TrainingConfig, resolve_config
from auditor.learning.online import CurvePoint, evaluate_policy, train_online
from auditor.learning.parts import Problem
from auditor.learning.resuming import Plan, Request, find_earlier, given, making
from auditor.learning.runs import Run, curve_frame, load_run, record_of
from auditor.simulation.kinds import make_simulator
from auditor.simulation.play import Performance

_RATE_AFTER_OFFLINE = 3e-5
"""Without the conservative penalty, the first online updates at the usual rate undo what was learned from logs."""


def train(
    agent: str | None = None,
    *,
    domain: DomainLike | None = None,
    epochs: int | None = None,
    noise: float | None = None,
    seed: int | None = None,
    settings: Mapping[str, object] | None = None,
    init: PathLike | Run | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
    on_progress: Callable[[TrainingConfig, CurvePoint], None] | None = None,
) -> Run:
    """Train an agent against the domain's simulated user, and save the run in `out` or a new folder under runs/.

    `epochs` defaults to the agent's preset, and `settings` changes the rest of it, as in `{"dqn.batch_size": 32}`.
    `on_progress` hears of each evaluation. With `init`, training goes on from that run's weights, by default with its
    domain, its agent, and the settings of that agent's learner and mask.

    `resume` goes on with the interrupted run in `out`, or the latest under runs/ that fits, and ends as if unbroken.
    What is left out is then the run's own. A finished run is returned, and where there is none, one begins.
    """
    start = None if init is None else load_run(init)
    chosen = load_domain(domain) if domain else None
    settings = given(epochs=epochs, noise=noise, seed=seed) | dict(settings or {})
    inputs = {name: source.digest for name, source in (("domain", chosen), ("init", start)) if source}
    earlier = find_earlier(out, Request(agent, settings, inputs), overwrite) if resume else None
    if isinstance(earlier, Run):
        return earlier
    if earlier and (logs := earlier.plan.logs):
        from auditor.training_offline import train_offline  # Slow to load, with all that reads logs.

        return train_offline(
            logs.paths,
            reading=logs.reading,
            skip_unmapped=logs.skip_unmapped,
            settings=settings,
            out=earlier.folder,
            resume=True,
        )
    if earlier:
        config, chosen, inputs = earlier.config, earlier.domain, earlier.record.inputs
    else:
        chosen = chosen or (start.domain if start else load_domain())
        config = _config(agent, settings, start, chosen)
        inputs["domain"] = chosen.digest
    simulator = make_simulator(chosen, config.noise, config.view)
    trained = Agent(Problem.of(simulator), config)
    if start:
        seen = start.config.view
        require(seen == config.view, f"{start.folder}: it has the {seen} view, and {config.agent} the {config.view}")
        weights = start.agent_for(simulator).weights()
        with blaming(start.folder, ValueError, KeyError, RuntimeError, expected=f"weights that {config.agent} can use"):
            trained.load(weights)
    plan, hear = Plan(record=record_of(config, simulator, inputs)), on_progress or (lambda config, point: None)
    with making(out, overwrite, earlier, plan, simulator.domain, trained) as run:
        curve = run.checkpoints.track("curve", list[CurvePoint]())
        for point in curve:
            hear(config, point)
        for point in train_online(simulator, trained, config, run.checkpoints):
            curve.append(point)
            hear(config, point)
        return run.finish(curve_frame(curve))


def _config(agent: str | None, settings: Mapping[str, object], start: Run | None, domain: Domain) -> TrainingConfig:
    inherited = {}
    if start:
        sections = start.config.model_dump(include={"slotwise", "dqn", "acer", "tam"})
        inherited = {f"{part}.{name}": value for part, values in sections.items() for name, value in values.items()}
        inherited |= {} if agent else start.config.model_dump(include={"view", "learner", "mask"})
        if start.config.offline:
            inherited["dqn.learning_rate"] = _RATE_AFTER_OFFLINE
        agent = agent or start.config.agent.replace("bc", "dqn")
    require(agent != "bc", "bc: cloning learns from logs; give --offline LOGS")
    config = resolve_config(agent, inherited | dict(settings), domain)
    require(config.offline is None, "settings: offline.* needs --offline LOGS")
    return config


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
    simulator = loaded.simulator(domain, noise)
    return evaluate_policy(simulator, loaded.agent_for(simulator).policy, seed, dialogues)
