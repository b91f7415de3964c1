import gzip
import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from conftest import ROOT
from making import call, domain_of, system, write_lines, write_log

import auditor
from auditor import InputError

ROOMS = [{"city": "Oslo", "stars": 3, "name": "Fjord"}, {"city": "Rome", "stars": 5, "name": "Forum"}]
OPENING = "I need a hotel in Oslo, please."


def user(text):
    return [{"role": "user", "content": text}]


def reply(text):
    return [{"role": "assistant", "content": text}]


def chat(*parts, **about):
    return {"messages": [message for part in parts for message in part], **about}


def arguments(messages):
    (message,) = messages
    return message["tool_calls"][0]["function"]["arguments"]


@pytest.fixture
def export(tmp_path):
    def run(*chats, **options):
        log, out = write_lines(tmp_path / "log.jsonl", *chats), tmp_path / "pairs.jsonl"
        count = auditor.export_preferences(log, out, overwrite=True, **options)
        return count, [json.loads(line) for line in out.read_text().splitlines()]

    return run


@pytest.fixture
def rooms(tmp_path):
    return write_lines(tmp_path / "hotels.jsonl", *ROOMS)


def booking(wrong, right, *between, error="Error: bad request", opening=OPENING):
    return chat(
        user(opening), call("book_room", wrong, error), *between, call("book_room", right, {"status": "booked"})
    )


def test_a_misspelt_call_stands_against_its_correction_with_exact_arguments(export):
    right = {"stay": {"city": "Oslo", "from": "2027-05-01"}, "zip": "01234", "guests": [{"age": 30}], "nights": 2}
    wrong = right | {"stay": {"city": "Oslo", "from": "2027-05-01T00:00"}}
    count, (pair,) = export(booking(wrong, right))
    assert (pair["kind"], pair["sees_error"], pair["prompt"]) == ("corrected_call", False, user(OPENING))
    assert (arguments(pair["chosen"]), arguments(pair["rejected"])) == (right, wrong)
    schema = pair["tools"][0]["function"]["parameters"]["properties"]
    assert [own["type"] for own in schema.values()] == ["object", "string", "array", "integer"]
    assert "inferred" in count.notes[0]


@pytest.mark.parametrize(
    ("wrong", "right", "between", "sees_error"),
    [
        ("card_1", "card_77", [], False),
        ("card_1", "card_88", [], True),
        ("card_1", "card_88", [call("get_wallet", {}, {"card": "card_88"})], True),
        ("card_1", "card_88", [reply("Which card?"), user("Use card_88")], True),
        ("card_66", "card_77", [], True),
        (120, 77, [], True),
    ],
)
def test_a_correction_comes_before_the_error_only_if_the_agent_could_have_known(
    export, wrong, right, between, sees_error
):
    calls = ({"city": "Oslo", "payment": own} for own in (wrong, right))
    _, (pair,) = export(booking(*calls, *between, opening=f"{OPENING} I have card_66 and card_77."))
    assert pair["sees_error"] == sees_error == ("bad request" in json.dumps(pair["prompt"]))
    assert "booked" not in json.dumps(pair["prompt"])


@pytest.mark.parametrize(
    ("log", "reason"),
    [
        (booking({"city": "Oslo"}, {"city": "OSL"}, error="Error: request timed out"), "time-out"),
        (booking({"city": "Oslo"}, {"city": "Oslo"}), "worked unchanged"),
        (booking({"city": "Oslo"}, {"city": "Bergen"}, reply("Where?"), user("Sorry, Bergen")), "the user gave"),
        (booking({"n": 1}, {"n": 2}, call("cancel_room", {"n": 0}, "Done")), "later write"),
        (booking({"a": 1, "b": 1, "c": 1}, {"a": 2, "b": 2, "c": 2}), "not corrected"),
        (booking({"n": 1}, {"n": 2}, reply("No."), user("Hm"), reply("Yes?"), user("Another")), "not corrected"),
        (chat(user(OPENING), call("search_hotels", {"city": "Oslo"}, ROOMS[:1])), "no call failed"),
    ],
)
def test_with_no_pairs_the_command_says_why(cli, log, reason):
    result = cli("preferences", write_lines(Path("log.jsonl"), log), "--out", "pairs.jsonl")
    assert (result.status, Path("pairs.jsonl").read_text()) == (0, "")
    assert reason in " ".join(result.out.split())


def test_parallel_calls_do_not_correct_each_other(export):
    (first, failed), (second, worked) = (
        call("get_room", {"n": 1}, "Error: no"),
        call("get_room", {"n": 2}, "Fine", "c2"),
    )
    both = first | {"tool_calls": first["tool_calls"] + second["tool_calls"]}
    assert export(chat(user(OPENING), [both, failed, worked]))[0] == 0


INVENTING = [user(OPENING), call("search_hotels", {"city": "Oslo", "stars": 5}, [])]


@pytest.mark.parametrize("lifted", [{}, {"stars": 0}, {"stars": None}])
def test_an_invented_filter_stands_against_the_call_without_it_as_the_tool_takes_that(export, lifted):
    _, (pair,) = export(chat(*INVENTING, call("search_hotels", {"city": "Oslo"} | lifted, ROOMS[:1])))
    assert (pair["kind"], pair["prompt"]) == ("invented_filter", user(OPENING))
    assert arguments(pair["chosen"]) == {"city": "Oslo"} | lifted
    assert arguments(pair["rejected"]) == {"city": "Oslo", "stars": 5}


def test_a_filter_is_dropped_only_if_the_tool_is_known_to_allow_it_and_never_in_a_sweep(export, rooms, tmp_path):
    schema = {"type": "object", "properties": {"city": {}, "stars": {}}, "required": ["city"]}
    tool = {"name": "search_hotels", "description": "Finds hotels.", "input_schema": schema}
    assert "may require" in next(iter(export(chat(*INVENTING), db=rooms)[0].left_out))
    for about, options in (({"tools": [tool]}, {}), ({}, {"tools": write_lines(tmp_path / "tools.json", [tool])})):
        count, (pair,) = export(chat(*INVENTING, **about), db=rooms, **options)
        assert (arguments(pair["chosen"]), count.notes) == ({"city": "Oslo"}, [])
        function = {"name": "search_hotels", "description": "Finds hotels.", "parameters": schema}
        assert pair["tools"] == [{"type": "function", "function": function}]
    swept = chat(*INVENTING, call("search_hotels", {"city": "Oslo", "stars": 3}, ROOMS[:1]), tools=[tool])
    assert "sweep" in next(iter(export(swept)[0].left_out))
    with pytest.raises(InputError, match=r"tools\.json: a tool's definition needs a name"):
        export(swept, tools=write_lines(tmp_path / "tools.json", [{"tool": "x"}]))


@pytest.mark.parametrize(
    ("text", "is_silent"),
    [
        ("I'm sorry, there are no such hotels.", True),
        ("I can't find any. Is there anything else I can help you with?", True),
        ("There are none. Would three stars do?", False),
        ("There are none. Shall I try Bergen, or is there anything else you need?", False),
        ("There are none. I can look at nearby towns.", False),
        ("Leider gibt es keine Hotels.", False),
    ],
)
def test_a_silent_dead_end_stands_against_an_offer_that_claims_nothing(export, rooms, text, is_silent):
    asked = user("I need a hotel in Oslo with 5 stars, please.")
    _, pairs = export(chat(asked, INVENTING[1], reply(text), user("Bye")), db=rooms)
    assert len(pairs) == is_silent
    for pair in pairs:
        assert (pair["kind"], pair["rejected"], pair["prompt"][-1]["content"]) == ("silent_dead_end", reply(text), "[]")
        assert re.fullmatch(
            r"I found nothing for city Oslo and stars 5\. Shall .* (city or stars|stars or city)\?",
            pair["chosen"][0]["content"],
        )


def test_an_offer_is_for_the_very_call_that_was_explained(export, rooms):
    """Both calls hold the conflict, and their results share a message."""
    searches = [{"name": "Nowhere", "city": "Oslo", "pets": True}, {"stars": 9, "name": "Nowhere"}]
    uses = [
        {"type": "tool_use", "id": f"c{at}", "name": "search_hotels", "input": own} for at, own in enumerate(searches)
    ]
    results = [{"type": "tool_result", "tool_use_id": use["id"], "content": "[]"} for use in uses]
    asked = user("I need a hotel called Nowhere, in Oslo for my pets or with 9 stars, please.")
    _, (pair,) = export(chat(asked, reply(uses), user(results), reply("Sorry, I found nothing for you.")), db=rooms)
    assert pair["chosen"][0]["content"].startswith("I found nothing for stars 9 and name Nowhere.")


@pytest.mark.parametrize("later", [{"inform": {"pin": "4821"}}, {"text": "That was my PIN: 4821"}])
def test_a_prompt_of_acts_is_masked_by_what_only_a_later_turn_tells(tmp_path, later):
    opening = {"speaker": "user", "text": "Thai, and use 4821", "inform": {"food": "thai"}}
    log = write_log(tmp_path / "log.jsonl", [opening, system(area="north"), {"speaker": "user", **later}])
    auditor.export_preferences(log, tmp_path / "pairs.jsonl", domain=domain_of())
    prompt = json.loads((tmp_path / "pairs.jsonl").read_text())["prompt"]
    assert prompt == "user: Thai, and use [PIN 1] inform(food=thai)\nsystem:"


def test_private_values_are_masked_in_every_part(export):
    secrets = {"email": "ann.lee@example.com", "card_number": 4111111111111111, "auth": {"password": "opensesame"}}
    tools = [{"name": "book_room", "description": "Ask ops@example.com"}]
    log = booking(secrets | {"n": 1}, secrets | {"n": 2}, opening="It's opensesame") | {"tools": tools}
    for style in ("trl", "openai"):
        assert not re.search("@|4111|sesame", json.dumps(export(log, style=style)[1]))
    assert arguments(export(log, raw=True)[1][0]["chosen"]) == secrets | {"n": 2}


def test_openais_style(export, cli, tmp_path):
    log = json.loads(json.dumps(booking({"n": 1}, {"n": 2})).replace("book_room", "hotel.book_room"))
    _, (pair,) = export(log, style="openai")
    assert list(pair) == ["input", "preferred_output", "non_preferred_output"]
    _, called, result = pair["input"]["messages"]
    assert result == {"role": "tool", "tool_call_id": called["tool_calls"][0]["id"], "content": "Error: bad request"}
    assert pair["preferred_output"][0]["tool_calls"][0]["function"] == {
        "name": "hotel_book_room",
        "arguments": '{"n": 2}',
    }
    assert pair["input"]["tools"][0]["function"]["name"] == "hotel_book_room"
    assert json.loads((tmp_path / "pairs.jsonl.kinds").read_text())["kind"] == "corrected_call"
    refused = cli("preferences", ROOT / "examples/logs", "--out", "acts.jsonl", "--style", "openai")
    assert (refused.status, "logs of acts" in refused.err) == (2, True)


def test_a_store_that_has_arguments_only_as_text_says_so(tmp_path):
    right = {"room_id": "12", "nights": 2, "guests": [{"age": 30}, {"age": 4}], "late": True}
    auditor.import_logs(write_lines(tmp_path / "log.jsonl", booking(right | {"nights": 9}, right)), tmp_path / "store")
    (shard,) = (tmp_path / "store/turns").iterdir()
    pl.read_parquet(shard).drop("arguments").write_parquet(tmp_path / "old.parquet")
    shutil.move(tmp_path / "old.parquet", shard)
    count = auditor.export_preferences(tmp_path / "store", tmp_path / "pairs.jsonl")
    assert arguments(json.loads((tmp_path / "pairs.jsonl").read_text())["chosen"]) == right
    assert "guessed" in count.notes[1]


def test_a_trace_gives_the_pairs_of_its_chat(export, tmp_path):
    log = booking({"stay": {"nights": 9}}, {"stay": {"nights": 2}})
    messages = [*log["messages"], *reply("Booked.")]
    span = {
        "name": "chat",
        "context": {"trace_id": "0x1", "span_id": "0x2"},
        "start_time": "2027-01-01T00:00:00Z",
        "end_time": "2027-01-01T00:00:01Z",
        "attributes": {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": json.dumps(messages[:-1]),
            "gen_ai.output.messages": json.dumps(messages[-1:]),
        },
    }
    root = span | {"name": "run", "context": {"trace_id": "0x1", "span_id": "0x3"}, "attributes": {}}
    (traced,), (plain,) = export(span, root)[1], export(log)[1]
    assert traced | {"dialogue_id": ""} == plain | {"dialogue_id": ""}


def test_tau_benchs_corrected_payments_become_pairs_of_its_own_messages(samples, tmp_path):
    file = samples / "tau_bench/gpt-4o-airline.json.gz"
    auditor.export_preferences(file, tmp_path / "pairs.jsonl", raw=True)
    runs, payments = json.loads(gzip.decompress(file.read_bytes())), 0
    for pair in map(json.loads, (tmp_path / "pairs.jsonl").read_text().splitlines()):
        own = runs[int(pair["dialogue_id"].rpartition(":")[2]) - 1]["traj"]
        said = [(message["role"], message["content"] or "") for message in own]
        assert [(message["role"], message["content"]) for message in pair["prompt"]] == said[: len(pair["prompt"])]
        if pair["kind"] == "corrected_call":
            assert arguments(pair["rejected"]) == json.loads(arguments([own[pair["turn"] - 1]]))
            assert arguments(pair["chosen"]) == json.loads(arguments([own[len(pair["prompt"])]]))
            payments += "does not add up" in own[pair["turn"]]["content"]
    # Of the ten such errors, six are in two runs that never got it right.
    assert payments == 4


def test_state_benchs_sweeps_make_no_pairs_and_no_reply_precedes_its_calls(samples, tmp_path):
    count = auditor.export_preferences(samples / "state_bench", tmp_path / "pairs.jsonl")
    assert list(count.kinds) == ["corrected_call"]
    assert "sweep" in next(iter(count.left_out))
    for pair in map(json.loads, (tmp_path / "pairs.jsonl").read_text().splitlines()):
        assert not any(message["content"] for message in pair["prompt"] if "tool_calls" in message)
