"""A finished audit. Its tables wait in a temporary folder, so that memory holds only those that are asked for."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import groupby, pairwise
from pathlib import Path

import duckdb
import polars as pl

from auditor.audit.detection.steps import call_signals
from auditor.audit.planning import Plan
from auditor.audit.results import views
from auditor.audit.results.checks import Check, run_check, with_count, with_signals
from auditor.audit.results.giving_up import habits_first, learn_habits
from auditor.audit.results.labels import Scores, score
from auditor.audit.results.slices import Slice, slices
from auditor.audit.results.summary import Summary, summarise
from auditor.audit.results.transcripts import RESULTS_SHOWN, Transcript, transcripts
from auditor.audit.shard import result_name, scan_result, shard_questions
from auditor.core import progress, sql
from auditor.core.errors import blaming, require
from auditor.core.processes import on_threads
from auditor.core.scratch import TEMPORARY, Scratch
from auditor.logs.notes import ReadingNotes

RESULT_TABLES = ("dialogues", "turns", "findings", "signals", "disagreements", "coverage", "errors", "readings")
_WITHOUT_IDS = ("readings", "turns", "signals", "disagreements", "questions")


class Audit:
    """What `detect` returns. docs/audit.md describes the tables."""

    def __init__(self, scratch: Scratch, plans: list[Plan], reading: ReadingNotes, by_turn: bool) -> None:
        self._tables = [table for table in RESULT_TABLES if by_turn or table not in ("turns", "signals", "readings")]
        self._scratch, self.plans, self.reading = scratch, plans, reading
        self.slices: list[Slice] | None = None
        self.scores: Scores | None = None
        self.more_views: dict[str, Callable[[Path], list[Path]]] = {}
        """Those of higher layers. Each writes its files into a folder, when a query first names it."""
        self._view_files: dict[str, list[Path]] = {}
        self._checks: list[str] = []
        self._follows_habits = False

    def _files(self, table: str) -> list[Path]:
        require(table in self._tables, f"{table}: this audit was made with by_turn=False, and has no such table")
        return [Path(self._scratch.name) / result_name(table, shard) for shard in range(len(self.plans))]

    def _scan(self, table: str) -> pl.LazyFrame:
        if table in views.SUMMED:
            return self.query(f"FROM {table}").lazy()
        if table == "findings":
            self._follow_habits()
        shards = list(map(scan_result, self._files(table)))
        for at, file in enumerate(self._files("dialogues") if table in _WITHOUT_IDS else ()):
            ids = scan_result(file).select("number", "dialogue_id")
            shards[at] = shards[at].join(ids, on="number", how="left", maintain_order="left")
        return pl.concat(shards).select("dialogue_id", pl.exclude("number", "dialogue_id"))

    def table(self, name: str) -> pl.DataFrame:
        """dialogues, turns, findings, signals, disagreements, coverage, errors or readings."""
        require(name in RESULT_TABLES, f"{name}: no such table; choose from {', '.join(RESULT_TABLES)}")
        return self._scan(name).collect()

    @cached_property
    def findings(self) -> pl.DataFrame:
        """A row for each run of zero matches."""
        return self.table("findings")

    @cached_property
    def turns(self) -> pl.DataFrame:
        """A row for each turn and domain with a state or a search result."""
        return self.table("turns")

    @cached_property
    def dialogues(self) -> pl.DataFrame:
        return self.table("dialogues")

    def write_tables(self, folder: Path) -> None:
        for done, table in enumerate(RESULT_TABLES):
            progress.report("Writing the tables", done, len(RESULT_TABLES))
            with blaming(folder / f"{table}.parquet", pl.exceptions.PolarsError):
                self._scan(table).sink_parquet(folder / f"{table}.parquet")

    @contextmanager
    def _database(self, with_log: bool = False) -> Iterator[sql.Connection]:
        scratch = Path(self._scratch.name)
        with sql.connect(spill_to=scratch) as database:
            for table in set(self._tables) - set(views.SUMMED):
                sql.view_parquet(database, table, self._files(table))
            views.add_sums(database, self.plans, {table: self._files(table) for table in views.SUMMED})
            if with_log:
                views.add_log(database, self.plans, self.reading, scratch)
            yield database

    @contextmanager
    def connected(self, query: str = "") -> Iterator[sql.Connection]:
        """A database with all the views that the manual promises to `query`."""
        if "questions" not in self._tables and re.search(r"(?i)\b(?:questions|tables)\b", query):
            self._weigh_questions()
        for name, write in self.more_views.items():
            if name not in self._view_files and re.search(rf"(?i)\b{name}\b", re.sub("'[^']*'", "", query)):
                self._view_files[name] = write(Path(self._scratch.name))
        self._follow_habits()
        with self._database(with_log=True) as database:
            for name, files in self._view_files.items():
                sql.view_parquet(database, name, files)
            for table in set(_WITHOUT_IDS) & set(self._tables):
                database.execute(f"ALTER VIEW {table} RENAME TO numbered_{table}")
                joined = f"numbered_{table} AS own LEFT JOIN dialogues USING (number)"
                database.execute(f"CREATE VIEW {table} AS SELECT dialogue_id, own.* FROM {joined}")
            yield database

    @staticmethod
    def _amend(file: Path, change: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        with blaming(TEMPORARY):
            change(pl.read_parquet(file.read_bytes())).write_parquet(file, compression="uncompressed")

    def _follow_habits(self) -> None:
        """No shard could know what the whole log's users give up. The summary needs no order, so this can wait."""
        if self._follows_habits:
            return
        with self._database() as database:
            habits = learn_habits(database)
        if any(habit.favourite() for habit in habits.values()):
            for file in self._files("findings"):
                self._amend(file, partial(habits_first, habits=habits))
        self._follows_habits = True

    def add_check(self, check: Check) -> None:
        """Make it a signal of the summary, and of the tables `dialogues` and `signals`."""
        progress.report(f"Checking {check.name}")
        with self.connected(check.query) as database:
            rows, is_selective = run_check(database, check)
        starts = [*rows["number"].search_sorted(pl.Series([plan.first_dialogue for plan in self.plans])), rows.height]
        for shard, (start, end) in enumerate(pairwise(starts)):
            own = check.name, rows[start:end]
            self._amend(self._files("dialogues")[shard], partial(with_count, *own, is_selective))
            self._amend(self._files("signals")[shard], partial(with_signals, *own))
        self._checks.append(check.name)

    @cached_property
    def has_calls(self) -> bool:
        """A corpus declares its services' searches, so the notes list no tools for it."""
        failures = (scan_result(file).select(pl.len()).collect().item() for file in self._files("errors"))
        return bool(self.reading.tools or self.reading.search_tools) or any(failures)

    @property
    def unjudged_signals(self) -> dict[str, str]:
        """Those that these logs could not have shown, each with the reason."""
        reasons = {} if self.has_calls else dict.fromkeys(call_signals(), "no tool was called")
        if not any(binding.table for plan in self.plans for binding in plan.bindings.states.values()):
            reasons["weak_question"] = "no table counts the states"
        if not any(plan.replies for plan in self.plans):
            reasons["false_denial"] = "the logs have no words"
        if not any(map(_has_states, self.plans)):
            reasons = dict.fromkeys(("weak_question", "false_denial"), "the logs have no states") | reasons
        return reasons

    @cached_property
    def summary(self) -> Summary:
        progress.report("Summing up")
        with self._database(with_log=self.has_calls) as database:
            return summarise(database, self._checks, self.has_calls)

    def by(self, attribute: str) -> list[Slice]:
        """The dead-end and success rates for each value of a dialogue attribute, `source`, `success` or a period."""
        with self._database() as database, blaming("the logs' attributes", duckdb.InvalidInputException):
            return slices(database, attribute)

    def score(self, labels: pl.DataFrame, source: object) -> Scores:
        """How well the findings agree with the labels that `read_labels` read from `source`."""
        with self._database() as database:
            return score(database, labels, source)

    def _weigh_questions(self) -> None:
        for number, questions in enumerate(on_threads(shard_questions, self.plans)):
            with blaming(TEMPORARY):
                questions.write_parquet(Path(self._scratch.name) / result_name("questions", number))
            progress.report("Weighing the questions", number + 1, len(self.plans))
        self._tables.append("questions")

    def query(self, query: str, **parameters: object) -> pl.DataFrame:
        """Run DuckDB SQL over the result tables, `questions`, `experiences`, `calls`, and `messages`, the log itself.

        `$name` takes a keyword's value.
        """
        with self.connected(query) as database, blaming("query", duckdb.Error, pl.exceptions.PolarsError):
            return sql.query(database, query, **parameters)

    def transcripts(self, dialogue_ids: Iterable[str], most_turns: int | None = None) -> list[Transcript]:
        """In the order of the logs. Ids that aren't in them are passed over. `most_turns` is as in `show`."""
        return [own for rows in self.rows_of(dialogue_ids) for own in transcripts(*rows, most_turns)]

    def rows_of(
        self, dialogue_ids: Iterable[str]
    ) -> Iterator[tuple[pl.DataFrame, pl.DataFrame, dict[str, pl.DataFrame]]]:
        """A shard at a time: these dialogues, their stored turns, and the results that a transcript shows."""
        self._follow_habits()
        wanted = pl.Series(list(dialogue_ids), dtype=pl.String).implode()
        heads = pl.concat(pl.scan_parquet(file, glob=False) for file in self._files("dialogues"))
        numbers = heads.filter(pl.col("dialogue_id").is_in(wanted)).select("number").collect().to_series()
        firsts = [plan.first_dialogue for plan in self.plans]
        for shard, group in groupby(numbers, key=lambda number: bisect_right(firsts, number) - 1):
            chosen = pl.col("number").is_in(list(group))
            dialogues = self.plans[shard].read_dialogues().filter(chosen)
            results = {name: scan_result(self._files(name)[shard]).filter(chosen).collect() for name in RESULTS_SHOWN}
            yield dialogues, self.plans[shard].read_turns(dialogues["dialogue"]), results


def _has_states(plan: Plan) -> bool:
    """Of its own, or read from its words."""
    if plan.topics:
        return True
    turns = plan.read_turns(columns=["speaker", "inform", "state", "matches"]).filter(pl.col("speaker") != "tool")
    return any(turns[name].list.len().sum() for name in ("inform", "state")) or turns["matches"].count() > 0
