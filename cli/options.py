"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from auditor.core.errors import require

Logs = Annotated[list[Path], Argument(help="Log files, folders or stores.", show_default=False)]
Db = Annotated[
    Path | None, Option(help="A table to count matches in: CSV, Excel, JSON, Parquet, SQLite.", metavar="TABLE")
]
Tables = Annotated[
    list[str] | None,
    Option(
        "--db",
        help="A table to count matches in, or to explain a tool's searches. Repeat for each.",
        metavar="[TOOL=]TABLE",
    ),
]
Domain = Annotated[str | None, Option("--domain", help="A domain's folder, `getaways` or `stays`.", metavar="DOMAIN")]
Noise = Annotated[float | None, Option(help="The share of the user's values that are misheard.", metavar="P")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Dialogues = Annotated[int, Option(help="How many dialogues to play.", metavar="N")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result in --out.")]
"""Changes nothing: a turn that is no action is always stepped over."""
Ray = Annotated[str | None, Option(help="Work on this Ray cluster: HOST:PORT or auto.", metavar="ADDRESS")]
Raw = Annotated[bool, Option("--raw", help="Leave card numbers, passwords and other private data unmasked.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of the report.")]


def assignments(option: str, given: list[str] | None, may_be_empty: bool = False) -> dict[str, str]:
    """The values of a repeated NAME=VALUE option or argument."""
    found = {}
    for text in given or ():
        name, equals, value = map(str.strip, text.partition("="))
        require(name and equals and (value or may_be_empty), f"{option} {text}: expected NAME=VALUE".lstrip())
        found[name] = value
    return found
