"""The audit, as a whole process, on logs in which most dialogues die, and on those of an agent with tools."""

import compileall
import statistics
import time
from pathlib import Path

import duckdb
from measuring import Figure, command, simulate_turns
from tool_logs import store_messages

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples/logs"
TURNS = 10_000_000
_OF_STATES = "dialogue, turn, speaker, inform, request, matches"
_OF_TOOLS = "dialogue, turn, speaker, domain, state, matches, error, text"


def bare_scan(logs, columns):
    """In a process that has DuckDB loaded, whereas a command's time includes its start."""
    start = time.perf_counter()
    duckdb.sql(f"SELECT max(hash({columns})) FROM read_parquet($1)", params=[f"{logs}/turns/*.parquet"]).fetchall()
    return time.perf_counter() - start


def beside_the_scan(name, logs, columns, repeats):
    cost, bare = command("detect", logs, repeats=repeats), statistics.median(bare_scan(logs, columns) for _ in range(3))
    yield Figure(f"`detect`, {name}", cost.seconds, "s")
    yield Figure("The same, CPU time", cost.cpu_seconds, "s")
    yield Figure("The same, peak memory", cost.megabytes, "MB")
    yield Figure("DuckDB's bare scan of the same store", bare, "s")
    yield Figure("`detect` over that scan", cost.seconds / bare, "times", at_most=5)


def figures(scratch, domain):
    # As pip does when it installs. With PYTHONDONTWRITEBYTECODE, a checkout would be parsed anew at every start.
    for package in ("auditor", "cli"):
        compileall.compile_dir(ROOT / package, quiet=1)
    logs = scratch / "logs"
    last = simulate_turns(logs, TURNS, domain)
    command("detect", logs, repeats=1)  # Compiles the kernels, if need be.

    yield Figure("`--help`", command("--help").seconds, "s", at_most=0.3)
    for name, *arguments in (["detect", EXAMPLES], ["show", EXAMPLES, "stays-0-1"]):
        usual, first = (
            command(name, *arguments),
            command(name, *arguments, repeats=1, NUMBA_CACHE_DIR=str(scratch / name)),
        )
        yield Figure(f"`{name}`, on examples/logs", usual.seconds, "s", at_most=1)
        yield Figure("With no kernels compiled, over that", first.seconds / usual.seconds, "times", at_most=3)

    yield from beside_the_scan("10M stored turns", logs, _OF_STATES, repeats=5)
    writing = command("detect", logs, "--out", scratch / "out", "--overwrite")
    yield Figure("`detect --out`, on the same store", writing.seconds, "s")
    yield Figure("`show`, on the same store", command("show", logs, last).seconds, "s", at_most=1)

    messages = store_messages(scratch / "tools", TURNS)
    name = f"{messages / 1e6:.1f}M stored messages of an agent with tools"
    yield from beside_the_scan(name, scratch / "tools", _OF_TOOLS, repeats=1)
