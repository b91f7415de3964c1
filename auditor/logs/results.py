"""One tool call: its arguments as constraints, and what its result says about matches."""

import ast
import json
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from auditor.core.documents import BadRecord, parsed
from auditor.logs.builder import MOST_MATCHES

_ERROR = re.compile(r"\W*(?:(?i:(?:tool |an )?error|exception|traceback|failed)\b|[\w.]+(?:Error|Exception)\s*[:(])")
_NOTHING_FOUND = re.compile(
    r"(?:sorry,? )?(?:(?:no|0) (?:\w+ ){0,4}(?:found|available|match\w*|results?)|nothing (?:was )?found)\b",
    re.IGNORECASE,
)
_UNPARSED_ROWS = msgspec.json.Decoder(list[msgspec.Raw])
_MOST_ENVELOPES = 4
_MOST_LITERAL_CHARACTERS = 1 << 20

# Keys are compared without case or underscores. A total comes before the count of one page.
_TOTALS = ("total", "totalcount", "totalresults", "totalhits", "totalmatches", "numfound", "nbhits")
_COUNTS = (*_TOTALS, "count", "numresults", "resultcount", "resultscount", "nummatches", "rowcount", "matches", "found")
_SURELY_ROWS = ("results", "searchresults", "hits", "matches", "rows", "records")
_ENVELOPE = frozenset(
    [
        *_COUNTS,
        *("status", "statuscode", "code", "success", "ok", "error", "errors", "warnings", "message", "msg", "note"),
        *("type", "object", "kind", "url", "links", "meta", "metadata", "requestid", "timestamp", "source"),
        *("query", "filters", "params", "parameters", "criteria", "currency", "took", "timedout", "shards", "maxscore"),
        *("page", "pages", "pagesize", "perpage", "totalpages", "limit", "offset", "pagination", "hasmore"),
        *("cursor", "next", "previous", "nextcursor", "nextpagetoken"),
    ]
)
_FIRST_PAGE = {"page": 1, "pagenumber": 1, "offset": 0, "skip": 0, "cursor": 0, "pagetoken": 0}


@lru_cache(maxsize=4096)
def _key(name: object) -> str:
    return str(name).lower().replace("_", "")


def arguments_of(arguments: object) -> dict[str, Any]:
    """Nested arguments go by their innermost name, so that `{"filters": {"city": ...}}` constrains `city`."""
    if isinstance(arguments, str) and arguments.strip():
        # Models do write broken JSON. That is part of the dialogue, not damage to the log.
        value = _value_of(arguments)
        arguments = value if isinstance(value, dict) else {"arguments": arguments}
    if not isinstance(arguments, dict):
        return {"arguments": arguments} if arguments else {}
    if dict not in map(type, arguments.values()):
        return arguments
    found = {name: value for name, value in arguments.items() if not isinstance(value, dict)}
    inner = {name: arguments_of(value) for name, value in arguments.items() if isinstance(value, dict)}
    names = [*found, *(name for values in inner.values() for name in values)]
    for outer, values in inner.items():
        found |= {name if names.count(name) == 1 else f"{outer}.{name}": value for name, value in values.items()}
    return found


def read_result(text: str | None, arguments: Mapping[str, Any], path: str | None = None) -> tuple[int | None, bool]:
    """The number of rows, None where the result doesn't say; and whether the call failed."""
    if path is None and text and text.startswith("[{"):
        # The usual result of a search. Its rows need only be counted.
        with suppress(msgspec.DecodeError, RecursionError):
            return len(_UNPARSED_ROWS.decode(text)), False
    value = _value_of(text or "")
    if isinstance(value, str):
        if _ERROR.match(value):
            return None, True
        count = 0 if _NOTHING_FOUND.match(value) else None
    elif isinstance(value, dict) and _reports_failure(value):
        return None, True
    elif path is None:
        count = _rows_in(value, arguments, _MOST_ENVELOPES)
    else:
        count = _size(_at(value, path))
    if count == 0 and any(map(_is_later_page, arguments.items())):
        return None, False
    return count, False


def _value_of(text: str) -> Any:
    """JSON, or a list or dict as Python prints it, or else the text."""
    text = text.strip()
    if not text.startswith(("[", "{", '"')):
        return int(text) if text.isdecimal() and len(text) < 10 else text
    try:
        value = parsed(text.encode())
    except BadRecord:
        return _literal(text)
    return _value_of(value) if isinstance(value, str) else value


def _literal(text: str) -> Any:
    if len(text) <= _MOST_LITERAL_CHARACTERS:
        try:
            with warnings.catch_warnings(action="ignore"):
                return parsed(json.dumps(ast.literal_eval(text), default=str).encode())
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            pass
    return text


def _reports_failure(result: dict[str, Any]) -> bool:
    status = result.get("status")
    return bool(
        result.get("error")
        or result.get("isError")
        or result.get("success") is False
        or result.get("ok") is False
        or (isinstance(status, str) and status.lower() == "error")
        or str(result.get("type")).endswith("_error")
    )


def _rows_in(value: Any, arguments: Mapping[str, Any], envelopes: int) -> int | None:
    """A list, or an envelope around a list or a count. A record that merely has a list among its fields is neither."""
    if not isinstance(value, dict) or not envelopes:
        return len(value) if isinstance(value, list) else None
    fields = {_key(name): field for name, field in value.items()}
    echoed = {_key(name) for name in arguments if not _key(name).endswith("id")}
    own = [field for name, field in fields.items() if name not in _ENVELOPE and name not in echoed]
    rows = next((fields[name] for name in _SURELY_ROWS if isinstance(fields.get(name), list)), None)
    if rows is None and len(own) > 1:
        return None
    listed = _rows_in(own[0] if rows is None and own else rows, arguments, envelopes - 1)
    if listed is None and own and own[0] is not None:
        return None
    stated = next((fields[name] for name in _COUNTS if name not in echoed and type(fields.get(name)) is int), None)
    return listed if stated is None else _size(max(stated, listed or 0))


def _at(value: Any, path: str) -> Any:
    for step in filter(None, path.removeprefix("$").split(".")):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _size(value: Any) -> int | None:
    if isinstance(value, list | dict):
        return len(value)
    return min(int(value), MOST_MATCHES) if str(value).isdecimal() else None


def _is_later_page(argument: tuple[str, Any]) -> bool:
    """An empty second page says nothing about the first."""
    first = _FIRST_PAGE.get(_key(argument[0]))
    return first is not None and str(argument[1] or 0) not in ("0", str(first))
