"""Importing JSON Lines, as a whole process, beside DuckDB's bare read of the same file."""

import json
import random
import subprocess
import sys
import time

from measuring import Figure, command

MEGABYTES = 500
LARGE_MEGABYTES = 5000
SMALL_FILES = 10_000
_BARE_READ = "import duckdb, sys; duckdb.sql('CREATE TABLE logs AS FROM read_json($1)', params=[sys.argv[1]])"


def _sentence(draw, words):
    return " ".join(f"w{int(draw.paretovariate(0.4)) % 5000}" for _ in range(words))


def _plain(draw):
    turns = []
    for _ in range(draw.randint(2, 12)):
        slot = draw.choice(["food", "area", "price", "day", "people"])
        turns.append({"speaker": "system", "act": "request", "request": [slot], "reward": -1})
        inform = {slot: f"value {draw.randrange(50)}"}
        turns.append(
            {"speaker": "user", "text": _sentence(draw, 8), "inform": inform, "matches": max(draw.randint(-3, 30), 0)}
        )
    return {"success": draw.random() < 0.7, "turns": turns}


def _chat(draw):
    messages = [{"role": "system", "content": _sentence(draw, 200)}]
    for number in range(draw.randint(1, 6)):
        arguments = json.dumps({"city": f"city {draw.randrange(300)}", "nights": draw.randint(1, 9)})
        call = {"id": f"c{number}", "type": "function", "function": {"name": "find_rooms", "arguments": arguments}}
        rows = [{"name": _sentence(draw, 3), "price": draw.randrange(400)} for _ in range(draw.randrange(12))]
        messages += [
            {"role": "user", "content": _sentence(draw, 20)},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(rows)},
            {"role": "assistant", "content": _sentence(draw, 60)},
        ]
    return {"messages": messages}


def _lines(make):
    """Dialogues with their own ids; more are distinct than any compressor remembers."""
    draw = random.Random(0)
    bodies = [json.dumps(make(draw))[1:] for _ in range(10_000)]
    for number in range(sys.maxsize):
        yield f'{{"dialogue_id": "d{number}", {draw.choice(bodies)}\n'


def write_log(path, make, megabytes):
    lines, size = _lines(make), 0
    with path.open("w") as file:
        while size < megabytes * 1e6:
            size += file.write(next(lines))
    return path


def write_small_files(folder, count):
    folder.mkdir()
    for number, line in zip(range(count), _lines(_chat), strict=False):
        (folder / f"{number}.json").write_text(line)
    return folder


def _bare_seconds(path):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", _BARE_READ, path], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def figures(scratch, domain):
    store = ("--out", scratch / "imported", "--overwrite")
    for name, make in (("plain", _plain), ("chat", _chat)):
        log = write_log(scratch / "log.jsonl", make, MEGABYTES)
        seconds, bare = command("import", log, *store).seconds, sorted(_bare_seconds(log) for _ in range(3))[1]
        yield Figure(f"`import`, {MEGABYTES} MB of {name} JSON Lines", seconds, "s")
        yield Figure("The same, over DuckDB's bare read into a table", seconds / bare, "x", at_most=3)
        cost = command("import", write_log(log, make, LARGE_MEGABYTES), *store, repeats=1)
        yield Figure(f"`import`, 5 GB of {name} JSON Lines, peak memory", cost.megabytes, "MB", at_most=2000)
        log.unlink()
    write_small_files(scratch / "small", SMALL_FILES)
    yield Figure(
        f"`import`, {SMALL_FILES:,} files of one transcript", command("import", scratch / "small", *store).seconds, "s"
    )
