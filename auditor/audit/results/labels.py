"""Scoring findings against someone's own labels."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from auditor.core import sql
from auditor.core.errors import require
from auditor.domain import text
from auditor.domain.tables import read_table
from auditor.logs.builder import TRUTHS

_COLUMNS = {
    "dialogue_id": ("dialogueid", "dialogue", "id"),
    "turn": ("turn", "turnid", "turnindex", "logindex"),
    "domain": ("domain",),
    "label": ("deadend", "label"),
}

_UNITS = """
WITH found AS (
    SELECT DISTINCT dialogue_id, CASE WHEN $turns THEN turn END AS turn,
        CASE WHEN $domains THEN lower(domain) END AS domain
    FROM findings WHERE NOT $partial OR dialogue_id IN (SELECT dialogue_id FROM labels)
),
labelled AS (
    SELECT DISTINCT dialogue_id, CASE WHEN $turns THEN turn END, CASE WHEN $domains THEN lower(domain) END
    FROM labels SEMI JOIN dialogues USING (dialogue_id) WHERE label
)
SELECT (SELECT count(*) FROM found) AS found, (SELECT count(*) FROM labelled) AS labelled,
    (SELECT count(*) FROM (FROM found INTERSECT FROM labelled)) AS shared
"""
_UNKNOWN_IDS = "SELECT count(DISTINCT dialogue_id) FROM labels ANTI JOIN dialogues USING (dialogue_id)"


@dataclass(frozen=True)
class LabelFit:
    found: int
    labelled: int
    both: int
    precision: float | None
    recall: float | None
    f1: float | None


def label_fit(found: int, labelled: int, both: int) -> LabelFit:
    fractions = (both, found), (both, labelled), (2 * both, found + labelled)
    return LabelFit(found, labelled, both, *(top / bottom if bottom else None for top, bottom in fractions))


@dataclass(frozen=True)
class Scores:
    dialogue: LabelFit
    """Having a finding against having a label."""
    onset: LabelFit | None
    """A finding's first turn (and domain, if labelled) against the labelled turns; None if labels give no turn."""
    unknown_dialogues: int
    """Labelled, but not in the logs, and so not scored."""


def as_truth(cells: pl.Expr) -> pl.Expr:
    """Null where a cell is neither a yes nor a no."""
    return cells.str.strip_chars().str.to_lowercase().replace_strict(TRUTHS, default=None, return_dtype=pl.Boolean)


def read_labels(path: Path) -> pl.DataFrame:
    table = read_table(path)
    by_key = {text.key(name): name for name in table.columns}
    found = {ours: next((by_key[key] for key in keys if key in by_key), None) for ours, keys in _COLUMNS.items()}
    require(found["dialogue_id"], f"{path}: labels need a column dialogue_id; found {', '.join(table.columns)}")
    labels = table.select(
        (pl.col(theirs).str.strip_chars() if theirs else pl.lit(None, pl.String)).alias(ours)
        for ours, theirs in found.items()
    )
    require(not labels["dialogue_id"].has_nulls(), f"{path}: a row has no {found['dialogue_id']}")
    answer = as_truth(pl.col("label")) if found["label"] else pl.lit(True)
    turn = pl.col("turn").str.strip_suffix(".0").cast(pl.Int32, strict=False)
    checks = {"label": answer.is_null(), "turn": turn.is_null() & answer}
    for name, bad in checks.items():
        for number, value in labels.with_row_index(offset=1).filter(bad).select("index", name).head(1).rows():
            expected = "true or false" if name == "label" else "a whole number"
            require(not found[name], f"{path}: row {number}: {found[name]} must be {expected}, not {value or 'empty'}")
    return labels.with_columns(turn=turn, label=answer)


def score(database: sql.Connection, labels: pl.DataFrame, source: object) -> Scores:
    """If any row says "no", only the dialogues listed are scored; otherwise the unlisted ones count as "no"."""
    sql.register(database, "labels", labels)
    (unknown,) = database.execute(_UNKNOWN_IDS).fetchall()[0]
    require(unknown < labels["dialogue_id"].n_unique(), f"{source}: none of its dialogue ids is in the logs")
    positive = labels.filter("label")

    def agreement(turns: bool) -> LabelFit:
        domains, partial = turns and not positive["domain"].has_nulls(), not labels["label"].all()
        found, labelled, both = sql.query(database, _UNITS, turns=turns, domains=domains, partial=partial).row(0)
        return label_fit(found, labelled, both)

    return Scores(agreement(turns=False), agreement(turns=True) if positive["turn"].count() else None, unknown)
