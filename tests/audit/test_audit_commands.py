import json
import re
from pathlib import Path

import polars as pl
import pytest
from conftest import ROOT
from making import RESTAURANTS, asks, domain_of, system, user, write_log

import auditor
from auditor.audit.results.finished import RESULT_TABLES

EXAMPLE = ROOT / "examples/logs"
HOSTILE = "[red]\x1b[2J'; DROP TABLE findings; -- :smile:"
SHOWN = r"[red]\x1b[2J';"


@pytest.fixture
def log(cli):
    pl.DataFrame(RESTAURANTS).write_csv("table.csv")
    write_log(
        Path("log.jsonl"),
        {"policy": "old", "turns": [user(food="thai"), system(name="Lotus"), user(area="west")], "success": False},
        {"policy": "old", "turns": [user(food="thai", area="north")], "success": False},
        {"policy": "old", "turns": [user(food="Thai"), asks("area"), user(area="north"), user(area="west")]},
        {"policy": "new", "turns": [user(food="italian", area="N/A", mood="calm") | {"matches": 7}], "success": True},
    )
    return ["log.jsonl", "--db", "table.csv"]


def test_problems_are_ranked_by_what_they_cost(cli, log):
    audit = cli("detect", *log, "--json").json
    groups = [(group["cause"], group["slots"], group["waste"], group["examples"]) for group in audit["ranking"]]
    # A dead-end loses its whole dialogue, and a recovered zero only its own turn here.
    assert groups == [
        ("system_volunteered", ["area", "name"], 3, ["d0"]),
        ("user_combination", ["area", "food"], 1 + 1, ["d1", "d2"]),
    ]
    assert audit["ranking"][0]["fix"] == "Before giving name, ask for area"
    assert audit["unmet_wishes"] == [
        {"domain": "table", "constraints": {"area": "north", "food": "thai"}, "dialogues": 2}
    ]


def test_coverage_is_shown_and_listed(cli, log):
    report = cli("detect", *log, "--out", "audit").out
    notes = "Ignored 1 slot that the table can't search (mood). Read 1 value in another form. The log's count is not"
    assert f"{notes} the table's at 1 turn." in " ".join(report.split())
    assert pl.read_parquet("audit/coverage.parquet").drop("domain").rows() == [
        ("area", "N/A", "no value", [], 1),
        ("mood", "", "left out", [], 1),
    ]
    assert pl.read_parquet("audit/disagreements.parquet").rows() == [("d3", 0, 0, 7, 2)]


def test_by_an_attribute(cli, log):
    groups = cli("detect", *log, "--by", "policy", "--json").json["by"]
    assert [(g["value"], g["dead_end_rate"]["value"], g["success"]["among"]) for g in groups] == [
        ("old", 2 / 3, 2),
        ("new", 0, 1),
    ]
    refused = cli("detect", *log, "--by", "polcy", "--out", "audit")
    assert (refused.status, Path("audit").exists()) == (2, False)
    assert "policy" in refused.err


@pytest.mark.parametrize(("rate", "status"), [("0.5", 0), ("0.49", 1), ("49%", 1), ("50", 2), ("half", 2), ("nan", 2)])
def test_the_gate(cli, log, rate, status):
    assert cli("detect", *log, "--fail-above", rate).status == status


def test_labels(cli, log):
    Path("labels.csv").write_text("Dialogue ID,turn\nd0,2\nd1,1\nd3,0\nelsewhere,4\n")
    scores = cli("detect", *log, "--labels", "labels.csv", "--json").json["labels"]
    assert (scores["dialogue"]["f1"], scores["onset"]["f1"], scores["unknown_dialogues"]) == (4 / 6, 2 / 6, 1)
    Path("labels.csv").write_text("id,dead_end\nd0,yes\nd1,no\n")
    scores = cli("detect", *log, "--labels", "labels.csv", "--json").json["labels"]
    assert (scores["dialogue"]["precision"], scores["dialogue"]["recall"], scores["onset"]) == (1 / 2, 1, None)
    Path("labels.csv").write_text("id,dead_end\n,yes\n")
    assert "a row has no id" in cli("detect", *log, "--labels", "labels.csv").err
    Path("labels.csv").write_text("id,dead_end\nd0,perhaps\n")
    assert "row 1: dead_end must be true or false" in cli("detect", *log, "--labels", "labels.csv").err


def test_show(cli, log):
    report = cli("show", *log, "d0").out
    assert re.search(r"✗ 1 +system +inform\(name=Lotus\) +1\n", report)
    assert "Rescue: at turn 1, ask for area (a typical answer rules out 50% of the rows)." in report
    assert "whose first is d0" in cli("show", *log, "d9").err


def test_show_agrees_with_the_whole_audit(tmp_path):
    auditor.simulate(tmp_path / "more", 50, domain="stays", seed=1, epsilon=0.3, noise=0.2)
    logs = [EXAMPLE, tmp_path / "more"]
    names = [f"stays-{seed}-{number}" for seed in (0, 1) for number in (0, 7, 49)]
    assert [auditor.show(logs, name) for name in names] == auditor.detect(logs).transcripts(names)


def test_show_offers_the_ids_of_namesakes(cli, log):
    write_log(Path("other.jsonl"), [user(food="thai")])
    assert "log.jsonl:1, other.jsonl:1" in cli("show", ".", "d0", *log[1:]).err


def test_gain(cli, log):
    gains = cli("gain", *log[1:], "food=thai", "--json").json
    assert (gains["matches"], gains["questions"][0]) == (2, {"slot": "area", "gain": 1, "askable": True})
    assert "choose from name, food" in cli("gain", *log[1:], "fod=thai").err


def test_diff_names_the_cause_that_grew(cli):
    for name, noise in (("clean", 0), ("noisy", 0.2)):
        auditor.simulate(name, 500, domain="stays", noise=noise)
    assert "Causes that grew: misheard." in cli("diff", "clean", "noisy").out
    assert not cli("diff", "clean", "clean", "--json").json["dead_end_rate"]["significant"]


def test_sql_joins_the_log_with_its_audit(cli, log):
    query = "SELECT dialogue_id, speaker FROM findings f JOIN messages m USING (dialogue_id) WHERE m.turn = fatal_turn"
    assert cli("sql", *log, f"{query} ORDER BY 1 LIMIT 2", "--json").json["rows"] == [
        {"dialogue_id": "d0", "speaker": "system"},
        {"dialogue_id": "d1", "speaker": "user"},
    ]
    assert cli("sql", *log, "FROM nowhere").status == 2


def test_every_view_and_column_is_documented():
    audit, page = auditor.detect(EXAMPLE), (ROOT / "docs/audit.md").read_text()
    for table in RESULT_TABLES:
        assert audit.query(f"FROM {table}").height == audit.table(table).height
        assert [name for name in [table, *audit.table(table).columns] if f"`{name}`" not in page] == []


def test_log_text_stays_text(cli):
    turn = user(**{HOSTILE: HOSTILE}) | {"text": HOSTILE, "domain": HOSTILE, "matches": 0}
    write_log(Path("log.jsonl"), {"dialogue_id": HOSTILE, HOSTILE: HOSTILE, "turns": [turn]})
    for command in (
        ["detect", "log.jsonl", "--by", HOSTILE],
        ["show", "log.jsonl", HOSTILE],
        ["sql", "log.jsonl", "SELECT text FROM messages"],
        ["show", "log.jsonl", "other"],
    ):
        result = cli(*command)
        assert SHOWN in result.out + result.err
        assert "\x1b" not in result.out + result.err
    assert json.loads(cli("show", "log.jsonl", HOSTILE, "--json").out)["turns"][0]["text"] == HOSTILE


def test_reports_fit_80_columns(cli):
    for command in (["detect", EXAMPLE, "--by", "policy"], ["show", EXAMPLE, "stays-0-1"], ["diff", EXAMPLE, EXAMPLE]):
        assert max(map(len, cli(*command).out.splitlines())) <= 80


def test_a_problem_is_worded_from_its_own_findings(tmp_path):
    """Each dialogue asks for two values that the table lacks."""
    dialogues = [[user(food="greek", area="moon")], [user(area="moon", food="greek")], [user(area="mars")]]
    audit = auditor.detect(write_log(tmp_path / "log.jsonl", *dialogues), domain=domain_of())
    assert all(finding["blocking"] == [finding["slot"]] for finding in audit.findings.to_dicts())
    groups = [
        (group.slot, group.examples, f"lacks the {group.slot}" in group.problem) for group in audit.summary.ranking
    ]
    assert groups == [("area", ["d0", "d2"], True), ("food", ["d1"], True)]


def test_the_questions_view_weighs_each_question(tmp_path):
    turns = [asks("food"), user(food="thai"), asks("food"), asks("guests"), user(area="dontcare"), asks("pricerange")]
    found = auditor.sql(write_log(tmp_path / "log.jsonl", turns), "FROM questions", domain=domain_of())
    assert found["turn", "slot", "matches", "gain", "best_slot", "best_gain"].rows() == [
        (0, "food", 4, 1, "area", 1.5),
        (2, "food", 2, 0, "area", 1),
        (3, "guests", 2, None, "area", 1),
        (5, "pricerange", 2, 1, "pricerange", 1),
    ]
