"""Teaching the reply model another language or house style."""

from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from auditor.audit.planning import plan_audit
from auditor.audit.reply_examples import counted_replies, labelled_replies
from auditor.audit.results.labels import LabelFit, as_truth, label_fit, read_labels
from auditor.core import progress
from auditor.core.errors import require
from auditor.core.folders import PathLike, require_writable_file, write_file
from auditor.core.kernels import Flags
from auditor.core.redaction import Redaction
from auditor.core.scratch import Scratch
from auditor.domain import text
from auditor.domain.choosing import Tables
from auditor.domain.domain import DomainLike
from auditor.domain.tables import read_table
from auditor.learning.reply_fitting import fit_reply_model, held_out_denials
from auditor.logs.discovery import LogsLike
from auditor.logs.portions import open_portions
from auditor.logs.read_options import ReadOptions, passing_over
from auditor.logs.text.reply_model import SIGNATURE, load_reply_model

_LEAST_OF_EACH, _MOST_OF_EACH = 5, 10_000


@dataclass(frozen=True)
class ReplyFit:
    replies: int
    denials: int
    offers: int
    knows_offers: bool
    """If not, the model can't tell whether a dialogue recovered."""
    before: LabelFit
    """Of the model that was started from, on the denials."""
    after: LabelFit
    """Cross-validated by dialogue."""


def fit_replies(
    logs: LogsLike,
    out: PathLike,
    *,
    labels: PathLike | None = None,
    db: Tables | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
    overwrite: bool = False,
) -> ReplyFit:
    """Fit the reply model to `logs`, and write it to the file `out`, for `ReadOptions(replies=out)`.

    `labels` names the replies that say that nothing was found, by `dialogue_id` and `turn`. Without it, the logs'
    own results or counts tell them. It starts from the model of `reading`, or else the shipped one.
    """
    require_writable_file(out, SIGNATURE, overwrite)
    start = reading.replies if reading else None
    prior, given = load_reply_model(start), None if labels is None else _read(Path(labels))
    with Scratch() as scratch:
        plans = plan_audit(*open_portions(logs, db, domain, passing_over(reading, labels, out), scratch), start)
        examples = pl.DataFrame()
        for done, plan in enumerate(plans):
            progress.report("Finding examples", done, len(plans))
            found = counted_replies(plan) if given is None else labelled_replies(plan, given)
            examples = pl.concat([examples, found]).filter(pl.int_range(pl.len()).over("denies") < _MOST_OF_EACH)
    denials, offers = int(examples["denies"].sum()), int(examples["offers"].sum())
    remedy = "check the labels' ids and turns against `auditor show`" if labels else "give --labels, or a table"
    require(
        min(denials, examples.height - denials) >= _LEAST_OF_EACH,
        f"{denials:,} replies found nothing and {examples.height - denials:,} others are known; "
        f"at least {_LEAST_OF_EACH} of each are needed, so {remedy}",
    )
    examples = examples.with_columns(text=_masked(examples["text"]), dialogue="dialogue_id", weight=1)
    verdicts = prior.judge(examples["text"], examples["dialogue"].rle_id().to_numpy())
    knows_offers = offers >= _LEAST_OF_EACH or (prior.knows_offers and bool(verdicts.is_readable.mean() > 0.5))
    progress.report("Fitting")
    held_out = held_out_denials(examples, prior)
    write_file(
        out, [replace(fit_reply_model(examples, prior), knows_offers=knows_offers, credit=prior.credit).as_json()]
    )
    before, after = (_fit(found, examples["denies"].to_numpy()) for found in (verdicts.denies, held_out))
    return ReplyFit(examples.height, denials, offers, knows_offers, before, after)


def _read(path: Path) -> pl.DataFrame:
    labels = read_labels(path)
    require(labels["turn"].count(), f"{path}: labels need a column turn, to say which reply is meant")
    table = read_table(path)
    offers = next((column for column in table if text.key(column.name) in ("offer", "offers")), None)
    labels = labels.with_columns(offers=as_truth(pl.lit(offers, pl.String)))
    return labels.unique(["dialogue_id", "turn"], maintain_order=True).select(
        "dialogue_id", "turn", "offers", denies="label"
    )


def _fit(found: Flags, truth: Flags) -> LabelFit:
    return label_fit(*(int(flags.sum()) for flags in (found, truth, found & truth)))


def _masked(texts: pl.Series) -> pl.Series:
    """A model lists its words, and may be passed around."""
    redaction = Redaction()
    redaction.learn({"": "\n".join(texts)})
    return pl.Series([redaction.text(reply, "") for reply in texts], dtype=pl.String)
