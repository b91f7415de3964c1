"""Acts for the system turns that have only words."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import polars as pl

from auditor.domain.domain import Domain
from auditor.experiences.row_names import first_named, label_slots, spaced
from auditor.experiences.utterances import HAS_NO_SLOTS, SEARCHED_WITH
from auditor.logs.text.reply_model import ReplyModel
from auditor.logs.tools import names

_QUESTIONS = r"(?i)[^.!?\n]*\?|(?:please (?:provide|specify|tell)|let me know (?:what|which|your|the))[^.!?\n]*"
_FAREWELL = r"(?i)\b(?:good ?bye|bye|thank|thanks|welcome|enjoy|pleasure|have a (?:nice|good|great|wonderful|lovely))"
_MORE = r"(?i)\b(?:anything else|something else|be all|further (?:help|assistance))\b"
_NO_SUBJECT = names.terms("min max from to is has only range type")


class Worded(NamedTuple):
    """What a reply says."""

    denies: bool
    table: str | None
    told: dict[str, str]
    """The names and other labels of rows of that table."""
    asks: bool
    question: frozenset[str]
    """The stems of its questions."""
    pleasantry: str | None

    def asked(self, spellings: Iterable[tuple[str, str]]) -> str | None:
        """The first slot that a question names, given each slot with each of its names."""
        subjects = ((slot, set(names.stems(name)) - _NO_SUBJECT) for slot, name in spellings)
        return next((slot for slot, words in subjects if words and words <= self.question), None)


def read_replies(texts: pl.Series, dialogues: pl.Series, domain: Domain, model: ReplyModel) -> list[Worded]:
    if texts.is_empty():
        return []
    denies, words = model.judge(texts, dialogues.rle_id().to_numpy()).denies, spaced(texts)
    labels = {
        name: pl.DataFrame({slot.name: first_named(slot, words) for slot in label_slots(table)}).to_dicts()
        for name, table in domain.matcher.tables.items()
    }
    questions = texts.str.extract_all(_QUESTIONS).list.join(" ")
    more, farewell = texts.str.contains(_MORE), texts.str.contains(_FAREWELL)
    found = []
    for row, question in enumerate(questions):
        told = ((name, {slot: value for slot, value in own[row].items() if value}) for name, own in labels.items())
        table, values = next((own for own in told if own[1]), (None, {}))
        pleasantry = "reqmore" if more[row] and question else "bye" if farewell[row] and not question else None
        stems = frozenset(stem for word in question.split() for stem in names.stems(word))
        found.append(Worded(bool(denies[row]), table, values, bool(question), stems, pleasantry))
    return found


def pairs(values: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"slot": slot, "value": value} for slot, value in values.items()]


def with_worded_acts(turns: pl.DataFrame, domain: Domain, model: ReplyModel) -> pl.DataFrame:
    """For dialogues whose other turns have acts. Only a dialogue's last system turn can be its farewell."""
    by_system = pl.col("speaker") == "system"
    is_bare = by_system & pl.col("act").is_null() & HAS_NO_SLOTS & ~SEARCHED_WITH & ~pl.col("guessed")
    if not turns.select((is_bare & pl.col("text").is_not_null()).any()).item():
        return turns
    has_acts = (by_system & pl.col("act").ne_missing("prompt") & (pl.col("act").is_not_null() | ~HAS_NO_SLOTS)).any()
    is_last = pl.col("turn") == pl.col("turn").filter(by_system).max().over("dialogue")
    turns = turns.with_row_index()
    bare = turns.with_columns(is_last=is_last).filter(
        is_bare, pl.col("text").is_not_null(), has_acts.over("dialogue"), ~has_acts.over("dialogue", "turn")
    )
    slots = [(slot.name, slot.name) for own in domain.matcher.tables.values() for slot in own.questions if slot.askable]
    rows: list[tuple[object, ...]] = []
    for index, last, said in zip(
        bare["index"], bare["is_last"], read_replies(bare["text"], bare["dialogue"], domain, model), strict=True
    ):
        if said.denies:
            rows.append((index, "nooffer", None, None, None))
        elif said.told:
            rows.append((index, "inform", said.table if len(domain.tables) > 1 else None, pairs(said.told), None))
        elif asked := said.asked(slots):
            rows.append((index, "request", None, None, [asked]))
        elif said.pleasantry == "reqmore" or (said.pleasantry and last):
            rows.append((index, said.pleasantry, None, None, None))
    columns = ["index", "act", "domain", "inform", "request"]
    read = pl.DataFrame(rows, turns.select(columns).schema, orient="row").with_columns(
        guessed=True, effect=pl.lit("none")
    )
    return turns.update(read, on="index").sort("index").drop("index")
