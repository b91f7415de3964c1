"""Evidence to inspect, and the owner's own checks."""

from pathlib import Path

import polars as pl
import pytest
from chat_parts import finds, says, together, write
from commands import refusal
from conftest import ROOT

import auditor

ROW, DONE, PREVIEW = [{"id": "F1"}], {"status": "booked"}, {"status": "preview"}
BOOKS, EMPTY = finds(DONE, "book", flight_id="F100"), finds([], city="Oslo", max_price=100)
FOUND = says("I found two rooms for you.", "assistant")
STORIES = {
    "repeated_write": {
        "twice": ([BOOKS, BOOKS], 1),
        "another": ([BOOKS, finds(DONE, "book", flight_id="F200")], 0),
        "after a failure": ([finds("Error: busy", "book", flight_id="F100"), BOOKS], 0),
        "after a preview": ([finds(PREVIEW, "book", flight_id="F100"), BOOKS], 0),
        "a lookup": ([finds(DONE, "get_order", id="1")] * 2, 0),
    },
    "missed_relaxation": {
        "fewer constraints": ([finds(ROW, city="Oslo"), says("Under 100"), EMPTY], 1),
        "a looser bound": ([finds(ROW, city="Oslo", max_price=300), says("Under 100"), EMPTY], 1),
        "another city": ([finds(ROW, city="Rome"), says("Oslo, under 100"), EMPTY], 0),
        "it tries again": ([finds(ROW, city="Oslo"), EMPTY, finds([], city="Rome", max_price=100)], 0),
        "nothing is known": ([EMPTY], 0),
    },
    "unfounded_claim": {
        "found": ([EMPTY, FOUND], 1),
        "admitted": ([EMPTY, says("There are two hotels, but I couldn\u2019t find a room.", "assistant")], 0),
        "rows came": ([EMPTY, finds(ROW, city="Oslo"), FOUND], 0),
        "rows had come": ([finds(ROW, city="Oslo"), says("Cheaper?"), EMPTY, FOUND], 0),
        "a lookup answered": ([together(("search", {"a": 1}, []), ("get_order", {"id": 1}, DONE)), FOUND], 0),
        "a later exchange": ([EMPTY, says("What are your hours?"), FOUND], 0),
    },
}


@pytest.mark.parametrize("signal", STORIES)
def test_evidence(tmp_path, signal):
    stories = STORIES[signal]
    found = auditor.detect(write(tmp_path / "log.jsonl", *([says("Hi"), *parts] for parts, _ in stories.values())))
    assert dict(zip(stories, found.dialogues[f"{signal}s"], strict=True)) == {n: own[1] for n, own in stories.items()}


def test_a_table_shows_the_relaxation_that_was_missed(tmp_path):
    (tmp_path / "rooms.csv").write_text("city,price\nOslo,200\n")
    log = write(tmp_path / "log.jsonl", [EMPTY], [finds([], city="Rome", max_price=100)], [finds([], city="Rome")])
    found = auditor.detect(log, db={"search": tmp_path / "rooms.csv"})
    assert found.dialogues["missed_relaxations"].to_list() == [1, 0, 0]


@pytest.fixture
def log(cli):
    looks = finds(ROW, city="Oslo")
    dialogues = [[says("F100, then"), BOOKS, BOOKS], [says("Yes, F100"), BOOKS], [says("Yes"), BOOKS], [looks], [looks]]
    write(Path("log.jsonl"), *dialogues)
    return ["log.jsonl", *(f"--check={path}" for path in sorted((ROOT / "examples/checks").glob("*.sql")))]


def test_checks_are_signals_everywhere(cli, log):
    report = " ".join(cli("detect", *log, "--out", "audit", "--html", "page.html").out.split())
    assert "repeated write in 1 of 3 dialogues that write: log.jsonl:1" in report
    assert "write without yes in 1 of 3 dialogues that it judges: log.jsonl:1" in report
    assert "id from nowhere in 1 of 3 dialogues that it judges: log.jsonl:3" in report
    assert pl.read_parquet("audit/dialogues.parquet")["write_without_yess"].to_list() == [2, 0, 0, None, None]
    assert pl.read_parquet("audit/signals.parquet").filter(signal="write_without_yes")["turn"].to_list() == [2, 4]
    page = Path("page.html").read_text()
    assert ">write without yes<" in page
    assert '"signals":["write_without_yes"]' in page
    write(Path("after.jsonl"), [says("Yes, F100"), BOOKS])
    assert (
        cli("diff", "log.jsonl", "after.jsonl", *log[1:], "--json").json["signals"]["write_without_yes"]["value"]
        == -0.2
    )


def test_base_rates_are_among_dialogues_that_could_show_the_signal(cli, log):
    lines = Path("log.jsonl").read_text().splitlines()
    judged = [f'{{"success": {str(number > 1).lower()}, {line[1:]}' for number, line in enumerate(lines)]
    Path("log.jsonl").write_text("\n".join(judged))
    signals = {signal["name"]: signal for signal in cli("detect", *log, "--json").json["signals"]}
    without = {
        name: (own["failure_without"]["count"], own["failure_without"]["among"]) for name, own in signals.items()
    }
    assert (without["repeated_write"], without["write_without_yes"], without["repeated_call"]) == (
        (1, 2),
        (1, 2),
        (1, 4),
    )


@pytest.mark.parametrize(
    ("limits", "status"),
    [
        (["20%"], 0),
        (["19%"], 1),
        (["0", "write_without_yes=0.2", "id-from-nowhere=20%"], 0),
        (["repeated_write=0"], 1),
        (["sweep=0"], 0),
        (["no_such=0"], 2),
    ],
)
def test_the_gate(cli, log, limits, status):
    assert cli("detect", *log, *(f"--fail-above={limit}" for limit in limits)).status == status


@pytest.mark.parametrize(
    ("logs", "signal", "reason"),
    [
        ("logs", "repeated_write", "no tool was called"),
        ("logs", "false_denial", "the logs have no words"),
        ("faults.jsonl", "weak_question", "no table counts the states"),
        ("agent/chats.jsonl", "false_denial", "the logs have no states"),
    ],
)
def test_a_gate_does_not_pass_logs_that_could_not_show_its_signal(cli, logs, signal, reason):
    ended = cli("detect", ROOT / "examples" / logs, "--fail-above", f"{signal}=0")
    assert (ended.status, reason in ended.err) == (2, True)


def test_a_rate_that_is_just_at_its_limit_passes(cli):
    write(Path("log.jsonl"), *([finds([] if number < 7 else ROW, city="Oslo")] for number in range(1000)))
    assert [cli("detect", "log.jsonl", "--fail-above", limit).status for limit in ("0.7%", "0.69%")] == [0, 1]


def test_a_check_may_be_saved_as_people_save_it_and_name_whole_dialogues(log):
    Path("Long Talks.SQL").write_bytes(
        b"\xef\xbb\xbf-- Long\r\nSELECT Dialogue_ID FROM dialogues WHERE turns > 3;\r\n-- End"
    )
    (check,) = (own for own in auditor.detect("log.jsonl", checks="Long Talks.SQL").summary.signals if own.is_check)
    assert (check.name, check.dialogues, check.among) == ("long_talks", 1, 5)


@pytest.mark.parametrize(
    ("name", "query", "message"),
    [
        ("own", "SELEC 1", "syntax error"),
        ("own", "", "one SELECT"),
        ("own", "DROP VIEW calls; FROM dialogues", "one SELECT"),
        ("own", "SELECT tool FROM calls", "must select dialogue_id"),
        ("own", "SELECT dialogue_id, colour FROM calls", "colour"),
        ("own", "SELECT 'x' AS dialogue_id", "no dialogue has"),
        ("own", "SELECT number, matches > 0 AS flagged FROM calls", "null in 4 of its rows"),
        ("loop", "FROM dialogues", "'loop' is taken"),
        ("token", "FROM dialogues", "'token' is taken"),
    ],
)
def test_a_bad_check_is_refused(cli, log, name, query, message):
    Path(f"{name}.sql").write_text(query)
    said = refusal(cli("detect", "log.jsonl", "--check", f"{name}.sql"))
    assert f"{name}.sql: " in said
    assert message in said
