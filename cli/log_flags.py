"""The options of every command that reads logs."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from auditor.logs.read_options import ReadOptions
from auditor.logs.readers import FORMATS

from .options import assignments

_option = partial(Option, rich_help_panel="Reading logs")
_SEARCH_TOOL = "A tool that searches, and where its result has the rows or count. Repeat for each."
_RENAME = "Give a slot or column of the logs the name that the table, or auditor, has for it."
_ENCODING = "Of logs and tables that are not UTF-8: cp1252, utf-16."
_SINCE = "Only dialogues that began from then on: 2027-01-31, 2027-01-31T09:00 or 7d. In UTC."


def _read_options(
    format: Annotated[str | None, _option(help=f"{', '.join(FORMATS)}. Default: by structure.", metavar="NAME")] = None,
    skip_bad: Annotated[bool, _option("--skip-bad", help="Pass over bad records, and list them.")] = False,
    search_tool: Annotated[list[str] | None, _option(help=_SEARCH_TOOL, metavar="TOOL[=PATH]")] = None,
    rename: Annotated[list[str] | None, _option(help=_RENAME, metavar="OLD=NEW")] = None,
    encoding: Annotated[str | None, _option(help=_ENCODING, metavar="NAME")] = None,
    map: Annotated[Path | None, _option(help="Where logs of another layout keep things.", metavar="FILE.toml")] = None,
    since: Annotated[str | None, _option(help=_SINCE, metavar="WHEN")] = None,
    until: Annotated[str | None, _option(help="Only those that began by then.", metavar="WHEN")] = None,
    outcomes: Annotated[Path | None, _option(help="A table of dialogue ids and their success.", metavar="FILE")] = None,
    replies: Annotated[Path | None, _option(help="A model from fit-replies, to read replies.", metavar="FILE")] = None,
) -> ReadOptions:
    tools = {tool: path or None for tool, _, path in (given.partition("=") for given in search_tool or ())}
    return ReadOptions(
        format=format and format.lower(),
        skip_bad=skip_bad,
        search_tools=tools,
        rename=assignments("--rename", rename),
        encoding=encoding,
        map=map,
        since=since,
        until=until,
        outcomes=outcomes,
        replies=replies,
    )


def reads_logs(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `_read_options` in place of its own parameter `reading`."""
    shared = inspect.signature(_read_options).parameters
    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "reading"]

    @wraps(command)
    def with_options(**values: Any) -> None:
        command(reading=_read_options(**{name: values.pop(name) for name in shared}), **values)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in [*own, *shared.values()]]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options
