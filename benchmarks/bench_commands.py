"""Each command that reads or writes logs or runs, as a process and as its function, on 2,000 turns and on 500,000.

The function is timed in a process that has called it before, so without imports and loading kernels.
"""

import time
from typing import NamedTuple

from measuring import DYING, command

import auditor

SIZES = (2000, 500_000)
_QUERY = "SELECT act, count(*) FROM messages GROUP BY act"


class Timings(NamedTuple):
    name: str
    processes: list[float]
    functions: list[float]

    def __str__(self) -> str:
        cells = (f"{own[size]:.2f}" if size < len(own) else "" for own in self[1:] for size in range(len(SIZES)))
        return f"| `{self.name}` | {' | '.join(cells)} |"


def cases(folder, domain, dialogues):
    """By name, the command's arguments and the same as a call. Later ones use what earlier ones wrote."""
    logs, run, first = folder / "logs", folder / "run", f"{auditor.load_domain(domain).name}-0-0"
    dying = [f"--{name}={value}" for name, value in DYING.items()]

    def into(name):
        return ["--out", folder / name, "--overwrite"]

    def writing(function, *arguments, to, **options):
        return lambda: function(*arguments, out=folder / to, overwrite=True, **options)

    return {
        "simulate": (
            ["--domain", domain, *dying, "--dialogues", dialogues, *into("logs")],
            writing(auditor.simulate, to="logs", dialogues=dialogues, domain=domain, **DYING),
        ),
        "detect": ([logs], lambda: auditor.detect(logs)),
        "detect --html": (
            [folder / "page.html", logs, "--overwrite"],
            lambda: auditor.detect(logs, html=folder / "page.html", overwrite=True),
        ),
        "show": ([logs, first], lambda: auditor.show(logs, first)),
        "diff": ([logs, logs], lambda: auditor.diff(logs, logs)),
        "sql": ([logs, _QUERY], lambda: auditor.sql(logs, _QUERY)),
        "experiences": ([logs, *into("experiences")], writing(auditor.build_experiences, logs, to="experiences")),
        "preferences": ([logs, *into("pairs.jsonl")], writing(auditor.export_preferences, logs, to="pairs.jsonl")),
        "risk": ([logs], lambda: auditor.risk(logs)),
        "repairs": ([logs], lambda: auditor.check_repairs(logs)),
        "train --offline": ([logs, *into("run")], writing(auditor.train_offline, logs, to="run")),
        "evaluate": ([run, "--dialogues", dialogues], lambda: auditor.evaluate(run, dialogues)),
    }


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def figures(scratch, domain):
    length = auditor.simulate(scratch / "sample", 1000, domain=domain, **DYING).turns
    small, large = (cases(scratch / str(turns), domain, round(turns / length)) for turns in SIZES)
    yield "\n| Command | Small, s | Large | Function, small | Function, large |\n|---|---|---|---|---|"
    for name in small:
        small[name][1]()
        processes = [command(*name.split(), *sized[name][0], repeats=1).seconds for sized in (small, large)]
        yield Timings(name, processes, [seconds(sized[name][1]) for sized in (small, large)])
    for name, arguments, call in (
        ("gain", ["--domain", domain], lambda: auditor.gain(domain=domain)),
        ("domain check", [domain], lambda: auditor.check_domain(domain)),
    ):
        call()
        yield Timings(name, [command(*name.split(), *arguments).seconds], [seconds(call)])
    yield ""
