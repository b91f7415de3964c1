"""Play multi-domain runs against ConvLab-3's agenda user, beside its rule policy; see docs/research/convlab.md.

python benchmarks/convlab_results.py CHECKOUT 'runs/default-{seed}' 'runs/bc-{seed}' --python CONVLAB_PYTHON
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import polars as pl

import auditor
from auditor.core.errors import require
from auditor.experiments.statistics import estimates

RULE, RANDOM = "ConvLab's rule policy", "random actions"


@contextmanager
def convlab(checkout: Path, python: str, *options: str) -> Iterator[subprocess.Popen]:
    """It works in a scratch folder, since its tracker leaves log files."""
    require((checkout / "convlab" / "dialog_agent").is_dir(), f"{checkout}: not a checkout of ConvLab-3")
    paths = filter(None, [str(checkout.resolve()), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONHASHSEED": "0"}
    script = Path(__file__).resolve().with_name("convlab_sessions.py")
    command = [Path(python).absolute() if os.sep in python else python, script, *options]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with TemporaryDirectory() as scratch, subprocess.Popen(command, cwd=scratch, env=environment, **pipes) as process:
        yield process


def play(process: subprocess.Popen, policy: auditor.ConvLabPolicy | None, seed: int, dialogues: int) -> Iterator[dict]:
    """With no policy, ConvLab's own. A seed gives every policy the same goals."""
    print(json.dumps({"by_rule": policy is None, "seed": seed, "dialogues": dialogues}), file=process.stdin)
    for _ in range(dialogues):
        while "state" in (message := _receive(process)):
            if message["is_new"]:
                policy.init_session()
            print(json.dumps(policy.predict(message["state"])), file=process.stdin)
        yield message


def _receive(process: subprocess.Popen) -> dict:
    line = process.stdout.readline()
    require(line, "ConvLab stopped, with the error above; --python must name a Python that has what it imports")
    return json.loads(line)


def remembering(run: auditor.Run) -> auditor.ConvLabPolicy:
    """A greedy policy gives the same scores for the same features, and most features come again."""
    scores = lru_cache(None)(lambda features: run.policy(np.frombuffer(features, np.float32)[None]))
    return _with_policy(run, lambda features: scores(features.tobytes()))


def at_random(run: auditor.Run, seed: int) -> auditor.ConvLabPolicy:
    """What the assistant's tracker and checks achieve with nothing learned."""
    chance = np.random.default_rng(seed)
    return _with_policy(run, lambda _: chance.random((1, len(run.record.actions))))


def _with_policy(run: auditor.Run, policy) -> auditor.ConvLabPolicy:
    return auditor.ConvLabPolicy(replace(run, agent=SimpleNamespace(policy=policy)))


def outcomes(arguments: argparse.Namespace) -> Iterator[dict]:
    runs = {(name, seed): name.replace("{seed}", str(seed)) for name in arguments.runs for seed in arguments.seeds}
    loaded = {folder: auditor.load_run(folder) for folder in runs.values()}
    with convlab(arguments.checkout, arguments.python) as process:
        for seed in arguments.seeds:
            policies = {name: remembering(loaded[runs[name, seed]]) for name in arguments.runs} | {RULE: None}
            if arguments.random:
                policies[RANDOM] = at_random(loaded[runs[arguments.runs[0], seed]], seed)
            for name, policy in policies.items():
                for outcome in play(process, policy, seed, arguments.dialogues):
                    yield {"policy": name, "seed": seed} | outcome


def report(played: pl.DataFrame) -> str:
    by_seed = played.group_by("policy", "seed", maintain_order=True).mean()
    lines = ["| Policy | Strict success | By seed | Exchanges |", "|---|---|---|---|"]
    for row in estimates(by_seed, ["policy"], ["success", "exchanges"]).iter_rows(named=True):
        margin = "" if row["success_margin"] is None else f" ±{row['success_margin']:.3f}"
        each = " ".join(f"{own:.3f}" for own in by_seed.filter(policy=row["policy"])["success"])
        lines.append(f"| {row['policy']} | {row['success']:.3f}{margin} | {each} | {row['exchanges']:.1f} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="of ConvLab-3")
    parser.add_argument("runs", nargs="+", help="run folders; {seed} in a name stands for each seed")
    parser.add_argument("--python", default=sys.executable, help="the one that has ConvLab's dependencies")
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(5)))
    parser.add_argument("--dialogues", type=int, default=1000, help="for each policy and seed")
    parser.add_argument("--random", action="store_true", help="also play random actions, as a control")
    parser.add_argument("--failures", type=argparse.FileType("w"), help="a file for the failed dialogues, a line each")
    arguments, played = parser.parse_args(), []
    if arguments.dialogues < 1 or min(arguments.seeds) < 0 or len(set(arguments.seeds)) < len(arguments.seeds):
        parser.error("give at least one dialogue, and different seeds from 0")
    try:
        for outcome in outcomes(arguments):
            played.append({key: outcome[key] for key in ("policy", "seed", "success", "exchanges")})
            if arguments.failures and not outcome["success"]:
                print(json.dumps(outcome), file=arguments.failures, flush=True)
    except (auditor.InputError, OSError) as error:
        parser.exit(2, f"{error}\n")
    print(report(pl.DataFrame(played)))


if __name__ == "__main__":
    main()
