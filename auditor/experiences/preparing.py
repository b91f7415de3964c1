"""Logs of any kind as turns with acts, about the tables of one domain."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import polars as pl

from auditor.audit.binding import bind_tools, sample_calls, tables_by_name, thinned
from auditor.domain.domain import Domain
from auditor.domain.multi_config import MultiDomain
from auditor.experiences.actions import meaning_of
from auditor.experiences.tool_turns import ToolTurns
from auditor.experiences.utterances import of_one_table
from auditor.experiences.worded_turns import with_worded_acts
from auditor.logs.notes import ReadingNotes
from auditor.logs.portions import Portion
from auditor.logs.read_options import ReadOptions
from auditor.logs.text.reply_model import ReplyModel, load_reply_model

_USES = ["speaker", "domain", "effect", "act"]


class Preparer:
    """Looks through all the logs on creation, for what must be settled before any shard is read alone."""

    def __init__(self, portions: Sequence[Portion], domain: Domain, notes: ReadingNotes, reading: ReadOptions) -> None:
        self._portions, self._domain, self._reading = portions, domain, reading
        by_shard = [portion.read_turns(columns=_USES).lazy().unique().collect() for portion in portions]
        uses, tables = pl.concat(by_shard).unique(), list(domain.matcher.tables.values())
        acts = uses.filter(pl.col("speaker") == "system", pl.col("act") != "prompt")
        self.acts = {meaning for act in acts["act"] if (meaning := meaning_of(act))}
        """What the system's acts mean."""
        self.is_corpus = "inform" in map(meaning_of, acts.filter(effect="none")["act"])
        """Its system's words don't narrow the search."""

        named = uses.filter(pl.col("speaker") != "tool")["domain"].drop_nulls().unique().sort().to_list()
        states = tables_by_name(tables, named)
        self.served = {table.name: name for name, table in states.items() if table and name and "." not in name}
        """By table, the logs' name for its domain."""
        self._others = [name for name in named if not states[name]] if any(states.values()) else []

        self.tools: ToolTurns | None = None
        self.notes: list[str] = []
        searching = [own.shard for own, used in zip(portions, by_shard, strict=True) if "search" in used["effect"]]
        if searching:
            bindings, notes_on_tools = bind_tools(tables, thinned(pl.concat(map(sample_calls, searching))), states)
            writes = [tool for tool, note in notes.tools.items() if note.kind == "write"]
            self.tools = ToolTurns(domain, bindings, writes) if bindings else None
            self.notes = [] if self.acts else notes_on_tools

    @cached_property
    def _model(self) -> ReplyModel:
        return load_reply_model(self._reading.replies)

    def prepared(self, turns: pl.DataFrame, several: bool) -> pl.DataFrame:
        """For a task of `several` domains, or else of one table. `guessed` marks what the log does not say itself."""
        turns = turns.with_columns(guessed=False)
        if self.tools:
            turns = self.tools.with_acts(turns, self._model)
        if turns["text"].count():
            turns = with_worded_acts(turns, self._domain, self._model)
        if several and not isinstance(self._domain.config.simulation, MultiDomain):
            return turns.with_columns(pl.col("domain").replace(self.served))
        return turns if several else of_one_table(turns, self._others)

    def shards(self, several: bool) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """The dialogues and the prepared turns of each."""
        return ((own.read_dialogues("attributes"), self.prepared(own.read_turns(), several)) for own in self._portions)
