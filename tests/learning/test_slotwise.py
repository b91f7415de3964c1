import numpy as np
import polars as pl
import pytest
import torch
from own_table import bikes
from shop import shop
from town import town

import auditor
from auditor.learning.agents.exploration import Exploration
from auditor.learning.losses.returns import Trace, success_loss, targets_of
from auditor.learning.networks.slot_inputs import Describer
from auditor.learning.networks.slot_network import Ensemble

FEATURES = ["open:a (x)", "open:b: y", "open:c", "full:a (x)", "full:b: y", "full:c", "turn", "turn_is:1"]
ACTIONS = ["bye", "ask(a (x))", "ask(b: y)", "ask(c)", "tell(c)", "tell(a (x)) + tell(c)"]
ONCE = {"evaluate_every": 1000}


def floats(values):
    return np.array(values, np.float32)


def test_options_hold_the_features_of_their_subjects_and_look_alikes_are_one():
    options = Describer(FEATURES, ACTIONS).describe(floats([[1, 0, 1, 0, 0, 0, 0.5, 7], [0, 0, 0, 0.25, 0, 1, 0, 0]]))
    assert options.contexts.tolist() == [[0.5, 1, 1, 0], [0, 0, 0, 1]]
    assert options.starts.tolist() == [0, 5, 11]
    # The acts ask, bye and tell, then the groups open and full.
    assert options.rows[options.of_actions].tolist() == [
        [[0, 1, 0, 0, 0], [1, 0, 0, 1, 0], [1, 0, 0, 0, 0], [1, 0, 0, 1, 0], [0, 0, 1, 1, 0], [0, 0, 2, 2, 0]],
        [[0, 1, 0, 0, 0], [1, 0, 0, 0, 0.25], [1, 0, 0, 0, 0], [1, 0, 0, 0, 1], [0, 0, 1, 0, 1], [0, 0, 2, 0, 1.25]],
    ]
    with pytest.raises(ValueError, match="8 features"):
        Describer(FEATURES, ACTIONS).describe(np.zeros((1, 7), np.float32))


def test_scoring_all_options_equals_the_forward_pass():
    random, describer = np.random.default_rng(0), Describer(FEATURES, ACTIONS)
    options = describer.describe(floats(random.integers(2, size=(20, 8))))
    ensemble = Ensemble(describer.context_size + describer.option_size, (64, 32), 3, random)
    inputs = np.hstack([options.contexts.repeat(np.diff(options.starts), axis=0), options.rows])
    torch.testing.assert_close(ensemble.option_logits(options), ensemble(torch.tensor(np.stack([inputs] * 3))))


def test_the_loss_by_hand():
    # Each of two networks gives chances of 1/2 and 3/4 to what was taken, and 3/4 to the first's rival.
    logits = torch.tensor([[1.0, 3, 3]] * 2).log()
    loss = success_loss(logits, targets=torch.tensor([[1.0, 0]] * 2), imitation=torch.tensor([[0.1], [0]]))
    assert loss.item() == pytest.approx(2 * (np.log(2) + np.log(4)) / 2 + 0.1 * np.log(4))


def test_targets_by_hand():
    # A success in three turns, a turn whose sequel is missing, and a failure.
    steps = Trace(
        share=floats([1, 0.25, 1, 1, 0.25]),
        following=floats([0.6, 0.8, 1, 0.5, 0]),
        terminal=np.array([False, False, True, False, True]),
        continued=np.array([True, True, False, False, False]),
    )
    second = 0.9 * (0.5 * 0.8 + 0.5 * 1)
    first = 0.9 * (0.875 * 0.6 + 0.125 * second)
    assert targets_of(steps, discount=0.9, trace_decay=0.5, gap=0.5) == pytest.approx([first, second / 2, 1, 0.45, 0])
    assert targets_of(steps, discount=0.9, trace_decay=0, gap=0) == pytest.approx([0.54, 0.72, 1, 0.45, 0])


def test_novelty_fades_with_tries_and_returns_with_a_new_flag():
    describer = Describer(FEATURES, ACTIONS)
    novelty, usual = Exploration(describer), describer.describe(floats([[1, 0, 0, 0, 0, 0, 0, 0]]))
    for _ in range(3):
        novelty.note(usual.contexts, usual.rows[usual.of_actions[:, 1]])
    # Asking for a slot that is not open shares its only flag with what was tried.
    assert novelty.of(usual)[usual.of_actions[0]].tolist() == [1, 0.5, 0.5, 0.5, 1, 1]
    assert set(novelty.of(describer.describe(floats([[1, 0, 0, 0, 0, 0, 1, 0]])))) == {1}


def test_the_default_agent_nears_the_ceiling_on_movie_in_150_dialogues(movie, tmp_path):
    run = auditor.train(domain=movie, epochs=150, settings=ONCE, out=tmp_path / "run")
    assert (run.config.agent, run.config.warm_start, run.metrics["rescues"][-1]) == ("slotwise", 120, 0)
    assert auditor.evaluate(tmp_path / "run").success == run.metrics["success"][-1] > 0.85


def test_it_learns_belief_states_from_nothing_and_several_domains_too(tmp_path):
    run = auditor.train(domain=bikes(tmp_path / "bikes"), epochs=130, noise=0.15, settings=ONCE, out=tmp_path / "a")
    assert run.config.warm_start == 0
    assert run.metrics["success"][0] < 0.5 < 0.6 < run.metrics["success"][-1]
    run = auditor.train(domain=town(tmp_path / "town"), epochs=30, settings=ONCE, out=tmp_path / "b")
    assert run.metrics["success"][-1] > 0.9


@pytest.fixture(scope="module", params=["planner", "slotwise"])
def trained(request, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("trained"), ONCE | {"learner": request.param}
    return auditor.train(domain=shop(folder / "shop"), epochs=100, settings=settings, out=folder / "run")


def test_it_learns_a_users_own_table_and_how_often_each_slot_matters(trained):
    assert trained.metrics["success"][-1] > 0.9
    weights = trained.agent.weights()
    for slot in ("brand", "size (cm)", "stock", "price"):
        share = np.mean([slot in goal.constraints for goal in trained.domain.goals])
        assert weights[f"learner.wished:{slot}"] == pytest.approx(share, abs=0.15)


def test_its_policy_serves_other_goals_and_slots_but_not_another_kind_of_simulator(trained, tmp_path):
    other = shop(tmp_path / "other", {"colour": 5, "brand": 8, "weight": 4}, goal_seed=2)
    assert auditor.evaluate(trained, domain=other).success > 0.8
    again = auditor.train(init=trained, domain=other, epochs=0, settings={"warm_start": 0}, out=tmp_path / "again")
    assert again.metrics["success"][-1] == auditor.evaluate(trained, domain=other).success
    with pytest.raises(auditor.InputError, match="other actions or features"):
        auditor.evaluate(trained, domain=bikes(tmp_path / "bikes"))


def test_an_assistant_and_the_tools_for_logs_see_what_the_policy_saw(trained, tmp_path):
    auditor.simulate(tmp_path / "logs", 30, policy=trained.folder, noise=0.2)
    assistant = auditor.Assistant(trained)
    logged = pl.read_parquet(tmp_path / "logs/turns").sort("dialogue", "turn")
    for dialogue in logged.partition_by("dialogue")[:5]:
        turns = []
        for row in dialogue.to_dicts():
            inform = {pair["slot"]: pair["value"] for pair in row["inform"] or ()}
            turn = {"speaker": row["speaker"], "act": row["act"], "inform": inform, "request": row["request"] or []}
            assert row["speaker"] == "user" or assistant.next_turn(turns) == turn
            turns.append(turn)
    table = auditor.build_experiences(tmp_path / "logs", tmp_path / "experiences", policy=trained)
    originals = table.scan().filter(kind="original").collect()
    chosen = trained.policy(originals["features"].to_numpy()).argmax(axis=1)
    assert chosen.tolist() == originals["action_index"].to_list()


def test_init_needs_the_same_view(tmp_path):
    run = auditor.train(domain="stays", epochs=4, settings=ONCE | {"warm_start": 0}, out=tmp_path / "run")
    with pytest.raises(auditor.InputError, match="the prospective view, and dqn the published"):
        auditor.train("dqn", init=run, out=tmp_path / "other")


@pytest.mark.parametrize(
    "parts",
    [
        {"rescue": "self_resimulation", "mask": "trainable"},
        {"rescue": "information_gain", "treatment": "loop_clipping", "slotwise.replay_capacity": 300},
    ],
)
def test_it_composes_with_the_papers_parts(parts, tmp_path):
    run = auditor.train(domain=shop(tmp_path / "shop"), epochs=40, noise=0.1, settings=ONCE | parts, out=tmp_path / "r")
    assert run.metrics["rescues"][-1] > 0
    assert run.metrics["success"][-1] > 0.25
