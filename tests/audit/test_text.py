"""The audit of logs that are only text."""

import codecs

import pytest
from conftest import ROOT
from making import call, domain_of, user, write_lines, write_log

import auditor
from auditor.logs.text import dialogue_batches

EXAMPLES = ROOT / "examples/text"
NONE, FOUND = "Sorry, I couldn't find any that match.", "I found one that matches, and it is available."


def chats(path, *dialogues):
    roles = ("user", "assistant")
    records = ([{"role": roles[at % 2], "content": text} for at, text in enumerate(own)] for own in dialogues)
    return write_lines(path, *({"id": f"d{number}", "messages": own} for number, own in enumerate(records)))


def found(audit, *columns):
    return audit.findings.select("dialogue_id", "turn", *columns).rows()


def test_without_a_table():
    audit = auditor.detect(EXAMPLES / "chats.txt")
    assert found(audit, "status", "recovery_turn", "evidence") == [
        ("101", 1, "recovered", 3, "text"),
        ("102", 1, "dead_end", None, "text"),
        ("103", 1, "dead_end", None, "text"),
        ("104", 1, "recovered", 3, "text"),
    ]
    assert audit.turns.filter(dialogue_id="104")["turn", "matches"].rows() == [(1, 0), (3, None)]
    wish = audit.summary.unmet_wishes[0]
    assert (wish.constraints, wish.dialogues) == ({"wish": "purple laptops"}, 2)


def test_every_dialogue_that_was_read_counts_and_no_wish_is_private(tmp_path):
    asking = "I need a kayak, my email is ann@example.com and my card 4111 1111 1111 1111"
    audit = auditor.detect(chats(tmp_path / "a.jsonl", [asking, NONE], ["Hi", "Hello, how can I help?"]))
    assert audit.summary.dead_end_rate == 0.5
    assert [wish.constraints for wish in audit.summary.unmet_wishes] == [{"wish": "kayak"}]


def test_words_and_states_give_the_same_explanation(tmp_path):
    words = chats(tmp_path / "a.jsonl", ["Thai, please", "Which area?", "The north", NONE, "Any area then", FOUND])
    reply = {"speaker": "system"}
    states = write_log(tmp_path / "b.jsonl", [user(food="thai"), reply, user(area="north"), reply, user(area="any")])
    columns = ("status", "cause", "blocking", "conflict", "relaxations")
    read, logged = (auditor.detect(log, domain=domain_of()).findings[columns] for log in (words, states))
    assert read.height == 1
    assert read.equals(logged)


def test_a_doubtful_zero_needs_the_reply(tmp_path):
    wait = "Let me check that for you."
    log = chats(tmp_path / "a.jsonl", ["Some greek food", NONE], ["Some greek food", wait], ["Thai in the north", wait])
    audit = auditor.detect(log, domain=domain_of())
    assert found(audit, "cause") == [("d0", 1, "unknown_value"), ("d2", 1, "user_combination")]
    assert audit.dialogues["undecided"].to_list() == [False, True, False]


def test_each_table_keeps_its_own_wishes(tmp_path):
    (tmp_path / "tents.csv").write_text("colour,season\nred,summer\nblue,winter\nred,winter\n")
    (tmp_path / "boots.csv").write_text("colour,material\nred,leather\nblue,rubber\nblue,leather\n")
    log = chats(
        tmp_path / "a.jsonl", ["A red tent", FOUND, "And rubber boots in the same colour", NONE, "A blue tent", FOUND]
    )
    audit = auditor.detect(log, db=[tmp_path / "tents.csv", tmp_path / "boots.csv"])
    assert found(audit, "domain", "status", "blocking") == [("d0", 3, "boots", "dead_end", ["colour", "material"])]
    assert audit.turns["domain", "matches"].rows() == [("tents", 2), ("boots", 0), ("tents", 1)]


def test_a_false_denial_beside_states(tmp_path):
    none, offer = ({"speaker": "system", "text": text} for text in (NONE, FOUND))
    more = {"speaker": "user", "text": "Any others?"}
    dialogues = [
        [user(food="thai"), none],
        [user(food="thai", area="north"), none],
        [user(food="thai"), offer, more, none],
        [user(food="thai", view="sea"), none],
    ]
    audit = auditor.detect(write_log(tmp_path / "a.jsonl", *dialogues), domain=domain_of())
    assert audit.table("signals").filter(signal="false_denial")["dialogue_id", "turn"].rows() == [("d0", 1)]
    assert found(audit, "evidence") == [("d1", 0, "state")]


def test_a_false_denial_in_text_needs_every_word_understood(tmp_path):
    log = chats(tmp_path / "a.jsonl", ["I want Thai food", NONE], ["I want Thai food with karaoke", NONE])
    assert auditor.detect(log, domain=domain_of()).dialogues["false_denials"].to_list() == [1, 0]


def test_text_never_overrules_results_but_its_own_files_are_read(tmp_path):
    said = [{"role": "user", "content": "Tents?"}, *call("search_tents", {"kind": "dome"}, [{"id": 1}])]
    write_lines(tmp_path / "a.jsonl", {"id": "t", "messages": [*said, {"role": "assistant", "content": NONE}]})
    chats(tmp_path / "b.jsonl", ["A kayak?", NONE], ["A canoe?", FOUND])
    audit = auditor.detect(tmp_path)
    assert (found(audit, "evidence"), audit.summary.counted_dialogues) == ([("d0", 1, "text")], 3)


def test_a_spreadsheets_other_columns_hide_no_text(tmp_path):
    (tmp_path / "a.csv").write_text(f'session_id,role,message,mood\n1,user,Thai in the north,ok\n1,bot,"{NONE}",\n')
    assert found(auditor.detect(tmp_path / "a.csv", domain=domain_of()), "blocking") == [("1", 1, ["area", "food"])]


def test_text_that_cannot_be_read_passes_no_gate(cli, tmp_path):
    chinese = ["有泰国菜吗", "抱歉没有找到符合条件的餐馆。"]
    assert cli("detect", chats(tmp_path / "a.jsonl", chinese), "--json").json["dead_end_rate"] is None
    mixed = cli("detect", chats(tmp_path / "b.jsonl", chinese, ["A tent?", FOUND]), "--fail-above", "10%")
    assert (mixed.status, "as high as 50" in mixed.err) == (2, True)


def test_workers_read_as_one_process_does(monkeypatch):
    def read():
        return auditor.detect(EXAMPLES / "chats.txt", db=EXAMPLES / "laptops.csv").table("readings")

    alone = read()
    monkeypatch.setattr(dialogue_batches, "_LEAST_ROWS_FOR_WORKERS", 0)
    monkeypatch.setattr(dialogue_batches, "_ROWS_AT_ONCE", 3)
    assert alone.height > 10
    assert read().equals(alone)


def foreign(text):
    return codecs.encode(text, "rot13")


@pytest.mark.parametrize("teacher", ["labels", "results"])
def test_refitting_teaches_a_language(cli, tmp_path, teacher):
    things = ["tents", "boots", "kayaks", "stoves", "maps", "ropes"] * 2
    replies = [foreign(f"{words} {thing} for you.") for thing in things for words in ("We have no", "Here are some")]
    log, options = chats(tmp_path / "a.jsonl", *(["?", reply] for reply in replies)), ["--labels", "labels.csv"]
    lines = (f"d{at},1,{at % 2 == 0},{at % 2 == 1}\n" for at in range(len(replies)))
    (tmp_path / "labels.csv").write_text("dialogue_id,turn,label,offer\n" + "".join(lines))
    if teacher == "results":
        asking, options = {"role": "user", "content": "?"}, []
        steps = (call("search_items", {"kind": f"k{at}"}, [{"id": at}] * (at % 2)) for at in range(len(replies)))
        pairs = zip(steps, replies, strict=True)
        write_lines(log, *({"messages": [asking, *own, {"role": "assistant", "content": text}]} for own, text in pairs))
    fit = cli("fit-replies", log, *options, "--out", "model.json", "--json").json
    assert (fit["denials"], fit["offers"], fit["before"]["f1"], fit["after"]["f1"]) == (12, 12, 0, 1)
    no, yes = foreign("We have no lamps for you."), foreign("Here are some torches for you.")
    new = chats(tmp_path / "new.jsonl", ["?", no], ["?", no, "?", yes], ["Kayaks?", NONE])
    result = cli("detect", new, "--replies", "model.json", "--json").json
    assert (result["dead_ends"], result["recovered"]) == (2, 1)
    assert cli("fit-replies", new, "--out", "other.json").status == 2
