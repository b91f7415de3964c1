"""Stored rows as the entries of a transcript: one for each utterance, prompt and tool call.

Polars does the work, since making Python objects of the nested columns would take longer than the audit itself.
"""

from collections.abc import Mapping

import polars as pl

_PLACE = ["number", "turn", "part"]
_CLEARED = "(cleared)"
_IS_CALL = (pl.col("speaker") == "tool") & (pl.col("domain").fill_null("") != "")


def entries(stored: pl.DataFrame, results: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """In order, each with its dialogue's `number`. `domains` goes with `matches`, and `starts` with `ends`."""
    own_part = pl.when((pl.col("speaker") == "tool") | (pl.col("act") == "prompt")).then("part")
    text = pl.when(pl.col("text") != "").then("text")
    length = (text.str.len_chars().cast(pl.Int64) + 1).fill_null(0)
    rows = stored.with_row_index("row").with_columns(entry=pl.struct("number", "turn", own_part).rle_id(), text=text)
    places = rows.select(*_PLACE, "row", "entry", offset=length.cum_sum() - length)
    places = places.with_columns(pl.col("offset") - pl.col("offset").first().over("entry"))
    counts, signals, readings = (
        places.join(results[table], on=_PLACE, maintain_order="left_right")
        for table in ("turns", "signals", "readings")
    )
    acts = pl.concat([_logged_acts(rows, readings["number"]), _read_acts(readings)])
    start = pl.col("offset") + pl.col("first_character")
    marks = readings.filter(pl.col("characters") > 0).select("entry", starts=start, ends=start + pl.col("characters"))
    lists = [
        acts.select("entry", "acts"),
        counts.select("entry", domains="domain", matches="matches"),
        signals.select("entry", signals=pl.col("signal").cast(pl.String)).unique().sort("signals"),
        marks.unique(maintain_order=True),
    ]
    whole = rows.group_by("entry", maintain_order=True).agg(
        pl.col("number", "turn", "speaker").first(), pl.col("text").drop_nulls()
    )
    for own in lists:
        whole = whole.join(own.group_by("entry").agg(pl.all()), on="entry", how="left", maintain_order="left")
    causes = results["findings"].select("number", turn="fatal_turn", is_tool=pl.col("evidence") == "result", hit=True)
    whole = whole.with_columns(is_tool=pl.col("speaker") == "tool")
    whole = whole.join(causes.unique(), on=["number", "turn", "is_tool"], how="left", maintain_order="left")
    fatal = (pl.col("hit") & (~pl.col("is_tool") | pl.col("matches").list.contains(0))).fill_null(False)
    return whole.with_columns(text=pl.col("text").list.join("\n").replace("", None), fatal=fatal)


def _argument(slot: pl.Expr, value: pl.Expr) -> pl.Expr:
    return slot + "=" + value.fill_null(_CLEARED)


def _arguments(column: str) -> pl.Expr:
    item = pl.element().struct
    return pl.col(column).list.eval(_argument(item.field("slot"), item.field("value"))).fill_null([])


def _call(name: pl.Expr, arguments: pl.Expr) -> pl.Expr:
    return pl.when(arguments.list.len() > 0).then(name + "(" + arguments.list.join(", ") + ")").otherwise(name)


def _logged_acts(rows: pl.DataFrame, read_as_text: pl.Series) -> pl.DataFrame:
    informs, requests = _arguments("inform"), pl.col("request").list.eval(pl.element() + "?").fill_null([])
    name = pl.coalesce(
        pl.col("act").replace("", None),
        pl.when(informs.list.len() > 0).then(pl.lit("inform")).when(requests.list.len() > 0).then(pl.lit("request")),
    )
    said = rows.filter(~_IS_CALL).select("row", "entry", acts=_call(name, pl.concat_list(informs, requests)))
    ending = pl.when("error").then(pl.lit(" failed")).otherwise(pl.lit(""))
    calls = rows.filter(_IS_CALL).select("row", "entry", acts=_call(pl.col("domain"), _arguments("state")) + ending)
    # Where the words were read, a spreadsheet's other columns were no state.
    has_state = pl.col("effect").is_in(["replace", "search"]) & ~pl.col("number").is_in(read_as_text.implode())
    changes = _changes(rows.filter(~_IS_CALL, has_state))
    return pl.concat([said, calls, changes]).drop_nulls().sort("row", maintain_order=True)


def _changes(rows: pl.DataFrame) -> pl.DataFrame:
    """What each state changed in its domain's last one."""
    rows = rows.select("row", "entry", "domain", "state", following=pl.col("row").shift(-1).over("number", "domain"))
    slots = rows.select("row", "following", "state").explode("state").unnest("state").drop_nulls("slot")
    slots = slots.with_row_index("order")
    before = slots.select("slot", row="following", old="value", old_order="order").drop_nulls("row")
    changed = slots.join(before, on=["row", "slot"], how="full", coalesce=True)
    changed = changed.filter(pl.col("value").ne_missing(pl.col("old"))).sort(pl.coalesce("old_order", "order"))
    listed = changed.group_by("row").agg(arguments=_argument(pl.col("slot"), pl.col("value")))
    name = pl.concat_str(pl.col("domain").replace("", None), pl.lit("state"), separator=" ", ignore_nulls=True)
    return rows.join(listed, on="row").select("row", "entry", acts=_call(name, pl.col("arguments")))


def _read_acts(readings: pl.DataFrame) -> pl.DataFrame:
    """A constraint that is in doubt is `perhaps`."""
    is_verdict = pl.col("slot").fill_null("") == ""
    verdicts = readings.filter(is_verdict).select("row", "entry", acts=pl.col("act").str.replace_all("_", " "))
    values = readings.filter(~is_verdict).unique(["row", "is_sure", "slot"], keep="last", maintain_order=True)
    listed = values.group_by("row", "entry", "is_sure").agg(arguments=_argument(pl.col("slot"), pl.col("value")))
    name = pl.when("is_sure").then(pl.lit("read")).otherwise(pl.lit("perhaps"))
    wishes = listed.sort("is_sure", descending=True).select("row", "entry", acts=_call(name, pl.col("arguments")))
    return pl.concat([verdicts, wishes]).sort("row", maintain_order=True)
