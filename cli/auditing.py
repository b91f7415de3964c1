"""`auditor detect`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import auditor

from . import options
from .audit_report import audit_report
from .console import finish, working

commands = Typer()


@commands.command()
def detect(
    logs: options.Logs,
    db: options.Db = None,
    domain: options.Domain = None,
    out: Annotated[Path | None, Option(help="Write the findings and each turn's matches here.", metavar="DIR")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Find the dead-ends in dialogue logs."""
    with working():
        summary = auditor.detect(logs, db=db, domain=domain, out=out, overwrite=overwrite).summary
    finish(as_json, asdict(summary), lambda: audit_report(summary))
