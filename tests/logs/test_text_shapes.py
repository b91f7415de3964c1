"""The same two chats, in the shapes that people save them in."""

import csv
import json

import polars as pl
import pytest
from making import read_logs, write_lines

from auditor import InputError

CHATS = [
    [
        ("user", "A red tent, please"),
        ("system", "Here is one:\n\nModel: Ridge\nIt is light."),
        ("user", "Thanks a lot"),
    ],
    [
        ("user", "Any blue tents?"),
        ("system", "Sorry, we have none."),
        ("user", "Green then"),
        ("system", "We have two."),
    ],
]


def spoken(path, **options):
    turns = read_logs(path, **options)[1].filter(pl.col("act").is_null())
    return [own["speaker", "text"].rows() for own in turns.partition_by("dialogue")]


def named(chat, user, system):
    return [(user if speaker == "user" else system, text) for speaker, text in chat]


@pytest.mark.parametrize(
    ("line", "names", "gap", "title"),
    [
        ("{}: {}", ("User", "Agent"), "\n", "\n"),
        ("{}: {}", ("Customer", "Ava"), "\n\n", "\n\n"),
        ("[2027-01-04 10:01] {}: {}", ("YOU", "BOT"), "\r\n", "---\r\n"),
        ("**{}:** {}", ("Human", "Assistant"), "\n\n", "## Conversation 7\nDate: today\n\n"),
        ("\x1b[32m{}:\x1b[0m {}", ("User", "Agent"), "\n", "\n"),
        ("{} (10:01): {}", ("Customer 1", "Support Agent"), "\n", "=== Chat a-1 ===\n"),
    ],
)
def test_text_files(tmp_path, line, names, gap, title):
    blocks = (title + "".join(line.format(*said) + gap for said in named(chat, *names)) for chat in CHATS)
    (tmp_path / "log.txt").write_text("".join(blocks).lstrip("\n-\r"), encoding="utf-8-sig", newline="")
    assert spoken(tmp_path / "log.txt") == CHATS


def test_a_gap_after_every_exchange_starts_no_dialogue(tmp_path):
    (tmp_path / "log.txt").write_text("You: hi\nBot: Hello!\n\n" * 3)
    dialogues, _, notes = read_logs(tmp_path / "log.txt")
    assert (dialogues.height, notes.text) == (1, ["In text files, took 2 empty lines or more to start a new dialogue."])


def test_other_text_is_no_log_and_another_encoding_is_named(tmp_path):
    (tmp_path / "log.txt").write_text("User: café\nAgent: oui\n", encoding="cp1252")
    (tmp_path / "README").write_text("About these logs.\n" * 40 + "User: an example\nAgent: of the form\n")
    (tmp_path / "faq.csv").write_text("question,topic\nWhat is it for?,AI basics\nHow does it work?,Maths\n")
    with pytest.raises(InputError, match="--encoding"):
        read_logs(tmp_path)
    assert len(read_logs(tmp_path, encoding="cp1252")[2].ignored_files) == 2


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (("n", "ticket", "when", "author", "body"), ("Customer", "Agent")),
        (("a", "b", "c", "d", "e"), ("inbound", "outbound")),
        (("id", "thread", "sent", "is_bot", "words"), ("FALSE", "TRUE")),
        (("Nr", "Vorgang", "Zeit", "Wer", "Inhalt"), ("Sam", "bot")),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_tables_of_messages_in_either_order(tmp_path, header, names, step):
    said = [(f"k{number}", *own) for number, chat in enumerate(CHATS) for own in named(chat, *names)]
    rows = [(at, key, f"2027-01-04 10:0{at // 2}", who, text) for at, (key, who, text) in enumerate(said)]
    with (tmp_path / "log.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows[::step]])
    assert spoken(tmp_path / "log.csv") == CHATS[::step]
    assert f"{header[1]} as dialogue_id" in read_logs(tmp_path / "log.csv")[2].text[0]


@pytest.mark.parametrize(
    "shape",
    [
        lambda key, chat: [
            {"conversations": [{"from": who, "value": text} for who, text in named(chat, "human", "gpt")]}
        ],
        lambda key, chat: [
            {"turns": [{"role": who, "content": text} for who, text in named(chat, "user", "assistant")]}
        ],
        lambda key, chat: [{"lines": [{"author": {"type": who}, "body": text} for who, text in chat]}],
        lambda key, chat: [{"original": named(chat, "customer", "agent")}],
        lambda key, chat: [{"chatId": key, "sender": who, "message": text} for who, text in named(chat, "user", "bot")],
    ],
)
def test_chat_json(tmp_path, shape):
    log = write_lines(tmp_path / "log.jsonl", *(own for key, chat in enumerate(CHATS) for own in shape(key, chat)))
    assert spoken(log) == CHATS


def test_a_states_slots_are_not_taken_for_words_or_times(tmp_path):
    rows = [f"a,{who},The Old Mill Tea Rooms,2027-01-0{day}" for who, day in (("user", 5), ("system", 5), ("user", 2))]
    (tmp_path / "log.csv").write_text("\n".join(["dialogue_id,speaker,venue,date", *rows]))
    turns = read_logs(tmp_path / "log.csv")[1]
    assert (turns["text"].count(), turns["state"].list.len().to_list()) == (0, [2, 2, 2])


def test_a_chat_that_holds_more_than_words_is_not_read_without_it(tmp_path):
    items = [{"from": "user", "text": "Tents?"}, {"from": "agent", "text": "None.", "results": []}]
    (tmp_path / "log.json").write_text(json.dumps([{"messages": items}]))
    with pytest.raises(InputError, match="not a log"):
        read_logs(tmp_path / "log.json")


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "header",
    ["session_id,timestamp,user_message,bot_response", "Chat,Sent,Question,Answer", "thread,created_at,input,output"],
)
def test_a_row_may_hold_a_whole_exchange(tmp_path, header, step):
    rows = [
        "a,2027-01-01 10:00,,Welcome to the shop,Ann Lee",
        "a,2027-01-01 10:01,Any purple tents today?,Sorry we have none,Ann Lee",
        "b,2027-01-01 11:00,A red tent please,We have two,Bo Kim",
    ]
    (tmp_path / "log.csv").write_text("\n".join([f"{header},user_name", *rows[::step]]))
    assert spoken(tmp_path / "log.csv")[::step] == [
        [("system", "Welcome to the shop"), ("user", "Any purple tents today?"), ("system", "Sorry we have none")],
        [("user", "A red tent please"), ("system", "We have two")],
    ]


def test_a_list_of_questions_and_answers_is_no_log(tmp_path):
    (tmp_path / "faq.csv").write_text("question,answer\nDo you ship abroad?,No we do not\nCan I pay later?,Yes you can")
    with pytest.raises(InputError, match="not a log"):
        read_logs(tmp_path / "faq.csv")


@pytest.mark.parametrize("key", ["conversation_id", "ConversationID", "conv_id", "ticket_id", "dialog", "owner"])
def test_loose_messages_go_by_their_dialogue_or_are_said_to_be_one(tmp_path, key):
    said = ({key: name, "role": role, "content": "Hello"} for role in ("user", "assistant") for name in "ab")
    dialogues, _, notes = read_logs(write_lines(tmp_path / "log.jsonl", *said))
    is_known = key != "owner"
    assert dialogues["dialogue_id"].to_list() == (["a", "b"] if is_known else [None])
    assert any("for one dialogue" in line for line in notes.lines()) != is_known


def test_every_format_reads_an_outcome_in_words(tmp_path):
    said, outcomes = [("user", "Hello"), ("assistant", "Hi")], ["Resolved", "failed"]
    shapes = [
        {"messages": [{"role": role, "content": text} for role, text in said]},
        {"conversations": [{"from": role, "value": text} for role, text in said]},
    ]
    for number, shape in enumerate(shapes):
        write_lines(tmp_path / f"{number}.jsonl", *(shape | {"success": own} for own in outcomes))
    (tmp_path / "2.csv").write_text("dialogue_id,speaker,success\n" + "".join(f"{o},user,{o}\n" for o in outcomes))
    assert read_logs(tmp_path)[0]["success"].to_list() == [True, False] * 3
