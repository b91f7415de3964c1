"""Training and evaluating policies, with a simulated user or from logs."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path

import msgspec
import polars as pl

from auditor.api.exports import domain_for, open_source
from auditor.core import progress
from auditor.core.errors import blaming, require
from auditor.core.folders import PathLike, require_writable
from auditor.domain.choosing import chosen_domain
from auditor.domain.domain import Domain, DomainLike, load_domain
from auditor.learning.agents.agent import Agent
from auditor.learning.config import TrainingConfig, resolve_config
from auditor.learning.estimates.agreement import compare
from auditor.learning.estimates.weighting import Estimate, estimate
from auditor.learning.offline import learn_offline
from auditor.learning.offline_config import continued_config, offline_config
from auditor.learning.offline_settings import OfflineSettings
from auditor.learning.online import CurvePoint, evaluate_policy, train_online
from auditor.learning.parts import Problem
from auditor.learning.runs.checkpoints import MetricRows
from auditor.learning.runs.resuming import Intention, LoggedInput, Request, find_earlier, given, making
from auditor.learning.runs.run import Run, load_run, record_of
from auditor.logs.discovery import LogsLike, as_paths
from auditor.logs.read_options import ReadOptions, passing_over
from auditor.simulation.kinds import make_simulator
from auditor.simulation.play import Performance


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
        return train_offline(
            logs.paths,
            reading=logs.reading,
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
    plan, hear = Intention(record=record_of(config, simulator, inputs)), on_progress or (lambda config, point: None)
    with making(out, overwrite, earlier, plan, simulator.domain, trained) as run:
        curve = run.checkpoints.track("curve", MetricRows()).rows
        for row in curve:
            hear(config, msgspec.convert(row, CurvePoint))
        for point in train_online(simulator, trained, config, run.checkpoints):
            curve.append(asdict(point))
            hear(config, point)
        return run.finish(pl.DataFrame(curve).unnest("performance"))


def _config(agent: str | None, settings: Mapping[str, object], start: Run | None, domain: Domain) -> TrainingConfig:
    require(agent != "bc", "bc: cloning learns from logs; give --offline LOGS")
    config = (
        continued_config(start.config, agent, settings, domain) if start else resolve_config(agent, settings, domain)
    )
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


def train_offline(
    logs: LogsLike,
    agent: str | None = None,
    *,
    db: PathLike | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
    noise: float | None = None,
    seed: int | None = None,
    settings: Mapping[str, object] | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> Run:
    """Learn a policy from `logs` with the default agent, conservative Q-learning or cloning (`bc`), and save the run.

    If the domain has goals, the run's metrics hold evaluations against its simulated user, at `noise`. Nothing is
    learned from those. `resume` is as in `train`.
    """
    chosen, reading = (
        chosen_domain(db, domain, reading.encoding if reading else None),
        passing_over(reading, db, domain),
    )
    settings = given(noise=noise, seed=seed) | dict(settings or {})
    # Whole paths, so that the run can be resumed from another folder.
    whole = replace(reading, not_logs=tuple(map(Path.absolute, reading.not_logs)))
    logged = LoggedInput(paths=[path.absolute() for path in as_paths(logs)], reading=whole)
    inputs = {"db" if db else "domain": chosen.digest} if chosen else {}
    earlier = find_earlier(out, Request(agent, settings, inputs, logged), overwrite) if resume else None
    if earlier:
        chosen, inputs = chosen or earlier.domain, earlier.record.inputs
    else:
        # Bad settings are refused before the logs are read, though only those say which preset applies.
        offline_config(agent, settings, None)
        if out is not None:
            require_writable(out, "run", overwrite)
    with open_source(logs, None, chosen, reading, for_training=True) as source:
        config = earlier.config if earlier else offline_config(agent, settings, source.domain)
        offline, source.simulator = config.offline or OfflineSettings(), source.simulator.viewed(config.view)
        inputs = inputs | {"offline": source.digest}
        if earlier:
            Request(agent, settings, inputs).require_same(earlier.folder, earlier.record)
        if isinstance(earlier, Run):
            return earlier
        trained = Agent(Problem.of(source.simulator), config)
        simulator = make_simulator(source.domain, config.noise, config.view) if source.domain.goals else None
        plan = Intention(record=record_of(config, source.simulator, inputs), logs=logged)
        with making(out, overwrite, earlier, plan, source.domain, trained) as run:
            metrics = run.checkpoints.track("metrics", MetricRows()).rows
            sizes = {"logged_dialogues": source.size.dialogues, **source.uptake.metrics()}
            for milestone in learn_offline(source, trained, config, offline, run.checkpoints):
                measured = dict.fromkeys(field.name for field in fields(Performance))
                if simulator:
                    played = evaluate_policy(simulator, trained.scores, config.seed, config.evaluation_dialogues)
                    measured = asdict(played)
                metrics.append({"updates": milestone.updates, **sizes, **milestone.experiences, **measured})
                progress.report("Learning from the logs", milestone.updates, offline.updates)
            return run.finish(pl.DataFrame(metrics))


def evaluate_offline(
    run: PathLike | Run,
    logs: LogsLike,
    *,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
) -> Estimate:
    """Estimate a policy's success, reward and turns from `logs`, with no simulator.

    With flexible users, its `success` is the share of resolved dialogues. Raises InputError where the logs
    show too little of what the policy does. `seed` draws the sample of large logs.
    """
    require(seed >= 0, f"seed must be at least 0, not {seed}")
    loaded = load_run(run)
    with open_source(logs, None, domain_for(loaded, None, domain), reading, view=loaded.config.view) as source:
        compared = compare(source, loaded.agent_for(source.simulator).policy, seed)
    return estimate(compared, source.simulator.failure_penalty, source.uptake)
