"""A table for logs that come without one: the rows that their busiest search returned."""

from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl

from auditor.domain.domain import Domain
from auditor.domain.domain_config import DomainConfig, TableConfig
from auditor.domain.nesting import flat_rows
from auditor.domain.tables import table_from_records
from auditor.logs.portions import Portion
from auditor.logs.tools.marking import IS_HIT
from auditor.logs.tools.unwrapping import unwrapped

_MOST_ROWS = 100_000
_COLUMNS = ["domain", "effect", "act", "matches"]


def returned_table(portions: Sequence[Portion]) -> Domain | None:
    """It has the tool's name, which binds the two. None if no search returned records."""
    tools = pl.concat(own.read_turns(columns=_COLUMNS).filter(IS_HIT)["domain"].value_counts() for own in portions)
    busiest = tools.drop_nulls().group_by("domain").sum().sort("count", "domain", descending=[True, False])
    for tool in busiest["domain"]:
        rows: dict[bytes, dict[str, Any]] = {}
        for portion in portions:
            if len(rows) < _MOST_ROWS:
                hits = portion.read_turns(columns=[*_COLUMNS, "text"]).filter(IS_HIT, domain=tool)
                for result in hits["text"].drop_nulls().unique(maintain_order=True):
                    rows |= {msgspec.json.encode(row): row for row in _records(unwrapped(result).value)}
        if rows:
            cells = table_from_records(flat_rows(list(rows.values())[:_MOST_ROWS]))
            return Domain(DomainConfig(name=tool, tables={tool: TableConfig(file=tool)}), {tool: cells})
    return None


def _listed(value: object) -> list[dict[str, Any]]:
    """The longest list of objects in it."""
    if isinstance(value, dict):
        return max(map(_listed, value.values()), key=len, default=[])
    return [item for item in value if isinstance(item, dict) and item] if isinstance(value, list) else []


def _records(result: object) -> list[dict[str, Any]]:
    """A search that gives one row at a time has no list."""
    return _listed(result) or ([result] if isinstance(result, dict) and len(result) > 2 else [])
