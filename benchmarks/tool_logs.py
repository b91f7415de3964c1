"""Made-up chat logs of an agent that searches for rooms, tries again when it finds none, and books."""

import json
import random

from bench_import import write_log

import auditor

_PROMPT = (
    "You help guests to find and book rooms. Today is 2027-01-04. " + "Confirm every detail before you book. " * 20
)
_CITIES = [start + end for start in ("Ash", "Bel", "Cor", "Dun", "Elm", "Fen") for end in ("ford", "mouth", "wick")]
_KINDS = ("hotel", "hostel", "cabin", "flat")
_REQUESTS = (
    "I need a {kind} in {city} from June {day} for {guests} people, please.",
    "Can you find me a {kind} in {city}? We are {guests}, and arrive on {day} June.",
)


def _call(messages, tool, arguments, result):
    call = {
        "id": f"c{len(messages)}",
        "type": "function",
        "function": {"name": tool, "arguments": json.dumps(arguments)},
    }
    messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
    messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})


def _search(messages, arguments, draw):
    """A fifth of the searches find nothing."""
    rooms = [
        {"room_id": f"R{draw.randrange(10**6)}", "price": draw.randrange(40, 400), "rating": draw.randrange(50) / 10}
        for _ in range(draw.randint(1, 8) * (draw.random() < 0.8))
    ]
    _call(messages, "search_rooms", arguments, rooms)
    return rooms


def conversation(draw):
    messages = [{"role": "system", "content": _PROMPT}]
    for _ in range(draw.randint(1, 3)):
        day, wish = draw.randint(1, 30), {"city": draw.choice(_CITIES), "kind": draw.choice(_KINDS)}
        wish["guests"] = draw.randint(1, 6)
        messages.append({"role": "user", "content": draw.choice(_REQUESTS).format(day=day, **wish)})
        wish |= {"date": f"2027-06-{day:02}"} | ({"max_price": 150} if draw.random() < 0.1 else {})
        rooms = _search(messages, wish, draw)
        if not rooms and draw.random() < 0.5:
            dropped = "max_price" if "max_price" in wish else "kind"
            rooms = _search(messages, {name: value for name, value in wish.items() if name != dropped}, draw)
        offers = ", ".join(f"{room['room_id']} at ${room['price']}" for room in rooms)
        reply = f"I found {offers}. Shall I book one?" if rooms else f"Sorry, nothing is free in {wish['city']} then."
        messages.append({"role": "assistant", "content": reply})
    if rooms:
        room, is_taken = draw.choice(rooms)["room_id"], draw.random() < 0.1
        messages.append({"role": "user", "content": f"Yes, please book {room}."})
        result = {"error": f"Room {room} is taken"} if is_taken else {"booking_id": f"B{draw.randrange(10**6)}"}
        _call(messages, "book_room", {"room_id": room, "guests": wish["guests"]}, result)
        messages.append({"role": "assistant", "content": "That room has just gone." if is_taken else "It is booked."})
    return {"success": bool(rooms) and not is_taken, "messages": messages}


def store_messages(out, count):
    """Store about this many messages, and return how many they are."""
    draw = random.Random(1)
    sample = [conversation(draw) for _ in range(5000)]
    bytes_each = len(json.dumps(sample)) / sum(len(own["messages"]) for own in sample)
    log = write_log(out.with_suffix(".jsonl"), conversation, 1.02 * count * bytes_each / 1e6)
    stored = auditor.import_logs(log, out).turns
    log.unlink()
    return stored
