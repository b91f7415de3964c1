"""Folders, archives, spreadsheets, bad records and limits, whatever the format."""

import gzip
import itertools
import json
import re
import shlex
import shutil
import zipfile

import polars as pl
import pytest
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from making import read_logs, user, write_lines, write_log, write_tracker_store

import auditor
from auditor import InputError
from auditor.core import documents, files
from auditor.logs import converting, workers
from auditor.logs.builder import batch_of
from auditor.logs.digests import MarkedBatch
from auditor.logs.readers import FORMATS

EXAMPLES = ROOT / "examples/formats"
FLAT = (EXAMPLES / "flat.csv").read_text()
HEADER, *ROWS = FLAT.splitlines()
LINE = json.dumps({"turns": [user(food="thai")]}) + "\n"
PAGES = [ROOT / f"docs/{name}.md" for name in ("tool-logs", "traces", "formats", "stores")]
RECIPES = [recipe for page in PAGES for recipe in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)]


@pytest.mark.parametrize("recipe", RECIPES)
def test_each_recipe_finds_its_dead_end(cli, tmp_path, recipe):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    for command in map(shlex.split, recipe.splitlines()):
        result = cli(*command[1:], *["--json"] * (command[1] == "detect"))
        assert result.status == 0
        if command[1] == "detect":
            assert result.json["dead_ends"] == 1


@pytest.mark.parametrize("format", FORMATS)
def test_naming_the_format_reads_the_same(format):
    (log,) = EXAMPLES.glob(f"{format}.*")
    assert any(log.name in recipe for recipe in RECIPES)
    assert read_logs(log, format=format)[1].equals(read_logs(log)[1])


def test_a_named_format_overrides_the_structure():
    with pytest.raises(InputError, match="line 1: a dialogue needs a list of `turns`"):
        read_logs(EXAMPLES / "openai.jsonl", format="plain")
    assert read_logs(EXAMPLES / "sgd.json", format="plain")[1]["matches"].null_count() == 4


def by_id(path, **options):
    dialogues, turns, _ = read_logs(path, **options)
    return turns.join(dialogues["dialogue", "dialogue_id"], on="dialogue").drop("dialogue").sort("dialogue_id", "turn")


def separated(mark):
    return pl.read_csv(EXAMPLES / "flat.csv").write_csv(separator=mark)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + FLAT.replace("\n", "\r\n"),
        FLAT.replace("\n", "\r"),
        separated(";"),
        "sep=;\n" + separated(";"),
        separated("\t"),
        FLAT.replace("dialogue_id,turn,speaker", "Dialogue ID, TURN ,Speaker"),
        "\n" + FLAT.replace("\n", "\n\n,,,,,\n"),
        "Chats in May\nExported,2026-05-01\n\n" + FLAT,
        "Chats in May,,,,,\n" + FLAT,
        FLAT.replace("\n", ",,\n"),
        "\n".join([HEADER, *reversed(ROWS)]),
        "\n".join([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
        FLAT.replace("system", "Assistant", 1).replace("system", "bot", 1).replace("system", "agent"),
        FLAT.replace(",3,", ",10,"),
    ],
)
def test_flat_logs_as_people_save_them(tmp_path, content):
    (tmp_path / "log.csv").write_bytes(content.encode())
    assert by_id(tmp_path / "log.csv").equals(by_id(EXAMPLES / "flat.csv"))


@pytest.mark.parametrize(
    ("regions", "matches"),
    [("NA EU APAC", [0, 0, 1]), ("north south west", [2, 2, 1]), ("NA south west", [None, None, 1])],
)
def test_the_table_says_whether_na_is_a_value(tmp_path, regions, matches):
    foods = ["thai", "pizza", "pizza"]
    pl.DataFrame({"region": regions.split(), "food": foods}).write_csv(tmp_path / "t.csv")
    turns = "a,0,user,pizza,NA\na,1,system,NA,NA\na,2,user,thai,\n"
    (tmp_path / "log.csv").write_text(f"dialogue_id,turn,speaker,food,region\n{turns}")
    assert auditor.detect(tmp_path / "log.csv", db=tmp_path / "t.csv").turns["matches"].to_list() == matches


def test_flat_parquet_and_renamed_columns(tmp_path):
    pl.read_csv(EXAMPLES / "flat.csv").rename({"dialogue_id": "chat", "area": "part"}).write_parquet(
        tmp_path / "a.parquet"
    )
    assert by_id(tmp_path / "a.parquet", rename={"chat": "dialogue_id", "part": "area"}).equals(
        by_id(EXAMPLES / "flat.csv")
    )
    assert read_logs(tmp_path / "a.parquet")[2].text == ["Took chat as dialogue_id."]
    notes = read_logs(tmp_path / "a.parquet", rename={"chat": "dialogue_id", "prat": "area"})[2]
    assert notes.unused_options == ["--rename prat"]


STATES = st.dictionaries(
    st.sampled_from(["food", "area"]), st.sampled_from(["08835", "a, b", 'say "é"', "x;y", "1\n2"]), min_size=1
)
TURNS = st.fixed_dictionaries(
    {"speaker": st.sampled_from(["user", "system"]), "state": STATES, "matches": st.none() | st.integers(0, 3)}
)


@settings(max_examples=25)
@given(st.lists(st.lists(TURNS, min_size=1, max_size=4), min_size=1, max_size=3), st.sampled_from(",;\t"), st.randoms())
def test_the_flat_spelling_equals_the_plain_one(tmp_path, dialogues, separator, random):
    rows = [
        (f"d{number}", at, turn["speaker"], turn["matches"], turn["state"].get("area"), turn["state"].get("food"))
        for number, turns in enumerate(dialogues)
        for at, turn in enumerate(turns)
    ]
    random.shuffle(rows)
    names = ["dialogue_id", "turn", "speaker", "matches", "area", "food"]
    pl.DataFrame(rows, names, orient="row").write_csv(tmp_path / "log.csv", separator=separator)
    plain = by_id(write_log(tmp_path / "log.jsonl", *dialogues))
    assert by_id(tmp_path / "log.csv").equals(plain.with_columns(pl.col("state").list.sort()))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a2,2,narrator,,,", "`speaker` must be user or system, not narrator"),
        ("a2,two,user,,,", "`turn` must be a number, not two"),
        ("a2,1,system,,,", "dialogue a2 has turn 1 twice"),
        ("a2,2,user,Thai, please,thai,north", "it has more cells than the header"),
    ],
)
def test_a_bad_row_is_located_or_takes_its_dialogue_with_it(tmp_path, row, cause):
    (tmp_path / "log.csv").write_text(f"Title\n{FLAT}\n{row}\n")
    with pytest.raises(InputError, match=rf"log\.csv: row 10: {cause}"):
        read_logs(tmp_path / "log.csv")
    dialogues, _, notes = read_logs(tmp_path / "log.csv", skip_bad=True)
    assert (dialogues["dialogue_id"].to_list(), notes.skipped) == (["a1"], 1)


def test_a_folder_ignores_only_what_is_plainly_no_log(tmp_path):
    others = {
        "LICENSE": "MIT",
        "README.md": "[docs](x)",
        "report.json": '{"turns": 12}',
        "table.csv": "a,b\n1,2\n",
        "t.json": '[{"a": 1}]',
    }
    for name, content in (others | {"log.jsonl.1": LINE}).items():
        (tmp_path / name).write_text(content)
    (tmp_path / "loop").symlink_to(tmp_path)
    dialogues, _, notes = read_logs(tmp_path)
    assert (dialogues.height, notes.ignored_files) == (1, sorted(str(tmp_path / name) for name in others))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.json", LINE[:20].encode(), "stops short"),
        ("b.log", LINE[:20].encode(), "stops short"),
        ("b.jsonl", b"", "empty"),
        ("b.jsonl", LINE.encode("utf-16"), "UTF-8"),
        ("b.csv", FLAT.encode("utf-16"), "UTF-8"),
        ("b.jsonl.gz", gzip.compress(LINE.encode())[:-12], "not a whole archive"),
        ("b.zip", b"PK\3\4", "not a whole zip"),
        ("b.jsonl.zst", b"(\xb5/\xfd", "unpack it"),
        ("b.parquet", b"PAR1", "not a whole Parquet"),
        ("b.sqlite", b"SQLite format 3\0" * 9, "not a SQLite"),
        ("b.json", b'{"Turns": [{"speaker": "user"}]}', "not a log in a format"),
        ("b.csv", b"turn,speaker\n0,user\n", "no column is called dialogue_id"),
    ],
)
def test_a_broken_file_in_a_folder_is_not_ignored(tmp_path, name, content, cause):
    (tmp_path / "a.jsonl").write_text(LINE)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_logs(tmp_path)
    dialogues, _, notes = read_logs(tmp_path, skip_bad=True)
    assert (dialogues.height, notes.skipped, notes.ignored_files) == (1, 1, [])


def test_skipped_records_are_counted_and_listed(cli, tmp_path):
    good = json.dumps({"turns": [{"speaker": "user", "matches": 0}]}).encode()
    (tmp_path / "log.jsonl").write_bytes(
        b"\n".join([good[9:], good, b"", b'{"turns": 3}', b'{"a": "\xff"}', good, good[:9]])
    )
    assert "log.jsonl: line 1: not valid JSON" in cli("detect", "log.jsonl").err
    report = cli("detect", "log.jsonl", "--skip-bad", "--json").json
    assert (report["dialogues"], report["skipped"]) == (2, 4)
    assert [problem.split(": ")[1] for problem in report["skipped_records"]] == ["line 1", "line 4", "line 5", "line 7"]
    assert "Skipped 4 bad records" in cli("detect", "log.jsonl", "--skip-bad").out


def test_worker_processes_give_the_same_result(tmp_path, monkeypatch):
    lines = (EXAMPLES / "openai.jsonl").read_text() * 20
    (tmp_path / "log.jsonl").write_text(lines + "nonsense\n" + lines)
    shutil.copy(EXAMPLES / "sgd.json", tmp_path)
    alone = read_logs(tmp_path, skip_bad=True)
    monkeypatch.setattr(converting, "_CHUNK_BYTES", 3000)
    monkeypatch.setattr(workers, "_LEAST_BYTES_FOR_WORKERS", 0)
    dialogues, turns, notes = read_logs(tmp_path, skip_bad=True)
    assert (dialogues.equals(alone[0]), turns.equals(alone[1]), notes, notes.skipped) == (True, True, alone[2], 1)


def test_lines_are_numbered_alike_wherever_blocks_end(tmp_path, monkeypatch):
    content = "a\n\n \n\n\n  bb\r\n\n\nccc\nd"
    (tmp_path / "f").write_bytes(content.encode())
    expected = [(number, line.strip().encode()) for number, line in enumerate(content.split("\n"), 1) if line.strip()]
    for size in range(1, len(content) + 2):
        monkeypatch.setattr(documents, "_BLOCK", size)
        assert list(documents.lines(files.Source(tmp_path / "f"))) == expected


def test_what_python_and_javascript_write_for_json(tmp_path):
    record = {"turns": [{"speaker": "user", "text": "cut \ud83d", "reward": float("nan")}]}
    (tmp_path / "pretty.json").write_text(json.dumps(record, indent=1) * 2)
    write_lines(tmp_path / "lines.jsonl", record, record)
    assert read_logs(tmp_path)[1]["text", "reward"].rows() == [("cut ?", None)] * 4


def test_patterns_and_archives(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(EXAMPLES / "flat.csv", "logs/flat.csv")
        archive.writestr("logs/plain.jsonl.gz", gzip.compress(LINE.encode()))
        archive.writestr("__MACOSX/logs/._flat.csv", b"\0\5")
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/b.csv.gz").write_bytes(gzip.compress(FLAT.encode()))
    assert read_logs(tmp_path / "*.zip", tmp_path / "**/*.gz", tmp_path / "a.zip")[0].height == 5
    with pytest.raises(InputError, match="no such file"):
        read_logs(tmp_path / "*.jsonl")


def test_an_empty_dialogue_does_not_decide_the_format(tmp_path):
    log = write_lines(tmp_path / "log.jsonl", {"turns": []}, *json.loads((EXAMPLES / "sgd.json").read_text()))
    assert read_logs(log)[1]["matches"].drop_nulls().to_list() == [2, 0]


def places_in(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def spoiled(record):
    yield json.dumps(record)
    for holder, key in places_in(record):
        for odd in (None, 10**30, -1.5, True, "", "{1: {2}, 'a': '\\ud83d'}", [], [None], [[1]], {}, {"a": {"b": []}}):
            holder[key], usual = odd, holder[key]
            yield json.dumps(record)
            holder[key] = usual


TRACES = [EXAMPLES / f"{name}.jsonl" for name in ("otel", "langfuse", "langsmith")]


@pytest.mark.parametrize("log", sorted({*EXAMPLES.glob("*.json*")} - {*TRACES}), ids=lambda log: log.name)
def test_any_value_in_any_place_is_read_or_refused(tmp_path, log):
    record = json.loads(log.read_text().splitlines()[0] if log.suffix == ".jsonl" else log.read_text())
    lines = list(spoiled(record[0] if isinstance(record, list) else record.get("a1", record)))
    (tmp_path / "log.jsonl").write_text("\n".join(lines))
    dialogues, _, notes = read_logs(tmp_path / "log.jsonl", skip_bad=True)
    assert dialogues.height + notes.skipped + notes.earlier_requests == len(lines)


@pytest.mark.parametrize("log", TRACES, ids=lambda log: log.name)
def test_any_value_in_one_span_is_read_or_refused(tmp_path, log):
    spans = log.read_text().splitlines()
    chats = [
        "\n".join([*spans[:at], line, *spans[at + 1 :]]) for at in range(3) for line in spoiled(json.loads(spans[at]))
    ]
    own = [
        re.sub(r'"t\d"', f'"t{number}"', chat).replace('"' + "0" * 24, f'"{number:024}')
        for number, chat in enumerate(chats)
    ]
    (tmp_path / "log.jsonl").write_text("\n".join(own))
    dialogues, _, notes = read_logs(tmp_path / "log.jsonl", skip_bad=True)
    lost = {f"t{number}" for number in range(len(own))} - set(dialogues["dialogue_id"])
    assert len(lost) <= min(notes.skipped, len(own) / 20)


def test_limits(tmp_path, monkeypatch):
    (tmp_path / "deep.jsonl").write_text(LINE + '{"turns": [], "x": ' + "[" * 100_000 + "]" * 100_000 + "}")
    (tmp_path / "long.jsonl").write_text(LINE + json.dumps({"turns": [], "x": "y" * (3 << 20)}) + "\n" + LINE)
    (tmp_path / "whole.json").write_text("[" + ",\n".join([LINE] * 40_000) + "]")
    blanks = LINE.encode() * 3 + b"\n" * (30 << 20)
    (tmp_path / "blank.jsonl.gz").write_bytes(gzip.compress(blanks))
    with zipfile.ZipFile(tmp_path / "blank.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("blank.jsonl", blanks)
    monkeypatch.setattr(documents, "MOST_RECORD_BYTES", 1 << 20)
    monkeypatch.setattr(files, "MOST_WHOLE_BYTES", 2 << 20)
    monkeypatch.setattr(files, "FREELY_UNPACKED_BYTES", 1 << 20)
    causes = {
        "deep.jsonl": "line 2: it is nested too deeply",
        "long.jsonl": "line 2: larger than 1 MB",
        "whole.json": "larger than 2 MB.*JSON Lines",
        "blank.jsonl.gz": "unpacks to more than 500 times",
        "blank.zip": "unpacks to more than 500 times",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: {cause}"):
            read_logs(tmp_path / name)
    assert read_logs(tmp_path / "long.jsonl", skip_bad=True)[0]["position"].to_list() == [1, 3]


def test_values_near_the_nesting_limit_are_read_or_skipped(tmp_path):
    nested = ["[" * depth + "]" * depth for depth in [800, *range(900, 1000), 2000]]
    (tmp_path / "log.jsonl").write_text("".join(LINE.replace('"thai"', value) for value in nested))
    dialogues, _, notes = read_logs(tmp_path / "log.jsonl", skip_bad=True)
    assert (dialogues["position"][0], dialogues.height + notes.skipped) == (1, len(nested))
    assert "line 102: it is nested too deeply" in notes.skipped_records[-1]


def test_a_long_cell(tmp_path):
    (tmp_path / "log.csv").write_text(FLAT.replace("Thai, please.", "la, " * 100_000))
    assert read_logs(tmp_path / "log.csv")[1]["text"].str.len_chars().max() == 399_999


def test_rasa_sessions_rewinds_and_results(tmp_path):
    def slot(name, value):
        return {"event": "slot", "name": name, "value": value}

    says, started = {"event": "user"}, {"event": "session_started"}
    events = [
        says,
        slot("food", "thai"),
        says,
        slot("food", "tie"),
        {"event": "rewind"},
        {"event": "bot"},
        slot("results", []),
    ]
    events += [started, slot("area", "north"), says, says, {"event": "reset_slots"}, started]
    rows = [(number, "a", event) for number, event in enumerate(events)]
    stored = write_tracker_store(tmp_path / "rasa.db", rows)
    for log in (stored, write_lines(tmp_path / "events.jsonl", *(event | {"sender_id": "a"} for event in events))):
        dialogues, turns, _ = read_logs(log)
        assert dialogues["dialogue_id"].to_list() == ["a", "a#2"]
        assert [[said["value"] for said in state] for state in turns["state"]] == [["thai"]] * 3 + [[], []]
        assert turns["matches"].to_list() == [None, None, 0, None, None]


def test_a_bomb_of_tiny_records_is_refused_before_many_are_parsed(monkeypatch, tmp_path):
    (tmp_path / "bomb.jsonl.gz").write_bytes(gzip.compress(b'{"turns":[]}\n' * 1_000_000) * 25)
    chunks = itertools.count()
    monkeypatch.setattr(converting, "convert_chunk", lambda *_: MarkedBatch(batch_of([]), False, next(chunks)))
    with pytest.raises(InputError, match="unpacks to more than 500 times"):
        read_logs(tmp_path / "bomb.jsonl.gz")
    assert next(chunks) < 50  # Up to the limit there are 550.


def test_a_message_that_is_logged_as_an_event_is_no_rasa_event(tmp_path):
    message = {"event": "message", "timestamp": 1, "role": "user", "content": "Hello"}
    assert read_logs(write_lines(tmp_path / "log.jsonl", message))[1]["text"].to_list() == ["Hello"]
