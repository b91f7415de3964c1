"""Experiences from logs, and offline updates beside d3rlpy's DiscreteCQL.

d3rlpy pins old packages, so give it a virtual environment of its own and name that Python in D3RLPY_PYTHON.
"""

import json
import math
import os
import subprocess
import time
from pathlib import Path

import numpy as np
from measuring import Figure, command

import auditor
from auditor.learning.offline_settings import OfflineSettings
from auditor.learning.online import evaluate_policy

SEEDS = range(3)


def figures(scratch, domain):
    length = auditor.simulate(scratch / "sample", 5000, domain=domain, epsilon=0.3).turns
    auditor.simulate(scratch / "large", math.ceil(1_005_000 / length), domain=domain, epsilon=0.3)
    cost = command("experiences", scratch / "large", "--out", scratch / "experiences", "--overwrite")
    yield Figure("`experiences`, 1M turns", cost.seconds, "s", at_most=10)
    if python := os.environ.get("D3RLPY_PYTHON"):
        ours, theirs = np.mean([side_by_side(scratch / str(seed), domain, python, seed) for seed in SEEDS], axis=0)
        yield Figure("Offline updates, with reading the log and evaluating", ours[0], "per CPU s")
        yield Figure("The same, over d3rlpy's DiscreteCQL", ours[0] / theirs[0], "times", at_least=2)
        yield Figure("Success of d3rlpy's policies, 3 seeds", theirs[1], "")
        yield Figure("Success of ours, on the same transitions", ours[1], "", at_least=round(theirs[1], 3))


def side_by_side(folder, domain, python, seed):
    """Both get the original transitions, one hidden layer of 80, and the same batch, rate, decay and discount."""
    settings = OfflineSettings()
    auditor.simulate(folder / "logs", 2000, domain=domain, epsilon=0.3, seed=seed)
    start = time.process_time()
    run = auditor.train_offline(folder / "logs", "dqn", seed=seed, out=folder / "run")
    ours = settings.updates / (time.process_time() - start), run.metrics["success"][-1]

    with auditor.api.exports.open_source(folder / "logs", None, None, None) as source:
        parts = [steps.experiences for _, steps in source.steps(seed)]
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._fields}
    np.savez(folder / "transitions.npz", **columns)
    options = json.dumps(
        settings.model_dump() | run.config.dqn.model_dump(include={"discount", "reward_scale"}) | {"seed": seed}
    )
    subprocess.run(
        [python, Path(__file__).with_name("peer_d3rlpy.py"), options], cwd=folder, check=True, capture_output=True
    )
    peer = np.load(folder / "peer.npz")

    def policy(features):
        return (
            np.maximum(np.minimum(features, 1) @ peer["arr_0"].T + peer["arr_1"], 0) @ peer["arr_2"].T + peer["arr_3"]
        )

    return ours, (float(peer["rate"]), evaluate_policy(run.simulator(), policy, seed, 1000).success)
