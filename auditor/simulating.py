"""Writing logs of simulated dialogues."""

import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from auditor.core import progress
from auditor.core.errors import require
from auditor.core.folders import PathLike, writing
from auditor.domain.domain import DomainLike, load_domain
from auditor.logs.store import DOMAIN_FOLDER, write_shards
from auditor.logs.tables import Batch
from auditor.simulation.kinds import make_simulator
from auditor.simulation.play import Actor, Performance, Played, exploring, greedy, play_logged, scripted
from auditor.simulation.simulator import Policy, Simulator


def simulate(
    out: PathLike,
    dialogues: int = 1000,
    *,
    domain: DomainLike | None = None,
    policy: PathLike | Policy = "rule",
    epsilon: float = 0.0,
    noise: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Performance:
    """Play dialogues unassisted and store them, with their domain, in the folder `out`.

    `policy` is "rule" (the warm start), "script" (a strong goal-blind one), "random", a run's folder, or a function
    from features to scores; a share `epsilon` of its actions are random. `domain` and `noise` default to the run's,
    or else to the built-in domain and none.
    """
    require(dialogues >= 1, f"dialogues must be at least 1, not {dialogues}")
    require(0 <= epsilon <= 1, f"epsilon is a probability from 0 to 1, not {epsilon}")
    require(seed >= 0, f"seed must be at least 0, not {seed}")
    simulator, actor = _player(policy, domain, noise)
    epsilon = 1.0 if policy == "random" else epsilon
    actor = exploring(simulator, actor, epsilon)
    name = getattr(policy, "__name__", "function") if callable(policy) else Path(policy).name
    attributes = json.dumps({"policy": name, "epsilon": epsilon, "noise": simulator.noise, "seed": seed})
    outcomes: list[Played] = []

    def batches() -> Iterator[Batch]:
        for batch, played in play_logged(simulator, actor, seed, range(dialogues)):
            outcomes.append(played)
            progress.report("Simulating", int(batch.dialogues["position"][-1]), dialogues)
            yield batch._replace(dialogues=batch.dialogues.with_columns(attributes=pl.lit(attributes)))

    with writing(out, "logs", overwrite) as scratch:
        simulator.domain.save(scratch / DOMAIN_FOLDER)
        write_shards(scratch, batches())
    return Performance.of(outcomes)


def _player(policy: PathLike | Policy, domain: DomainLike | None, noise: float | None) -> tuple[Simulator, Actor]:
    if callable(policy) or policy in ("rule", "script", "random"):
        simulator = make_simulator(load_domain(domain), noise or 0.0)
        if callable(policy):
            return simulator, greedy(simulator, policy)
        return simulator, scripted(simulator) if policy == "script" else simulator.rule_actions
    require(Path(policy).exists(), f"{policy}: no such policy; choose rule, script, random or a run's folder")
    from auditor.learning.runs import load_run  # Scripted policies don't wait for torch.

    run = load_run(policy)
    simulator = run.simulator(domain, noise)
    return simulator, greedy(simulator, run.policy)
