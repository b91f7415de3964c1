"""The audit's shortcuts, at sizes that take them, against plain arithmetic."""

import logging
import random as chances

import duckdb
import numpy as np
import polars as pl
import pytest
from making import asks, domain_of, user, write_log
from polars.testing import assert_frame_equal
from rapidfuzz.distance import OSA

import auditor
from auditor.api import simulations
from auditor.audit import fold, shard
from auditor.audit.numbering import distinct_rows
from auditor.core.frames import write_compactly
from auditor.domain.column import Spellings
from auditor.domain.index import LADDER
from auditor.experiences import source

SIZES = {"two": 2, "five": 5, "dozen": 12, "seventy": 70, "eighty": 80, "many": 3000}


def entropy(codes):
    shares = np.unique(codes, return_counts=True)[1] / len(codes)
    return -(shares * np.log2(shares)).sum()


def test_counts_and_weak_questions_in_a_large_table(tmp_path):
    """Values of the last three slots are too rare for bitsets, and some have more postings than a block holds."""
    random = np.random.default_rng(0)
    table = {slot: random.integers(size, size=30_000) for slot, size in SIZES.items()}
    rows = pl.DataFrame(table).select(pl.format("v{}", slot).alias(slot) for slot in table).to_dicts()
    dialogues, matches, weak = [], [], []
    for number in range(150):
        turns, left, said = [], np.arange(30_000), set()
        for slot in map(str, random.permutation(list(SIZES))[:4]):
            if said:
                gains = {name: entropy(table[name][left]) for name in SIZES.keys() - said}
                best = max(gains.values())
                weak += [(f"d{number}", len(turns))] * bool(
                    len(left) <= 10_000 and best >= 1 and gains[slot] < best / 4
                )
                turns.append(asks(slot))
                matches.append(len(left))
            value = table[slot][random.choice(left)]
            left, said = left[table[slot][left] == value], said | {slot}
            turns.append(user(**{slot: f"v{value}"}))
            matches.append(len(left))
        dialogues.append(turns)
    audit = auditor.detect(write_log(tmp_path / "log.jsonl", *dialogues), domain=domain_of(rows))
    assert audit.turns["matches"].to_list() == matches
    assert len(weak) > 20
    assert audit.table("signals").filter(signal="weak_question").select("dialogue_id", "turn").rows() == weak


@pytest.mark.parametrize("filled", [None, 0, 1, 31, 32, 1023, 1024, 1999])
def test_one_filled_cell_among_many_is_no_gap(tmp_path, filled):
    rows = [{"food": "thai", "area": "west" if row == filled else None} for row in range(2000)]
    log = write_log(tmp_path / "log.jsonl", [user(food="thai"), user(area="north")])
    audit = auditor.detect(log, domain=domain_of([*rows, {"food": "greek", "area": "north"}]))
    assert audit.findings["cause"].to_list() == ["table_gap" if filled is None else "user_combination"]


@pytest.mark.parametrize("values", [0, 3, 50_000])
def test_distinct_rows_are_numbered_in_order_of_sight(values):
    random = np.random.default_rng(0)
    groups = random.integers(2, size=2 * values, dtype=np.int32)
    texts = [pl.Series(random.integers(-1, size, size=2 * values)).replace(-1, None) for size in (2, values + 1)]
    numbers = {}
    expected = [numbers.setdefault(row, len(numbers)) for row in zip(groups, *texts, strict=True)]
    codes, firsts = distinct_rows(groups, *(column.cast(pl.String) for column in texts))
    assert codes.tolist() == expected
    assert firsts.tolist() == np.unique(expected, return_index=True)[1].tolist()


def test_an_audit_without_its_largest_tables_has_the_same_figures(tmp_path):
    auditor.simulate(tmp_path / "logs", 200, domain="stays", epsilon=0.3, noise=0.1)
    whole, brief = (auditor.detect(tmp_path / "logs", by_turn=by_turn) for by_turn in (True, False))
    assert brief.summary == whole.summary
    assert brief.query("FROM findings").equals(whole.query("FROM findings"))
    with pytest.raises(auditor.InputError, match="by_turn=False"):
        brief.table("signals")


@pytest.mark.parametrize("size", [300, 20_001])
def test_many_distinct_bounds_share_ladders(tmp_path, size, monkeypatch):
    random = np.random.default_rng(size)
    price, area, street = (random.integers(values, size=size) for values in (5000, 3, 200))
    priced = random.random(size) < 0.9
    cells = zip(price.tolist(), priced, area, street, strict=True)
    rows = [
        {"price": cost if known else None, "area": f"a{one}", "street": f"s{two}"} for cost, known, one, two in cells
    ]
    dialogues, matches = [], []
    for low, high, row in zip(*random.integers(-50, 5050, size=(2, 400)), random.integers(size, size=400), strict=True):
        wishes = [
            (user(least=str(low)), priced & (price >= low)),
            (user(price=f"<{high}"), priced & (price < high)),
            (user(area=rows[row]["area"]), area == area[row]),
            (user(street=rows[row]["street"]), street == street[row]),
        ]
        turns, met = zip(*(wishes[place] for place in random.permutation(4)), strict=True)
        dialogues.append(list(turns))
        matches += np.logical_and.accumulate(met).sum(axis=1).tolist()
    indexes = []
    monkeypatch.setattr(shard, "count_matches", lambda *given: indexes.append(given[2]) or fold.count_matches(*given))
    domain = domain_of(rows, slots={"least": {"column": "price", "compare": "at_least"}})
    audit = auditor.detect(write_log(tmp_path / "log.jsonl", *dialogues), domain=domain)
    assert (indexes[0].terms[:, LADDER] >= 0).sum() > 200
    assert audit.turns["matches"].to_list() == matches


def test_a_slip_among_thousands_of_names_is_the_one_that_comparing_all_finds():
    chance = chances.Random(0)
    known = sorted({"a" + "".join(chance.choices("bcdef", k=length)) for length in (6, 7, 8) for _ in range(1500)})
    spellings, corrected = Spellings(known), 0
    for name in chance.sample(known, 300):
        at = chance.randrange(1, len(name) - 1)
        said = name[:at] + chance.choice(["", "b", "b" + name[at : at + 2], name[at + 1], name[at + 1] + name[at]])
        said += name[at + 2 :]
        near = [said] if said in known else [own for own in known if OSA.distance(own, said) == 1]
        assert spellings.correct(said, typos=1) == (near[0] if len(near) == 1 else None)
        corrected += len(near) == 1
    assert corrected > 50


def test_a_long_dialogue_is_shown_around_its_dead_end(cli, tmp_path):
    chat, empty = [user(food="thai"), asks("area")], [user(food="greek"), asks("area")]
    log = write_log(tmp_path / "log.jsonl", [*chat * 400, *empty, *chat * 400, *empty, *chat, *empty])
    whole, excerpt = (auditor.show(log, "d0", domain=domain_of(), most_turns=most) for most in (None, 10))
    assert excerpt.length == whole.length == len(whole.turns) == 1608
    assert excerpt.turns == whole.turns[-10:]
    assert excerpt.findings == whole.findings[1:]
    assert "1,000 of 1,608 turns" in cli("show", log, "d0").out
    assert len(cli("show", log, "d0", "--json").json["turns"]) == 1608


@pytest.mark.parametrize("room", [1, 1 << 30])
def test_shards_are_converted_once_where_they_fit_in_memory(tmp_path, monkeypatch, room):
    monkeypatch.setattr(simulations, "SHARD_ROWS", 4000)
    monkeypatch.setattr(source, "_KEPT_BYTES", room)
    auditor.simulate(tmp_path / "logs", 600, domain="stays")
    converted, convert = [], source.script_of
    monkeypatch.setattr(source, "script_of", lambda *given: converted.append(1) or convert(*given))
    assert auditor.build_experiences(tmp_path / "logs", tmp_path / "out").dialogues == 600
    shards = len(list((tmp_path / "logs/turns").iterdir()))
    assert shards > 1
    assert len(converted) == (2 * shards - 1 if room == 1 else shards)


def test_every_stage_of_an_audit_reports_its_progress(tmp_path, caplog):
    log = write_log(tmp_path / "log.jsonl", [user(food="thai")])
    with caplog.at_level(logging.INFO, "auditor"):
        auditor.detect(
            log, domain=domain_of([{"food": "thai"}] * 10_000), out=tmp_path / "out", html=tmp_path / "a.html"
        )
    stages = [record.msg for record in caplog.records if not record.msg.startswith(("Compil", "Reading"))]
    assert list(dict.fromkeys(stages)) == [
        "Indexing the columns of test",
        "Auditing",
        "Summing up",
        "Writing the tables",
        "Writing the page",
    ]


def test_stores_share_a_domain_only_if_theirs_are_the_same(tmp_path):
    for number, dialogues in enumerate([3, 2, 4]):
        auditor.simulate(tmp_path / str(number), dialogues, domain="stays", seed=number // 2)
    with (tmp_path / "2/domain/domain.toml").open("a") as config:
        config.write("# Edited\n")
    audit = auditor.detect(tmp_path)
    first, second, edited = audit.plans
    assert first.domain is second.domain is not edited.domain
    assert [len(plan.repeated_ids) for plan in audit.plans] == [2, 2, 0]
    assert audit.dialogues["dialogue_id"].n_unique() == 9


def test_text_within_lists_is_stored_with_a_dictionary_and_read_as_text(tmp_path):
    said = [[{"slot": "food", "value": None}, {"slot": "área", "value": ""}], None, []]
    frame = pl.DataFrame({"inform": said * 100, "request": [["phone", None], [], None] * 100})
    write_compactly(frame, path := tmp_path / "turns.parquet")
    assert_frame_equal(pl.read_parquet(path), frame)
    assert duckdb.sql(f"FROM '{path}'").fetchall() == frame.rows()
    encodings = duckdb.sql(f"SELECT encodings FROM parquet_metadata('{path}')").fetchall()
    assert ["RLE_DICTIONARY" in own for (own,) in encodings] == [True] * 3
