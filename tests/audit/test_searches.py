"""How empty searches end, which table explains them, and who is to blame."""

import json
import random
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from chat_parts import finds, says, together, write
from making import domain_of, user, write_lines, write_log

import auditor
from auditor import ReadOptions

ROW = [{"id": "F1"}]


@pytest.fixture
def audit(tmp_path):
    def of(*parts, **options):
        return auditor.detect(write(tmp_path / "log.jsonl", parts), **options)

    return of


AM, PM = finds(ROW, to="LAX", time="am"), finds([], to="LAX", time="pm")
STORIES = {
    "a sweep": ([AM, PM], ["recovered"]),
    "the user asks for another": ([AM, says("And pm?"), PM], ["dead_end"]),
    "the row is taken after all": ([AM, says("And pm?"), PM, finds({}, "book", id="F1")], ["recovered"]),
    "taken in a list": ([AM, says("pm?"), PM, finds({}, "book", legs=[{"id": "F1"}, {"id": "F2"}])], ["recovered"]),
    "another row is taken": ([AM, says("And pm?"), PM, finds({}, "book", id="F2")], ["dead_end"]),
    "taking it fails": ([AM, says("And pm?"), PM, finds("Error: full", "book", id="F1")], ["dead_end"]),
    "it is only previewed": ([AM, says("pm?"), PM, finds({"status": "preview"}, "book", id="F1")], ["dead_end"]),
    "it was taken before": ([AM, finds({}, "book", id="F1"), says("And pm?"), PM], ["dead_end"]),
    "it is only looked up": ([AM, says("And pm?"), PM, finds({}, "get_flight", id="F1")], ["dead_end"]),
    "narrowing": ([finds(ROW, to="LAX", time=""), PM], ["dead_end"]),
    "tightening": ([finds(ROW, to="LAX", max_price=300), finds([], to="LAX", max_price=100)], ["dead_end"]),
    "price bands": (
        [finds(ROW, min_price=1, max_price=9, to="A"), finds([], min_price=9, max_price=20, to="A")],
        ["recovered"],
    ),
    "another trip": ([PM, finds(ROW, to="SEA", time="am")], ["dead_end"]),
    "paging relates nothing": ([finds([], a=1, b=1, limit=5), finds(ROW, a=2, b=2, limit=5)], ["dead_end"]),
    "one constraint": ([finds([], to="LAX"), finds(ROW, to="SEA")], ["recovered"]),
    "one of two": ([PM, finds([], to="SEA", time="night"), AM], ["recovered", "dead_end"]),
    "another tool": ([PM, finds(ROW, "search_onestop", to="LAX", time="pm")], ["recovered"]),
    "both tools failed": (
        [PM, finds([], "find", to="LAX", time="pm"), finds(ROW, "find", to="LAX")],
        ["recovered"] * 2,
    ),
    "run out": ([AM, says("More?"), finds([], to="LAX", time="am")], ["exhausted"]),
    "hits without a count": ([finds("No hotels found", to="A"), finds("Lotus has a room.", to="B")], ["recovered"]),
}


@pytest.mark.parametrize("story", STORIES)
def test_how_an_empty_search_ends(audit, story):
    parts, statuses = STORIES[story]
    assert audit(says("Hello"), *parts).findings["status"].to_list() == statuses


def random_dialogue(chance):
    """Messages of calls, and None where the user speaks."""

    def some_call():
        if chance.random() < 0.15:
            return "book", {"id": f"F{chance.randrange(4)}"}, chance.choice(["Booked", "Error: full"])
        names = chance.sample(["area", "colour", "size"], chance.randint(1, 3))
        rows = chance.choice([[], [], [{"id": f"F{chance.randrange(4)}"}], "Error: busy"])
        return chance.choice(["search_a", "search_b"]), {name: chance.choice(["pink", "blue"]) for name in names}, rows

    return [None if chance.random() < 0.3 else [some_call() for _ in range(chance.randint(1, 3))] for _ in range(7)]


def messages_of(dialogue, chance=None, wrap=lambda result: result):
    yield says("I am looking for a blue one")
    for calls in dialogue:
        ordered = calls and (chance.sample(calls, len(calls)) if chance else calls)
        yield together(*((tool, given, wrap(result)) for tool, given, result in ordered)) if calls else says("Go on")


def slow_statuses(dialogue):
    """The manual's rules, pair by pair."""
    calls = [(at, dialogue[:at].count(None), *own) for at, batch in enumerate(dialogue) for own in batch or ()]
    hits = [own for own in calls if isinstance(own[4], list) and own[4]]
    empty = [own for own in calls if own[4] == []]

    def related(tool, given, hit):
        return hit[3] == given or (hit[2] == tool and (len(given) == 1 or given.items() & hit[3].items()))

    for at, exchange, tool, given, _ in empty:
        kin = [hit for hit in hits if any(related(own[2], given, hit) for own in empty if own[3] == given)]
        booked = {own[3]["id"] for own in calls if own[0] >= at and own[4] == "Booked"}
        tries = [
            hit for hit in hits if hit[1] == exchange and related(tool, given, hit) and hit[3].keys() == given.keys()
        ]
        swept = any(given.items() & hit[3].items() and (hit[2], hit[3]) != (tool, given) for hit in tries)
        if any(hit[0] < at and (hit[2], hit[3]) == (tool, given) for hit in hits):
            yield tool, "exhausted"
        else:
            comes_back = any(hit[0] >= at or hit[4][0]["id"] in booked for hit in kin)
            yield tool, "recovered" if comes_back or swept else "dead_end"


@pytest.fixture(scope="module")
def dialogues():
    chance = random.Random(0)
    return [random_dialogue(chance) for _ in range(400)]


def test_statuses_agree_with_the_rules_applied_pair_by_pair(tmp_path, dialogues):
    found = auditor.detect(write(tmp_path / "log.jsonl", *map(messages_of, dialogues)))
    expected = {(number, *own) for number, dialogue in enumerate(dialogues) for own in slow_statuses(dialogue)}
    assert set(found.query("SELECT number, domain, status FROM findings").rows()) == expected
    assert min(Counter(status for *_, status in expected).values()) > 20
    wasted = found.findings.filter(status="dead_end").group_by("dialogue_id").agg(pl.col("turns_wasted").sum())
    assert wasted.join(found.dialogues, on="dialogue_id").filter(pl.col("turns_wasted") >= pl.col("turns")).is_empty()


def as_mcp(result):
    failed = str(result).startswith("Error")
    return {
        "content": [{"type": "text", "text": result if isinstance(result, str) else json.dumps(result)}],
        "isError": failed,
    }


def as_blocks(result):
    return (
        as_mcp(result)
        if isinstance(result, str)
        else {"content": [{"type": "text", "text": json.dumps(row)} for row in result]}
    )


@pytest.mark.parametrize("table", [None, [{"area": "pink", "colour": "blue", "size": "blue"}]])
def test_neither_the_order_of_parallel_calls_nor_wrapping_changes_a_finding(tmp_path, dialogues, table):
    def findings(*how):
        log = write(tmp_path / "log.jsonl", *(messages_of(dialogue, *how) for dialogue in dialogues))
        pl.DataFrame(table).write_csv(tmp_path / "t.csv")
        found = auditor.detect(log, db=table and dict.fromkeys(["search_a", "search_b"], tmp_path / "t.csv"))
        return (
            found.findings,
            found.table("errors"),
            found.dialogues.select("undecided", "repeated_calls", "error_loops"),
        )

    plain = findings()
    assert {"system_volunteered", "unknown"} <= set(plain[0]["cause"])
    for wrap in (as_mcp, as_blocks):
        assert all(map(pl.DataFrame.equals, findings(None, wrap), plain))

    def without_turns(found):
        """Each result is a message of its own, so its turn is its place among them."""
        return Counter(map(str, found.drop("turn", "fatal_turn", "recovery_turn", "conflict").rows()))

    for seed in range(2):
        shuffled = findings(random.Random(seed))
        assert without_turns(shuffled[0]) == without_turns(plain[0])
        assert all(map(pl.DataFrame.equals, shuffled[1:], plain[1:]))


def test_a_write_takes_no_row_of_a_search_that_comes_after_it(audit):
    found = audit(
        says("Hello"), PM, finds({}, "book", id="F1"), AM, says("And at night?"), finds([], to="LAX", time="x")
    )
    assert found.findings["turn", "recovery_turn"].rows() == [(2, 6), (9, None)]


def test_turns_are_wasted_until_the_dialogue_moves_on(audit):
    chat = [says("Sorry", "assistant"), says("Really?")]
    found = audit(says("Hello"), PM, *chat, finds(ROW, "search_cars", to="A"), *chat)
    assert found.findings["turn", "turns_wasted"].rows() == [(2, 3)]


HOTELS = "name,city,price,amenities,food\nA,Paris,200,wifi|spa,thai\nB,Rome,90,pool,pizza\n"


@pytest.fixture
def hotels(tmp_path):
    (tmp_path / "hotels.csv").write_text(HOTELS)
    return tmp_path / "hotels.csv"


@pytest.mark.parametrize(
    ("arguments", "blocking"),
    [
        ({"city": "Paris", "max_price": 100, "sort": "price", "food": "all"}, ["city", "max_price"]),
        ({"filters": {"city": "Rome", "price": {"min": 100, "max": 300}}}, ["city", "price.min"]),
        ({"amenities": ["wifi", "pool"]}, ["amenities"]),
        ({"city": "Paris", "cuisine": "pizza", "query": "cosy"}, ["city", "cuisine"]),
    ],
)
def test_a_table_explains_a_search_by_its_arguments(audit, hotels, arguments, blocking):
    (found,) = audit(says("Hello"), finds([], **arguments), db=hotels).findings.to_dicts()
    assert (found["blocking"], found["responsible"]) == (blocking, "user")


def test_a_table_never_overrules_a_tool(audit, hotels):
    found = audit(finds(ROW * 3, city="Parigi"), says("Go on"), finds([], city="Paris", view="sea"), db=hotels)
    assert found.turns["matches"].to_list() == [3, 0]
    assert found.findings["status", "cause", "blocking"].rows() == [("dead_end", "unknown", ["city", "view"])]
    # The tool knows Parigi, which the table lacks, so the table can't say that there is no Roma.
    assert audit(finds(ROW, city="Parigi"), finds([], city="Roma"), db=hotels).findings["cause"].to_list() == [
        "unknown"
    ]


def test_tables_go_to_the_tools_that_they_fit(cli, hotels):
    Path("cars.csv").write_text("make,seats\nFiat,4\n")
    write(Path("log.jsonl"), [finds([], tool, city="Oslo") for tool in ("search_hotels", "search_museums")])

    def causes(*tables):
        found = cli("detect", "log.jsonl", *(f"--db={table}" for table in tables), "--json").json
        return {group["domain"]: group["cause"] for group in found["ranking"]}, " ".join(found["tables"])

    assert causes(hotels)[0] == {"search_hotels": "unknown_value", "search_museums": "unknown"}
    assert causes(f"search_museums={hotels}")[0] == {"search_hotels": "unknown", "search_museums": "unknown_value"}
    assert "Nothing in the logs searches the table cars" in causes(hotels, "cars.csv")[1]
    assert cli("import", "log.jsonl", "--db", f"search_museums={hotels}", "--out", "store").status == 0
    assert auditor.detect("store").findings["cause"].to_list() == ["unknown", "unknown_value"]


def test_a_table_is_not_bound_to_a_tool_that_contradicts_it(audit, hotels):
    nearby = [
        finds(ROW, "nearby_hotels", city=city, food=food) for city, food in (("Paris", "pizza"), ("Rome", "thai"))
    ]
    found = audit(*nearby, finds([], "nearby_hotels", city="Oslo", food="thai"), db=hotels)
    assert found.findings["cause"].to_list() == ["unknown"]
    assert "nearby_hotels finds rows that the table hotels lacks." in found.reading.lines()


def test_with_a_slot_left_out_the_table_only_bounds_a_state(tmp_path):
    turns = [[user(food="thai", **mood) | {"matches": count}] for mood in ({}, {"mood": "calm"}) for count in (0, 9)]
    found = auditor.detect(write_log(tmp_path / "log.jsonl", *turns), domain=domain_of())
    assert found.turns["matches"].to_list() == [2, 2, 0, 2]
    assert found.findings["cause", "blocking"].rows() == [("unknown", [])]


TODAY = says("You book trips. Today is 2027-01-02.", "system")
BLAME = [
    ([says("I need a tent")], {"colour": "pink"}, True),
    ([says("I need a green tent")], {"colour": "pink"}, True),
    ([says("I need a tent, in any colour")], {"colour": "pink"}, True),
    ([says("I need a tent"), says("Which colour?", "assistant"), says("I don't mind")], {"colour": "pink"}, True),
    ([says("I need a tent"), finds([], kind="bag", colour="pink")], {"colour": "pink"}, True),
    ([says("I need a tent")], {"max_price": 50}, True),
    ([says("I need a tent")], {"waterproof": True}, True),
    ([says("I need a tent in March")], {"depot": "MRS"}, True),
    ([says("I need a tent")], {"date": "2027-03-04"}, True),
    ([TODAY, says("I need a tent for next Friday")], {"date": "2026-01-09"}, True),
    ([TODAY, says("I need a tent on March 4th")], {"date": "2026-03-04"}, True),
    ([says("I need a tent in PINK")], {"colour": "pink"}, False),
    ([says("I need a fuchsia tent")], {"colour": "pink"}, False),
    ([says("Ich brauche ein rosa Zelt")], {"colour": "pink"}, False),
    ([says("Offer only pink goods.", "system"), says("I need a tent")], {"colour": "pink"}, False),
    ([says("I need a tent"), finds({"likes": "pink"}, "get_user", id=1)], {"colour": "pink"}, False),
    ([says("I need a tent"), says("In pink?", "assistant"), says("Yes")], {"colour": "pink"}, False),
    ([says("Is there any tent of yours that is cheap?")], {"max_price": 50}, False),
    ([says("I need a cheap tent")], {"max_price": 50}, False),
    ([says("I need a tent for under fifty")], {"max_price": 50}, False),
    ([says("I need a tent from Los Angeles")], {"depot": "LAX"}, False),
    ([says("I need a tent from Marseille")], {"depot": "MRS"}, False),
    ([says("I need a tent"), finds('{"likes": "\\u00C9cru"}', "get_user", id=1)], {"colour": "écru"}, False),
    ([says("i need a tent from new york")], {"origin": "JFK"}, False),
    ([TODAY, says("I need a tent for next Friday")], {"date": "2027-01-08"}, False),
    ([TODAY, says("I need a tent on March 4th")], {"date": "2027-03-04"}, False),
    ([says("I need a tent for me and my wife")], {"people": 2}, False),
]


@pytest.mark.parametrize("has_table", [False, True])
def test_the_assistant_is_blamed_only_for_what_nobody_gave(tmp_path, has_table):
    dialogues = [
        [*before, finds([], "find", kind="tent", **extra), finds(ROW, "find", kind="tent")]
        for before, extra, _ in BLAME
    ]
    row = {"kind": "tent", "colour": "green", "price": 90, "waterproof": False, "date": "2027-06-01"}
    pl.DataFrame([row | {"depot": "SEA", "origin": "SEA", "people": 1}]).write_csv(tmp_path / "t.csv")
    found = auditor.detect(
        write(tmp_path / "log.jsonl", *dialogues), db={"find": tmp_path / "t.csv"} if has_table else None
    )
    blamed = found.findings.filter(domain="find")["responsible"].eq_missing("system").to_list()
    # Only a table can say that green is a colour, and so no way to say pink.
    expected = [is_blamed and (has_table or "green" not in str(before)) for before, _, is_blamed in BLAME]
    assert blamed == expected


def test_blame_needs_a_sign_that_the_filter_emptied_the_search(audit):
    assert audit(says("I need a tent"), finds([], kind="tent", colour="pink")).findings["cause"].to_list() == [
        "unknown"
    ]


def test_a_prompt_beside_the_messages_gives_values_too(tmp_path):
    messages = [*says("I need a tent"), *finds([], kind="tent", colour="pink"), *finds(ROW, kind="tent")]
    records = [{"system": f"Offer only {colour} goods.", "messages": messages} for colour in ("pink", "blue")]
    found = auditor.detect(write_lines(tmp_path / "log.jsonl", *records)).findings
    assert found["turn", "cause"].rows() == [(2, "unknown"), (2, "system_volunteered")]


def test_logs_with_no_search_get_a_report_and_pass_no_gate(cli):
    errors = [f"Error: order #W{number} of a{number}@example.org costs 1,200.50" for number in range(3)]
    write(
        Path("log.jsonl"),
        [finds(error, "cancel_order", id=1) for error in errors],
        [finds({"error": {"message": errors[0]}}, "cancel_order")],
    )
    report = cli("detect", "log.jsonl", "--html", "page.html")
    assert (report.status, report.out.startswith("The dead-end rate is unknown")) == (0, True)
    found = auditor.detect("log.jsonl")
    assert found.summary.dead_end_rate is None
    assert found.table("errors").rows() == [("cancel_order", "Error: order # of # costs #", 4, 2, 0, 0, [])]
    assert cli("detect", "log.jsonl", "--fail-above", "100%").status == 2
    assert cli("diff", "log.jsonl", "log.jsonl").status == 0


def test_the_gate_counts_what_could_not_be_counted(cli):
    unread = finds("<rooms/>", "search_rooms", city="Oslo")
    write(
        Path("log.jsonl"),
        [AM],
        [finds("Error: busy", to="A"), AM],
        [AM, finds([], to="LAX", time="am", page=2)],
        [unread],
    )
    assert "could not be counted: search_rooms" in " ".join(cli("detect", "log.jsonl").out.split())
    assert [cli("detect", "log.jsonl", "--fail-above", rate).status for rate in ("24%", "25%")] == [2, 0]


def test_calls_in_other_layouts_are_read_or_reported(tmp_path):
    held = {
        "role": "assistant",
        "content": "None",
        "tool_calls": [{"name": "find", "arguments": {"a": 1}, "result": []}],
    }
    servers = [
        block
        for server, rows in (("shop", "[]"), ("help", "[1]"))
        for block in (
            {"type": "mcp_tool_use", "id": server, "name": "search", "server_name": server, "input": {server: "x"}},
            {"type": "mcp_tool_result", "tool_use_id": server, "content": [{"type": "text", "text": rows}]},
        )
    ]
    items = [{"type": "file_search_call", "queries": ["tent"], "results": []}, {"type": "web_search_call", "id": "w"}]
    strange = {"role": "assistant", "content": [{"type": "x-tool-invocation"}]}
    log = write(tmp_path / "log.jsonl", [[held]], [says(servers, "assistant")], [says("Hi"), items, [strange]])
    found = auditor.detect(log)
    assert found.findings["domain", "status"].rows() == [
        (tool, "dead_end") for tool in ("find", "shop.search", "file_search")
    ]
    assert (found.reading.uncounted_tools, found.reading.doubtful_tools) == (["web_search"], ["x-tool-invocation"])
    named = auditor.detect(log, reading=ReadOptions(search_tools={"search": None}))
    assert named.reading.search_tools == ["help.search", "shop.search"]


@pytest.mark.parametrize("path", ["found", "content.0.text.found", "found.0.n"])
def test_a_path_reaches_through_wrappers(audit, path):
    calls = [finds(as_mcp({"found": [{"n": 1}], "other": [1, 2]}), "ask", a=1)]
    assert audit(*calls, reading=ReadOptions(search_tools={"ask": path})).turns["matches"].to_list() == [1]


@pytest.mark.parametrize(
    ("file", "dialogues", "searches", "empty", "dead", "failed"),
    [("travel", 50, 365, 277, 1, 10), ("shopping_assistant", 51, 83, 18, 0, 3), ("customer_support", 49, 12, 1, 0, 2)],
)
def test_state_bench(samples, file, dialogues, searches, empty, dead, failed):
    found = auditor.detect(samples / f"state_bench/{file}.zip")
    counts, summary = found.turns["matches"], found.summary
    assert (summary.dialogues, counts.count(), (counts == 0).sum()) == (dialogues, searches, empty)
    assert (summary.dead_end_dialogues, summary.failed_calls) == (dead, failed)
