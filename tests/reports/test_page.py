import html
import json
import re
from pathlib import Path

import pytest
from making import asks, call, domain_of, system, user, write_log

import auditor
from auditor import InputError


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<(?:/?span|/?bdi)>", "", page.read_text())).split())


def dialogues_of(page):
    return json.loads(re.search(r'id="dialogues">(.*?)</script>', page.read_text())[1])


def test_the_page_says_what_the_terminal_says(cli, tmp_path):
    clash = user(food="thai", area="north")
    slow = [clash, *[asks("area"), clash] * 4, user(area="west")]
    log = write_log(tmp_path / "log.jsonl", slow, [user(food="greek"), system()], [user(food="thai")], [asks("area")])
    (tmp_path / "table.csv").write_text("food,area\nthai,west\nitalian,north\n")
    report = cli("detect", log, "--db", "table.csv", "--html", "page.html").out
    sentences = [
        "1 of 3 dialogues (33.3%) hit a dead-end, wasting 1 of 14 turns",
        "Another 1 had no search that could be counted, of 4 in all.",
        "Stuck with no match 2 times: 1 for good (a dead-end), 1 recovered.",
        "Recovering wasted another 8 turns.",
        "1 dialogue, 8 turns wasted",
        "1 dialogue (1 dead-end), 1 turn wasted",
    ]
    page = words_of(tmp_path / "page.html")
    assert [sentence for sentence in sentences if sentence not in report or sentence not in page] == []


@pytest.mark.parametrize("logs", ["state_bench/travel.zip", "tau2_bench"])
def test_no_problem_wastes_more_than_the_whole_audit(samples, logs):
    summary = auditor.detect(samples / logs).summary
    assert summary.ranked_by == "steps"
    assert 0 < sum(group.turns_wasted for group in summary.ranking) <= summary.turns_wasted + summary.turns_recovering
    assert max(group.calls_wasted for group in summary.ranking) <= summary.calls_wasted <= summary.calls


def test_a_problems_price_is_what_it_wasted_and_not_its_whole_dialogue(cli, tmp_path):
    turns = [user(food="thai") | {"matches": 3}, asks("area"), user(area="north") | {"matches": 0}, system()]
    report = cli("detect", write_log(tmp_path / "log.jsonl", [turn | {"cost": 0.25} for turn in turns])).out
    assert "1 turn and 0.25 in cost wasted" in report
    assert "0.25 of 1.00 in cost after dead-ends" in report


def test_an_excerpt_holds_every_dead_end_and_what_caused_it(tmp_path):
    chat = [asks("area"), user(food="thai")] * 50
    log = write_log(tmp_path / "log.jsonl", [*chat, system(name="Lotus"), *chat, user(area="west"), *chat])
    excerpt = auditor.show(log, "d0", domain=domain_of(), most_turns=6)
    assert [turn.turn for turn in excerpt.turns] == [99, 100, 101, 200, 201, 202]


def test_show_does_not_cross_out_a_recovery(cli, tmp_path):
    turns = [user(food="thai") | {"matches": 0}, asks("area"), user(food="greek") | {"matches": 2}]
    report = cli("show", write_log(tmp_path / "log.jsonl", turns), "d0").out
    assert ("! No matches from turn 0: recovered" in report, "✗" in report) == (True, False)


def test_a_list_or_a_text_that_is_cut_says_so(tmp_path):
    names = [f"{first}{second}" for first in "abcdefghijklmnopqr" for second in "abcdefghijklmnopqr"]
    records = [{"messages": call("book", {}, f"Error: no {name}")} for name in names]
    log = write_log(tmp_path / "log.jsonl", {"messages": [{"role": "user", "content": "x" * 20_500}]}, *records)
    auditor.detect(log, html=tmp_path / "report.html")
    assert words_of(tmp_path / "report.html").count("Only the first 300 are listed") == 2
    assert dialogues_of(tmp_path / "report.html")[0]["turns"][0]["text"].endswith("x… [500 more characters left out]")


def test_the_page_stays_small_and_says_what_it_sampled(tmp_path):
    wordy = [user(food="<" * 3000) | {"text": "語" * 1000}] * 20
    log = write_log(tmp_path / "log.jsonl", *[wordy] * 300)
    auditor.detect(log, domain=domain_of(), html=tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    assert re.search(r"A sample of \d+ of the 300 dialogues", (tmp_path / "report.html").read_text())


def test_the_page_replaces_only_its_own_kind_and_only_when_asked(tmp_path):
    log = write_log(tmp_path / "log.jsonl", [user(food="thai")])
    options = {"domain": domain_of(), "out": tmp_path / "audit", "html": tmp_path / "audit/report.html"}
    auditor.detect(log, **options)
    auditor.detect(log, **options, overwrite=True)
    with pytest.raises(InputError, match="--overwrite"):
        auditor.detect(log, domain=domain_of(), html=options["html"])
    with pytest.raises(InputError, match="did not write it"):
        auditor.detect(log, domain=domain_of(), html=log, overwrite=True)
    assert Path(log).read_text().startswith('{"dialogue_id"')


def test_the_page_shows_the_waste_and_the_trend(tmp_path):
    def day(number, matches):
        spent = {"time": f"2025-03-0{number}T10:00:00Z", "tokens": 500, "cost": 0.002}
        return [user(food="thai") | {"matches": matches} | spent, {"speaker": "system"} | spent]

    auditor.detect(write_log(tmp_path / "log.jsonl", day(1, 0), day(2, 3)), html=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "1 of 4 turns" in page
    assert "500 of 2,000 tokens and 0.0020 of 0.0080 in cost after dead-ends" in page
    assert re.search(r"(?s)Dead-end rate by day.*>100%<.*>2025-03-01<", page)
