import json

import numpy as np
import pytest
from cars import car_rows, cars, fits
from making import user

import auditor
from auditor.api.exports import open_source
from auditor.experiences.transitions import WARNING, Experiences, OnlineRescueSettings
from auditor.learning.agents.hang_ups import HangUpModel
from auditor.learning.rounds import play_round
from auditor.learning.runs import checkpoints
from auditor.simulation.kinds import make_simulator
from auditor.simulation.play import exploring
from auditor.simulation.state import ONGOING, OUTCOME

QUICK = {"evaluation_dialogues": 50}


@pytest.fixture(scope="module")
def domain(tmp_path_factory):
    return cars(tmp_path_factory.mktemp("cars"), count=2000)


@pytest.fixture(scope="module")
def run(domain, tmp_path_factory):
    return auditor.train(domain=domain, settings=QUICK, out=tmp_path_factory.mktemp("run") / "run")


def test_the_default_agent_learns_to_beat_both_scripts(run):
    agent, scripts = auditor.evaluate(run, 4000), run.scripts(4000)
    assert run.config.warm_start == 0
    assert run.trained_on_goals() is False
    assert agent.reward > max(script.reward for script in scripts.values())
    assert agent.turns < 0.7 * scripts["entropy"].turns
    assert agent.resolved > agent.success


@pytest.mark.parametrize("agent", ["ddr-ig", "ddr-se", "tam", "her"])
def test_the_papers_agents_train_here(cli, domain, agent, tmp_path):
    domain.save(tmp_path / "cars")
    report = cli("train", "--domain", "cars", "--agent", agent, "--epochs", 40, "--out", "run", "--json").json
    assert (report["rescues"] > 0) == agent.startswith("ddr")
    assert report["resolved"] >= report["success"]
    assert report["scripts"].keys() == {"entropy", "offer"}
    assert cli("evaluate", "run").out.splitlines()[1].startswith("Resolved")


def test_a_round_is_its_dialogues_played_one_by_one(domain):
    simulator = make_simulator(domain, 0.2)

    def played(first, count):
        states, warnings = simulator.start(0, "training", first, count), []
        actor = exploring(simulator, simulator.rule_actions, 0.3)
        episodes = play_round(
            simulator,
            states,
            lambda rows, _: actor(states, rows),
            lambda setback: simulator.gain_actions(setback.states, setback.rows, setback.banned),
            OnlineRescueSettings(),
            lambda taken_back, _: warnings.extend(kind for tried in taken_back for kind in tried.kind),
        )
        assert warnings == [WARNING] * sum(episode.rescues for episode in episodes)
        return episodes

    together = played(0, 60)
    assert sum(episode.rescues for episode in together) > 10
    for number, (dialogue, rescues) in enumerate(together):
        (alone,) = played(number, 1)
        assert rescues == alone.rescues
        assert all(map(np.array_equal, [*dialogue.turns, dialogue.states], [*alone[0].turns, alone[0].states]))


def test_hang_ups_are_counted_by_the_kind_of_exchange():
    def turns(*steps):
        kinds, rewards = zip(*steps, strict=True)
        after, rewards = np.eye(3, dtype=np.float32)[list(kinds)], np.array(rewards, np.float32)
        return Experiences(np.zeros(len(steps)), after, np.zeros(len(steps)), rewards, after, rewards != -1)

    model = HangUpModel(["last_offer", "last_request", "turn"])
    model.note(turns((0, -1), (0, -1), (0, -1), (0, -30), (0, 60), (1, -1)))
    assert model.survival(turns((0, -30), (1, -1))).tolist() == [0.75, 1]


def test_an_interrupted_round_resumes_as_if_unbroken(domain, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "PERIOD", 0)
    monkeypatch.setattr(checkpoints, "PATIENCE", 10)
    settings = QUICK | {"evaluate_every": 7, "slotwise.updates": 2, "slotwise.replay_capacity": 500}

    def interrupt(config, point):
        if point.epoch == 161:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        auditor.train(domain=domain, epochs=200, settings=settings, out=tmp_path / "broken", on_progress=interrupt)
    resumed = auditor.train(out=tmp_path / "broken", resume=True)
    whole = auditor.train(domain=domain, epochs=200, settings=settings, out=tmp_path / "whole")
    assert resumed.resumed
    assert resumed.digest == whole.digest
    assert resumed.metrics.equals(whole.metrics)


def test_logs_give_the_very_features_and_rewards_that_were_seen_online(domain, tmp_path):
    auditor.simulate(tmp_path / "logs", 300, domain=domain, policy="offer", epsilon=0.4, noise=0.2)
    with open_source(tmp_path / "logs", None, None, None, view="detailed") as source:
        ((_, steps),) = source.steps(0)
    simulator = make_simulator(domain, 0.2, "detailed")
    states, seen = simulator.start(0, "simulation", 0, 300), []
    actor = exploring(simulator, simulator.script_actions, 0.4)
    for row in np.arange(300)[:, None]:
        while states[row, OUTCOME] == ONGOING:
            features, action = simulator.observe(states, row), actor(states, row)
            seen.append((features[0], action[0], simulator.step(states, row, action)[0]))
    features, actions, rewards = map(np.array, zip(*seen, strict=True))
    assert np.array_equal(steps.experiences.features, features)
    assert np.array_equal(steps.experiences.action, actions)
    assert np.array_equal(steps.experiences.reward, rewards)
    assert np.array_equal(steps.success, rewards > 0)


@pytest.mark.parametrize("agent", ["slotwise", "ddr-se"])
def test_a_policy_learns_from_the_logs(agent, domain, tmp_path):
    logged = auditor.simulate(tmp_path / "logs", 1500, domain=domain, policy="offer", epsilon=0.3)
    run = auditor.train_offline(
        tmp_path / "logs", agent, settings=QUICK | {"offline.updates": 800}, out=tmp_path / "run"
    )
    assert (run.metrics["rescue"][-1] > 0, run.trained_on_goals()) == (agent == "ddr-se", None)
    assert auditor.evaluate(run).resolved > logged.resolved + 0.05


def converse(assistant, wishes, firm):
    turns = [user(**dict(list(wishes.items())[:1]))]
    for _ in range(15):
        turns.append(turn := assistant.next_turn(turns))
        (slot,) = turn["request"] or turn["inform"] or [None]
        if turn["act"] in ("give_up", "thanks"):
            return turns
        if turn["act"] == "request":
            turns.append(user(**{slot: wishes.get(slot, "any")}))
        elif turn["act"] == "relax":
            assert (turn["matches"], turn["inform"]) == (0, {slot: wishes[slot]})
            turns.append({"speaker": "user", "act": "deny" if slot in firm else "affirm"})
            wishes = {name: wish for name, wish in wishes.items() if name != slot or slot in firm}
        else:
            broken = [{name: wish} for name, wish in wishes.items() if not fits(turn["row"], {name: wish})]
            turns.append(user(**broken[0]) if broken else {"speaker": "user", "act": "affirm"})
    raise AssertionError(turns)


def test_the_assistant_gets_out_of_dead_ends_and_stops_at_the_real_ones(run, domain, tmp_path):
    assistant = auditor.Assistant(run)
    goals = domain.goals[:12] + [goal for goal in domain.goals if not domain.is_completable(goal)][:3]
    with (tmp_path / "live.jsonl").open("w") as log:
        for goal in goals:
            turns = converse(assistant, goal.constraints, goal.firm)
            assert turns[-1]["act"] == ("thanks" if any(fits(row, goal.firm) for row in car_rows()) else "give_up")
            print(json.dumps({"turns": turns}), file=log)
    auditor.build_experiences(tmp_path / "live.jsonl", tmp_path / "experiences", domain=domain)


def test_the_assistant_copes_with_what_no_simulated_user_says(run):
    assistant = auditor.Assistant(run)
    assert assistant.next_turn([user(price="a bargain")])["request"] == ["price"]
    assert assistant.next_turn([user(make="Brio", dealer="Southgate")])["inform"] == {"dealer": "Southgate"}
    with pytest.raises(auditor.InputError, match="wheels: not a slot"):
        assistant.next_turn([user(wheels="4")])
    turns, offered = [user(make="Brio", body="coupe", fuel="diesel", colour="red")], []
    while (turn := assistant.next_turn(turns))["act"] != "give_up":
        offered += [turn["row"]["title"]] if turn["act"] == "offer" else []
        reply = user(**dict.fromkeys(turn["request"], "any")) if turn["request"] else {"speaker": "user", "act": "deny"}
        turns += [turn, reply]
    assert offered == [row["title"] for row in car_rows() if fits(row, turns[0]["inform"])] != []


def test_an_experiment_pairs_rewards_with_the_scripts(cli, domain, tmp_path):
    domain.save(tmp_path / "cars")
    (tmp_path / "grid.toml").write_text(
        'agents = ["slotwise"]\ndomains = ["cars"]\nseeds = 2\nsettings = {epochs = 5, evaluation_dialogues = 50}'
    )
    found = auditor.experiment("grid.toml", "out", workers=1)
    reward = found.results.filter(epoch=5)["reward"].mean()
    for row in found.comparisons.filter(measure="reward").to_dicts():
        assert row["difference"] == pytest.approx(
            reward - found.references.filter(agent=row["against"])["reward"].mean()
        )
    assert sorted(found.comparisons["against"]) == ["entropy", "offer"]
    assert "no noise: resolved" in (tmp_path / "out/report.md").read_text()
