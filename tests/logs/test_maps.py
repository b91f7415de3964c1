"""Logs of any layout, through `--map`; and long arrays."""

import json
import random
import re

import polars as pl
import pytest
from commands import refusal
from conftest import ROOT
from making import read_logs, write_lines

import auditor
from auditor.core import arrays, documents
from auditor.core.files import Source

MAPS = ROOT / "examples/maps"
TENTS = [{"sku": "t1"}, {"sku": "t2"}]
EVENTS = [
    {"who": "Guest", "said": "A tent", "at": "2027-01-02T09:00:00Z"},
    {"who": "Desk", "fn": "search_gear", "with": {"kind": "tent"}, "ref": 1, "at": "2027-01-02T09:00:01Z"},
    {"who": "Shop", "got": TENTS, "ref": 1, "at": "2027-01-02T09:00:02Z"},
    {"who": "Audit", "said": "logged", "at": "2027-01-02T09:00:03Z"},
    {
        "who": "Desk",
        "fn": "search_gear",
        "with": {"kind": "tent", "colour": "pink"},
        "got": [],
        "at": "2027-01-02T09:00:04Z",
    },
    {"who": "Desk", "said": "Sorry.", "at": "2027-01-02T09:00:09Z"},
]
FIELDS = """
id = "ticket"
outcome = "state == 'won'"
speaker = "who"
text = "said"
time = "at"
tool = "fn"
arguments = "with"
call_id = "ref"
result = "got"
speakers = {Guest = "user", Desk = "assistant", Shop = "tool", Audit = "skip"}
"""


def detect(tmp_path, log, written):
    (tmp_path / "map.toml").write_text(written)
    return auditor.detect(log, reading=auditor.ReadOptions(map=tmp_path / "map.toml"))


@pytest.mark.parametrize("layout", ["nested", "wrapped", "lines", "csv"])
def test_one_map_for_each_way_to_pack_turns(tmp_path, layout):
    head, turns = {"ticket": 7, "state": "lost"}, 'turns = "log.events"'
    rows = [head | event for event in EVENTS[::-1]]
    if layout == "csv":
        cells = [
            {key: json.dumps(own) if isinstance(own, dict | list) else own for key, own in row.items()} for row in rows
        ]
        pl.DataFrame(cells).write_csv(log := tmp_path / "log.csv")
    else:
        record = head | {"log": {"events": EVENTS}}
        log = write_lines(
            tmp_path / "log.json", *{"nested": [record], "wrapped": [{"all": [record]}], "lines": rows}[layout]
        )
    audit = detect(tmp_path, log, turns * (layout in ("nested", "wrapped")) + FIELDS)
    assert audit.turns["dialogue_id", "turn", "matches"].rows() == [("7", 2, 2), ("7", 3, 0)]
    assert audit.findings["status", "seconds_wasted"].rows() == [("dead_end", 5)]
    assert audit.dialogues["success"].to_list() == [False]


def test_slots_and_counts(tmp_path):
    turns = [{"by": "user", "slots": {"food": "thai"}, "hits": 3}, {"by": "user", "slots": {"area": "east"}, "hits": 0}]
    log = write_lines(tmp_path / "log.jsonl", *[{"steps": turns}])
    audit = detect(tmp_path, log, 'turns = "steps"\nspeaker = "by"\ninform = "slots"\nmatches = "hits"')
    assert audit.turns["matches"].to_list() == [3, 0]


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ('turns = "events"\nspeaker = "who"', "line 1, turn 0: the speaker Guest is not known"),
        ('turns = "event"\nspeaker = "who"', "the map finds no turns in it. It has the keys events"),
        ('turns = "events["\nspeaker = "who"', "map.toml: turns: not a JMESPath expression"),
        ('turns = "events"\nspeaker = "who"\ntxet = "said"', "map.toml: txet: unknown setting"),
        ('turns = "events"\nspeaker = "length(ref)"', "the map's `speaker` fails on it"),
        ("turns = events", "map.toml: not valid TOML"),
    ],
)
def test_a_bad_map_is_explained(cli, tmp_path, written, cause):
    (tmp_path / "map.toml").write_text(written)
    assert cause in refusal(
        cli("detect", write_lines(tmp_path / "log.jsonl", *[{"events": EVENTS}] * 2), "--map", "map.toml")
    )


def test_the_map_that_an_error_suggests_reads_the_file(cli, tmp_path):
    said = [{"From": "customer", "Body": "Hello"}, {"From": "agent", "Body": "Hi"}]
    log = write_lines(tmp_path / "log.jsonl", *[{"tags": ["a"], "the chat": {"lines": said}}] * 2)
    suggested = re.search(r"lines such as (.*) \(see", refusal(cli("import", log, "--out", "store")))[1]
    (tmp_path / "map.toml").write_text(suggested.replace("; ", "\n"))
    assert read_logs(log, map="map.toml")[1]["speaker", "text"].rows() == [("user", "Hello"), ("system", "Hi")] * 2


def test_a_table_of_unknown_columns_is_sent_to_a_map_and_its_cells_can_deny_an_error(cli, tmp_path):
    cells = ["no", "NULL", "None", "False", "timeout"]
    (tmp_path / "log.csv").write_text("k,fn,got,bad\n" + "".join(f"7,search,[],{cell}\n" for cell in cells))
    assert "--map" in refusal(cli("detect", "log.csv"))
    (tmp_path / "map.toml").write_text('speaker = "who"')
    assert "the map finds no turns" in refusal(cli("detect", "log.csv", "--map", "map.toml"))
    (tmp_path / "map.toml").write_text('id = "k"\nspeaker = "\'bot\'"\ntool = "fn"\nresult = "got"\nerror = "bad"')
    assert read_logs(tmp_path / "log.csv", map="map.toml")[1]["error"].drop_nulls().to_list() == [False] * 4 + [True]


def test_star_and_abcd(samples):
    dialogues, turns, _ = read_logs(samples / "star/dialogues.zip", map=MAPS / "star.toml")
    calls = turns.filter(speaker="tool")
    assert (dialogues.height, calls.height, calls.filter(effect="search", matches=0).height) == (415, 1345, 88)
    dialogues, turns, _ = read_logs(samples / "abcd/abcd_sample.json.gz", map=MAPS / "abcd.toml")
    assert dialogues["dialogue_id"].to_list() == ["3592", "9489", "3695"]
    assert turns["speaker"][:7].to_list() == ["system", "system", "user", "system", "user", "system", "tool"]


def test_the_docs_show_those_maps():
    page = (ROOT / "docs/maps.md").read_text()
    assert [file.name for file in MAPS.iterdir() if file.read_text() not in page] == []


@pytest.mark.parametrize("seed", range(20))
def test_an_array_is_cut_where_a_parser_would(tmp_path, monkeypatch, seed):
    draw = random.Random(seed)

    def value(depth):
        words = "".join(draw.choices('"\\,[]{}é\n y', k=draw.randrange(6)))
        members = [value(depth - 1) for _ in range(draw.randrange(3) if depth else 0)]
        return draw.choice([words, 1.5, None, members, {f"{words}{at}": own for at, own in enumerate(members)}])

    values = [value(3) for _ in range(draw.randrange(30))]
    (file := tmp_path / "log.json").write_text(json.dumps(values, indent=draw.choice([None, 1])) + "\n")
    monkeypatch.setattr(arrays, "_BLOCK", draw.randint(1, 40))
    assert list(map(json.loads, arrays.array_members(Source(file)))) == values


@pytest.mark.parametrize(("ending", "cause"), [("]", None), (', {"turns": [', "stops short"), ("] []", "more follows")])
def test_a_long_array_is_read_in_pieces(cli, tmp_path, monkeypatch, ending, cause):
    monkeypatch.setattr(documents, "LONG_ARRAY_BYTES", 0)
    record = json.dumps({"turns": [{"speaker": "user", "matches": 0}]})
    (tmp_path / "log.json").write_text(f"[{record}, {record}{ending}")
    result = cli("import", "log.json", "--out", "store", "--json")
    assert cause in refusal(result) if cause else result.json["dialogues"] == 2
