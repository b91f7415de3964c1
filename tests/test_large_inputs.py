"""The audit's shortcuts, at sizes that take them, against plain arithmetic."""

import numpy as np
import polars as pl
import pytest
from making import asks, domain_of, user, write_log

import auditor
from auditor.audit.numbering import distinct_rows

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
    auditor.simulate(tmp_path / "logs", 200, epsilon=0.3, noise=0.1)
    whole, brief = (auditor.detect(tmp_path / "logs", by_turn=by_turn) for by_turn in (True, False))
    assert brief.summary == whole.summary
    assert brief.query("FROM findings").equals(whole.query("FROM findings"))
    with pytest.raises(auditor.InputError, match="by_turn=False"):
        brief.table("signals")
