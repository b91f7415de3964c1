import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from making import RESTAURANTS, asks, domain_of, system, user, write_log

import auditor
from auditor import InputError
from auditor.api.exports import open_source
from auditor.simulation.kinds import make_simulator
from auditor.simulation.play import exploring, play
from auditor.simulation.slot_filling import layout
from auditor.simulation.state import OUTCOME, SUCCESS

THANKS = {"speaker": "system", "act": "thanks"}
HASTY = [user(food="thai") | {"request": ["name"]}, system(name="Lotus"), user(area="west"), THANKS]
CAREFUL = [user(food="thai"), asks("area"), user(area="west"), asks("pricerange"), user(pricerange="any"), THANKS]


@pytest.fixture(params=["stays", "movie"])
def domain(request):
    return auditor.load_domain("stays") if request.param == "stays" else request.getfixturevalue("movie")


@pytest.fixture
def table(tmp_path):
    def build(*dialogues, **options):
        log = write_log(tmp_path / "log.jsonl", *dialogues)
        built = auditor.build_experiences(log, tmp_path / "out", domain=domain_of(), overwrite=True, **options)
        names = (tmp_path / "out/features.txt").read_text().splitlines()
        return built.scan().collect(), names

    return build


@pytest.mark.parametrize("view", ["published", "detailed"])
def test_a_followed_log_has_the_states_that_were_played(domain, view, tmp_path):
    auditor.simulate(tmp_path / "logs", 300, domain=domain, epsilon=0.4, noise=0.2, seed=3)
    simulator = make_simulator(domain, 0.2, view)
    actor, seen = exploring(simulator, simulator.rule_actions, 0.4), []

    def watching(states, rows):
        seen.append((rows, simulator.observe(states, rows), states[rows], actor(states, rows)))
        return seen[-1][-1]

    play(simulator, watching, simulator.start(3, "simulation", 0, 300))
    rows, features, states, actions = map(np.concatenate, zip(*seen, strict=True))
    order = np.argsort(rows, kind="stable")
    with open_source(tmp_path / "logs", None, None, None, view=view) as source:
        ((scripted, steps),) = source.steps(seed=0)
    assert (steps.experiences.features == features[order]).all()
    assert (steps.experiences.action == actions[order]).all()
    followed = steps.states[steps.before]
    for field in (layout.PENDING, layout.ACCEPTED, layout.OPEN):
        assert (followed[:, field] == states[order, field]).all()
    # The rebuilt user gives the verdict that the real one gave.
    last = steps.before[steps.experiences.terminal]
    scripted.simulator.step(steps.states, last, steps.experiences.action[steps.experiences.terminal])
    assert (steps.states[last, OUTCOME] == SUCCESS).tolist() == scripted.dialogues["success"].to_list()


def test_a_fall_becomes_a_warning_and_an_estimated_rescue(table):
    found, names = table({"turns": HASTY, "success": False}, {"turns": CAREFUL, "success": True})
    assert found.filter(dialogue_id="d0").select("turn", "kind", "basis", "action", "reward", "terminal").rows() == [
        (1, "warning", "observed", "inform(name)", -31, True),
        (1, "rescue", "estimated", "request(area)", -1, False),
        (3, "original", "observed", "thanks", -30, True),
    ]
    assert found["features"][0].equals(found["features"][1])
    # The user said "west" later on, so that is taken as their answer, and one row is left.
    assert found["next_features"][1][names.index("rows:n")] == pytest.approx(0.01)
    assert found["reward"][-1] == 60


def test_a_known_goal_lets_the_simulated_user_reply(tmp_path):
    auditor.simulate(tmp_path / "logs", 100, domain="stays", epsilon=0.2)
    built = auditor.build_experiences(tmp_path / "logs", tmp_path / "out")
    assert built.bases["estimated"] == 0 < built.bases["simulated"]
    found = built.scan().collect()
    assert set(found.filter(kind="rescue")["basis"]) == {"simulated"}
    assert found.filter(kind="warning").group_by("dialogue_id").len()["len"].max() <= 3


def test_self_resimulation_takes_the_policys_best_other_action(tmp_path):
    auditor.simulate(tmp_path / "logs", 100, domain="stays")
    run = auditor.train("dqn", domain="stays", epochs=5, settings={"warm_start": 5}, out=tmp_path / "run")
    found = auditor.build_experiences(tmp_path / "logs", tmp_path / "out", policy=run).scan().collect()
    for _, tries in found.filter(pl.col("kind") != "original").group_by("dialogue_id", "turn"):
        first, *others = tries["action_index"]
        ranking = np.argsort(-run.policy(tries["features"].to_numpy()[:1])[0], kind="stable").tolist()
        assert others == [action for action in ranking if action != first][: len(others)] != []


def test_an_unknown_outcome_is_a_truncation_and_logged_rewards_are_kept(table):
    found, _ = table([*CAREFUL[:3], CAREFUL[3] | {"reward": -2}, *CAREFUL[4:]])
    assert found.select("reward", "terminal", "truncated").rows() == [
        (-1, False, False),
        (-2, False, False),
        (-1, False, True),
    ]


def test_unmapped_actions_are_named_or_skipped(table):
    joke = [*CAREFUL[:3], {"speaker": "system", "act": "joke"}, user(), system(name="Basil", phone="102")]
    with pytest.raises(InputError, match=r"joke \(2\), inform\(name, phone\) \(2\)"):
        table(joke, joke)
    found, _ = table({"turns": [{"speaker": "system", "act": "greet"}, *joke], "success": True}, skip_unmapped=True)
    assert found.select("turn", "action", "truncated").rows() == [(2, "request(area)", True)]


def test_states_serve_as_well_as_informs(table):
    states = [{"speaker": "user", "state": state} for state in ({"food": "thai"}, {"food": "thai", "area": "west"})]
    by_state, _ = table([states[0], asks("area"), states[1], THANKS])
    by_inform, _ = table([*CAREFUL[:3], THANKS])
    assert by_state.equals(by_inform)


def test_a_dialogue_past_the_turn_limit_is_followed(table):
    found, names = table([user(food="thai"), *[asks("area"), user(area="west")] * 40])
    assert (found.height, found["features"][-1][names.index("turn_is:33")]) == (40, 1)


def test_preferences_are_only_for_the_systems_faults(cli):
    pl.DataFrame(RESTAURANTS).write_csv("table.csv")
    write_log(Path("log.jsonl"), [HASTY[0] | {"text": "Thai?"}, *HASTY[1:]], [user(food="greek")], CAREFUL)
    assert cli("preferences", "log.jsonl", "--db", "table.csv", "--out", "pairs.jsonl", "--json").json["pairs"] == 1
    pair = json.loads(Path("pairs.jsonl").read_text())
    assert pair["prompt"] == "user: Thai? inform(food=thai, name?)\nsystem:"
    assert (pair["chosen"], pair["rejected"]) == (" request(area)", " inform(name)")
    assert cli("preferences", "log.jsonl", "--db", "table.csv", "--out", "log.jsonl", "--overwrite").status == 2


def test_each_repair_that_is_found_works(domain, tmp_path):
    auditor.simulate(tmp_path / "logs", 200, domain=domain, epsilon=0.3, noise=0.1)
    checked = auditor.check_repairs(tmp_path / "logs")
    assert set(checked["verdict"]) == {"repairable", "no repair found"}
    assert set(checked.filter(cause="impossible_goal")["verdict"]) <= {"no repair found"}
    with open_source(tmp_path / "logs", None, None, None) as source:
        ((scripted, steps),) = source.steps(seed=0)
    ids = scripted.dialogues["dialogue_id"].gather(steps.origins.dialogue).to_numpy()
    for finding in checked.filter(verdict="repairable").to_dicts():
        row = steps.before[(ids == finding["dialogue_id"]) & (steps.origins.turn > finding["turn"])][:1]
        states = steps.states[row]
        for action in finding["actions"]:
            scripted.simulator.step(states, np.array([0]), np.array([source.simulator.actions.index(action)]))
        assert states[0, OUTCOME] == SUCCESS
