"""What all benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple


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


def command(*arguments: object, repeats: int = 3) -> Cost:
    """The median wall time and the peak memory of a whole process."""
    times, peak = [], 0
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "auditor.cli", *map(str, arguments)], stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - start)
        if status:
            raise RuntimeError(f"auditor {arguments} failed")
        peak = max(peak, usage.ru_maxrss)
    return Cost(statistics.median(times), peak / 1024)
