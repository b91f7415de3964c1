"""Advice from the logs' own evidence, and its ranking by cost."""

import json
import random
import zipfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from chat_parts import finds, says, together, write
from making import domain_of, user, write_log

import auditor
from auditor.logs import converting, store

ROW = [{"id": "F1"}]
FULL = "Error: only 2 seats left"


@pytest.fixture
def audit(tmp_path):
    return lambda *dialogues, **options: auditor.detect(write(tmp_path / "log.jsonl", *dialogues), **options)


def sweep(argument="time", values=("am", "noon", "pm"), **kept):
    """Only the last value has rows."""
    return [finds(ROW if value == values[-1] else [], to="LAX", **kept, **{argument: value}) for value in values]


def test_a_sweep_leads_a_report_with_no_dead_end(audit):
    found = audit(sweep(), sweep(), [finds([], time="am", day="1"), finds(ROW, time="am", day="2")])
    first, second = found.summary.ranking
    assert (first.cause, first.slot, first.calls_wasted, first.waste, first.dialogues) == ("sweep", "time", 4, 8, 2)
    assert first.fix == 'Give time an "any" value, or let it take a list: that would save 4 of its 8 calls'
    assert (second.cause, second.slots) == ("unknown", ["day"])


def test_an_argument_that_can_be_left_open_needs_no_new_value(audit):
    (first,) = audit(sweep(), [finds(ROW, to="LAX", time="any")], [finds(ROW, to="LAX")]).summary.ranking
    assert "time can be left open" in first.fix
    assert first.fix.endswith("It found rows with none in 2 calls")


@pytest.mark.parametrize(
    "calls",
    [
        sweep(values=("am", "pm")),
        sweep("max_price", (100, 200, 300)),
        sweep("query"),
        [sweep()[0], says("Later?"), *sweep()[1:]],
        [finds(ROW, to="LAX", time=time) for time in ("am", "noon", "pm")],
    ],
    ids=["two values", "a bound", "wording", "the user asks", "all have rows"],
)
def test_what_is_no_sweep(audit, calls):
    assert audit(calls).dialogues["sweeps"].to_list() == [0]


def test_retries_say_what_found_rows_and_at_what_cost(audit):
    empty = finds([], city="Oslo", stars="5", pool="yes")
    without_pool = finds(ROW, city="Oslo", stars="5")
    found = audit(
        [empty, without_pool],
        [empty, finds([], city="Oslo", stars="4", pool="yes"), without_pool],
        [empty, finds([], city="Oslo", stars="5"), finds(ROW, city="Bergen", stars="5", pool="yes")],
        [empty],
    )
    fixes = {tuple(group.slots): group for group in found.summary.ranking}
    assert fixes["pool",].fix == (
        "Have the assistant try dropping pool: that found rows 2 of 3 times, in 1.5 more calls on average"
    )
    assert [(own.change, own.worked, own.among) for own in fixes["pool",].remedies] == [
        ("dropping pool", 2, 3),
        ("changing stars", 0, 1),
    ]
    assert "other empty searches, that found rows 2 of 3 times" in fixes["city", "pool", "stars"].fix
    assert (
        "Tried: changing stars (nothing); dropping pool (rows)"
        in (found.transcripts(["log.jsonl:2"])[0].findings[0]["explanation"])
    )


def books(result, **changes):
    return finds(result, "book", **{"user": "ann", "flight": "F1", "seats": 3} | changes)


@pytest.mark.parametrize(
    ("calls", "corrected", "unaided", "changed"),
    [
        ([books(FULL), books({}, seats=2)], 1, 1, ["seats"]),
        ([books(FULL), says("Two, then"), books({}, seats=2)], 1, 0, ["seats"]),
        ([books(FULL), books(FULL), books({})], 2, 2, []),
        ([books(FULL), books({}, user="bob", flight="F2")], 0, 0, None),
        ([books({}, seats=2), books(FULL)], 0, 0, None),
        ([together(("book", {"id": 1}, FULL), ("book", {"id": 2}, {}))], 0, 0, None),
    ],
    ids=["at once", "with help", "unchanged", "another booking", "earlier", "in parallel"],
)
def test_corrections(audit, calls, corrected, unaided, changed):
    summary = audit(calls).summary
    (error,), (group,) = summary.errors, summary.ranking
    assert (error.corrected, error.unaided) == (corrected, unaided)
    assert [way["arguments"] for way in error.corrections] == [changed] * bool(corrected)
    assert (group.cause, group.calls_wasted, group.slots) == ("tool_error", error.calls, changed or [])


def test_failures_that_return_data_are_grouped_as_having_no_message(audit):
    def refused(result):
        asked, answer = books(result)
        return [asked, answer | {"is_error": True}]

    found = audit([refused([]), refused([{"name": "Ann"}]), refused({"name": "Bob"}), refused("[denied] no")])
    assert found.table("errors")["template", "calls"].rows() == [("(no message)", 3), ("[denied] no", 1)]


def test_money_outranks_turns_where_the_log_has_it(tmp_path):
    def failing(tool, cost, times):
        asked, answer = finds("Error: no", tool, id=1)
        return [*[[asked | {"cost": cost}, answer]] * times, [{"role": "assistant", "content": "No", "cost": 1}]]

    def ranking(cheap, dear):
        log = write(tmp_path / "log.jsonl", failing("book", cheap, 3), failing("pay", dear, 1))
        summary = auditor.detect(log).summary
        return summary.ranked_by, [(group.domain, group.waste) for group in summary.ranking]

    assert ranking(0.01, 0.5) == ("cost", [("pay", 0.5), ("book", 0.03)])
    assert ranking(None, 0.5) == ("steps", [("book", 6), ("pay", 2)])


def test_diff_shows_that_a_fix_worked(cli):
    write(Path("before.jsonl"), *[[*sweep(), books(FULL)]] * 10)
    write(Path("after.jsonl"), *[[finds(ROW, to="LAX"), books({})]] * 10)
    found = auditor.diff("before.jsonl", "after.jsonl")
    assert (found.signals["sweep"].value, found.errors["book: Error: only # seats left"].value) == (-1, -1)
    assert "3.00 before, 0.00 after" in cli("diff", "before.jsonl", "after.jsonl").out


def test_the_relaxation_that_users_take_comes_first(tmp_path):
    """Dropping the food restores more rows than dropping the area."""
    rows = [{"food": "thai", "area": "west"}, *[{"food": "greek", "area": "north"}] * 2]
    clash = user(food="thai", area="north")

    def first_proposal(areas, foods):
        went_on = [[clash, user(area="west")]] * areas + [[clash, user(food="greek")]] * foods
        found = auditor.detect(write_log(tmp_path / "log.jsonl", [clash], *went_on), domain=domain_of(rows))
        (transcript,), findings = found.transcripts(["d0"]), found.findings
        assert transcript.findings[0]["relaxations"] == findings["relaxations"].to_list()[0]
        assert findings["given_up"].to_list() == [[], *[["area"]] * areas, *[["food"]] * foods]
        return findings["relaxations"][0][0]["drop"], found.summary.ranking[0].fix

    assert first_proposal(6, 1) == (
        ["area"],
        "Say so, and offer to drop area or food. Of 7 users who went on, 6 gave up area and 1 food",
    )
    assert first_proposal(4, 3)[0] == ["food"]


def sweeps_by_hand(exchanges):
    """By argument, the calls that "any" would save. An exchange lists searches: their arguments, and if empty."""
    saved = Counter()
    for searches in exchanges:
        groups = defaultdict(list)
        for arguments, is_empty in searches:
            for name, value in arguments.items():
                groups[name, str(sorted((arguments | {name: ""}).items()))].append((value, is_empty))
        for (name, _), tries in groups.items():
            if len({value for value, _ in tries}) >= 3 and any(is_empty for _, is_empty in tries):
                saved[name] += len(tries) - 1
    return saved


def test_savings_agree_with_a_count_by_hand_however_the_log_is_cut(tmp_path, monkeypatch):
    chance = random.Random(0)

    def search():
        return {"day": chance.choice("abcd"), "time": chance.choice("xyz")}, chance.random() < 0.6

    exchanges = [[search() for _ in range(chance.randrange(12))] for _ in range(80)]
    spoken = [[says("Go"), *(finds([] if empty else ROW, **own) for own, empty in searches)] for searches in exchanges]
    dialogues = [[*first, *second, books(FULL)] for first, second in zip(spoken[::2], spoken[1::2], strict=True)]
    whole = auditor.detect(write(tmp_path / "log.jsonl", *dialogues)).summary.ranking
    assert {group.slot: group.calls_wasted for group in whole if group.cause == "sweep"} == sweeps_by_hand(exchanges)
    monkeypatch.setattr(converting, "_CHUNK_BYTES", 1)
    monkeypatch.setattr(store, "SHARD_ROWS", 600)
    (tmp_path / "last.sql").write_text("FROM dialogues WHERE number IN (0, 39)")
    cut = auditor.detect(tmp_path / "log.jsonl", checks=tmp_path / "last.sql")
    assert cut.dialogues["lasts"].to_list() == [1, *[0] * 38, 1]
    assert len(cut.plans) > 1
    assert cut.summary.ranking == whole


def test_state_bench_needs_an_any_for_time_range(samples):
    exchanges = []
    with zipfile.ZipFile(samples / "state_bench/travel.zip") as archive:
        for name in archive.namelist():
            for message in json.loads(archive.read(name))["conversation"]:
                calls = [call for call in message.get("tool_calls") or () if call["name"] == "search_flights"]
                exchanges.append([(call["arguments"], not call["result"]["flights"]) for call in calls])
    first = auditor.detect(samples / "state_bench/travel.zip").summary.ranking[0]
    assert first.fix.startswith('Give time_range an "any" value')
    assert f"would save {sweeps_by_hand(exchanges)['time_range']} of" in first.fix


def test_tau_benchs_payment_error_is_among_the_first_three(samples):
    top = auditor.detect(samples / "tau_bench").summary.ranking[:3]
    (payment,) = (group for group in top if "does not add up" in group.problem)
    assert (payment.calls_wasted, payment.slots) == (10, ["payment_methods"])
