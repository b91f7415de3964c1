"""What was noticed in reading logs."""

from dataclasses import dataclass, field
from pathlib import Path

from auditor.core.errors import InputError
from auditor.logs.read_options import ReadOptions

_MOST_SHOWN, _MOST_TOOLS = 4, 30


@dataclass(frozen=True)
class ToolNote:
    kind: str
    """search, lookup, write or other."""
    rows: str | None
    """For a search, the dotted path to its rows once the result is unwrapped; empty if the result is the list."""
    total: str | None


@dataclass
class SpanNotes:
    asides: int = 0
    """Model calls that were no part of the conversation, such as a router's. Their tokens and tool calls count."""
    blank_calls: int = 0
    """Model calls that were recorded without their messages."""
    capture_setting: str | None = None
    """What would have recorded those."""
    idle_traces: int = 0
    """Traces that hold no message and no tool call."""
    unnamed: int = 0
    """Dialogues whose traces name no conversation, and were joined by the history that they repeat."""

    def add(self, other: "SpanNotes") -> None:
        for name in ("asides", "blank_calls", "idle_traces", "unnamed"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.capture_setting = self.capture_setting or other.capture_setting


@dataclass
class ReadingNotes:
    """Everything that a reader decided or left out, for the report."""

    ignored_files: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Titles, footers and totals of the table and of flat logs."""
    skipped: int = 0
    skipped_records: list[str] = field(default_factory=list)
    """Each with its file, position and reason."""
    already_stored: int = 0
    """Dialogues of the files that a store already held, and that count once."""
    grown: int = 0
    """Stored dialogues that the files hold with more turns or an outcome, and that give way to those."""
    reread: int = 0
    """Stored dialogues that read differently with this `rename`, and that give way to that reading."""
    namesakes: int = 0
    """Dialogues that have the id of a stored one, but contradict it. Both are kept."""
    earlier_requests: int = 0
    """Transcripts that a longer one with the same id repeats from its start, and that count only as part of it."""
    outside_period: int = 0
    undated: int = 0
    """Dialogues that `since` or `until` left out, since the logs give them no time."""
    outcomes_joined: int = 0
    """Dialogues that are in the file of outcomes."""
    outcomes_changed: int = 0
    """Of those, the ones whose log says otherwise."""
    outcomes_unused: int = 0
    spans: SpanNotes = field(default_factory=SpanNotes)
    unused_options: list[str] = field(default_factory=list)
    search_tools: list[str] = field(default_factory=list)
    other_tools: list[str] = field(default_factory=list)
    uncounted_tools: list[str] = field(default_factory=list)
    """The searches none of whose results could be counted."""
    doubtful_tools: list[str] = field(default_factory=list)
    """The other tools that might be searches: they came back empty, or their results could not be read."""
    tools: dict[str, ToolNote] = field(default_factory=dict)
    tables: list[str] = field(default_factory=list)
    """Sentences on which table serves which tool, and on tables that serve nothing."""
    text: list[str] = field(default_factory=list)
    """Sentences on what was guessed of a layout, or read from words alone."""

    def lines(self) -> list[str]:
        """One short sentence for each kind of note."""
        counted = [self._with_places(tool) for tool in self.search_tools if tool not in self.uncounted_tools]
        lines = _said(
            ("Taken for searches: {}.", _some(counted, _MOST_TOOLS)),
            ("Searches whose results could not be counted: {}.", _some(self.uncounted_tools, _MOST_TOOLS)),
            ("Not taken for searches, but might be: {}.", _some(self.doubtful_tools, _MOST_TOOLS)),
        )
        if self.uncounted_tools or self.doubtful_tools:
            lines.append("To choose, give --search-tool TOOL[=PATH] for each search.")
        elif self.other_tools and not self.search_tools:
            lines.append(f"No tool was taken for a search ({_some(self.other_tools)}); name any with --search-tool.")
        lines += self.text + self.tables
        lines += _said(
            ("Ignored, as not logs: {}.", _some([Path(file).name for file in self.ignored_files])),
            ("Left out: {}.", _some(self.left_out)),
            ("Passed over {:,} that the store already held.", self.already_stored),
            ("{:,} that the store held had gone on since, and count in their new form.", self.grown),
            ("{:,} that the store held read differently with this --rename, and were replaced.", self.reread),
            ("{:,} had the id of a stored dialogue but differ from it, so both are kept.", self.namesakes),
            ("{:,} were earlier requests of a longer dialogue, and count as part of it.", self.earlier_requests),
            ("Left out {:,} that began outside the period.", self.outside_period),
            ("Left out {:,} that have no time.", self.undated),
            ("Took the outcome of {:,} from --outcomes.", self.outcomes_joined),
            ("In {:,} of those, the log says otherwise.", self.outcomes_changed),
            ("Ids in --outcomes that are not in the logs: {:,}.", self.outcomes_unused),
            ("Model calls beside the conversation, whose words are left out: {:,}.", self.spans.asides),
            ("Model calls that were recorded without their messages: {:,}.", self.spans.blank_calls),
            ("To record them, {}.", self.spans.capture_setting),
            ("Traces with no message or tool call, and so left out: {:,}.", self.spans.idle_traces),
            (
                "Dialogues whose traces name no conversation, and go by their history: {:,}.",
                self.spans.unnamed,
            ),
            ("Nothing in the logs is named by {}.", _some(self.unused_options)),
        )
        if self.skipped:
            rest = f" (the first {_MOST_SHOWN}; --json lists all)" if self.skipped > _MOST_SHOWN else ""
            lines.append(f"Skipped {self.skipped:,} bad record{'s' * (self.skipped > 1)}{rest}:")
            lines += [f"  {problem}" for problem in self.skipped_records[:_MOST_SHOWN]]
        return lines

    def _with_places(self, tool: str) -> str:
        note = self.tools.get(tool, ToolNote("search", None, None))
        places = _said(("rows at {}", note.rows), ("total at {}", note.total))
        return f"{tool} ({', '.join(places)})" if places else tool


@dataclass
class Intake:
    """What the files of one reading share."""

    options: ReadOptions
    notes: ReadingNotes = field(default_factory=ReadingNotes)
    with_digests: bool = False
    columns: set[str] = field(default_factory=set)
    """Those that readers took for their format's own. `--rename` may name them."""
    histories: set[str] = field(default_factory=set)
    """The files whose reader `repeats_history`."""
    traces: set[str] = field(default_factory=set)
    """The files of spans."""
    emptiness: list[str] = field(default_factory=list)
    """Why files gave no dialogue, should no other give any."""

    def remark(self, guess: str) -> None:
        """Report it once, however many files it holds for."""
        if guess not in self.notes.text:
            self.notes.text.append(guess)

    def skip(self, problem: str) -> None:
        """Note a bad record or file, or stop at it."""
        if not self.options.skip_bad:
            raise InputError(problem)
        self.notes.skipped += 1
        self.notes.skipped_records.append(problem)


def _said(*sentences: tuple[str, object]) -> list[str]:
    """Those that have something to fill them with."""
    return [sentence.format(value) for sentence, value in sentences if value]


def _some(names: list[str], most: int = _MOST_SHOWN) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
