"""From the stored rows, of which a turn can have several, to what each speaker said in one go."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import polars as pl

from auditor.core.kernels import Flags, Int64s
from auditor.domain.domain import Domain
from auditor.experiences.actions import BETWEEN_ACTS, counted_shapes, meanings

SEARCHED_WITH = (pl.col("speaker") == "system") & (pl.col("effect") == "replace") & pl.col("act").is_null()
"""A state on a system turn, apart from its acts, is what the system searched with: it goes with the user's words."""
HAS_NO_SLOTS = (pl.col("inform").list.len().fill_null(0) == 0) & (pl.col("request").list.len().fill_null(0) == 0)
BY_USER = pl.col("speaker") == "user"
OTHER_DOMAIN = "(another domain)"
COLUMNS = ("dialogue", "turn", "speaker", "domain", "act", "inform", "request", "effect", "state", "reward")


def so_far(flags: Flags, owner: Int64s) -> Flags:
    """Whether each row, or an earlier one of the same dialogue, has the flag. `owner` gives the dialogues, in order."""
    return np.asarray(np.maximum.accumulate(np.where(flags, owner, -1)) == owner)


def spoken(turns: pl.DataFrame) -> pl.DataFrame:
    """The two speakers' rows from the user's first, since a greeting before that is no decision.

    `opens` marks each utterance's first row. `guessed` marks acts that were read from words or calls.
    """
    if "guessed" not in turns.columns:
        turns = turns.with_columns(guessed=False)
    turns = turns.select(*COLUMNS, "guessed")
    is_said = (turns["speaker"] != "tool") & turns["act"].ne_missing("prompt")
    kept = is_said.to_numpy() & so_far((turns["speaker"] == "user").to_numpy(), turns["dialogue"].to_numpy())
    turns = turns if kept.all() else turns.filter(kept)
    if turns.select((SEARCHED_WITH & HAS_NO_SLOTS).any()).item():
        moved = SEARCHED_WITH & HAS_NO_SLOTS
        turns = turns.sort("dialogue", "turn", ~moved, maintain_order=True)
        turns = turns.with_columns(speaker=pl.when(moved).then(pl.lit("user")).otherwise("speaker"))
    differs = {name: pl.col(name).ne_missing(pl.col(name).shift()) for name in ("dialogue", "speaker", "turn")}
    goes_on = BY_USER & (pl.col("effect") == "replace") & pl.col("act").is_null() & HAS_NO_SLOTS
    return turns.with_columns(opens=differs["dialogue"] | differs["speaker"] | (differs["turn"] & ~goes_on))


def one_row_each(turns: pl.DataFrame) -> pl.DataFrame:
    """A row for each utterance, with its acts joined. The last state among its rows overrules their informs."""
    turns = spoken(turns)
    if turns["opens"].all():
        return turns
    replaces = pl.col("effect") == "replace"
    return turns.group_by(pl.col("opens").cum_sum(), maintain_order=True).agg(
        pl.col("dialogue", "turn", "speaker").first(),
        pl.col("act").drop_nulls().unique().sort().str.join(BETWEEN_ACTS),
        pl.col("inform", "request").explode(empty_as_null=False, keep_nulls=False),
        pl.col("effect").sort_by(replaces, pl.col("effect") == "update").last(),
        pl.col("state").filter(replaces).last(),
        pl.col("guessed").any(),
        reward=pl.when(pl.col("reward").count() > 0).then(pl.col("reward").sum()),
    )


def with_topics(turns: pl.DataFrame) -> pl.DataFrame:
    """A row that names no domain, as a booking often does, is of the one last spoken of."""
    said = pl.when((pl.col("speaker") != "tool") & ~SEARCHED_WITH & pl.col("act").is_not_null()).then("domain")
    return turns.with_columns(domain=pl.coalesce("domain", said.forward_fill().over("dialogue")))


def of_one_table(turns: pl.DataFrame, others: Collection[str]) -> pl.DataFrame:
    """Without what is said of the domains `others`. A system turn that speaks only of those stays, as no action."""
    if not others:
        return turns
    turns = with_topics(turns).with_columns(foreign=pl.col("domain").is_in(list(others)).fill_null(False))
    is_act = (pl.col("speaker") == "system") & ~SEARCHED_WITH
    alone = is_act & (pl.col("foreign") | ~is_act).all().over("dialogue", "turn")
    blank = {name: pl.when(~pl.col("foreign")).then(name) for name in ("inform", "request", "state", "domain")}
    return turns.filter(~pl.col("foreign") | alone | BY_USER).with_columns(
        **blank,
        act=pl.when(~pl.col("foreign")).then("act").when(is_act).then(pl.lit(OTHER_DOMAIN)),
        effect=pl.when("foreign").then(pl.lit("none")).otherwise("effect"),
    )


def without_small_talk(turns: pl.DataFrame, domain: Domain) -> tuple[pl.DataFrame, Counter[str]]:
    """Exchanges in which neither side says anything to the tracker, so that the rest reads as if they never were.

    Also returns a count of the system's turns among them.
    """
    says_nothing = HAS_NO_SLOTS & (pl.col("effect") != "replace") & pl.col("reward").is_null()
    unknown = turns.select(says_nothing).to_series() & meanings(turns["act"], domain).is_null()
    if not (unknown & (turns["speaker"] == "system")).any():
        return turns, Counter()
    turns = spoken(turns)
    turns = turns.with_columns(meanings(turns["act"], domain), utterance=pl.col("opens").cum_sum())
    turns = turns.with_columns(idle=(says_nothing & pl.col("meaning").is_null()).all().over("utterance"))
    heads, chats = turns.filter("opens"), pl.col("idle") & BY_USER
    beside = [chats.shift(step) & (pl.col("dialogue").shift(step) == pl.col("dialogue")) for step in (1, -1)]
    talk = heads.filter(pl.col("idle") & ~BY_USER & pl.any_horizontal(beside))
    turns = turns.filter(~pl.col("utterance").is_in(talk["utterance"].implode()))
    run = pl.struct("dialogue", "speaker").rle_id()
    return turns.filter(~chats | pl.col("idle").all().over(run)), counted_shapes(talk)
