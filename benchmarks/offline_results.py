"""The figures of docs/research/offline-results.md. Each part prints its table's rows.

python benchmarks/offline_results.py few MOVIE_DOMAIN            # and ddr, online, risk
python benchmarks/offline_results.py halves MOVIE_DOMAIN --logs TRACES.jsonl.gz
python benchmarks/offline_results.py people DOMAIN_OR_TABLE --logs DIALOGUES
"""

import argparse
import gzip
import json
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import auditor
from auditor.core.intervals import critical_t

SEEDS = range(10)
VARIANTS = {
    "default agent": ("slotwise", {}),
    "behaviour cloning": ("bc", {}),
    "originals only (dqn)": ("dqn", {}),
    "+ warnings": ("ddr-se", {"rescuing.roll_back": False}),
    "+ rescues (ddr-ig)": ("ddr-ig", {}),
    "+ rescues (ddr-se)": ("ddr-se", {}),
}


def without_goals(store):
    for file in (store / "dialogues").iterdir():
        dialogues = pl.read_parquet(file)
        dialogues.with_columns(goal=pl.lit(None, dialogues["goal"].dtype)).write_parquet(file)
    return store


def flaky_logs(scratch, domain, dialogues, seed):
    auditor.simulate(folder := scratch / f"logs-{seed}", dialogues, domain=domain, epsilon=0.3, seed=seed)
    return without_goals(folder)


def print_row(title, name, success):
    margin = critical_t(len(success) - 1) * statistics.stdev(success) / len(success) ** 0.5
    print(f"| {title} | {name} | {statistics.mean(success):.3f} ±{margin:.3f} | {min(success):.3f} |", flush=True)


def trained(scratch, logs_by_seed, agent, settings, **source):
    """The learning curve is left coarse, and the last policy meets 1,000 users."""
    for seed, logs in zip(SEEDS, logs_by_seed, strict=True):
        out, quick = scratch / f"{agent}-{seed}", settings | {"evaluation_dialogues": 1}
        yield auditor.train_offline(logs, agent, seed=seed, settings=quick, out=out, overwrite=True, **source)


def table(scratch, title, logs_by_seed, variants, **source):
    for name in variants:
        runs = trained(scratch, logs_by_seed, *VARIANTS[name], **source)
        print_row(title, name, [auditor.evaluate(run).success for run in runs])


def few(scratch, domain, _):
    logs = [flaky_logs(scratch, domain, 300, seed) for seed in SEEDS]
    table(scratch, "300 of the rule policy", logs, ["default agent"])


def online(scratch, domain, _):
    logs, settings = [flaky_logs(scratch, domain, 300, seed) for seed in SEEDS], {"evaluate_every": 50}
    curves = [
        auditor.train(init=run, seed=seed, settings=settings, out=scratch / "on", overwrite=True).metrics["success"]
        for seed, run in enumerate(trained(scratch, logs, "slotwise", {}))
    ]
    for name, point in {"start": pl.Series.first, "lowest": pl.Series.min, "end": pl.Series.last}.items():
        print_row("going on online", name, list(map(point, curves)))


def ddr(scratch, domain, _):
    table(scratch, "2,000 of the rule policy", [flaky_logs(scratch, domain, 2000, seed) for seed in SEEDS], VARIANTS)


def halves(scratch, domain, traces):
    with gzip.open(traces) as file:
        lines = pl.Series([json.dumps(json.loads(line) | {"goal": None}) for line in file])
    orders = {"first half": np.arange, "second half": lambda count: np.arange(count)[::-1], "a random half": None}
    for title, order in orders.items():
        files = [scratch / f"half-{seed}.jsonl" for seed in SEEDS]
        for seed, file in zip(SEEDS, files, strict=True):
            rows = (order or np.random.default_rng(seed).permutation)(len(lines))[: len(lines) // 2]
            file.write_text("\n".join(lines.gather(np.sort(rows))))
        table(scratch, title, files, ["default agent"], domain=domain)


def people(scratch, domain, logs):
    source = {"domain" if Path(domain).is_dir() else "db": domain}
    table(scratch, logs.name, [logs] * len(SEEDS), ["default agent", "behaviour cloning"], **source)


def risk(scratch, domain, traces):
    for logs in filter(None, [flaky_logs(scratch, domain, 2000, 0), traces]):
        found = auditor.risk(logs, domain=domain)
        print(f"| {Path(logs).name} | {found.auroc:.3f} | {found.zero_match_auroc:.3f} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (few, online, ddr, halves, people, risk)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("domain")
    parser.add_argument("--logs", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the logs and runs, which are otherwise deleted")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        parts[arguments.part](arguments.keep or Path(folder), arguments.domain, arguments.logs)
