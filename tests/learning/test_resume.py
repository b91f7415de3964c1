import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from careless import own_log
from making import RESTAURANTS, contents

import auditor
from auditor import InputError
from auditor.experiences import scripts
from auditor.learning.config import LEARNERS, PRESETS
from auditor.learning.networks.stateful import Stateful
from auditor.learning.parts import Learner
from auditor.learning.runs import checkpoints
from auditor.simulation.play import best_actions

QUICK = {"warm_start": 5, "evaluation_dialogues": 20, "evaluate_every": 7}
VARIANTS = {
    f"dqn.{name}": True for name in ("double", "dueling", "distributional", "noisy", "prioritised", "curiosity")
}
OFFLINE = {"offline.updates": 60, "evaluation_dialogues": 20}


@pytest.fixture
def interrupted(monkeypatch):
    """Calls a function, and presses Ctrl-C `later` chances after a checkpoint at the loop's chance number `at`."""

    def call(train, at, later=2):
        offer, chances = checkpoints.Checkpoints.offer, iter(range(10**9))

        def offer_once(self):
            chance = next(chances)
            if chance == at + later:
                raise KeyboardInterrupt
            self._due = 0 if chance == at else np.inf
            offer(self)

        with monkeypatch.context() as patch:
            patch.setattr(checkpoints.Checkpoints, "offer", offer_once)
            with pytest.raises(KeyboardInterrupt):
                train()

    return call


def assert_same(run, other):
    assert (run.digest, run.record) == (other.digest, other.record)
    assert run.metrics.equals(other.metrics)
    assert contents(run.folder).keys() == contents(other.folder).keys()


@pytest.mark.parametrize(
    ("agent", "settings"),
    [*((agent, {}) for agent in PRESETS), ("ddr-se", VARIANTS), ("slotwise", {"learner": "slotwise"})],
)
def test_a_twice_resumed_run_equals_an_unbroken_one(agent, settings, interrupted, tmp_path):
    train = partial(auditor.train, agent, domain="stays", epochs=40, seed=3, noise=0.1, settings=QUICK | settings)
    interrupted(partial(train, out=tmp_path / "run"), at=3)
    interrupted(partial(train, out=tmp_path / "run", resume=True), at=24)
    heard = []
    resumed = auditor.train(out=tmp_path / "run", resume=True, on_progress=lambda _, point: heard.append(point.epoch))
    assert resumed.resumed
    assert heard == resumed.metrics["epoch"].to_list()
    assert_same(resumed, train(out=tmp_path / "unbroken"))


@pytest.mark.parametrize(
    ("agent", "settings"),
    [
        ("ddr-se", {"offline.batch_size": 64}),
        ("bc", {"offline.batch_size": 64}),
        ("slotwise", {"planner.updates": 1, "planner.rehearsed": 10}),
        ("slotwise", {"slotwise.updates": 1, "slotwise.replay_capacity": 100}),
    ],
)
def test_learning_from_logs_resumes_from_any_folder(agent, settings, interrupted, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(scripts, "_CHUNK_ROWS", 300)
    own_log(tmp_path / "log.jsonl", 200)
    pl.DataFrame(RESTAURANTS).write_csv("table.csv")
    train = partial(auditor.train_offline, "log.jsonl", agent, db="table.csv", settings=OFFLINE | settings)
    unbroken = train(out=tmp_path / "unbroken")
    interrupted(partial(train, out="run"), at=7)
    interrupted(partial(train, out="run", resume=True), at=30)
    own_log(tmp_path / "log.jsonl", 201)
    with pytest.raises(InputError, match="its --offline was different"):
        train(out="run", resume=True)
    own_log(tmp_path / "log.jsonl", 200)
    monkeypatch.chdir(tmp_path / "unbroken")
    resumed = auditor.train(out=tmp_path / "run", resume=True)
    assert resumed.resumed
    assert_same(resumed, unbroken)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_process_resumes(ending, cli, tmp_path):
    command = [
        "train",
        "--domain",
        "stays",
        "--agent",
        "her",
        "--epochs",
        "150",
        "--set",
        "evaluation_dialogues=20",
        "--json",
        "--out",
    ]
    # It saves all the time, so the signal is likely to come in the middle of a checkpoint.
    eager = "import auditor.learning.runs.checkpoints as c, auditor.cli.main as m; c.PERIOD = c.PATIENCE = 0; m.main()"
    with subprocess.Popen([sys.executable, "-c", eager, *command, "run"]) as process:
        while not Path("run/.unfinished-run/state.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.01)
        assert "another process is writing" in cli(*command, "run", "--resume").err
        process.send_signal(ending)
    assert "has not finished" in cli("evaluate", "run").err
    assert "go on with --resume" in cli(*command, "run").err
    resumed, unbroken = cli(*command, "run", "--resume"), cli(*command, "unbroken", "--resume")
    assert (resumed.err, "no checkpoint" in unbroken.err) == ("", True)
    assert resumed.json | {"out": "unbroken"} == unbroken.json == cli(*command, "unbroken", "--resume").json
    assert_same(auditor.load_run("run"), auditor.load_run("unbroken"))


def test_other_settings_are_refused_and_an_earlier_run_stays_until_the_end(interrupted, tmp_path):
    train = partial(auditor.train, domain="stays", epochs=10, settings=QUICK, out=tmp_path / "run")
    first = train("dqn")
    with pytest.raises(InputError, match="its seed is 0, not 1"):
        train("dqn", seed=1, resume=True)
    interrupted(partial(train, "her", seed=1, overwrite=True), at=8)
    before = contents(tmp_path)
    other = auditor.load_domain("stays")
    other.goals.pop()
    for changes, cause in [
        ({"agent": "dqn"}, "its agent is her, not dqn"),
        ({"epochs": 11}, "its epochs is 10, not 11"),
        ({"settings": {"dqn.double": True}}, "its dqn.double is False, not True"),
        ({"domain": other}, "its --domain was different"),
        ({"init": first}, "its --init was different"),
    ]:
        with pytest.raises(InputError, match=cause):
            train(resume=True, **changes)
    assert contents(tmp_path) == before
    assert auditor.load_run(tmp_path / "run").digest == first.digest
    assert_same(train(domain="stays", resume=True), train("her", seed=1, out=tmp_path / "unbroken"))


def test_without_out_the_latest_run_that_fits_resumes_even_before_a_checkpoint(interrupted, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    train = partial(auditor.train, "dqn", domain="stays", epochs=10, settings=QUICK)
    start = train(seed=5, out="start")
    unbroken = train(seed=1, init=start, out="unbroken")
    interrupted(partial(train, seed=1, init=start), at=-1)
    interrupted(partial(train, seed=2), at=8)
    shutil.rmtree("start")
    assert train(seed=3, resume=True).folder == Path("runs/dqn-stays-3")
    assert_same(train(seed=1, resume=True), unbroken)
    assert auditor.train(resume=True).config.seed == 2


def wandering(simulator, choose):
    random, calls = np.random.default_rng(0), 0

    def rescue(setback):
        nonlocal calls
        calls += 1
        return (random.integers(100, size=len(setback.rows)) + calls) % len(simulator.actions)

    return rescue


def guessing(simulator, choose):
    """A closure over a layer that never changes."""
    layer = torch.nn.Linear(len(simulator.features), len(simulator.actions))
    return lambda setback: best_actions(layer(torch.tensor(setback.features)).detach().numpy(), setback.banned)


class Drifting(torch.nn.Module):
    """A rescue that learns, with torch's own layers, optimiser and random numbers."""

    def __init__(self, simulator, choose=None):
        super().__init__()
        self.layer = torch.nn.Linear(len(simulator.features), len(simulator.actions))
        self.optimiser = torch.optim.Adam(self.parameters(), 0.1)
        self.calls = np.int32(0)

    def forward(self, setback):
        self.calls += 1
        scores = self.layer(torch.tensor(setback.features))
        self.optimiser.zero_grad()
        (scores - self.calls * torch.randn_like(scores)).square().sum().backward()
        self.optimiser.step()
        return best_actions(scores.detach().numpy(), setback.banned)


@pytest.mark.parametrize("plugin", ["guessing", "Drifting"])
def test_a_plug_in_keeps_its_state_but_must_be_named_again(plugin, interrupted, tmp_path):
    train = partial(
        auditor.train, "dqn", domain="stays", epochs=40, settings=QUICK | {"rescue": f"{__name__}:{plugin}"}
    )
    interrupted(partial(train, out=tmp_path / "run"), at=25)
    with pytest.raises(InputError, match="if you trust it, add --set rescue="):
        auditor.train(out=tmp_path / "run", resume=True)
    resumed = train(out=tmp_path / "run", resume=True)
    assert resumed.resumed
    assert 0 < resumed.metrics["rescues"][2] < resumed.metrics["rescues"][-1]
    assert_same(resumed, train(out=tmp_path / "unbroken"))


def test_a_plug_in_that_changes_without_a_state_dict_is_trained_again(interrupted, tmp_path):
    train = partial(
        auditor.train, "dqn", domain="stays", epochs=40, settings=QUICK | {"rescue": f"{__name__}:wandering"}
    )
    with pytest.warns(UserWarning, match="the rescue changes as it runs, and has no state_dict"):
        interrupted(partial(train, out=tmp_path / "run"), at=25)
    assert_same(train(out=tmp_path / "run", resume=True), train(out=tmp_path / "unbroken"))


class Bandit(Learner):
    def __init__(self, problem, config, mask):
        super().__init__()
        self.network = torch.nn.Linear(len(problem.features), len(problem.actions))
        self.optimiser = torch.optim.RMSprop(self.network.parameters())

    def scores(self, features):
        return self.network(torch.tensor(features)).detach().numpy()

    def choose(self, features, banned):
        return best_actions(self.scores(features) + torch.rand(1, self.network.out_features).numpy(), banned)

    def remember(self, experiences):
        self.optimiser.zero_grad()
        taken = self.network(torch.tensor(experiences.features))[0, experiences.action]
        (taken - torch.tensor(experiences.reward)).square().sum().backward()
        self.optimiser.step()


def test_a_learner_in_plain_torch_resumes_and_leaves_the_callers_generator_alone(interrupted, monkeypatch, tmp_path):
    monkeypatch.setitem(LEARNERS, "bandit", f"{__name__}:Bandit")
    train, before = (
        partial(auditor.train, "dqn", domain="stays", epochs=20, settings=QUICK | {"learner": "bandit"}),
        torch.get_rng_state(),
    )
    interrupted(partial(train, out=tmp_path / "run"), at=15)
    resumed = train(out=tmp_path / "run", resume=True)
    assert resumed.resumed
    assert_same(resumed, train(out=tmp_path / "unbroken"))
    assert torch.get_rng_state().equal(before)


def test_a_damaged_checkpoint_is_refused(interrupted, tmp_path):
    train = partial(auditor.train, domain="stays", epochs=5, settings=QUICK, out=tmp_path)
    interrupted(train, at=4)
    state = tmp_path / ".unfinished-run" / "state.safetensors"
    whole = state.read_bytes()
    for damaged in (whole[:-1], whole[:-9] + b"!" + whole[-8:]):
        state.write_bytes(damaged)
        with pytest.raises(InputError, match="start anew with --overwrite"):
            train(resume=True)
    assert not train(overwrite=True).resumed


def test_state_that_would_come_back_changed_stops_the_checkpoints(monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoints, "PERIOD", 0)
    saving = checkpoints.Checkpoints(tmp_path / "state")
    saving.track("part", Stateful()).tried = {1, 2}
    with pytest.warns(UserWarning, match="tried is a set"):
        saving.offer()
    assert not (tmp_path / "state").exists()
