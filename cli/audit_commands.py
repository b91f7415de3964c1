"""`auditor detect`, `show`, `diff`, `sql` and `gain`"""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.console import Group
from typer import Argument, Option, Typer

import auditor

from . import audit_report, comparison_report, gate, options, tabular
from .console import finish, plain, working
from .dialogue_report import dialogue_report
from .figures import counted
from .log_flags import reads_logs

if TYPE_CHECKING:
    from auditor.logs.read_options import ReadOptions

_MOST_TURNS_SHOWN = 1000

commands = Typer()
OneLog = Annotated[Path, Argument(help="A log file, folder or store.", show_default=False)]
Checks = Annotated[
    list[Path] | None, Option("--check", help="A SQL query that becomes a signal. Repeat for each.", metavar="FILE")
]


@commands.command()
@reads_logs
def detect(
    logs: options.Logs,
    reading: "ReadOptions",
    db: options.Tables = None,
    domain: options.Domain = None,
    out: Annotated[Path | None, Option(help="Write the result tables here, as Parquet.", metavar="DIR")] = None,
    html: Annotated[Path | None, Option(help="Write a report with a dialogue viewer.", metavar="FILE")] = None,
    by: Annotated[str | None, Option(help="Compare by an attribute, or by day or week.", metavar="NAME")] = None,
    labels: Annotated[Path | None, Option(help="Score the findings against your labels.", metavar="FILE")] = None,
    checks: Checks = None,
    fail_above: Annotated[
        list[str] | None,
        Option(
            help="Exit with 1 if dead-ends or a check, or the named signal, are in more dialogues: 0.05 or 5%.",
            metavar="[SIGNAL=]RATE",
        ),
    ] = None,
    top: Annotated[int, Option(help="How many problems to list.", min=1, max=20)] = 3,
    raw: options.Raw = False,
    ray: options.Ray = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Find and explain the dead-ends in dialogue logs."""
    with working():
        limits = gate.read_limits(fail_above or [])
        audit = auditor.detect(
            logs,
            db=db,
            domain=domain,
            reading=reading,
            out=out,
            html=html,
            by=by,
            labels=labels,
            checks=checks or (),
            by_turn=False,
            raw=raw,
            overwrite=overwrite,
            ray=ray,
        )
    values = asdict(audit.summary) | asdict(audit.reading)
    parts = [audit_report.audit_report(audit.summary, audit.reading.lines(), top)]
    if by and audit.slices:
        values["by"] = list(map(asdict, audit.slices))
        parts += ["", comparison_report.slices_table(by, audit.slices)]
    if audit.scores:
        values["labels"] = asdict(audit.scores)
        parts += ["", comparison_report.scores_table(audit.scores)]
    if html:
        print(plain(f"Wrote {html}."), file=sys.stderr)
    finish(as_json, values, lambda: Group(*parts))
    if limits:
        gate.enforce(limits, audit.summary, audit.unjudged_signals)


@commands.command()
@reads_logs
def show(
    logs: OneLog,
    dialogue_id: Annotated[str, Argument(help="As `detect` gives it.")],
    reading: "ReadOptions",
    db: options.Tables = None,
    domain: options.Domain = None,
    run: Annotated[Path | None, Option(help="Also show what this run's trained mask blocks.", metavar="RUN")] = None,
    as_json: options.Json = False,
) -> None:
    """Show one dialogue: its matches, the fatal turn, the cause and the rescue."""
    with working():
        most_turns = None if as_json else _MOST_TURNS_SHOWN
        transcript = auditor.show(logs, dialogue_id, db=db, domain=domain, reading=reading, most_turns=most_turns)
        blocked = auditor.masked_actions(logs, dialogue_id, run, reading=reading) if run else {}
    actions = {turn: list(map(asdict, own)) for turn, own in blocked.items()}
    values = asdict(transcript) | ({"blocked": actions} if run else {})
    finish(as_json, values, lambda: dialogue_report(transcript, blocked))


@commands.command()
@reads_logs
def diff(
    before: OneLog,
    after: OneLog,
    reading: "ReadOptions",
    db: options.Tables = None,
    domain: options.Domain = None,
    checks: Checks = None,
    as_json: options.Json = False,
) -> None:
    """Compare two sets of logs: what grew, what shrank, and how sure that is."""
    with working():
        difference = auditor.diff(before, after, db=db, domain=domain, reading=reading, checks=checks or ())
    finish(as_json, asdict(difference), lambda: comparison_report.difference_report(difference))


@commands.command()
@reads_logs
def sql(
    logs: OneLog,
    query: Annotated[str, Argument(help="Over dialogues, messages, calls, turns, findings, experiences and more.")],
    reading: "ReadOptions",
    db: options.Tables = None,
    domain: options.Domain = None,
    as_json: options.Json = False,
) -> None:
    """Query the logs and their audit with DuckDB SQL."""
    with working():
        frame = auditor.sql(logs, query, db=db, domain=domain, reading=reading)
    values = {"columns": frame.columns, "rows": tabular.json_rows(frame) if as_json else []}
    finish(as_json, values, lambda: tabular.frame_table(frame))


@commands.command()
def gain(
    constraints: Annotated[list[str] | None, Argument(help="What is known so far.", metavar="[SLOT=VALUE]...")] = None,
    db: options.Db = None,
    domain: options.Domain = None,
    table: Annotated[str | None, Option(help="Which table, if the domain has several.", metavar="NAME")] = None,
    encoding: Annotated[str | None, Option(help="Of a table that is not UTF-8.", metavar="NAME")] = None,
    as_json: options.Json = False,
) -> None:
    """Rank the questions that would narrow a search most."""
    with working():
        given = options.assignments("", constraints, may_be_empty=True)
        gains = auditor.gain(given, db=db, domain=domain, table=table, encoding=encoding)
    rows = [
        (slot, f"{bits:.2f}", "" if askable else "not one to ask") for slot, bits, askable in gains.questions.rows()
    ]
    finish(
        as_json,
        {"matches": gains.matches, "questions": gains.questions.to_dicts()},
        lambda: Group(f"{counted(gains.matches, 'matching row')}.", tabular.table(["Slot", ">Gain in bits", ""], rows)),
    )
