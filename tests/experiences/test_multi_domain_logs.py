import json
import zipfile

import numpy as np
import polars as pl
import pytest
from town import town

import auditor
from auditor import InputError
from auditor.api.exports import open_source
from auditor.simulation.kinds import make_simulator
from auditor.simulation.play import exploring, play


def said(speaker, act=None, inform=None, request=(), domain="inn"):
    return {"speaker": speaker, "domain": domain, "act": act, "inform": inform or {}, "request": list(request)}


def experiences(tmp_path, turns, **options):
    (tmp_path / "log.jsonl").write_text(json.dumps({"dialogue_id": "a", "turns": turns}))
    domain = town(tmp_path / "town")
    built = auditor.build_experiences(tmp_path / "log.jsonl", tmp_path / "out", domain=domain, **options)
    return built.scan().collect()


@pytest.mark.parametrize("name", ["town", "multiwoz"])
@pytest.mark.parametrize("view", ["published", "detailed"])
def test_following_simulated_logs_gives_back_what_the_policy_saw_and_did(request, tmp_path, name, view):
    domain = town(tmp_path / "town") if name == "town" else request.getfixturevalue(name)
    auditor.simulate(tmp_path / "logs", 300, domain=domain, epsilon=0.5, noise=0.1)
    simulator, seen = make_simulator(domain, 0.1, view), []
    policy = exploring(simulator, simulator.rule_actions, 0.5)

    def actor(states, rows):
        features, fell = simulator.observe(states, rows), simulator.agent_caused_fall(states[rows])
        seen.append((rows, features, fell, policy(states, rows)))
        return seen[-1][-1]

    played = play(simulator, actor, simulator.start(0, "simulation", 0, 300))
    rows, *columns = map(np.concatenate, zip(*seen, strict=True))
    features, fell, actions = (column[np.argsort(rows, kind="stable")] for column in columns)
    with open_source(tmp_path / "logs", None, None, None, view=view) as source:
        ((scripted, steps),) = source.steps(0)
    assert (steps.experiences.action == actions).all()
    assert (steps.experiences.features == features).all()
    assert (scripted.simulator.agent_caused_fall(steps.states[steps.before]) == fell).all()
    assert fell.any()
    assert steps.experiences.reward.sum() == played.reward.sum()
    assert steps.success.sum() == played.success.sum()


def test_a_premature_offer_in_a_log_is_warned_of_and_rescued(tmp_path):
    turns = [
        said("user", inform={"quarter": "harbour", "guests": "2"}, domain="inn"),
        said("system", "reqmore"),
        said("user", inform={"port": "skye"}, domain="ferry"),
        said("system", "suggest", {"code": "F1"}, domain="ferry"),
        said("user", inform={"sails": "09:00"}, domain="ferry"),
    ]
    assert experiences(tmp_path, turns).select("kind", "basis", "action").rows() == [
        ("original", "observed", "reqmore"),
        ("warning", "observed", "offer(ferry)"),
        ("rescue", "estimated", "request(ferry.sails)"),
    ]


def test_a_turn_becomes_the_action_that_does_its_weightiest_part(tmp_path):
    turns = [
        said("user", inform={"quarter": "hill"}, request=["tel"]),
        said("system", "inform", {"title": "Crown", "cost": "low", "tel": "103", "view": "sea"}),
        said("user", inform={"cost": "high"}),
        said("system", "nooffer"),
        said("user", inform={"cost": "mid"}),
        said("system", "inform", {"title": "Dolphin", "cost": "mid"}),
        said("user"),
        said("system", "inform", {"route": "9"}, domain="bus"),
    ]
    frame = experiences(tmp_path, turns)
    assert frame["action"].to_list() == [
        "inform(inn.cost) + inform(inn.telephone)",
        "nooffer(inn)",
        "offer(inn)",
        "reqmore",
    ]
    assert frame["kind"].unique().to_list() == ["original"], "the zero was the user's own"
    assert frame.select("terminal", "truncated").rows() == [(False, False)] * 3 + [(False, True)]


def test_unknown_acts_are_refused_or_cut_off(tmp_path):
    turns = [said("user", inform={"cost": "low"}), said("system", "offer"), said("user"), said("system", "sing")]
    with pytest.raises(InputError, match=r"sing \(1\).*logged_acts"):
        experiences(tmp_path, turns)
    assert experiences(tmp_path, turns, skip_unmapped=True)["action"].to_list() == ["offer(inn)"]
    with pytest.raises(InputError, match="no acts"):
        experiences(tmp_path, [said("user"), said("system")], overwrite=True)


def test_every_wizards_turn_is_an_action_made_of_its_own_acts(samples, multiwoz, tmp_path):
    corpus = samples / "multiwoz/val.json.zip"
    with zipfile.ZipFile(corpus) as archive:
        dialogues = json.loads(archive.read("val.json"))
    frame = auditor.build_experiences(corpus, tmp_path / "out", domain=multiwoz).scan().collect()
    assert frame.height == sum(len(dialogue["log"]) // 2 for dialogue in dialogues.values())
    assert not frame["terminal"].any()
    annotations = {"nooffer": ("NoOffer",), "book": ("-Book", "NoBook", "OfferBooked"), "request": ("Request",)}
    for name, turn, action in frame.select("dialogue_id", "turn", "action").rows():
        acts = dialogues[name]["log"][turn]["dialog_act"]
        for part in action.split(" + "):
            if endings := annotations.get(part.partition("(")[0]):
                assert any(act.endswith(endings) for act in acts), (name, turn)
    assert frame.filter(pl.col("action").str.starts_with("nooffer")).height > 0.95 * 284
    assert (frame["action"] == "reqmore").mean() < 0.2


def test_a_policy_learns_from_multi_domain_logs(tmp_path, cli):
    auditor.simulate(tmp_path / "logs", 400, domain=town(tmp_path / "town"), epsilon=0.3)
    trained = cli(
        "train", "--offline", "logs", "--set", "offline.updates=1500", "--set", "evaluation_dialogues=100", "--json"
    )
    assert trained.json["success"] > 0.5
    with pytest.raises(InputError, match="slot-filling"):
        auditor.check_repairs(tmp_path / "logs")


def test_training_leaves_out_the_dialogues_of_held_out_goals(samples, multiwoz):
    corpus = samples / "multiwoz/val.json.zip"
    with zipfile.ZipFile(corpus) as archive:
        names = np.array(list(json.loads(archive.read("val.json"))))
    held_out = make_simulator(multiwoz).task.held_out[: len(names)]
    with open_source(corpus, None, multiwoz, None, for_training=True) as source:
        learned = {name for scripted in source.shards() for name in scripted.dialogues["dialogue_id"]}
    assert learned == set(names[~held_out])


def test_logs_without_a_user_are_refused(tmp_path):
    with pytest.raises(InputError, match="nothing to learn from"):
        experiences(tmp_path, [said("system", "offer")])
