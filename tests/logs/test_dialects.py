"""One conversation in each vendor's and framework's dialect, and in each kind of envelope."""

import json
import random
from functools import cache

import pytest
from making import read_logs, write_lines

import auditor

WIDE, NARROW, TENTS = {"kind": "tent"}, {"kind": "tent", "colour": "pink"}, [{"sku": "t1"}, {"sku": "t2"}]
ASK, SORRY = "Find me a tent", "Sorry."
SEARCHES = [("a", WIDE, TENTS), ("b", NARROW, [])]


def openai(name, arguments, rows):
    function = {"name": "search_gear", "arguments": json.dumps(arguments)}
    yield {"role": "assistant", "content": None, "tool_calls": [{"id": name, "function": function}]}
    yield {"role": "tool", "tool_call_id": name, "content": json.dumps(rows)}


def camel_case(name, arguments, rows):
    call, result = openai(name, arguments, rows)
    flat = [{"toolCallId": name, "toolName": "search_gear", "args": arguments}]
    yield {"id": f"{name}1", "role": "assistant", "toolCalls": call["tool_calls"] if rows else flat}
    yield {"id": f"{name}2", "role": "tool", "toolCallId": name, "content": result["content"]}


def responses(name, arguments, rows):
    yield {"type": "function_call", "call_id": name, "name": "search_gear", "arguments": json.dumps(arguments)}
    yield {"type": "function_call_output", "call_id": name, "output": json.dumps(rows)}


def langchain(name, arguments, rows):
    block = {"type": "tool_use", "id": name, "name": "search_gear", "input": arguments}
    yield {"type": "ai", "content": [block], "tool_calls": [{"id": name, "name": "search_gear", "args": arguments}]}
    fields = {"content": json.dumps(rows), "tool_call_id": name}
    yield {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "ToolMessage"], "kwargs": fields}


def bedrock(name, arguments, rows):
    yield {
        "role": "assistant",
        "content": [{"toolUse": {"toolUseId": name, "name": "search_gear", "input": arguments}}],
    }
    yield {"role": "user", "content": [{"toolResult": {"toolUseId": name, "content": [{"json": {"items": rows}}]}}]}


def gemini(name, arguments, rows):
    thought = {"text": "I should search.", "thought": True}
    yield {"role": "model", "parts": [thought, {"functionCall": {"name": "search_gear", "args": arguments}}]}
    yield {"role": "user", "parts": [{"functionResponse": {"name": "search_gear", "response": {"output": rows}}}]}


def adk(name, arguments, rows):
    event = {"invocation_id": "e", "author": "shop"}
    yield event | {"actions": {"state_delta": {}}}
    yield event | {"partial": True, "content": {"role": "model", "parts": [{"text": "Let"}]}}
    # Dumped whole, a part has every field.
    blank = dict.fromkeys(["text", "function_call", "function_response"])
    call, result = {"name": "search_gear", "args": arguments}, {"name": "search_gear", "response": {"result": rows}}
    yield event | {"content": {"role": "model", "parts": [blank | {"function_call": call}]}}
    yield event | {"content": {"role": "user", "parts": [blank | {"function_response": result}]}}


def pydantic_ai(name, arguments, rows):
    named = {"tool_name": "search_gear", "tool_call_id": name}
    yield {"kind": "response", "parts": [named | {"part_kind": "tool-call", "args": arguments}]}
    yield {"kind": "request", "parts": [named | {"part_kind": "tool-return", "content": rows}]}


def vercel(name, arguments, rows):
    named = {"toolCallId": name, "toolName": "search_gear"}
    yield {"role": "assistant", "content": [named | {"type": "tool-call", "input": arguments}]}
    yield {"role": "tool", "content": [named | {"type": "tool-result", "output": {"type": "json", "value": rows}}]}


def vercel_4_ui(name, arguments, rows):
    call = {"toolCallId": name, "toolName": "search_gear", "state": "result", "args": arguments, "result": rows}
    parts = [{"type": "tool-invocation", "toolInvocation": call}]
    yield {"role": "assistant", "content": "", "parts": parts, "toolInvocations": [call]}


def talk(dialect, searches=SEARCHES):
    calls = [item for search in searches for item in dialect(*search)]
    return [{"role": "user", "content": ASK}, *calls, {"role": "assistant", "content": SORRY}]


def outcome(path):
    return outcome_of(auditor.detect(path))


def outcome_of(audit):
    return audit.turns.drop_nulls("domain")["turn", "domain", "matches"].rows(), audit.findings["turn", "status"].rows()


EXPECTED = [(2, "search_gear", 2), (4, "search_gear", 0)], [(4, "dead_end")]


@pytest.mark.parametrize(
    "dialect", [camel_case, responses, langchain, bedrock, gemini, adk, pydantic_ai, vercel, vercel_4_ui]
)
def test_each_dialect_gives_the_same_calls_turns_and_words(dialect, tmp_path):
    log = write_lines(tmp_path / "log.jsonl", {"id": "d", "messages": talk(dialect)})
    assert outcome(log) == EXPECTED
    assert [text for speaker, text in read_logs(log)[1]["speaker", "text"].rows() if speaker != "tool" and text] == [
        ASK,
        SORRY,
    ]


def test_the_steps_of_one_ui_message_are_turns(tmp_path):
    parts = []
    for name, arguments, rows in SEARCHES:
        call = {"type": "tool-search_gear", "toolCallId": name, "state": "output-available"}
        parts += [{"type": "step-start"}, call | {"input": arguments, "output": rows}]
    messages = [{"role": "user", "parts": [{"type": "text", "text": ASK}]}, {"role": "assistant", "parts": parts}]
    assert outcome(write_lines(tmp_path / "log.jsonl", {"messages": messages})) == EXPECTED


@pytest.mark.parametrize(
    "failure",
    [
        {"kind": "request", "parts": [{"part_kind": "retry-prompt", "tool_name": "search_gear", "content": []}]},
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "b", "status": "error", "content": [{"text": "[]"}]}}],
        },
        {"role": "tool", "content": [{"type": "tool-result", "output": {"type": "error-json", "value": []}}]},
        {"type": "tool", "content": "[]", "status": "error"},
    ],
)
def test_a_failed_call_is_no_empty_search(failure, tmp_path):
    messages = talk(openai)
    messages[4] = failure
    calls, findings = outcome(write_lines(tmp_path / "log.jsonl", {"messages": messages}))
    assert ([matches for *_, matches in calls], findings) == ([2, None], [])


CHAT, ITEMS = talk(openai), talk(responses)
NUMBERED = [message | {"id": f"m{number}", "session_id": "k"} for number, message in enumerate(CHAT)]
TICKS = [{"user_chunk": {"content": "Find me"}}, {"user_chunk": {"content": " a tent"}}] + [
    {"agent_tool_calls": call["tool_calls"], "agent_tool_results": [result]} for call, result in (CHAT[1:3], CHAT[3:5])
]
ENVELOPES = {
    "batch": [{"custom_id": "q", "method": "POST", "body": {"messages": CHAT}}],
    "request and response": [{"input": ITEMS[:3], "output": ITEMS[3:]}],
    "a question and its response": [{"input": ASK, "output": ITEMS[1:]}],
    "the whole history as output": [{"input": ITEMS[:1], "output": ITEMS}],
    "list page": [{"object": "list", "data": ITEMS, "has_more": False}],
    "newest first": [{"input": ITEMS[::-1]}],
    "resumed": NUMBERED[:5] + NUMBERED,
    "wrapped": [{"type": "summary"}, *({"sessionId": "k", "type": "line", "message": message} for message in CHAT)],
    "ticks": [{"id": "s", "messages": None, "ticks": TICKS}],
    "each request": [
        {"session_id": "k", "request": {"messages": CHAT[:end]}, "response": {"choices": [{"message": CHAT[end]}]}}
        for end in (1, 3, 5)
    ],
}


@pytest.mark.parametrize("name", ENVELOPES)
def test_each_envelope_holds_the_one_dialogue(name, tmp_path):
    audit = auditor.detect(write_lines(tmp_path / "log.jsonl", *ENVELOPES[name]))
    assert (outcome_of(audit), audit.dialogues.height) == (EXPECTED, 1)


def test_a_message_said_twice_under_the_conversations_id_counts_twice(tmp_path):
    said = [{"id": "k", "role": role, "content": text} for role, text in [("user", "Yes"), ("assistant", "Sure?")] * 2]
    assert auditor.detect(write_lines(tmp_path / "log.jsonl", {"messages": CHAT + said})).summary.turns == 10


@pytest.mark.parametrize("seed", range(4))
def test_requests_in_any_order_and_over_any_imports_give_each_dialogue_once(seed, tmp_path):
    chance, requests, lengths = random.Random(seed), [], {}
    for name in "abcdef":
        messages = talk(openai, chance.choices(SEARCHES, k=chance.randrange(4)))[:-1]
        requests += [{"session_id": name, "messages": messages[:end]} for end in range(1, len(messages) + 1, 2)]
        lengths[name] = len(messages)
    chance.shuffle(requests)
    files = [write_lines(tmp_path / f"{part}.jsonl", *requests[part::3]) for part in range(3)]
    for file in [*files, *files]:
        imported = auditor.import_logs(file, out=tmp_path / "store")
    assert (imported.dialogues, imported.turns, imported.total_dialogues) == (0, 0, 6)
    for dialogues, turns, _ in (read_logs(*files), read_logs(tmp_path / "store")):
        counted = dialogues.join(turns.filter(part=0).group_by("dialogue").len(), on="dialogue")
        assert sorted(counted["dialogue_id", "len"].rows()) == sorted(lengths.items())


def test_namesakes_that_differ_or_have_an_outcome_stay_and_the_rest_are_reported(cli, tmp_path):
    other = talk(openai, [("a", NARROW, TENTS)])[:3]
    records = [
        {"messages": CHAT},
        {"messages": CHAT[:3]},
        {"messages": other},
        {"messages": CHAT[:1], "success": False},
    ]
    log = write_lines(tmp_path / "log.jsonl", *(record | {"session_id": "k"} for record in records))
    assert auditor.detect(log).dialogues["turns"].to_list() == [6, 3, 1]
    assert "1 were earlier requests" in cli("detect", log).out


@cache
def calls_and_outcome(log):
    audit = auditor.detect(log)
    calls = audit.query(
        "SELECT turn, domain, state, error, logged_matches FROM messages WHERE speaker = 'tool' ORDER BY number, turn"
    )
    return calls.rows(), *outcome_of(audit)


@pytest.mark.parametrize("name", ["lc_dumpd", "lc_to_dict", "pydantic_ai", "vercel_ui", "mcp_blocks", "mcp_oneblock"])
def test_real_runs_rewritten_by_each_framework_give_the_findings_of_the_originals(name, samples):
    found, original = (calls_and_outcome(samples / "sdk" / f"{own}.jsonl.gz") for own in (name, "openai"))
    assert (len(original[0]), bool(original[2])) == (30, True)
    assert found == original
