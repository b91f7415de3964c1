"""`auditor train` and `auditor evaluate`"""

import json
import math
import sys
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import auditor
from auditor.core.errors import require
from auditor.logs.read_options import ReadOptions

from . import options
from .console import finish, plain, working
from .figures import columns, counted, percent, performance_line
from .log_flags import reads_logs

if TYPE_CHECKING:
    from auditor.learning.config import TrainingConfig
    from auditor.learning.estimates.weighting import Estimate
    from auditor.learning.online import CurvePoint
    from auditor.learning.runs.run import Run
    from auditor.simulation.play import Performance

    Scripts = dict[str, Performance]

commands = Typer()
Offline = Annotated[list[Path] | None, Option(help="Use these logs, and no simulated user.", metavar="LOGS")]
_CURVE_WIDTH, _CURVE_HEIGHT = 60, 6
_GOALS = {
    True: "It is evaluated on goals that it was trained on.",
    False: "It is evaluated on goals that were held out of its training.",
    None: "It may have been trained on the goals that it is evaluated on.",
}


@commands.command()
@reads_logs
def train(
    reading: ReadOptions,
    agent: Annotated[
        str | None,
        Option(
            help="slotwise (default), ddr-se, ddr-ig, dqn; online only: her, lcpo, acer, tam; offline only: bc.",
            metavar="NAME",
        ),
    ] = None,
    domain: options.Domain = None,
    offline: Offline = None,
    db: options.Db = None,
    init: Annotated[Path | None, Option(help="Go on online from this run's weights.", metavar="RUN")] = None,
    epochs: Annotated[
        int | None, Option(help="Training dialogues. Default: the agent's in this domain.", metavar="N")
    ] = None,
    noise: options.Noise = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same result. Default: 0.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", help="Change a setting, as in dqn.batch_size=32.", metavar="KEY=VALUE")
    ] = None,
    out: Annotated[Path | None, Option(help="The run folder. Default: a new one under runs/.", metavar="RUN")] = None,
    overwrite: options.Overwrite = False,
    resume: Annotated[
        bool, Option("--resume", help="Go on with the interrupted run in --out, or the latest under runs/.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Train a policy, against a simulated user or from logs."""
    changed = {key: _setting(value) for key, value in options.assignments("--set", settings).items()}
    if offline:
        require(epochs is None and init is None, "--offline takes no --epochs or --init; see --set offline.updates=N")
        with working():
            run = auditor.train_offline(
                offline,
                agent,
                db=db,
                domain=domain,
                reading=reading,
                noise=noise,
                seed=seed,
                settings=changed,
                out=out,
                overwrite=overwrite,
                resume=resume,
            )
    else:
        require(db is None, "--db needs --offline; online training needs a --domain with goals")
        curve: list[tuple[int, float]] = []
        with working() as status:

            def show(config: "TrainingConfig", point: "CurvePoint") -> None:
                curve.append((point.epoch, point.performance.resolved))
                status.show(_learning_curve(config, curve, asdict(point.performance)))

            run = auditor.train(
                agent,
                domain=domain,
                epochs=epochs,
                noise=noise,
                seed=seed,
                settings=changed,
                init=init,
                out=out,
                overwrite=overwrite,
                resume=resume,
                on_progress=show,
            )
    if resume and not run.resumed:
        print("There was no checkpoint, so training began at the start.", file=sys.stderr)
    (_finish_offline if run.config.offline else _finish_online)(run, as_json)


def _finish_online(run: "Run", as_json: bool) -> None:
    from auditor.simulation import play  # Too slow to load for --help.

    config, last, ceiling = run.config, run.metrics.row(-1, named=True), run.domain.ceiling
    values = {field.name: last[field.name] for field in fields(play.Performance)} | {
        "agent": config.agent,
        "domain": run.domain.name,
        "ceiling": ceiling,
        "trained_on_goals": (trained := run.trained_on_goals()),
        "training_dialogues": last["epoch"],
        "warm_start_dialogues": config.warm_start,
        "simulator_turns": last["simulator_turns"],
        "rescues": last["rescues"],
        "out": run.folder,
    }
    flexible = run.domain.has_flexible_users
    with working():
        scripts = run.scripts(last["dialogues"]) if flexible else {}
    limit = "" if ceiling is None or flexible else f"; the ceiling is {percent(ceiling)}"
    warm_start = f"{config.warm_start:,} + " if config.warm_start else ""
    rescues = f" and {last['rescues']:,} rescues" if config.rescue else ""
    lines = [
        _learning_curve(config, run.metrics.select("epoch", "resolved").rows(), last, flexible),
        f"That is unassisted, over {last['dialogues']:,} dialogues{limit}.",
        *_script_lines(scripts),
        _GOALS[trained],
        f"It took {warm_start}{last['epoch']:,} dialogues, {last['simulator_turns']:,} system turns{rescues}.",
        plain(f"Saved in {run.folder}."),
    ]
    finish(as_json, values | _script_values(scripts), lambda: "\n".join(lines))


def _script_lines(scripts: "Scripts") -> list[str]:
    return [
        f"The script {name}: resolved {percent(own.resolved)}, reward {own.reward:.1f}, {own.turns:.1f} turns."
        for name, own in scripts.items()
    ]


def _script_values(scripts: "Scripts") -> dict[str, object]:
    return {"scripts": {name: asdict(own) for name, own in scripts.items()}} if scripts else {}


def _finish_offline(run: "Run", as_json: bool) -> None:
    last = run.metrics.row(-1, named=True)
    values = last | {
        "agent": run.config.agent,
        "domain": run.domain.name,
        "training_dialogues": last["logged_dialogues"],
        "trained_on_goals": (trained := run.trained_on_goals()),
    }
    lines = [f"Learned from {last['logged_dialogues']:,} logged dialogues."]
    if run.config.rescue:
        lines.append(
            f"They gave {last['warning']:,} warnings and {last['rescue']:,} rescues. Of the rescues' replies, "
            f"{last['estimated']:,} were estimated from the log, and {last['simulated']:,} came from the simulator."
        )
    lines += map(plain, last.get("logs_report", "").splitlines())
    if last["success"] is None:
        lines.append(
            "The domain has no simulated user. To judge the policy, log some of its own dialogues for "
            "`auditor evaluate RUN --offline LOGS`."
        )
    else:
        lines.append(f"Unassisted, over {last['dialogues']:,} simulated dialogues: {performance_line(last)}")
        lines.append(_GOALS[trained])
    finish(as_json, values | {"out": run.folder}, lambda: "\n".join([*lines, plain(f"Saved in {run.folder}.")]))


@commands.command()
@reads_logs
def evaluate(
    run: Annotated[Path, Argument(help="A folder that `train` wrote.")],
    reading: ReadOptions,
    dialogues: options.Dialogues = 1000,
    offline: Offline = None,
    domain: options.Domain = None,
    noise: options.Noise = None,
    seed: Annotated[int | None, Option(help="Default: the run's.")] = None,
    as_json: options.Json = False,
) -> None:
    """Measure a trained policy unassisted, or estimate it from logs."""
    if offline:
        require(noise is None, "--offline takes no --noise; the logs have their own")
        with working():
            loaded = auditor.load_run(run)
            estimate = auditor.evaluate_offline(loaded, offline, domain=domain, reading=reading, seed=seed or 0)
        finish(as_json, asdict(estimate), lambda: _estimate_lines(estimate, loaded.domain.has_flexible_users))
        return
    with working():
        loaded, judging = auditor.load_run(run), auditor.load_domain(domain) if domain else None
        played = auditor.evaluate(loaded, dialogues, domain=judging, noise=noise, seed=seed)
        trained = loaded.trained_on_goals(judging)
        flexible = (judging or loaded.domain).has_flexible_users
        scripts = loaded.scripts(dialogues, judging, noise, seed) if flexible else {}
    lines = [f"{played.dialogues:,} dialogues, unassisted.", performance_line(asdict(played), flexible)]
    values = asdict(played) | {"trained_on_goals": trained} | _script_values(scripts)
    finish(as_json, values, lambda: "\n".join([*lines, *_script_lines(scripts), _GOALS[trained]]))


def _estimate_lines(estimate: "Estimate", flexible: bool) -> str:
    success, reward, turns = estimate.success_interval, estimate.reward_interval, estimate.turns_interval
    lines = [
        f"Estimated from {counted(estimate.dialogues, 'logged dialogue')}, with 95% intervals.",
        f"{'Resolved' if flexible else 'Success'} {percent(estimate.success)} "
        f"({math.floor(100 * success[0])} to {math.ceil(100 * success[1])}), "
        f"reward {estimate.reward:.1f} ({reward[0]:.1f} to {reward[1]:.1f}), "
        f"{estimate.turns:.1f} turns ({turns[0]:.1f} to {turns[1]:.1f}).",
        f"The policy would take {percent(estimate.agreement)} of the logged actions, and all of them in "
        f"{counted(estimate.followed_dialogues, 'dialogue')}.",
        *map(plain, estimate.uptake.lines()),
    ]
    if estimate.cut_dialogues:
        lines.append(
            f"In {counted(estimate.cut_dialogues, 'dialogue')} the comparison stops at a turn that is not just one "
            "action, and the intervals allow for that."
        )
    if estimate.unsupported:
        lines.append(
            f"The logs don't show how {percent(estimate.unsupported)} of its dialogues would end, so the intervals "
            "allow those any outcome."
        )
    return "\n".join(lines)


def _setting(value: str) -> object:
    with suppress(ValueError):
        return json.loads(value)
    return value


def _learning_curve(
    config: "TrainingConfig", curve: list[tuple[int, float]], last: dict[str, Any], flexible: bool = False
) -> str:
    """Of each epoch's share of resolved dialogues, above the `last` evaluation."""
    success, latest = [], 0
    for column in range(_CURVE_WIDTH):
        epoch = config.epochs * column / (_CURVE_WIDTH - 1)
        while latest + 1 < len(curve) and curve[latest + 1][0] <= epoch:
            latest += 1
        success.append(curve[latest][1] if epoch <= curve[-1][0] else 0)
    labels = ["100%", *[""] * (_CURVE_HEIGHT - 2), "0%"]
    chart = [f"{label:>4} │{line}" for label, line in zip(labels, columns(success, _CURVE_HEIGHT), strict=True)]
    axis = f"      0{f'epoch {config.epochs:,}':>{_CURVE_WIDTH - 1}}"
    measure = "Resolved by" if flexible or last["resolved"] > last["success"] else "Success of"
    title = f"{measure} {config.agent} until epoch {curve[-1][0]:,}"
    return "\n".join([title, *chart, axis, performance_line(last, flexible)])
