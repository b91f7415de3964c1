"""The plain format: JSON Lines, one dialogue a line. DuckDB parses it, so no Python runs per turn."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from auditor.core import sql
from auditor.core.errors import InputError
from auditor.logs.sources import JsonFile, Source, parsed
from auditor.logs.tables import Batch

SPEAKER_NAMES = {
    **dict.fromkeys(["user", "usr", "human", "customer", "client", "caller"], "user"),
    **dict.fromkeys(["system", "sys", "assistant", "bot", "agent", "ai", "chatbot", "wizard"], "system"),
    "tool": "tool",
}

# DuckDB turns a value of the wrong type into null without a word, so each is read as text and converted after.
_TURN = dict.fromkeys(["speaker", "text", "domain", "act", "matches", "reward"], "VARCHAR") | dict.fromkeys(
    ["inform", "state", "request"], "JSON"
)
_DIALOGUE = {"dialogue_id": "VARCHAR", "success": "VARCHAR", "domain": "VARCHAR", "goal": "JSON", "turns": [_TURN]}

_PARSE = f"""
SELECT position, json IS NOT NULL AS valid, unnest(from_json(json, '{json.dumps(_DIALOGUE)}')),
    json_merge_patch(json, '{{"dialogue_id": null, "success": null, "goal": null, "turns": null}}') AS attributes
FROM (SELECT position, try_cast(line AS JSON) AS json FROM lines)
"""
_MACROS = """
CREATE MACRO alternatives(value) AS CASE WHEN starts_with(value, '[') AND json_valid(value)
    THEN array_to_string(from_json(value, '["VARCHAR"]'), '|') ELSE value END;
CREATE MACRO slot_values(raw) AS CASE WHEN raw = '[]' THEN [] ELSE [
    {slot: entry.key, value: alternatives(entry.value)}
    FOR entry IN map_entries(from_json(raw, '"MAP(VARCHAR, VARCHAR)"'))] END;
CREATE MACRO slot_names(raw) AS CASE json_type(raw)
    WHEN 'VARCHAR' THEN [raw ->> '$'] WHEN 'OBJECT' THEN json_keys(raw)
    ELSE list_filter(from_json(raw, '["VARCHAR"]'), lambda slot: slot IS NOT NULL) END;
CREATE MACRO goal_items(constraints, requests) AS
    CASE WHEN constraints IS NOT NULL AND requests IS NOT NULL THEN
        [{domain: NULL::VARCHAR, kind: 'constraint', slot: item.slot, value: item.value} FOR item IN constraints]
        || [{domain: NULL::VARCHAR, kind: 'request', slot: slot, value: NULL::VARCHAR} FOR slot IN requests] END;
CREATE MACRO goal(raw) AS CASE WHEN json_type(raw) = 'OBJECT' THEN goal_items(
    slot_values(coalesce(nullif(raw -> 'constraints', 'null'), '{}')),
    slot_names(coalesce(nullif(raw -> 'requests', 'null'), '[]'))) END;
"""
_OBJECT = "an object that gives each slot once"
_TURN_CONVERSIONS = {
    "inform": ("slot_values(raw)", _OBJECT),
    "state": ("slot_values(raw)", _OBJECT),
    "request": ("slot_names(raw)", "a list of slots"),
    "matches": (
        "CASE WHEN try_cast(raw AS DOUBLE) % 1 = 0 AND try_cast(raw AS INTEGER) >= 0 THEN raw::INTEGER END",
        "a whole number from 0",
    ),
    "reward": ("CASE WHEN isfinite(try_cast(raw AS DOUBLE)) THEN raw::DOUBLE END", "a number"),
}
_DIALOGUE_CONVERSIONS = {
    "success": (
        "CASE try_cast(raw AS DOUBLE) WHEN 1 THEN true WHEN 0 THEN false ELSE try_cast(trim(raw) AS BOOLEAN) END",
        "true, false or null",
    ),
    "goal": ("goal(raw)", "an object with constraints and requests"),
}


def recognises(first: Any) -> bool:
    dialogue = first[0] if isinstance(first, list) and first else first
    return isinstance(dialogue, dict) and "turns" in dialogue


def read(file: JsonFile) -> Iterator[Batch]:
    with sql.connect() as database:
        database.execute(_MACROS)
        if file.has_lines:
            for first_line, lines in file.line_chunks():
                yield _Chunk(database, file.source, "line").read(first_line, lines)
        else:
            records = file.first if isinstance(file.first, list) else [file.first]
            yield _Chunk(database, file.source, "record").read(1, [json.dumps(record) for record in records])


class _Chunk:
    def __init__(self, database: sql.Connection, source: Source, unit: str) -> None:
        self._database, self._source, self._unit = database, source, unit

    def read(self, first: int, lines: list[str]) -> Batch:
        numbered = pl.DataFrame({"line": lines}).with_row_index("position", first)
        sql.register(self._database, "lines", numbered.filter(pl.col("line").str.contains(r"\S")))
        records = sql.query(self._database, _PARSE).with_row_index("dialogue")
        for position in records.filter(~pl.col("valid"))["position"][:1]:
            parsed(lines[position - first], self._source, position)
        self._refuse(records, ~pl.col("valid"), "not valid JSON")
        self._refuse(records, pl.col("turns").is_null(), "a dialogue needs a list of `turns`")

        turns = (
            records.select("dialogue", "position", "turns", usual_domain="domain")
            .filter(pl.col("turns").list.len() > 0)
            .with_columns(turn=pl.int_ranges(pl.col("turns").list.len()))
            .explode("turns", "turn")
            .unnest("turns")
        )
        self._refuse(turns, pl.col("speaker").is_null(), "it has no `speaker`")
        speaker = pl.col("speaker").str.strip_chars().str.to_lowercase().replace_strict(SPEAKER_NAMES, default=None)
        turns = turns.with_columns(role=speaker)
        self._refuse(turns, pl.col("role").is_null(), "`speaker` must be user or system", "speaker")
        turns = self._converted(turns, _TURN_CONVERSIONS).with_columns(
            speaker="role",
            part=0,
            effect=pl.when(pl.col("state").is_null()).then(pl.lit("update")).otherwise(pl.lit("replace")),
        )
        # A turn that names no domain stays in the one that the dialogue is in.
        domain = pl.col("domain")
        if turns["domain"].null_count() < turns.height:
            domain = pl.coalesce(domain.forward_fill(), "usual_domain", domain.backward_fill()).over("dialogue")
        turns = turns.with_columns(domain=pl.coalesce(domain, "usual_domain"))
        dialogues = self._converted(records.drop("turns"), _DIALOGUE_CONVERSIONS)
        return Batch(dialogues.with_columns(source=pl.lit(str(self._source))), turns)

    def _converted(self, frame: pl.DataFrame, conversions: dict[str, tuple[str, str]]) -> pl.DataFrame:
        """Convert each distinct value of each column once, in SQL; a value that comes out null is refused."""
        for name, (expression, expected) in conversions.items():
            raw = pl.when(~pl.col(name).is_in(["null", "", '""'])).then(name)
            distinct = frame.select(raw=raw.unique().drop_nulls())
            sql.register(self._database, "distinct_values", distinct)
            values = sql.query(self._database, f"SELECT raw, {expression} AS converted FROM distinct_values")
            refused = values.filter(pl.col("converted").is_null())["raw"]
            self._refuse(frame, pl.col(name).is_in(refused.implode()), f"`{name}` must be {expected}", name)
            numbers = frame[name].cast(pl.Enum(values["raw"]), strict=False).to_physical()
            frame = frame.with_columns(values["converted"].gather(numbers).alias(name))
        return frame

    def _refuse(self, frame: pl.DataFrame, bad: pl.Expr, cause: str, shown: str | None = None) -> None:
        for row in frame.filter(bad).head(1).iter_rows(named=True):
            turn = f", turn {row['turn']}" if "turn" in row else ""
            value = f", not {row[shown][:60]}" if shown else ""
            raise InputError(f"{self._source}: {self._unit} {row['position']}{turn}: {cause}{value}")
