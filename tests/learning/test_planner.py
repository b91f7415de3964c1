import json

import numpy as np
import polars as pl
import pytest
import torch
from own_table import bikes
from shop import shop
from town import town

import auditor
from auditor.learning.config import resolve_config
from auditor.learning.losses.policy_losses import clipped_loss, mean_entropy
from auditor.learning.networks.slot_inputs import Describer
from auditor.learning.networks.slot_network import ActorCritic

ONCE = {"evaluate_every": 1000}
BRIEF = {"offline.updates": 160, "evaluation_dialogues": 50}


def test_the_losses_by_hand():
    now, then = torch.tensor([0.6, 0.6, 0.1, 0.1]).log(), torch.tensor([0.3] * 4).log()
    loss = clipped_loss(now=now, then=then, advantages=torch.tensor([1.0, -1, 3, -1]))
    assert loss.item() == pytest.approx(-(1.3 - 2 + 1 - 0.7) / 4)
    assert mean_entropy(torch.tensor([0.5, 0.5, 1]).log(), 2).item() == pytest.approx(np.log(2) / 2)


def test_chances_are_a_softmax_of_each_states_options_and_unsaid_things_add_up():
    describer = Describer(["unsaid_wish:a", "unsaid_wish:b", "open:a", "open:b"], ["bye", "ask(a)", "ask(b)"])
    options = describer.describe(np.array([[1, 0.5, 1, 1], [0, 0, 0, 0]], np.float32))
    assert options.contexts.tolist() == [[1.5, 1], [0, 0]]
    network = ActorCritic(describer, (8, 4), np.random.default_rng(0))
    expected = [own.log_softmax(0) for own in network.actor.option_logits(options)[0].split([3, 2])]
    torch.testing.assert_close(network.log_chances(options), torch.cat(expected))


@pytest.mark.parametrize(
    ("settings", "learner", "view"),
    [
        ({"noise": 0.1, "planner.memory": 50}, "planner", "prospective"),
        ({"learner": "planner", "view": "detailed"}, "planner", "detailed"),
        ({"learner": "slotwise"}, "slotwise", "detailed"),
        ({"slotwise.networks": 2}, "slotwise", "detailed"),
        ({"rescue": "information_gain"}, "slotwise", "detailed"),
    ],
)
def test_it_is_the_default_for_slot_filling_unless_a_setting_is_for_values(settings, learner, view):
    config = resolve_config(None, settings, auditor.load_domain("stays"))
    assert (config.learner, config.view) == (learner, view)


def test_other_simulators_are_refused(tmp_path):
    domain = bikes(tmp_path / "bikes")
    with pytest.raises(auditor.InputError, match="needs the papers' slot-filling users"):
        auditor.train(domain=domain, settings={"learner": "planner"}, out=tmp_path / "run")
    with pytest.raises(auditor.InputError, match="has no prospective view"):
        auditor.train(domain=domain, settings={"view": "prospective"}, out=tmp_path / "run")


def test_it_learns_from_nothing_with_users_who_say_one_thing_at_a_time(tmp_path):
    shop(tmp_path)
    with (tmp_path / "domain.toml").open("a") as file:
        file.write("[simulation.quirks]\nasking_back_reveals_all = false\n")
    run = auditor.train(domain=tmp_path, epochs=240, settings=ONCE | {"warm_start": 0}, out=tmp_path / "run")
    assert run.metrics["success"][0] < 0.1 < 0.9 < run.metrics["success"][-1]


def test_an_answer_that_nothing_matches_is_no_success_where_the_tracker_ignores_it(tmp_path):
    run = auditor.train(domain="stays", epochs=120, seed=101, settings=ONCE, out=tmp_path / "run")
    assert run.metrics["success"][-1] > 0.9


def test_it_far_outdoes_a_poor_log_without_goals_and_keeps_that_online(tmp_path):
    domain, stores = shop(tmp_path / "shop"), [tmp_path / name for name in "ab"]
    for seed, store in enumerate(stores):
        assert auditor.simulate(store, 150, domain=domain, epsilon=0.3, noise=0.05, seed=seed).success < 0.5
        for file in (store / "dialogues").iterdir():
            pl.read_parquet(file).with_columns(pl.when(False).then("goal")).write_parquet(file)
    run = auditor.train_offline(stores, settings=BRIEF, out=tmp_path / "run")
    assert (run.config.agent, run.config.learner, run.metrics["logged_dialogues"][-1]) == ("slotwise", "planner", 300)
    online = auditor.train(init=run, epochs=130, settings={"evaluate_every": 26}, out=tmp_path / "online")
    assert online.metrics["success"].min() > 0.9
    assert online.digest != run.digest


def test_shards_that_number_their_values_differently_give_the_same_policy_as_one(tmp_path):
    def dialogue(number):
        wish = {"brand": f"v{number % 8}", "stock": f"unheard of {number // 20}" if number % 5 == 0 else "v1"}
        turns = [{"speaker": "user", "inform": wish}, {"speaker": "system", "request": ["colour"]}]
        turns += [{"speaker": "user", "inform": {"colour": f"v{number % 5}"}}, {"speaker": "system", "act": "book"}]
        turns += [{"speaker": "user", "act": "thanks"}, {"speaker": "system", "act": "thanks"}]
        return json.dumps({"dialogue_id": number, "success": number % 5 > 0, "turns": turns}) + "\n"

    domain, digests = shop(tmp_path / "shop"), set()
    for name, parts in {"one": [range(40)], "two": [range(20), range(20, 40)]}.items():
        stores = [tmp_path / f"{name}-{part.start}" for part in parts]
        for store, part in zip(stores, parts, strict=True):
            store.with_suffix(".jsonl").write_text("".join(map(dialogue, part)))
            auditor.import_logs(store.with_suffix(".jsonl"), out=store, domain=domain)
        digests.add(auditor.train_offline(stores, settings=BRIEF | {"offline.updates": 8}, out=tmp_path / name).digest)
    assert len(digests) == 1


def test_with_several_domains_the_default_agent_learns_values_from_logs(tmp_path):
    logged = auditor.simulate(tmp_path / "logs", 300, domain=town(tmp_path / "town"), epsilon=0.5)
    run = auditor.train_offline(tmp_path / "logs", settings={"offline.updates": 400}, out=tmp_path / "run")
    assert (run.config.agent, run.config.learner) == ("slotwise", "slotwise")
    assert run.metrics["success"][-1] > max(logged.success, 0.9)


def test_a_setting_of_the_dqns_chooses_ddr_or_is_refused(tmp_path):
    auditor.simulate(tmp_path / "logs", 20, domain="stays")
    settings = {"offline.updates": 2, "offline.conservatism": 0.1, "evaluation_dialogues": 5}
    assert auditor.train_offline(tmp_path / "logs", settings=settings, out=tmp_path / "a").config.agent == "ddr-se"
    with pytest.raises(auditor.InputError, match=r"offline\.conservatism: only for ddr-se"):
        auditor.train_offline(tmp_path / "logs", "slotwise", settings=settings, out=tmp_path / "b")
