import gzip
import json
import random

import polars as pl
import pytest
from making import RESTAURANTS, asks, call, domain_of, system, user, write_lines, write_log

import auditor

THANKS = {"speaker": "system", "act": "thanks"}
CAREFUL = [user(food="thai"), asks("area"), user(area="west"), asks("pricerange"), user(pricerange="any"), THANKS]


def does(act, request=(), **inform):
    return {"speaker": "system", "act": act, "inform": inform, "request": list(request)}


@pytest.fixture
def build(tmp_path):
    def built(log, **options):
        found = auditor.build_experiences(log, tmp_path / "out", overwrite=True, **options)
        return found.scan().filter(basis="observed").collect(), found.uptake

    return built


@pytest.fixture
def table(build, tmp_path):
    return lambda *dialogues, domain=None: build(
        write_log(tmp_path / "log.jsonl", *dialogues), domain=domain or domain_of()
    )


@pytest.fixture
def flexible(tmp_path):
    return auditor.write_goals(domain_of(), count=20, out=tmp_path / "flexible").domain


@pytest.mark.parametrize("name", ["stays", "getaways"])
def test_small_talk_anywhere_changes_no_experience(name, table, tmp_path):
    auditor.simulate(tmp_path / "logs", 40, domain=name, epsilon=0.3)
    clean, chatty, chance = [], [], random.Random(0)
    small_talk = [{"speaker": "system", "act": "joke"}, {"speaker": "user", "text": "Ha!"}]
    for _, rows in pl.read_parquet(tmp_path / "logs/turns").group_by("dialogue", maintain_order=True):
        turns = [
            {"speaker": speaker, "act": act, "request": request, "inform": dict(map(dict.values, inform or ()))}
            for speaker, act, request, inform in rows.select("speaker", "act", "request", "inform").rows()
        ]
        clean.append({"turns": turns, "success": True})
        talk = (small_talk * (turn["speaker"] == "system" and chance.random() < 0.3) + [turn] for turn in turns)
        chatty.append({"turns": [turn for part in talk for turn in part], "success": True})
    (expected, _), (found, uptake) = table(*clean, domain=name), table(*chatty, domain=name)
    assert found.drop("turn").equals(expected.drop("turn"))
    assert uptake.stepped_over_acts == {"joke": json.dumps(chatty).count("joke")}


def test_a_turn_that_is_no_action_is_stepped_over_and_its_reply_heard(table):
    odd = [*CAREFUL[:3], does("joke"), user(pricerange="moderate"), THANKS]
    found, uptake = table({"turns": odd, "success": False})
    assert found.select("turn", "kind", "action", "terminal").rows() == [
        (1, "original", "request(area)", False),
        (5, "original", "thanks", True),
    ], "the zero came after the joke, so the question is not blamed"
    assert found["next_features"][0].equals(found["features"][1])
    assert not found["features"][1].equals(table([*CAREFUL[:3], THANKS])[0]["features"][1])
    assert (uptake.system_turns, uptake.used_turns, uptake.stepped_over) == (3, 2, 1)


def test_several_acts_become_the_weightiest_and_the_rest_narrow_the_search(table):
    found, _ = table([user(food="thai"), does("inform", ["pricerange"], area="north"), user(pricerange="any")])
    assert found.select("kind", "action").rows() == [("warning", "request(pricerange)")]
    found, _ = table([user(food="thai"), system(food="thai", name="Basil"), user()])
    assert found["action"].to_list() == ["inform(name)"]


def test_flexible_users_get_offers_and_relaxations_from_a_corpuss_acts(table, flexible):
    turns = [
        user(food="thai", area="north"),
        does("nooffer"),
        user(food="italian"),
        system(name="Orto", food="italian"),
        asks("phone", "user"),
        system(phone="103"),
        user(area="west"),
        does("nooffer"),
    ]
    found, uptake = table(turns, domain=flexible)
    assert found["action"].to_list() == ["relax(food)", "offer", "give_up"]
    assert uptake.stepped_over_acts == {"inform(phone)": 1}


def test_a_bare_table_gets_the_kind_of_task_that_its_logs_show(table):
    opening = user(food="thai", area="north")
    assert table([opening, does("nooffer"), user(area="west"), system(name="Basil")])[0]["action"].to_list() == [
        "nooffer(test)",
        "offer(test)",
    ]
    assert table([opening, does("relax", area="north"), user(area="any"), does("offer")])[0]["action"].to_list() == [
        "relax(area)",
        "offer",
    ]


def test_a_tool_log_has_searches_questions_and_offers(build, tmp_path):
    def says(role, content):
        return {"role": role, "content": content}

    messages = [
        says("user", "Somewhere Thai, please."),
        says("assistant", "Gladly. Which area do you prefer?"),
        says("user", "The north."),
        *call("search_restaurants", {"food": "thai", "area": "north"}, []),
        *call("search_restaurants", {"food": "thai"}, RESTAURANTS[:2]),
        says("assistant", "Not there, but Lotus is in the centre."),
        says("user", "Lovely weather."),
        says("assistant", "It is!"),
        says("user", "Book it."),
        *call("book_table", {"restaurant": "Lotus"}, {"status": "confirmed"}),
        says("assistant", "Done."),
    ]
    log = write_lines(tmp_path / "chat.jsonl", {"messages": messages})
    found, uptake = build(log, domain=domain_of())
    assert found.select("kind", "action", "terminal").rows() == [
        ("warning", "request(area)", True),
        ("original", "relax(area)", False),
        ("original", "offer", True),
    ]
    assert (uptake.stepped_over, uptake.outcomes["booking"], uptake.successes) == (2, 1, 1)


def test_dialogues_of_small_talk_alone_support_no_estimate(tmp_path):
    chat = {"turns": [{"speaker": "user", "text": "Hello"}, does("joke")], "success": True}
    log = write_log(tmp_path / "log.jsonl", {"turns": CAREFUL, "success": True}, *[chat] * 200)
    run = auditor.train_offline(log, "bc", domain=domain_of(), settings={"offline.updates": 300}, out=tmp_path / "run")
    found = auditor.evaluate_offline(run, log)
    assert (found.followed_dialogues, found.cut_dialogues) == (1, 200)
    assert found.success_interval[0] < 0.05


def test_tau_benchs_offers_follow_searches_that_found_flights(samples, build):
    log = samples / "tau_bench/gpt-4o-airline.json.gz"
    found, uptake = build(log, db=samples / "tables/flights.json.gz")
    hits = auditor.sql(log, "SELECT dialogue_id, min(turn) AS first FROM calls WHERE matches > 0 GROUP BY ALL")
    offers = found.filter(action="offer").join(hits, on="dialogue_id", how="left")
    assert offers.height > 30
    assert (offers["turn"] > offers["first"]).all(ignore_nulls=False)
    assert uptake.outcomes["log"] == 100


@pytest.mark.parametrize("name", ["state_bench/travel.zip", "sgd/dev/dialogues_001.json.gz"])
def test_the_rows_that_a_search_returned_stand_in_for_a_table(name, samples, build):
    found, uptake = build(samples / name)
    assert "With no --db" in uptake.notes[0]
    assert found["action"].str.starts_with("offer").sum() > 20


def test_camrest_is_used_nearly_whole_from_its_table_alone(samples, build, tmp_path):
    log, db = samples / "camrest/dialogues.json.gz", samples / "camrest/CamRestDB.json.gz"
    raw = {dialogue["dialogue_id"]: dialogue["turns"] for dialogue in json.loads(gzip.decompress(log.read_bytes()))}
    found, uptake = build(log, db=db)
    assert uptake.system_turns == sum(len(turns) // 2 for turns in raw.values())
    assert found.filter(~pl.col("truncated")).height > 0.95 * uptake.system_turns
    for name, turn, action in found.select("dialogue_id", "turn", "action").rows():
        intents = {act["intent"] for acts in raw[name][turn]["dialogue_acts"].values() for act in acts}
        if intents:
            assert action.partition("(")[0].replace("nooffer", "no").replace("offer", "inform") in {
                intent.replace("nooffer", "no") for intent in intents
            }
        elif action == "bye":
            assert turn == len(raw[name]) - 1

    settings = {"offline.updates": 300, "evaluation_dialogues": 20}
    run = auditor.train_offline(log, "bc", db=db, settings=settings, out=tmp_path / "run")
    assert 0.7 < run.metrics["logged_dialogues"][-1] / len(raw) < 0.9, "a fifth of the goals is held out"
    assert auditor.evaluate(run, 200).success > 0.2


def test_a_belief_domain_lends_its_table_and_says_so(samples, build, tmp_path):
    domain = auditor.import_domain("camrest", samples / "pydial", tmp_path / "camrest")
    found, uptake = build(samples / "camrest/dialogues.json.gz", domain=domain)
    assert "only the table of camrest is used" in uptake.notes[0]
    assert "inform(restaurant.addr)" in found["action"]


def test_sql_has_the_experiences_that_the_command_writes(cli, tmp_path):
    auditor.simulate("logs", 50, domain="stays", epsilon=0.3)
    written = auditor.build_experiences("logs", "out").scan().collect()
    assert auditor.sql("logs", "FROM experiences").rows() == written.rows()
    joined = "SELECT count(*) AS n FROM experiences JOIN dialogues USING (dialogue_id) WHERE kind = 'warning'"
    assert cli("sql", "logs", joined, "--json").json["rows"] == [{"n": written.filter(kind="warning").height}]

    write_log(tmp_path / "bare.jsonl", [user(food="thai") | {"matches": 2}])
    assert "needs their table" in cli("sql", "bare.jsonl", "FROM experiences").err
    assert cli("sql", "bare.jsonl", "SELECT 'experiences' FROM turns").status == 0
