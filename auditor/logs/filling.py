"""One reading of logs: converts files, renames their slots, and settles which tools are searches."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import polars as pl

from auditor.core.errors import InputError, require
from auditor.core.files import Source
from auditor.core.frames import flattened
from auditor.domain import text
from auditor.logs.chunks import Converted
from auditor.logs.converting import Converter
from auditor.logs.reading import ReadingNotes, ReadOptions
from auditor.logs.searches import Decision, Tools, marked, recounted
from auditor.logs.store import Shard
from auditor.logs.tables import Batch


class Filling:
    def __init__(self, options: ReadOptions, notes: ReadingNotes, earlier: Iterable[Tools]) -> None:
        self._options, self._notes = options, notes
        self._converter = Converter(options, notes)
        self._new_names = {text.key(old): new for old, new in options.rename.items()}
        self._slots_seen: set[str] = set()
        self._dialogues = 0
        self._paths_found: dict[str, bool] = {}
        self.tools = Tools.merged(earlier)
        self.tools.named = dict(options.search_tools) or self.tools.named
        self.decisions: set[Decision] = set()
        """All that the batches were marked by, as more of the logs came in."""

    def read(self, sources: list[Source], keep: Callable[[Converted], Converted] | None = None) -> Iterator[Converted]:
        """With `keep`, dialogues get digests, and it chooses among them."""
        for converted in self._converter.convert(sources, with_digests=keep is not None):
            self._dialogues += converted.batch.dialogues.height
            converted = keep(converted) if keep else converted
            dialogues, turns = converted.batch
            if converted.is_chat:
                turns = self._marked(turns)
            else:
                self.tools.declare(turns)
            yield converted._replace(batch=self.renamed(Batch(dialogues, turns)))

    def _marked(self, turns: pl.DataFrame) -> pl.DataFrame:
        called = self.tools.observe(turns)
        searches = self.tools.searches()
        self.decisions |= {Decision(tool, tool in searches, searches.get(tool)) for tool in called}
        return marked(self._recounted(turns, {tool: path for tool, path in searches.items() if path}), searches, called)

    def _recounted(self, turns: pl.DataFrame, paths: dict[str, str | None]) -> pl.DataFrame:
        turns = recounted(turns, paths)
        for tool in filter(paths.get, paths):
            counts = turns.filter(pl.col("domain") == tool, ~pl.col("error"))["matches"]
            if len(counts):
                self._paths_found[tool] = self._paths_found.get(tool, False) or counts.null_count() < len(counts)
        return turns

    def renamed(self, batch: Batch) -> Batch:
        if not self._new_names:
            return batch
        return Batch(*map(self._with_new_names, batch))

    def _with_new_names(self, frame: pl.DataFrame) -> pl.DataFrame:
        for column in {"goal", "inform", "state", "request"}.intersection(frame.columns):
            items, _ = flattened(frame[column])
            slots = (items if column == "request" else items.struct.field("slot")).unique().drop_nulls()
            self._slots_seen.update(slots)
            if names := {slot: self._new_names[text.key(slot)] for slot in slots if text.key(slot) in self._new_names}:
                in_struct = pl.element().struct.with_fields(pl.field("slot").replace(names))
                item = pl.element().replace(names) if column == "request" else in_struct
                frame = frame.with_columns(pl.col(column).list.eval(item))
        return frame

    def changes(self, decisions: Iterable[Decision]) -> set[str]:
        """The tools that all the logs together show to be otherwise than `decisions` had them."""
        return {decision.tool for decision in set(decisions) - self.tools.decisions()}

    def correct(self, shards: list[Shard], decisions: Iterable[Decision], rename: bool = False) -> None:
        changed, searches = self.changes(decisions), self.tools.searches()
        rename = rename and bool(self._new_names)
        for shard in shards:
            if rename or (changed and shard.read("turns", ["domain"])["domain"].is_in(changed).any()):
                turns = self._recounted(shard.read("turns"), {tool: searches[tool] for tool in changed & set(searches)})
                batch = Batch(shard.read("dialogues"), marked(turns, searches, changed))
                shard.write(self.renamed(batch) if rename else batch)

    def require_dialogues(self, paths: list[Path]) -> None:
        if self._dialogues:
            return
        reasons = [*self._notes.skipped_records, *self._converter.not_logs]
        if len(reasons) == 1:
            raise InputError(reasons[0])
        raise InputError(f"{paths[0]}: holds no " + (f"logs (for one, {reasons[0]})" if reasons else "dialogues"))

    def finish(self) -> None:
        """Complete the notes. One day's logs may well lack a slot or tool that an option names, but not all tools."""
        named, called = self._options.search_tools, self.tools.results
        tools = ", ".join(sorted(called)) or "none"
        require(
            not named or any(tool in called for tool in named),
            f"--search-tool {', '.join(named)}: no transcript calls it (their tools: {tools})",
        )
        for tool, found in self._paths_found.items():
            require(
                found or tool not in named, f"--search-tool {tool}: no result has rows or a count at {named.get(tool)}"
            )
        known = {text.key(name) for name in self._slots_seen | self._converter.flat_columns}
        self._notes.unused_options = [
            *(f"--rename {old}" for old in self._options.rename if self._slots_seen and text.key(old) not in known),
            *(f"--search-tool {tool}" for tool in named if tool not in called),
        ]
        searches = self.tools.searches()
        self._notes.search_tools = sorted({*searches, *self.tools.declared})
        self._notes.other_tools = sorted(set(self.tools.results) - set(searches))
