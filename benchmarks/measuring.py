"""What all benchmarks share."""

import json
import math
import os
import resource
import statistics
import subprocess
import sys
import time
from functools import cache
from typing import NamedTuple

import auditor

_TARGETS_LOOP_SECONDS = 0.47
"""The reference loop on the machine for which the scaled targets were set."""
DYING = {"epsilon": 0.3, "noise": 0.1}
"""With these, most of the rule policy's dialogues hit a dead-end."""


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    def __str__(self) -> str:
        target = f"≤ {self.at_most:,}" if self.at_most else f"≥ {self.at_least:,}" if self.at_least else ""
        missed = self.value > (self.at_most or self.value) or self.value < (self.at_least or self.value)
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.2f}"
        return f"| {self.name} | {value} {self.unit} | {target}{' (missed)' if missed else ''} |"


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float


@cache
def reference_loop() -> float:
    """The best of three, in CPU seconds."""

    def once() -> float:
        start, total = time.process_time(), 0
        for number in range(10_000_000):
            total += number * number
        return time.process_time() - start

    return min(once() for _ in range(3))


def scaled(seconds: float) -> float:
    """A target, for a machine of this one's speed."""
    return round(seconds * reference_loop() / _TARGETS_LOOP_SECONDS, 1)


def command(*arguments: object, repeats: int = 3, **environment: str) -> Cost:
    """The median times and the peak memory of a whole process."""
    # A process's peak memory starts from its parent's, so a small one is put in between.
    launcher = [sys.executable, __file__, *map(str, arguments)]
    runs = [json.loads(subprocess.check_output(launcher, env=os.environ | environment)) for _ in range(repeats)]
    seconds, megabytes, cpu_seconds = zip(*runs, strict=True)
    return Cost(statistics.median(seconds), max(megabytes), statistics.median(cpu_seconds))


def _launch(arguments: list[str]) -> Cost:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "auditor.cli", *arguments], stdout=subprocess.DEVNULL, check=True)
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def simulate_turns(out, turns: int, domain) -> str:
    """Store at least this many turns, of which most die, and return the last dialogue's id."""
    length = auditor.simulate(out, 20_000, domain=domain, **DYING).turns
    options = [f"--{name}={value}" for name, value in DYING.items()]
    dialogues = math.ceil(1.005 * turns / length)
    command("simulate", "--domain", domain, *options, "--dialogues", dialogues, "--out", out, "--overwrite", repeats=1)
    return f"{auditor.load_domain(domain).name}-0-{dialogues - 1}"


if __name__ == "__main__":
    print(json.dumps(_launch(sys.argv[1:])))
