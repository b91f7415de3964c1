"""`auditor experiences`, `preferences`, `risk` and `repairs`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from rich.console import Group
from typer import Option, Typer

import auditor
from auditor.logs.read_options import ReadOptions

from . import options
from .console import finish, plain, working
from .figures import counted
from .log_flags import reads_logs
from .tabular import table

commands = Typer()
MaybeOut = Annotated[Path | None, Option(help="Write the result here, as Parquet.", metavar="DIR")]


@commands.command()
@reads_logs
def experiences(
    logs: options.Logs,
    reading: ReadOptions,
    out: Annotated[Path, Option(help="The folder to write.", metavar="DIR")],
    db: options.Db = None,
    domain: options.Domain = None,
    policy: Annotated[
        Path | None, Option(help="Rescue by this run's next best action, not by information gain.", metavar="RUN")
    ] = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Turn logs into original, warning and rescue transitions."""
    with working():
        built = auditor.build_experiences(
            logs,
            out,
            db=db,
            domain=domain,
            reading=reading,
            policy=policy,
            seed=seed,
            overwrite=overwrite,
        )
    total = counted(sum(built.kinds.values()), "experience")
    lines = [
        plain(f"Wrote {total} from {counted(built.dialogues, 'dialogue')} to {out}."),
        "Kinds: " + ", ".join(f"{count:,} {kind}" for kind, count in built.kinds.items()) + ".",
        "Replies: " + ", ".join(f"{count:,} {basis}" for basis, count in built.bases.items()) + ".",
        *map(plain, built.uptake.lines()),
    ]
    finish(as_json, asdict(built), lambda: "\n".join(lines))


@commands.command()
@reads_logs
def preferences(
    logs: options.Logs,
    reading: ReadOptions,
    out: Annotated[Path, Option(help="The JSON Lines file to write.", metavar="FILE")],
    db: options.Tables = None,
    domain: options.Domain = None,
    style: Annotated[Literal["trl", "openai"], Option(help="Whose form the pairs of chat logs take.")] = "trl",
    tools: Annotated[
        Path | None, Option(help="The tools' definitions as JSON, if the logs lack them.", metavar="FILE")
    ] = None,
    raw: options.Raw = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Export each of the system's faults as a preference pair: prompt, chosen, rejected."""
    with working():
        pairs = auditor.export_preferences(
            logs, out, db=db, domain=domain, reading=reading, style=style, tools=tools, raw=raw, overwrite=overwrite
        )
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in pairs.kinds.items())
    lines = [
        f"Wrote {counted(pairs, 'pair')} to {out}{kinds and ': '}{kinds}.",
        *(["Left out:"] if pairs.left_out else []),
        *(f"{count:>6,}  {reason}" for reason, count in pairs.left_out.items()),
        *pairs.notes,
        *([pairs.notice] if pairs else []),
    ]
    finish(as_json, {"pairs": pairs, "out": out} | vars(pairs), lambda: "\n".join(map(plain, lines)))


@commands.command()
@reads_logs
def risk(
    logs: options.Logs,
    reading: ReadOptions,
    db: options.Db = None,
    domain: options.Domain = None,
    out: MaybeOut = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Learn each turn's risk of failure, which also sees dead-ends that still have matches."""
    with working():
        found = auditor.risk(
            logs,
            db=db,
            domain=domain,
            reading=reading,
            seed=seed,
            out=out,
            overwrite=overwrite,
        )
    rises = found.sharpest_rises(5)
    values = {"dialogues": found.dialogues, "auroc": found.auroc, "zero_match_auroc": found.zero_match_auroc}
    ours, rules = ("unknown" if score is None else f"{score:.3f}" for score in (found.auroc, found.zero_match_auroc))
    rows = [(row["dialogue_id"], row["turn"], row["matches"], f"{row['risk']:.2f}") for row in rises.to_dicts()]
    finish(
        as_json,
        values | {"uptake": asdict(found.uptake), "sharpest_rises": rises.to_dicts()},
        lambda: Group(
            f"AUROC for failure at mid-dialogue: risk {ours}, zero matches {rules} ({found.dialogues:,} held out).",
            *map(plain, found.uptake.lines()),
            "",
            table(["Sharpest rises with matches left", ">Turn", ">Matches", ">Risk"], rows),
        ),
    )


@commands.command()
@reads_logs
def repairs(
    logs: options.Logs,
    reading: ReadOptions,
    domain: options.Domain = None,
    out: MaybeOut = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Search for a way to finish from each finding, in a domain with simulated users."""
    with working():
        checked = auditor.check_repairs(logs, domain=domain, reading=reading, out=out, overwrite=overwrite)
    verdicts = ("repairable", "no repair found", "not checked")
    totals = {verdict: checked.filter(verdict=verdict).height for verdict in verdicts}
    by_cause = {
        cause: {verdict: checked.filter(cause=cause, verdict=verdict).height for verdict in verdicts}
        for cause in sorted(checked["cause"].unique())
    }
    rows = [(cause, *(f"{count:,}" for count in counts.values())) for cause, counts in by_cause.items()]
    finish(
        as_json,
        {"findings": checked.height, "verdicts": totals, "by_cause": by_cause},
        lambda: Group(
            f"{totals['repairable']:,} of {counted(checked.height, 'finding')} could still have ended in success.",
            "",
            table(["Cause", *(f">{verdict.capitalize()}" for verdict in verdicts)], rows),
        ),
    )
