"""`auditor domain ...`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import auditor

from . import options
from .console import finish, plain, working

commands = Typer(help="Make and inspect domains.", no_args_is_help=True)


@commands.command("import")
def import_domain(
    kind: Annotated[str, Argument(help="movie or multiwoz.")],
    folder: Annotated[Path, Argument(help="Holds the published files, at any depth.")],
    out: Annotated[Path, Option(help="The domain folder to write.", metavar="DOMAIN")],
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Make a domain from a data set's published files."""
    with working():
        domain = auditor.import_domain(kind, folder, out, overwrite=overwrite)
        rows = {name: table.height for name, table in domain.tables.items()}
        values = {
            "domain": domain.name,
            "rows": rows,
            "goals": len(domain.goals),
            "ceiling": domain.ceiling,
            "out": out,
        }
    tables = ", ".join(f"{name} ({count:,} rows)" for name, count in rows.items())
    goals = f"; {len(domain.goals):,} goals, ceiling {domain.ceiling:.3f}" if domain.goals else ""
    finish(as_json, values, lambda: plain(f"Wrote {out}: {tables}{goals}."))
