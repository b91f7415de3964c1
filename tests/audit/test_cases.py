"""Small inputs that audits are apt to get wrong, each with its right answer."""

import pytest
from making import call, domain_of, user, write_chat, write_lines, write_log, write_tracker_store

import auditor

ROWS = [{"flight": "F1"}]


@pytest.fixture
def audit(tmp_path):
    return lambda *turns, domain=None: auditor.detect(write_log(tmp_path / "log.jsonl", list(turns)), domain=domain)


@pytest.fixture
def audit_calls(tmp_path):
    return lambda *calls: auditor.detect(write_chat(tmp_path / "chat.jsonl", calls))


def state(values):
    return {"speaker": "user", "state": values}


def counted(matches):
    return {"speaker": "user", "matches": matches}


def matches(audit):
    return audit.turns["matches"].to_list()


def test_a_slot_finds_its_column_whatever_the_spacing(audit):
    assert matches(audit(state({"price range": "cheap"}), domain=domain_of())) == [0]


def test_an_unknown_slot_is_left_out_and_reported(tmp_path, cli):
    log = write_log(tmp_path / "log.jsonl", [state({"food": "thai", "mood": "jolly"})])
    domain_of().save(tmp_path / "domain")
    assert matches(auditor.detect(log, domain=domain_of())) == [2]
    assert "mood" in cli("detect", log, "--domain", "domain").out


def test_a_declared_slot_that_no_row_fills_matches_nothing(audit):
    assert matches(audit(state({"food": "thai", "view": "sea"}), domain=domain_of(slots={"view": {}}))) == [0]


def test_values_must_meet_in_one_row(audit):
    routes = domain_of([{"origin": "A", "destination": "B"}, {"origin": "C", "destination": "D"}])
    found = audit(state({"origin": "A", "destination": "D"}), domain=routes)
    assert (matches(found), found.findings["blocking"].to_list()) == ([0], [["destination", "origin"]])


def test_an_empty_cell_is_a_gap_in_the_table(audit):
    table = domain_of([{"food": "thai", "price": ""}, {"food": "greek", "price": "cheap"}])
    found = audit(state({"food": "thai", "price": "cheap"}), domain=table)
    assert (matches(found), found.findings["cause"].to_list()) == ([0], ["table_gap"])


def test_an_abbreviated_name_shows_its_near_miss(audit):
    table = domain_of([{"name": "finches bed and breakfast"}, {"name": "acorn guest house"}])
    found = audit(user(name="finches b and b"), domain=table)
    assert matches(found) == [1] or found.findings["nearest"][0][0] == "finches bed and breakfast"


def test_alternatives(audit):
    table = domain_of([{"price": "moderate"}, {"price": "expensive"}])
    assert matches(audit(user(price="cheap|moderate"), domain=table)) == [1]


def test_a_zero_needs_no_act_after_it(audit):
    found = audit(user(food="greek"), {"speaker": "system"}, domain=domain_of())
    assert found.findings.select("turn", "status").rows() == [(0, "dead_end")]


def test_a_failed_booking_is_no_finding(audit_calls):
    for failure in ("Error: card declined", []):
        found = audit_calls(call("search", {"to": "Oslo"}, ROWS * 3), call("book_flight", {"flight": "F1"}, failure))
        assert (matches(found), found.findings.height) == ([3], 0)


def test_values_match_themselves(tmp_path):
    (tmp_path / "t.csv").write_text("city,zip\n北京,08835\n上海,8835\nBesançon,25000\n", encoding="utf-8")
    wishes = [{"city": "北京"}, {"city": "Besançon"}, {"zip": "08835"}, {"zip": "08835", "city": "上海"}]
    log = write_log(tmp_path / "log.jsonl", [state(wish) for wish in wishes])
    assert matches(auditor.detect(log, db=tmp_path / "t.csv")) == [1, 1, 1, 0]


def test_rasa_events_follow_their_row_ids(tmp_path):
    events = {
        10: {"event": "slot", "name": "food", "value": "thai"},
        1: {"event": "user", "text": "Greek, no, Thai"},
        9: {"event": "slot", "name": "food", "value": "greek"},
    }
    rows = [(number, "a", event | {"timestamp": 1.5}) for number, event in events.items()]
    assert matches(auditor.detect(write_tracker_store(tmp_path / "rasa.db", rows), domain=domain_of())) == [2]


def test_starting_a_session_makes_no_dialogue_of_its_own(tmp_path):
    events = [{"event": "action", "name": "action_session_start"}, {"event": "session_started"}, {"event": "user"}]
    imported = auditor.import_logs(
        write_lines(tmp_path / "t.json", {"sender_id": "a", "events": events}), tmp_path / "s"
    )
    assert (imported.dialogues, imported.turns) == (1, 1)


@pytest.mark.parametrize("parallel", [False, True])
def test_calls_that_share_an_id_are_answered_in_order(audit_calls, parallel):
    (ask, empty), (ask_again, rows) = call("search", {"to": "Oslo"}, []), call("search", {"to": "Rome"}, ROWS)
    both = ask | {"tool_calls": ask["tool_calls"] + ask_again["tool_calls"]}
    found = audit_calls([both, empty, rows] if parallel else [ask, empty, ask_again, rows])
    searches = found.query("SELECT state[1].value, logged_matches FROM messages WHERE effect = 'search' ORDER BY turn")
    assert searches.rows() == [("Oslo", 0), ("Rome", 1)]


def test_a_call_that_keeps_failing_is_an_error_loop(audit_calls):
    found = audit_calls(call("search", {"to": "Rome"}, ROWS), *[call("search", {"to": "Oslo"}, "Error: timeout")] * 3)
    assert (matches(found), found.findings.height) == ([1, None, None, None], 0)
    assert found.dialogues["error_loops"].to_list() == [1]


def test_an_empty_string_is_not_zero_matches(audit_calls):
    found = audit_calls(call("search", {"to": "Rome"}, ROWS), call("think", {"thought": "Hm"}, ""))
    assert (matches(found), found.findings.height) == ([1], 0)


def test_two_files_may_reuse_an_id(tmp_path):
    logs = [write_log(tmp_path / name, [counted(0)]) for name in ("a.jsonl", "b.jsonl")]
    assert auditor.detect(logs).findings["dialogue_id"].n_unique() == 2


def test_another_tool_can_recover_a_route(audit_calls):
    route = {"origin": "JFK", "destination": "SEA"}
    found = audit_calls(call("search_direct_flight", route, []), call("search_onestop_flight", route, [ROWS * 2]))
    assert found.findings.select("domain", "status").rows() == [("search_direct_flight", "recovered")]


def test_an_unknown_count_does_not_split_a_run(audit):
    assert audit(*map(counted, [3, 0, None, 0])).findings.select("turn", "status").rows() == [(1, "dead_end")]


def test_text_alone_is_not_a_clean_audit(tmp_path, cli):
    for log in (
        write_log(tmp_path / "a.jsonl", [{"speaker": "user", "text": "Hi"}]),
        write_chat(tmp_path / "b.jsonl", []),
    ):
        result = cli("detect", log)
        assert (result.status, result.out) == (2, "")
        assert "--db" in result.err


def test_a_cell_that_cannot_be_read_is_no_dead_end(audit):
    prices = {"Oslo": "900", "Rome": "on request", "Bern": "100"}
    table = domain_of([{"city": city, "price": price} for city, price in prices.items()])
    assert matches(audit(*(state({"city": city, "price": "< 500"}) for city in prices), domain=table)) == [0, None, 1]


def test_a_nested_slot_is_one_slot_by_either_name(audit):
    table = domain_of([{"address.city": "Oslo"}, {"address.city": "Rome"}])
    assert matches(audit(user(city="Oslo"), user(**{"address.city": "Rome"}), domain=table)) == [1, 1]


def test_the_report_names_what_was_dropped(tmp_path, cli):
    (tmp_path / "t.csv").write_text("food,area\nthai,west\n\nSource: us\n")
    (tmp_path / "log.csv").write_text("Our chats\n\ndialogue_id,turn,speaker,food,area\na,0,user,thai,NA\n")
    report = " ".join(cli("detect", "log.csv", "--db", "t.csv").out.split())
    assert all(note in report for note in ("Source: us", "Our chats", "Read 1 value in another form"))
