import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from careless import own_log
from conftest import ROOT
from making import RESTAURANTS, asks, domain_of, user

import auditor
from auditor.learning.estimates import risk
from auditor.learning.estimates.values import Transitions
from auditor.learning.losses.q_losses import conservative_loss

QUICK = {"offline.updates": 400, "evaluation_dialogues": 100}


def test_the_conservative_loss_by_hand():
    q_t = torch.tensor([[1.0, 3], [2, 6], [5, 5]]).log()
    loss = conservative_loss(q_t=q_t, action=torch.tensor([0, 1, 0]), weight=torch.tensor([1, 0.5, 0]))
    assert loss.item() == pytest.approx((np.log(4) + 0.5 * np.log(4 / 3)) / 3)


@pytest.mark.parametrize("agent", ["slotwise", "dqn", "ddr-ig", "ddr-se"])
def test_a_table_and_a_log_are_enough_to_learn_to_ask_first(agent, tmp_path):
    run = auditor.train_offline(
        own_log(tmp_path / "log.jsonl"),
        agent,
        domain=domain_of(),
        settings={"offline.updates": 100 if agent == "slotwise" else 1500},
        out=tmp_path / "run",
    )
    assert run.metrics["success"][-1] is None
    assistant, turns = auditor.Assistant(tmp_path / "run"), [user(food="thai") | {"request": ["name"]}]
    assert assistant.next_turn(turns)["request"] == ["area"]
    assert assistant.next_turn([*turns, asks("area"), user(area="west")])["inform"] == {"name": "Basil"}


def test_cloning_recovers_the_rule_policy_and_goes_on_online(cli):
    rule = auditor.simulate("logs", 500, domain="stays")
    settings = [f"--set={name}={value}" for name, value in QUICK.items()]
    cloned = cli("train", "--offline", "logs", "--agent", "bc", *settings, "--out", "run", "--json").json
    assert cloned["training_dialogues"] == 500
    assert auditor.simulate("again", 500, policy="run") == rule
    cli("train", "--init", "run", "--epochs", 0, "--set", "warm_start=0", "--out", "more")
    assert auditor.simulate("same", 500, policy="more") == rule
    assert auditor.load_run("more").config.dqn.learning_rate == 3e-5
    assert "--offline" in cli("train", "--agent", "bc").err
    assert "can't learn from logs" in cli("train", "--agent", "her", "--offline", "logs").err


def test_logs_of_several_stores_stream_through_a_small_replay(tmp_path):
    stores = [tmp_path / name for name in "ab"]
    for seed, store in enumerate(stores):
        auditor.simulate(store, 200, domain="stays", epsilon=0.2, seed=seed)
    settings = QUICK | {"offline.replay_capacity": 500}
    first, second = (auditor.train_offline(stores, settings=settings, out=tmp_path / name) for name in "xy")
    assert first.metrics.row(-1, named=True).items() >= {"updates": 400, "logged_dialogues": 400}.items()
    assert (first.folder / "weights.safetensors").read_bytes() == (second.folder / "weights.safetensors").read_bytes()


def two_step_task():
    """Action 0 leads to a state that succeeds 80% of the time, action 1 to one that succeeds 20% of the time."""
    chance = np.random.default_rng(0)
    first = chance.integers(2, size=2000)
    won = chance.random(2000) < np.where(first, 0.2, 0.8)
    states = np.eye(3, dtype=np.float32)
    dialogue = np.arange(2000).repeat(2)

    def steps(opening, closing):
        return np.stack([opening, closing], axis=1).reshape(4000, *opening.shape[1:])

    return Transitions(
        dialogue=dialogue,
        number=dialogue,
        features=steps(states[0 * first], states[1 + first]),
        action=steps(first, chance.integers(2, size=2000)),
        reward=steps(np.full(2000, -1), np.where(won, 60, -30)).astype(np.float32),
        next_features=steps(states[1 + first], states[0 * first]),
        terminal=steps(first < 0, first >= 0),
        success=steps(first < 0, won),
    )


def test_risk_finds_known_chances_of_failure(monkeypatch):
    monkeypatch.setattr(risk, "_SCHEDULE", risk._SCHEDULE._replace(updates=600))
    data = two_step_task()
    network = risk.fit_risk(data, data.number % 2, 2, 0)
    assert risk.risks(network, np.eye(3, dtype=np.float32)[1:], np.array([0, 1])).failure == pytest.approx(
        [0.2, 0.8], abs=0.1
    )
    assert risk.auroc(np.array([0.1, 0.4, 0.4, 0.9]), np.array([False, False, True, True])) == 3.5 / 4


def test_the_commands_that_need_no_simulator(cli, monkeypatch):
    monkeypatch.setattr(risk, "_SCHEDULE", risk._SCHEDULE._replace(updates=300))
    pl.DataFrame(RESTAURANTS).write_csv("table.csv")
    log, as_ddr = own_log(Path("log.jsonl")), ["--agent", "ddr-se", "--set", "offline.updates=1500"]
    report = cli("train", "--offline", log, "--db", "table.csv", *as_ddr, "--out", "run").out
    assert "evaluate RUN --offline" in " ".join(report.split())
    assert cli("evaluate", "run", "--offline", log, "--json").json["success"] > 0.9
    assert "no goals to simulate" in cli("evaluate", "run").err
    assert cli("risk", log, "--db", "table.csv", "--out", "risk", "--json").json["auroc"] > 0.5
    assert pl.read_parquet("risk/risk.parquet")["risk"].is_between(0, 1).all()


@pytest.mark.parametrize(("example", "expected"), [("use_policy.py", "system:"), ("guard.py", "no rows")])
def test_the_examples_run(example, expected, capsys):
    runpy.run_path(ROOT / "examples" / example, run_name="__main__")
    assert expected in capsys.readouterr().out
