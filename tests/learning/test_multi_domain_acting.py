import csv
import io
import json
import random

import numpy as np
import pytest
from scored import at_random, preferring, run_with
from town import BOUNDS, CONFIG, FERRIES, INNS, town

import auditor
from auditor import InputError
from auditor.simulation.kinds import make_simulator
from auditor.simulation.multi_domain import layout
from auditor.simulation.multi_domain.layout import at
from auditor.simulation.one_dialogue import ONLY_ROW
from auditor.simulation.state import ONGOING, OUTCOME

TABLES = {name: list(csv.DictReader(io.StringIO(table))) for name, table in {"inn": INNS, "ferry": FERRIES}.items()}
WISHES = {
    "inn": {
        "quarter": ["harbour", "hill", "moor"],
        "cost": ["low", "mid"],
        "title": ["Bell", "Crown"],
        "guests": ["2"],
        "nights": ["1", "3"],
    },
    "ferry": {"port": ["skye", "mull"], "sails": ["07:00", "09:45", "23:00"], "fare": ["5", "7"], "code": ["F2"]},
}


@pytest.fixture(scope="module")
def domain(tmp_path_factory):
    return town(tmp_path_factory.mktemp("town"))


@pytest.fixture(scope="module")
def trained(domain, tmp_path_factory):
    settings = {"evaluate_every": 1000, "evaluation_dialogues": 20}
    return auditor.Assistant(
        auditor.train(domain=domain, epochs=20, settings=settings, out=tmp_path_factory.mktemp("r") / "run").folder
    )


def says(domain="inn", *request, **inform):
    return {"speaker": "user", "domain": domain, "inform": inform, "request": request}


def talk(assistant, *said):
    """The system's reply to each of the user's turns."""
    turns = []
    for turn in said:
        turns.append(turn)
        turns.append(json.loads(json.dumps(assistant.next_turn(turns))))
    return turns[1::2]


def test_a_trained_policy_serves_two_domains(trained):
    offer, answer, booking, ferry, bye = talk(
        trained,
        says("inn", "title", quarter="hill", cost="mid"),
        says(None, "tel"),
        says("Inn", "booking", guests=2, nights=1),
        says("ferry", "code", port="skye", sails="10:00"),
        {"speaker": "user", "domain": "general", "act": "bye"},
    )
    assert (offer["act"], offer["inform"]["title"], offer["row_number"]) == ("offer", "Dolphin", 3)
    assert answer["inform"]["telephone"] == "104"
    assert booking["act"] == "book"
    assert booking["inform"].items() >= {"title": "Dolphin", "guests": "2", "booking": "confirmed"}.items()
    assert (ferry["domain"], ferry["inform"]["code"], bye["act"]) == ("ferry", "F2", "bye")


def test_whatever_the_policy_nothing_is_said_that_the_tables_or_the_wishes_deny(domain):
    assistant, chance, acts = auditor.Assistant(at_random(domain, 0)), random.Random(0), set()
    for _ in range(200):
        turns, wishes, named = [], {name: {} for name in TABLES}, {}
        for _ in range(10):
            name = chance.choice(["inn", "inn", "ferry"])
            slots = chance.sample(list(WISHES[name]), chance.randrange(3))
            said = {slot: chance.choice([*WISHES[name][slot] * 2, "dontcare", None]) for slot in slots}
            wishes[name] = {
                slot: value for slot, value in (wishes[name] | said).items() if value not in (None, "dontcare")
            }
            turns.append(says(name, *chance.sample(list(TABLES[name][0]), chance.randrange(2)), **said))
            turns.append(turn := assistant.next_turn(turns))
            acts.add(turn["act"])
            if turn["act"] in ("request", "reqmore", "bye"):
                assert not turn["inform"]
                continue
            own, table = wishes[turn["domain"]], TABLES[turn["domain"]]
            fitting = [
                row
                for row in table
                if all(BOUNDS.get(slot, str.__eq__)(row[slot], own[slot]) for slot in own if slot in row)
            ]
            if turn["act"] == "nooffer":
                assert not fitting
                assert turn["inform"].items() <= own.items()
                continue
            row = table[turn["row_number"]]
            assert row in fitting
            facts = own | {slot: cell or "unknown" for slot, cell in row.items()} | {"booking": "confirmed"}
            assert turn["inform"].items() <= facts.items()
            assert (
                ("booking" in turn["inform"])
                == (turn["act"] == "book")
                == ({"guests", "nights"} <= set(turn["inform"]))
            )
            named[turn["domain"]] = turn["inform"].get(next(iter(row)), named.get(turn["domain"]))
            assert named[turn["domain"]] == next(iter(row.values()))
    assert acts >= {"offer", "inform", "nooffer", "book"}


def test_the_policy_sees_what_it_saw_in_the_simulator(multiwoz):
    """With the rule policy, whose offers wait for all the wishes, so that none is taken back."""
    simulator, live, compared = make_simulator(multiwoz, 0.0, "detailed"), {}, 0

    def by_rule(names, features):
        live["features"] = list(features.values())
        return np.arange(len(names)) == live["action"]

    assistant, task = auditor.Assistant(run_with(multiwoz, by_rule)), simulator.task
    for number in range(60):
        states, turns = simulator.start(0, "evaluation", number, 1), []
        while (state := states[0])[OUTCOME] == ONGOING:
            own = {name: name.partition(".")[2] for name in task.names.slots}
            inform = {
                own[name]: task.values[state[at(task.arrays, layout.USER_SAID, task.names.numbers[name])]][1]
                for name in task.names.slots_of(state[layout.USER_INFORMS])
            }
            request = [own[name] for name in task.names.slots_of(state[layout.USER_REQUESTS])]
            request += ["ref"] * state[layout.USER_BOOKS]
            turns.append(says(task.names.domains[state[layout.ACTIVE]], *request, **inform))
            live = {"action": simulator.rule_actions(states, ONLY_ROW)[0]}
            turn = assistant.next_turn(turns)
            if "features" not in live:
                break  # A wish that can't be read, which the simulator does not ask for again.
            assert live["features"] == simulator.observe(states, ONLY_ROW)[0].tolist()
            simulator.step(states, ONLY_ROW, np.array([live["action"]]))
            turns.append(turn | {"act": "nobook"} if state[layout.SYSTEM_ACTS] & layout.NO_BOOK else turn)
            compared += 1
    assert compared > 250


def test_an_offers_own_values_never_stand_in_the_way_of_a_wish(domain):
    assistant = auditor.Assistant(preferring(domain, "nooffer(inn)", "offer(inn)"))
    replies = talk(assistant, says(), says(cost="mid"), says(quarter="harbour"))
    assert [turn["inform"].get("title") for turn in replies] == ["Anchor", "Dolphin", None]
    assert replies[-1]["inform"] == {"quarter": "harbour", "cost": "mid"}


def test_answers_are_given_again_when_a_wish_rules_their_entry_out(trained):
    said = [says("inn", "title", quarter="harbour"), says("inn", "telephone"), says(cost="high"), says()]
    _, first, offer, second = (turn["inform"] for turn in talk(trained, *said))
    assert (first["telephone"], offer["title"], (offer | second)["telephone"]) == ("101", "Bell", "none")


def test_it_goes_on_from_the_entry_that_another_system_offered(domain):
    assistant = auditor.Assistant(preferring(domain, "inform(inn.telephone)"))

    def after(title):
        offer = {"speaker": "assistant", "act": "suggest", "inform": {"title": title}}
        greeting = {"speaker": "system", "act": "hello"}
        return assistant.next_turn([greeting, says(quarter="hill"), offer, says("inn", "telephone")])["inform"]

    assert after("dolphin") == {"telephone": "104"}
    for unfit in ("Anchor", "Ritz"):
        assert after(unfit).items() >= {"title": "Crown", "telephone": "unknown"}.items()


def test_rows_that_share_a_name_are_told_apart(tmp_path):
    town(tmp_path)
    (tmp_path / "ferry.csv").write_text(FERRIES.replace("F2", "F1"))
    assistant = auditor.Assistant(preferring(auditor.load_domain(tmp_path), "inform(ferry.fare)"))
    offer = {"speaker": "system", "act": "offer", "inform": {"code": "F1", "sails": "12:00"}}
    assert assistant.next_turn([says("ferry", port="skye"), offer, says("ferry", "fare")])["inform"] == {"fare": "6"}


def test_a_value_that_cannot_be_read_is_asked_for_once_more(domain):
    assistant = auditor.Assistant(preferring(domain, "offer(ferry)", "nooffer(ferry)"))
    vague = says("ferry", sails="after lunch")
    asked, refused, offered = talk(assistant, vague, vague, says("ferry", sails="11:00"))
    assert (asked["request"], refused["act"], offered["inform"]["code"]) == (["sails"], "nooffer", "F2")


def test_a_name_sets_wishes_aside_only_once_nothing_fits_them(tmp_path):
    config = CONFIG.replace('"nights"] }', '"nights"], slots.title.overrides = true }')
    assistant = auditor.Assistant(preferring(town(tmp_path, config=config), "offer(inn)", "nooffer(inn)"))
    _, refused, offered = talk(assistant, says(quarter="hill"), says(title="Bell"), says(title="Bell"))
    assert (refused["act"], offered["inform"]["title"]) == ("nooffer", "Bell")


def test_a_state_replaces_the_wishes_and_books_nothing_twice(domain):
    assistant = auditor.Assistant(preferring(domain, "book(inn)", "reqmore"))
    details = {"guests": 2, "nights": 1}
    states = [{"quarter": "hill", "cost": "high"}, {"cost": "high"}, {"cost": "high"}]
    replies = talk(assistant, *({"speaker": "user", "domain": "inn", "state": own | details} for own in states))
    assert [turn["act"] for turn in replies] == ["reqmore", "book", "reqmore"]
    assert replies[1]["inform"]["title"] == "Bell"


def test_requests_that_no_action_answers_go_with_the_offer(trained):
    first, second = talk(trained, says("ferry", "Port", "deck", fare="7"), says("ferry", "fare"))
    assert first["inform"].items() >= {"code": "F3", "Port": "mull", "deck": "unknown"}.items()
    assert "deck" not in second["inform"]


@pytest.mark.parametrize(
    ("turn", "cause"),
    [
        (says(None, cost="low"), "names no `domain`; choose from ferry, porter, inn"),
        (says("spa", cost="low"), "spa is not one of"),
        (says(sauna="yes"), "sauna: not a slot of inn"),
        (says("porter", who="Ann"), "who: not a slot"),
        ({"speaker": "user", "inform": "cheap"}, "plain format"),
        ({"speaker": "system"}, "the user opens"),
    ],
)
def test_what_cannot_be_followed_is_refused(trained, turn, cause):
    with pytest.raises(InputError, match=cause):
        trained.next_turn([turn])
