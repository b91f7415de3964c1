import json
import shutil
import zipfile

import polars as pl
import pytest
from making import asks, domain_of, system, user, write_log
from town import town

import auditor

ACT_SLOTS = {"address": "Addr", "postcode": "Post", "entrance fee": "Fee", "pricerange": "Price", "price": "Ticket"}
ACT_SLOTS |= {"trainID": "Id", "duration": "Time", "leaveAt": "Leave", "arriveBy": "Arrive", "car type": "Car"}


def outcomes(logs, out, **options):
    frame = auditor.build_experiences(logs, out, **options).scan().collect()
    return {
        name: (success, source)
        for name, success, source in frame.select("dialogue_id", "success", "outcome_from").rows()
    }


def test_each_outcome_says_where_it_is_from(tmp_path):
    asked = [user(food="thai"), asks("area"), user(area="west")]
    booked = [*asked, {"speaker": "system", "act": "book"}]
    logged = {"turns": booked, "success": False}
    log = write_log(tmp_path / "log.jsonl", logged, logged, booked, [*asked, system(taskcomplete="no match")], asked)
    (tmp_path / "given.csv").write_text("id,success\nd1,yes\n")
    reading = auditor.ReadOptions(outcomes=tmp_path / "given.csv")
    assert list(outcomes(log, tmp_path / "out", domain=domain_of(), reading=reading).values()) == [
        (False, "log"),
        (True, "outcomes"),
        (True, "booking"),
        (False, "booking"),
        (None, "unknown"),
    ]


@pytest.mark.parametrize(("name", "least"), [("stays", 1), ("getaways", 0.97), ("town", 0.85)])
def test_goals_give_back_the_outcomes_that_a_simulator_judged(name, least, tmp_path):
    domain = town(tmp_path / "town") if name == "town" else name
    auditor.simulate(tmp_path / "logs", 300, domain=domain, epsilon=0.3)
    (file,) = shutil.copytree(tmp_path / "logs", tmp_path / "bare").glob("dialogues/*")
    pl.read_parquet(file).with_columns(success=pl.lit(None, pl.Boolean)).write_parquet(file)
    truth, found = outcomes(tmp_path / "logs", tmp_path / "a"), outcomes(tmp_path / "bare", tmp_path / "b")
    judged = [(truth[key][0], success) for key, (success, source) in found.items() if source == "goal"]
    assert len(judged) > 250
    assert {true for true, _ in judged} == {True, False}
    assert sum(true == ours for true, ours in judged) >= least * len(judged)


def meets(row, wishes):
    bounds = {"leaveAt": str.__ge__, "arriveBy": str.__le__}
    return all(bounds.get(slot, str.__eq__)(row.get(slot, wish), wish) for slot, wish in wishes.items())


def was_served(dialogue, tables):
    """By the corpus's own record of what was booked, which no reader looks at, and by its acts."""
    for name, goal in dialogue["goal"].items():
        if name in ("message", "topic") or not goal:
            continue
        acts = [act for turn in dialogue["log"][1::2] for act in turn["dialog_act"].items()]
        told = {
            slot for act, pairs in acts if act.lower().startswith(name) and "Request" not in act for slot, _ in pairs
        }
        if any(ACT_SLOTS.get(slot, slot.capitalize()) not in told for slot in goal.get("reqt", ())):
            return False
        if goal.get("book") and name in tables:
            key = "trainID" if name == "train" else "name"
            booked = {own[key] for own in dialogue["log"][-1]["metadata"][name]["book"]["booked"]}
            if not any(row[key] in booked and meets(row, goal["info"]) for row in tables[name]):
                return False
    return True


def test_multiwozs_outcomes_agree_with_its_own_booking_records(samples, multiwoz, tmp_path):
    corpus = samples / "multiwoz/val.json.zip"
    with zipfile.ZipFile(corpus) as archive:
        dialogues = json.loads(archive.read("val.json"))
    names = ("hotel", "restaurant", "train")
    tables = {name: json.loads((samples / f"multiwoz/db/{name}_db.json").read_text()) for name in names}
    found = outcomes(corpus, tmp_path / "out", domain=multiwoz)
    pairs = [(was_served(dialogues[name], tables), ours) for name, (ours, source) in found.items() if source == "goal"]
    assert len(pairs) > 950
    assert sum(theirs == ours for theirs, ours in pairs) > 0.93 * len(pairs)
    failures = [ours for theirs, ours in pairs if not theirs]
    assert failures.count(False) > 0.6 * len(failures)
