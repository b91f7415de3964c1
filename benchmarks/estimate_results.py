"""How often `evaluate --offline` holds the true success: `python benchmarks/estimate_results.py DOMAIN...`."""

import argparse
import itertools
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import auditor

ONLINE = [("slotwise", 20), ("slotwise", 500), ("ddr-se", 300), ("dqn", 100)]
OFFLINE = ["bc", "ddr-se"]
OWN = None
LOGS = {
    # The parts of each log: who plays, their share of random actions, and the number of dialogues.
    "Its own, 300": [(OWN, 0, 300)],
    "Its own at ε = 0.1, 2,000": [(OWN, 0.1, 2000)],
    "Its own at ε = 0.3, 5,000": [(OWN, 0.3, 5000)],
    "400 of its own among 1,600 of the script, ε = 0.05": [(OWN, 0.05, 400), ("script", 0.05, 1600)],
    "The rule at ε = 0.3, 2,000": [("rule", 0.3, 2000)],
    "The script at ε = 0.3, 2,000": [("script", 0.3, 2000)],
}


def policies(scratch, domain, seeds):
    quick = {"evaluate_every": 1000, "evaluation_dialogues": 10}
    into = {"out": scratch / "run", "overwrite": True}
    for agent, epochs in ONLINE:
        yield auditor.train(agent, domain=domain, epochs=epochs, seed=next(seeds), settings=quick, **into)
    auditor.simulate(scratch / "lessons", 2000, domain=domain, epsilon=0.3, seed=next(seeds), overwrite=True)
    for agent in OFFLINE:
        yield auditor.train_offline(scratch / "lessons", agent, seed=next(seeds), settings=quick, **into)


def say_no_offer(store):
    """Where no row matches, the system now says so. That is not an action, so the comparison stops there."""
    empty = ((pl.col("speaker") == "system") & (pl.col("matches").shift().over("dialogue") == 0)).fill_null(False)
    for file in (store / "turns").iterdir():
        pl.read_parquet(file).with_columns(
            pl.when(~empty).then(pl.col("inform", "request")),
            act=pl.when(empty).then(pl.lit("nooffer")).otherwise("act"),
        ).write_parquet(file)


def interval(run, stores):
    try:
        return auditor.evaluate_offline(run, stores).success_interval
    except auditor.InputError as error:
        if "can't support an estimate" not in str(error):
            raise
        return None, None


def pairs(scratch, domain, seeds):
    for run in policies(scratch, domain, seeds):
        for noise in (0.0, 0.1):
            true = auditor.evaluate(run, 20_000, noise=noise, seed=next(seeds)).success
            for name, parts in LOGS.items():
                stores = [scratch / "logs" / str(number) for number in range(len(parts))]
                for store, (policy, epsilon, count) in zip(stores, parts, strict=True):
                    options = {"domain": domain, "epsilon": epsilon, "noise": noise, "seed": next(seeds)}
                    auditor.simulate(store, count, policy=policy or run.folder, **options)
                yield name, "whole", true, *interval(run, stores)
                for store in stores:
                    say_no_offer(store)
                yield name, "cut", true, *interval(run, stores)
                shutil.rmtree(scratch / "logs")


def report(results):
    miss = pl.max_horizontal(pl.col("low") - pl.col("true"), pl.col("true") - pl.col("high"), 0)
    figures = {
        "pairs": pl.len(),
        "refused": pl.col("low").null_count(),
        "held": pl.col("true").is_between("low", "high").sum(),
        "worst miss": miss.max(),
        "median width": (pl.col("high") - pl.col("low")).median(),
    }
    with pl.Config(tbl_formatting="MARKDOWN", tbl_rows=-1, tbl_width_chars=200, fmt_str_lengths=80, float_precision=3):
        for keys in (["logs", "form"], ["form"]):
            print(results.group_by(keys, maintain_order=True).agg(**figures))
        print(results.select(**figures, least=pl.min("true"), most=pl.max("true")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="+", type=auditor.load_domain)
    parser.add_argument("--seed", type=int, default=1000, help="the first; every policy and log takes the next")
    arguments = parser.parse_args()
    seeds = itertools.count(arguments.seed)
    with TemporaryDirectory() as folder:
        rows = [pair for domain in arguments.domains for pair in pairs(Path(folder), domain, seeds)]
    report(pl.DataFrame(rows, ["logs", "form", "true", "low", "high"], orient="row", infer_schema_length=None))
