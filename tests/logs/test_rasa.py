from random import Random

import pytest
from making import domain_of, read_logs, write_lines

import auditor
from auditor.logs.readers import rasa
from auditor.logs.readers._rasa_slots import SlotHistory

USER, BOT, REWIND, UNDO, RESET, RESTART, STARTED = (
    {"event": kind} for kind in ("user", "bot", "rewind", "undo", "reset_slots", "restart", "session_started")
)


def action(name):
    return {"event": "action", "name": name}


def slots(**values):
    return [{"event": "slot", "name": name, "value": value} for name, value in values.items()]


def says(**values):
    return [action("action_listen"), USER, *slots(**values)]


def states(*events):
    return [[row.state for row in dialogue.rows] for dialogue in rasa.dialogues({"events": events})]


def replayed(events):
    """The slow way: settle which events still apply, and then apply them all afresh."""
    kept, forms = [], {event["name"] for event in events if event["event"] == "active_loop"}

    def drop_through(kind):
        places = [place for place, event in enumerate(kept) if event["event"] == kind]
        del kept[places[-1] if places else 0 :]

    def since_smooth_run(form):
        if form["name"] not in forms or form not in kept:
            return None
        place = len(kept) - kept[::-1].index(form)
        breaks = [{"event": "active_loop", "name": None}, form | {"event": "action_execution_rejected"}]
        order = [event["event"] for event in kept[place:] if event["event"] in ("user", "action")]
        answered_by_another = "user" in order and "action" in order[order.index("user") :]
        return None if answered_by_another or any(event in breaks for event in kept[place:]) else place

    for event in events:
        if event in (RESTART, STARTED):
            kept.clear()
        elif event in (REWIND, UNDO):
            for kind in ["user", "action"] if event == REWIND else ["action"]:
                drop_through(kind)
        elif event["event"] == "action" and (place := since_smooth_run(event)):
            kept[place:] = [own for own in kept[place:] if own["event"] not in ("user", "action")]
        else:
            kept.append(event)
    state = {}
    for event in kept:
        state = {} if event == RESET else state | {event["name"]: event["value"]} if "value" in event else state
    return {name: value for name, value in state.items() if value is not None}


def random_events(random):
    form = [action("form"), {"event": "active_loop", "name": "form"}]
    events = [action("action_listen"), *form]
    for _ in range(30):
        written = slots(**{random.choice("abc"): random.choice([1, 2, 3, None])})
        answer = [*says(), *written]
        common = [answer, [*answer, action("form")], written, [action("other"), BOT], [REWIND], [UNDO]]
        rare = [form, [RESET], [RESTART], [{"event": "active_loop", "name": None}]]
        rare.append([{"event": "action_execution_rejected", "name": "form"}])
        events += random.choice(common * 3 + rare)
    return events


@pytest.mark.parametrize("seed", range(4))
def test_slots_are_those_of_a_replay(seed):
    random = Random(seed)
    for _ in range(25):
        events, history = random_events(random), SlotHistory()
        for done, event in enumerate(events, 1):
            history.apply(event["event"], event.get("name"))
            if "value" in event:
                history.set(("", event["name"]), event["value"])
            assert {name: value for (_, name), value in history.slots.items()} == replayed(events[:done])
        last = [*events, *says(d=1)]
        assert states(*last)[0][-1] == replayed(last)


def test_undo_takes_the_message_with_it_and_rewind_stops_at_a_restart():
    assert states(*says(a=1), *says(b=2), *says(), UNDO, REWIND, *says())[0][-1] == {"a": 1}
    assert states(*says(a=1), *says(b=2), RESTART, REWIND, *says(c=3))[0][-1] == {"c": 3}


THAI_NORTH = [*says(food="thai"), BOT, *says(area="north"), action("action_search")]
NEXT_DAY = [*THAI_NORTH, BOT, STARTED, *slots(food="thai", area="north")]


@pytest.mark.parametrize(
    ("events", "statuses"),
    [
        ([*THAI_NORTH, RESET, BOT], ["dead_end"]),
        ([*THAI_NORTH, RESTART, BOT], ["dead_end"]),
        ([*THAI_NORTH, *slots(food=None, area=None), BOT], ["dead_end"]),
        ([*THAI_NORTH, *slots(area=None), BOT], ["dead_end"]),
        ([*THAI_NORTH, BOT, *slots(area=None)], ["dead_end"]),
        ([*THAI_NORTH, RESET, *slots(food="thai"), BOT, *says(area="west"), BOT], ["recovered"]),
        ([*THAI_NORTH, *slots(area="west"), BOT], []),
        ([*says(food="thai", area="west"), BOT, *says(food="italian"), RESET, *slots(food="italian"), BOT], []),
        ([*NEXT_DAY, *says(), BOT, *says(area=None, price=None)], ["dead_end"]),
        ([*NEXT_DAY, *says(area="west"), REWIND, BOT], ["dead_end"]),
        ([*NEXT_DAY, *says(pricerange="moderate"), BOT], ["dead_end"] * 2),
        ([*NEXT_DAY, *says(area="north"), BOT], ["dead_end"] * 2),
    ],
)
def test_resets_and_carried_slots(events, statuses, tmp_path):
    log = write_lines(tmp_path / "log.json", {"sender_id": "a", "events": events})
    assert auditor.detect(log, domain=domain_of()).findings["status"].to_list() == statuses


def test_rasas_own_slots_are_no_wishes():
    assert states(*slots(language="en"), *says(a=1, language="de", silence_timeout=7)) == [[{"a": 1}]]
    assert states({"event": "stack"}, *says(language="en-GB"), *says(language="French")) == [
        [{}, {"language": "French"}]
    ]
    assert states(*says(language="fr")) == [[{"language": "fr"}]]
    initial = slots(a=False)[0] | {"metadata": {"reset": True}}
    assert states(*says(a=True), initial, *says(b=1))[0][-1] == {"b": 1}


def test_memory_goes_by_its_entry():
    def memory(key, value):
        return {"event": "memory_set", "key": key, "value": value}

    events = [USER, memory("project.area", "west"), memory("dine.area", "north"), memory("system.language", "en")]
    events += [USER, {"event": "memory_cleared", "key": "dine.area"}]
    assert states(*events) == [[{"area": "north"}, {"area": "west"}]]


def test_tool_events_are_calls(tmp_path):
    found = {"event": "mcp_tool_executed", "tool_name": "find", "arguments": {"food": "thai"}, "result": [{"id": 1}]}
    failed = found | {"event": "tool_executed", "mcp_server": "town", "is_error": True, "error_message": "Timed out"}
    events = [USER, found, failed, *slots(area="west"), BOT]
    _, turns, _ = read_logs(write_lines(tmp_path / "log.json", {"events": events}))
    assert turns["turn", "domain", "text", "error"].rows()[1:3] == [
        (1, "find", '[{"id":1}]', False),
        (2, "town.find", "Timed out", True),
    ]
    assert [state[0]["value"] for state in turns["state"]] == ["west", "thai", "thai", "west"]
