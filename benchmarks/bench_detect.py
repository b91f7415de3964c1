"""The audit, as a whole process, on logs in which most dialogues die."""

import math
import time
from pathlib import Path

import duckdb
from measuring import Figure, command

import auditor

TURNS = 10_000_000


def figures(scratch, domain):
    yield Figure("`--help`", command("--help").seconds, "s", at_most=0.3)
    yield Figure(
        "`detect examples/logs`", command("detect", Path(__file__).parents[1] / "examples/logs").seconds, "s", at_most=1
    )

    policy = {"domain": domain, "epsilon": 0.3, "noise": 0.1}
    length = auditor.simulate(scratch / "sample", 20_000, **policy).turns
    auditor.simulate(scratch / "logs", math.ceil(1.002 * TURNS / length), **policy)
    cost = command("detect", scratch / "logs")
    yield Figure("`detect`, 10M stored turns", cost.seconds, "s", at_most=5)
    yield Figure("The same, peak memory", cost.megabytes, "MB")
    last = f"{auditor.load_domain(domain).name}-0-{int(TURNS / length)}"
    yield Figure("`show`, on the same store", command("show", scratch / "logs", last).seconds, "s", at_most=1)
    start = time.perf_counter()
    duckdb.sql(
        f"SELECT max(hash(dialogue, turn, speaker, inform, request, matches)) FROM '{scratch}/logs/turns/*.parquet'"
    ).fetchall()
    yield Figure("DuckDB's bare scan of the same columns", time.perf_counter() - start, "s")
