"""The real ConvLab-3 is played only if AUDITOR_CONVLAB names its checkout, and AUDITOR_CONVLAB_PYTHON its Python."""

import copy
import importlib
import json
import os
import sys
from pathlib import Path

import pytest
from conftest import ROOT
from scored import at_random, preferring

import auditor

SLOTS = {
    "hotel": ["name", "area", "price range", "stars", "book day", "book people", "book stay"],
    "train": ["departure", "destination", "day", "leave at", "arrive by", "book people"],
    "taxi": ["departure", "destination", "leave at"],
}


class Pipeline:
    """A stand-in for an agent with a rule tracker: it keeps the informs that are slots, and passes on a copy."""

    def __init__(self, run):
        self.policy = auditor.ConvLabPolicy(run)
        self.begin()

    def begin(self):
        self.belief = {domain: dict.fromkeys(slots, "") for domain, slots in SLOTS.items()}
        self.policy.init_session()

    def hear(self, *acts, as_words=False):
        for intent, domain, slot, value in acts:
            if intent == "inform" and slot in self.belief.get(domain, ()):
                self.belief[domain][slot] = value
        said = "some words" if as_words else list(map(list, acts))
        return self.policy.predict({"belief_state": copy.deepcopy(self.belief), "user_action": said})


def informs(domain, values):
    return [["inform", domain, slot, value] for slot, value in values.items()]


def told(acts):
    return {slot: value for intent, _, slot, value in acts if intent == "inform"}


def test_a_bookings_reference_is_its_row_in_the_published_file(multiwoz, samples):
    agent = Pipeline(preferring(multiwoz, "book(train) + inform(train.price)", "request(train.people)"))
    wishes = {"": "", "departure": "ely", "day": "friday", "leave at": "10:10"}
    assert agent.hear(*informs("train", wishes)) == [["request", "train", "book people", ""]]
    acts = agent.hear(*informs("train", {"book people": "3"}))
    said, trains = told(acts), json.loads((samples / "multiwoz/db/train_db.json").read_text())
    train = trains[int(said["ref"])]
    assert (acts[0], len(said["ref"]), said["book people"]) == (["book", "train", "", ""], 8, "3")
    assert (train["departure"], train["day"], train["leaveAt"] >= "10:10") == ("ely", "friday", True)
    assert [said[slot] for slot in ("train id", "arrive by", "price")] == [
        train[slot] for slot in ("trainID", "arriveBy", "price")
    ]


def test_a_tracker_of_words_is_followed_by_its_state_and_a_new_session_forgets(multiwoz):
    agent = Pipeline(preferring(multiwoz, "offer(hotel)", "nooffer(hotel)"))
    wishes = {"price range": "cheap", "stars": "1"}
    assert agent.hear(*informs("hotel", wishes), as_words=True) == [
        ["nooffer", "hotel", *pair] for pair in wishes.items()
    ]
    assert told(agent.hear(*informs("hotel", {"stars": ""}), as_words=True))["price range"] == "cheap"
    agent.begin()
    assert told(agent.hear(*informs("hotel", {"area": "east"})))["price range"] == "moderate"


def test_acts_that_are_no_wishes_are_passed_over(multiwoz):
    agent = Pipeline(preferring(multiwoz, "offer(taxi) + inform(taxi.phone)", "reqmore"))
    assert agent.hear(["greet", "general", "", ""], ["inform", "bus", "day", "monday"]) == [
        ["reqmore", "general", "", ""]
    ]
    acts = agent.hear(*informs("taxi", {"choice": "any", "NotBook": "none"}), ["request", "taxi", "type", ""])
    assert told(acts) == {"type": "white toyota", "phone": "07700900000"}
    assert agent.hear(["bye", "general", "", ""]) == [["bye", "general", "", ""]]


def test_it_says_only_what_the_assistant_says(multiwoz):
    agent, assistant = Pipeline(at_random(multiwoz, 0)), auditor.Assistant(at_random(multiwoz, 0))
    wishes = informs(
        "hotel", {"area": "north", "stars": "4", "book day": "friday", "book people": "2", "book stay": "1"}
    )
    for act in [
        *wishes,
        ["request", "hotel", "phone", ""],
        *informs("train", {"day": "monday", "arrive by": "9:00"}),
    ] * 4:
        agent.hear(act)
        assert assistant.next_turn(agent.policy.turns[:-1]) == agent.policy.turns[-1]


def test_what_it_cannot_work_with_is_refused(multiwoz):
    with pytest.raises(auditor.InputError, match="multi-domain run"):
        auditor.ConvLabPolicy(ROOT / "tests/fixtures/run-1")
    with pytest.raises(auditor.InputError, match="RuleDST"):
        auditor.ConvLabPolicy(at_random(multiwoz, 0)).predict([["inform", "hotel", "area", "east"]])


@pytest.mark.skipif("AUDITOR_CONVLAB" not in os.environ, reason="AUDITOR_CONVLAB names no checkout")
def test_convlabs_own_user_is_served_and_the_shortcuts_change_no_dialogue(multiwoz, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    benchmark = importlib.import_module("convlab_results")
    where = Path(os.environ["AUDITOR_CONVLAB"]), os.environ.get("AUDITOR_CONVLAB_PYTHON", sys.executable)
    run = auditor.train(domain=multiwoz, epochs=100, settings={"evaluate_every": 1000}, out=tmp_path / "run")
    played = []
    for options, policy in (([], benchmark.remembering(run)), (["--unhurried"], auditor.ConvLabPolicy(run))):
        with benchmark.convlab(*where, *options) as process:
            played.append([list(benchmark.play(process, own, 100, 60)) for own in (policy, None)])
    assert played[0] == played[1]
    assert all(sum(dialogue["success"] for dialogue in own) >= 50 for own in played[0])
