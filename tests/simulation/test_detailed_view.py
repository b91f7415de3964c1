import numpy as np
import polars as pl
import pytest
from shop import shop

import auditor
from auditor.simulation.kinds import make_simulator
from auditor.simulation.play import exploring, play
from auditor.simulation.slot_filling import layout


def watched(simulator, dialogues):
    """For each dialogue that `simulate` would play, the features at each turn, and all the states."""
    actor, seen, visited = exploring(simulator, simulator.script_actions, 0.4), [[] for _ in range(dialogues)], []

    def watching(states, rows):
        for row, features in zip(rows, simulator.observe(states, rows), strict=True):
            seen[row].append({name for name, value in zip(simulator.features, features, strict=True) if value})
        visited.append(states[rows])
        return actor(states, rows)

    play(simulator, watching, simulator.start(0, "simulation", 0, dialogues))
    return seen, np.concatenate(visited)


def remembered(turns, rows):
    """Before each system turn, groups of slots worked out from the transcript and the table alone."""
    values, theirs, confirmed, requested, answered, asked = {}, set(), set(), set(), set(), set()

    def matching(slots):
        wishes = {slot: values[slot] for slot in slots if slot in rows[0] and values[slot] != "dontcare"}
        return [row for row in rows if wishes.items() <= row.items()]

    def spread(slot):
        return {row[slot] for row in matching(values)[:100]}

    for turn in turns:
        informs = {pair["slot"]: pair["value"] for pair in turn["inform"] or ()}
        requests = set(turn["request"] or ())
        if turn["speaker"] == "user":
            for slot, value in informs.items():
                (confirmed.add if turn["turn"] == 0 or values.get(slot) == value else confirmed.discard)(slot)
            theirs, requested, answered = theirs | informs.keys(), requested | requests, answered - requests
            values |= informs
            continue
        searched = values.keys() & rows[0].keys()
        yield {
            "theirs": theirs,
            "unconfirmed": theirs - confirmed,
            "requested": requested,
            "owed": requested - answered - {"booking"},
            "asked": asked,
            "assumed": searched - theirs - requested,
            "blocking": set() if matching(values) else {slot for slot in values if matching(values.keys() - {slot})},
            "has_value": set(rows[0]) if matching(values) else set(),
            "narrows": (contested := {slot for slot in rows[0].keys() - values if len(spread(slot)) > 1}),
            "unsaid_clash": contested - requested,
        }
        told = {"taskcomplete": informs["taskcomplete"]} if "taskcomplete" in informs else informs
        theirs = theirs - {slot for slot, value in told.items() if values.get(slot) != value}
        asked, answered = asked | requests, answered | told.keys()
        values |= {slot: value for slot, value in told.items() if value != "no match"}


def test_the_view_agrees_with_the_transcript_and_the_table(tmp_path):
    domain = shop(tmp_path / "shop")
    auditor.simulate(tmp_path / "logs", 60, domain=domain, policy="script", epsilon=0.4, noise=0.2)
    seen, _ = watched(make_simulator(domain, 0.2, "prospective"), 60)
    logged = pl.read_parquet(tmp_path / "logs/turns").sort("dialogue", "turn").partition_by("dialogue")
    rows, met = domain.tables["shop"].to_dicts(), set()
    for turns, features in zip(logged, seen, strict=True):
        for expected, flags in zip(remembered(turns.to_dicts(), rows), features, strict=True):
            for group, slots in expected.items():
                assert {name.partition(":")[2] for name in flags if name.startswith(f"{group}:")} == slots, group
                met |= {group} if slots else set()
    assert met == expected.keys()


@pytest.mark.parametrize("view", ["published", "detailed", "prospective"])
def test_no_view_holds_what_only_the_user_knows(view):
    simulator = make_simulator(auditor.load_domain("stays"), 0.2, view)
    _, states = watched(simulator, 50)
    blind, slots, rows = states.copy(), len(simulator.task.slots), np.arange(len(states))
    blind[:, layout.GOAL : layout.BLOCKS_START] = 0
    blind[:, layout.BLOCKS_START + layout.REMEMBERED * slots :][:, :slots] = 0
    assert (simulator.observe(blind, rows) == simulator.observe(states, rows)).all()


def test_the_default_rule_leaves_time_to_book_however_many_slots_there_are(tmp_path):
    domain = shop(tmp_path / "shop", {f"slot{number}": 2 for number in range(16)})
    played = auditor.simulate(tmp_path / "logs", 200, domain=domain)
    assert played.turns == 30
    assert played.success > 0.2
