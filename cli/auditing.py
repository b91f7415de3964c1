"""`auditor detect`"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

import auditor

from . import options
from .audit_report import audit_report
from .console import finish, working
from .reading import reads_logs

if TYPE_CHECKING:
    from auditor.logs.reading import ReadOptions

commands = Typer()


@commands.command()
@reads_logs
def detect(
    logs: options.Logs,
    reading: "ReadOptions",
    db: options.Db = None,
    domain: options.Domain = None,
    out: Annotated[Path | None, Option(help="Write the findings and each turn's matches here.", metavar="DIR")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Find the dead-ends in dialogue logs."""
    with working():
        audit = auditor.detect(logs, db=db, domain=domain, reading=reading, out=out, overwrite=overwrite)
    finish(
        as_json,
        asdict(audit.summary) | asdict(audit.reading),
        lambda: audit_report(audit.summary, audit.reading.lines()),
    )
