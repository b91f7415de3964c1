"""`auditor train` and `auditor evaluate`"""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import auditor
from auditor.core.errors import require

from . import options
from .console import finish, plain, working
from .figures import columns, percent, performance_line

if TYPE_CHECKING:
    from auditor.learning.config import TrainingConfig
    from auditor.learning.online import CurvePoint

commands = Typer()
_CURVE_WIDTH, _CURVE_HEIGHT = 60, 6


@commands.command()
def train(
    agent: Annotated[
        str | None, Option(help="dqn, ddr-ig, ddr-se, her or lcpo. Default: the best.", metavar="NAME")
    ] = None,
    domain: options.Domain = None,
    epochs: Annotated[int, Option(help="Training dialogues, after the warm start.", metavar="N")] = 500,
    noise: options.Noise = None,
    seed: options.Seed = 0,
    settings: Annotated[
        list[str] | None, Option("--set", help="Change a setting, as in dqn.batch_size=32.", metavar="KEY=VALUE")
    ] = None,
    out: Annotated[Path | None, Option(help="The run folder. Default: a new one under runs/.", metavar="RUN")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Train a policy against a simulated user."""
    curve: list[CurvePoint] = []
    with working() as status:

        def show(config: "TrainingConfig", point: "CurvePoint") -> None:
            curve.append(point)
            status.show(_learning_curve(config, curve))

        run = auditor.train(
            agent,
            domain=domain,
            epochs=epochs,
            noise=noise or 0.0,
            seed=seed,
            settings=dict(map(_setting, settings or [])),
            out=out,
            overwrite=overwrite,
            on_progress=show,
        )
        config, last, ceiling = run.config, curve[-1], run.domain.ceiling
    values = asdict(last.performance) | {
        "agent": config.agent,
        "domain": run.domain.name,
        "ceiling": ceiling,
        "training_dialogues": last.epoch,
        "warm_start_dialogues": config.warm_start,
        "simulator_turns": last.simulator_turns,
        "rescues": last.rescues,
        "out": run.folder,
    }
    lines = [
        _learning_curve(config, curve),
        f"That is unassisted, over {last.performance.dialogues:,} dialogues; the ceiling is {percent(ceiling or 0)}.",
        f"It took {config.warm_start:,} + {last.epoch:,} dialogues, {last.simulator_turns:,} system turns "
        f"and {last.rescues:,} rescues.",
        plain(f"Saved in {run.folder}."),
    ]
    finish(as_json, values, lambda: "\n".join(lines))


@commands.command()
def evaluate(
    run: Annotated[Path, Argument(help="A folder that `train` wrote.")],
    dialogues: options.Dialogues = 1000,
    domain: options.Domain = None,
    noise: options.Noise = None,
    seed: Annotated[int | None, Option(help="Default: the run's.")] = None,
    as_json: options.Json = False,
) -> None:
    """Measure a trained policy, unassisted."""
    with working():
        played = auditor.evaluate(run, dialogues, domain=domain, noise=noise, seed=seed)
    finish(as_json, asdict(played), lambda: f"{played.dialogues:,} dialogues, unassisted.\n{performance_line(played)}")


def _setting(assignment: str) -> tuple[str, object]:
    key, equals, value = assignment.partition("=")
    require(equals, f"--set {assignment}: expected KEY=VALUE")
    with suppress(ValueError):
        return key.strip(), json.loads(value)
    return key.strip(), value


def _learning_curve(config: "TrainingConfig", curve: "list[CurvePoint]") -> str:
    success, latest = [], 0
    for column in range(_CURVE_WIDTH):
        epoch = config.epochs * column / (_CURVE_WIDTH - 1)
        while latest + 1 < len(curve) and curve[latest + 1].epoch <= epoch:
            latest += 1
        success.append(curve[latest].performance.success if epoch <= curve[-1].epoch else 0)
    labels = ["100%", *[""] * (_CURVE_HEIGHT - 2), "0%"]
    chart = [f"{label:>4} │{line}" for label, line in zip(labels, columns(success, _CURVE_HEIGHT), strict=True)]
    axis = f"      0{f'epoch {config.epochs:,}':>{_CURVE_WIDTH - 1}}"
    title = f"Success of {config.agent} until epoch {curve[-1].epoch:,}"
    return "\n".join([title, *chart, axis, performance_line(curve[-1].performance)])
