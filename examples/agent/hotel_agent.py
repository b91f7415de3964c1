"""A made-up hotel agent. `python hotel_agent.py` writes hotels.csv and chats.jsonl beside this file.

No language model is behind it. It is a script with three bad habits that LLM agents have: it adds a filter that nobody
asked for, it gives up at an empty search, and it passes a date on as the user wrote it. It follows a tool's hint.
"""

import csv
import itertools
import json
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

Hotel = dict[str, Any]
Search = Callable[..., dict[str, Any]]

PROMPT = "You help people to find and book a hotel. Today is 2027-04-12. Ask before you book."
CITIES = ["Lisbon", "Porto", "Seville", "Valencia"]
BASE_PRICES = {"centre": 60, "riverside": 30, "station": 10, "airport": 0}
OPENINGS = ["I need a hotel in {city}, up to {budget} a night.", "Is there a room in {city} for {budget} or less?"]
NAMES = itertools.product(
    ["Amber", "Blue", "Cedar", "Coral", "Golden", "Ivory", "Linden", "Olive", "Quiet", "Saffron", "Silver", "Willow"],
    ["Arch", "Courtyard", "Fountain", "Garden", "Gate", "Heron", "Lantern", "Orchard", "Terrace", "Tower"],
)


def make_hotels() -> list[Hotel]:
    draw, hotels = random.Random(0), []
    for number, name in enumerate(NAMES, 101):
        district, stars = draw.choice(list(BASE_PRICES)), draw.choice([2, 3, 3, 4, 5])
        hotels.append(
            {
                "hotel_id": f"H{number}",
                "name": " ".join(name),
                "city": draw.choice(CITIES),
                "district": district,
                "stars": stars,
                "price": BASE_PRICES[district] + 25 * stars + 5 * draw.randrange(6),
                "parking": draw.random() < (0.1 if district == "centre" else 0.6),
            }
        )
    return hotels


HOTELS = make_hotels()


def search_hotels(
    city: str,
    district: str | None = None,
    stars: int | None = None,
    max_price: int | None = None,
    parking: bool | None = None,
) -> dict[str, Any]:
    wishes = {"city": city, "district": district, "stars": stars, "parking": parking}
    found = [hotel for hotel in HOTELS if all(value in (None, hotel[name]) for name, value in wishes.items())]
    found = sorted((hotel for hotel in found if hotel["price"] <= (max_price or 999)), key=lambda hotel: hotel["price"])
    return {"hotels": found[:3], "total": len(found)}


def book_hotel(hotel_id: str, check_in: str) -> dict[str, str]:
    if not check_in.startswith("2027-"):
        return {"error": "check_in must be an ISO date"}
    return {"status": "booked", "hotel_id": hotel_id, "check_in": check_in}


class Transcript(list[dict[str, Any]]):
    """Messages as OpenAI's Chat Completions API has them."""

    def say(self, role: str, content: str) -> None:
        self.append({"role": role, "content": content})

    def call(self, tool: Search, **arguments: object) -> dict[str, Any]:
        call_id, result = f"call_{len(self)}", tool(**arguments)
        function = {"name": tool.__name__, "arguments": json.dumps(arguments)}
        calls = [{"id": call_id, "type": "function", "function": function}]
        self.append({"role": "assistant", "content": None, "tool_calls": calls})
        self.append({"role": "tool", "tool_call_id": call_id, "content": json.dumps(result)})
        return result


def find_hotel(chat: Transcript, search: Search, draw: random.Random) -> Hotel | None:
    city, budget = draw.choice(CITIES), draw.choice([90, 100, 100, 160, 180])
    wishes, invented = {"city": city, "max_price": budget}, {}
    if draw.random() < 0.25:
        wishes["stars"] = 5
        chat.say("user", f"I'd like a 5-star hotel in {city}, for {budget} a night at most.")
    else:
        chat.say("user", draw.choice(OPENINGS).format(city=city, budget=budget))
        invented = {"district": "centre"} if draw.random() < 0.5 else {}
    would_pay_more = draw.random() < 0.5

    result = chat.call(search, **wishes, **invented)
    if "hint" in result and invented:
        result = chat.call(search, **wishes)
    for relaxation in result.get("hint", {}).get("relaxations", []):
        if relaxation.get("drop") == ["max_price"]:
            price = relaxation["nearest"][0]["arguments"]["max_price"]
            chat.say("assistant", f"Nothing like that costs {budget} or less. Would {price} be all right?")
            chat.say("user", f"Yes, {price} is fine." if would_pay_more else "No, that's too much.")
            if would_pay_more:
                result = chat.call(search, **wishes | {"max_price": price})
    return result["hotels"][0] if result["hotels"] else None


def converse(chat: Transcript, search: Search, draw: random.Random) -> bool:
    """Whether it ends in a booking."""
    chat.say("system", PROMPT)
    if not (hotel := find_hotel(chat, search, draw)):
        chat.say("assistant", "I'm sorry, I couldn't find a hotel for you.")
        chat.say("user", draw.choice(["Never mind.", "I'll look elsewhere."]))
        return False
    chat.say("assistant", f"{hotel['name']} has {hotel['stars']} stars and costs {hotel['price']}. Shall I book it?")
    if draw.random() < 0.1:
        chat.say("user", "Not now, thanks.")
        return False
    day = draw.randrange(1, 29)
    chat.say("user", f"Yes please, for May {day}.")
    if draw.random() < 0.3:
        chat.call(book_hotel, hotel_id=hotel["hotel_id"], check_in=f"May {day}")
    chat.call(book_hotel, hotel_id=hotel["hotel_id"], check_in=f"2027-05-{day:02}")
    chat.say("assistant", f"You're booked at {hotel['name']} for May {day}.")
    return True


def write_chats(path: str | Path, search: Search = search_hotels) -> None:
    """The same 40 users each time, whichever `search` the agent is given."""
    with Path(path).open("w", encoding="utf-8") as file:
        for number in range(1, 41):
            chat = Transcript()
            success = converse(chat, search, random.Random(number))
            print(json.dumps({"id": f"chat-{number}", "success": success, "messages": chat}), file=file)


def write_hotels(path: str | Path) -> None:
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, list(HOTELS[0]), lineterminator="\n")
        table.writeheader()
        table.writerows(hotel | {"parking": "yes" if hotel["parking"] else "no"} for hotel in HOTELS)


if __name__ == "__main__":
    write_hotels(Path(__file__).with_name("hotels.csv"))
    write_chats(Path(__file__).with_name("chats.jsonl"))
