"""Listening to many dialogues: in this process, or for a large shard on every core."""

import threading
from collections.abc import Iterable
from functools import partial
from typing import Any

import polars as pl

from auditor.core.interpreting import compiling_at_once
from auditor.logs.chunks import without_collection
from auditor.logs.text.listening import Understood, WishTracker
from auditor.logs.text.topics import Topics
from auditor.logs.workers import may_start_workers, worker_settings

CONSTRAINTS: dict[str, Any] = {
    "row": pl.Int64,
    "domain": pl.String,
    "slot": pl.String,
    "value": pl.String,
    "first_character": pl.Int32,
    "characters": pl.Int32,
    "is_sure": pl.Boolean,
}
_HEARD: dict[str, Any] = {"row": pl.Int64, "domain": pl.String, "is_doubtful": pl.Boolean, "is_whole": pl.Boolean}
_ROWS_AT_ONCE, _LEAST_ROWS_FOR_WORKERS = 40_000, 150_000


def follow_dialogues(messages: pl.DataFrame, topics: Topics) -> tuple[pl.DataFrame, pl.DataFrame]:
    """What stands after each message, and the CONSTRAINTS of each.

    `messages` has `row`, `dialogue`, `text`, `is_reply`, `denies` and `offers`; those that are no reply are the user's.
    """
    # A message's answer is the first reply that denies or offers, among those before the user speaks again.
    is_last = ~pl.col("is_reply").shift(-1).fill_null(False)
    telling = pl.when(pl.col("denies") | pl.col("offers") | is_last).then(pl.int_range(pl.len())).backward_fill()
    answer = pl.when(~pl.col("is_reply"), ~is_last).then(telling.shift(-1))
    messages = messages.with_columns(
        answer=pl.col("text").gather(answer).fill_null(""),
        is_denied=pl.col("denies").gather(answer).fill_null(False),
        batch=pl.int_range(pl.len()).first().over("dialogue") // _ROWS_AT_ONCE,
    )
    batches = messages.partition_by("batch", include_key=False) or [messages.drop("batch")]
    heard, constraints = zip(*_followed(batches, topics, messages.height), strict=True)
    return pl.concat(heard), pl.concat(constraints)


def _followed(batches: list[pl.DataFrame], topics: Topics, rows: int) -> Iterable[tuple[pl.DataFrame, pl.DataFrame]]:
    # Shards that are audited on threads take turns at Python. One on a cluster has its process and its core.
    is_on_thread = threading.current_thread() is not threading.main_thread()
    if rows < _LEAST_ROWS_FOR_WORKERS or not (is_on_thread and may_start_workers()):
        return map(partial(_follow, topics), batches)
    from joblib.externals import loky

    return list(loky.get_reusable_executor(**worker_settings()).map(partial(_follow_alone, topics), batches))


@without_collection()
def _follow_alone(topics: Topics, messages: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """In a worker, where no other thread minds that garbage waits. So large a log is worth compiling for."""
    with compiling_at_once():
        return _follow(topics, messages)


def _follow(topics: Topics, messages: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    searches: dict[object, bool] = {}
    nothing = Understood(None, [], is_doubtful=False, is_whole=False)
    last, tracker, heard, standing, constraints = None, WishTracker(topics, searches), nothing, [], []
    for row, dialogue, text, is_reply, denies, offers, answer, is_denied in messages.iter_rows():
        if dialogue != last:
            last, tracker, heard = dialogue, WishTracker(topics, searches), nothing
        if is_reply:
            tracker.reply(text, denies, offers)
        else:
            heard = tracker.user(text, answer, is_denied)
            constraints += [(row, heard.table, *own[:3], own.end - own.start, own.is_sure) for own in heard.constraints]
        standing.append((row, heard.table, heard.is_doubtful, heard.is_whole))
    return pl.DataFrame(standing, _HEARD, orient="row"), pl.DataFrame(constraints, CONSTRAINTS, orient="row")
