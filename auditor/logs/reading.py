"""How to read logs, and what was noticed in reading them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from auditor.core.errors import InputError, require

FORMATS = ("plain", "flat", "openai", "anthropic", "rasa", "sgd", "multiwoz", "multiwoz22", "convlab")
_MOST_SHOWN = 4


@dataclass(frozen=True)
class ReadOptions:
    """The defaults suit logs that auditor can recognise by their structure."""

    format: str | None = None
    """One of `FORMATS`."""
    skip_bad: bool = False
    """Pass over bad records and files, and list them, instead of stopping at the first."""
    search_tools: Mapping[str, str | None] = field(default_factory=dict)
    """If any are given, the only searches; each with the dotted path to the rows or count in its result, or None."""
    rename: Mapping[str, str] = field(default_factory=dict)
    """Slots and flat columns of the logs, and the names that the table or auditor has for them."""
    not_logs: tuple[Path, ...] = ()
    """Files and folders to pass over, such as the table that matches are counted in."""

    def __post_init__(self) -> None:
        require(self.format in (None, *FORMATS), f"--format {self.format}: choose from {', '.join(FORMATS)}")


def passing_over(reading: ReadOptions | None, *others: object) -> ReadOptions:
    """A command's other files may lie among its logs."""
    reading = reading or ReadOptions()
    return replace(
        reading, not_logs=(*reading.not_logs, *(Path(path) for path in others if isinstance(path, str | Path)))
    )


@dataclass
class ReadingNotes:
    """Everything that a reader decided or left out, for the report."""

    ignored_files: list[str] = field(default_factory=list)
    skipped: int = 0
    skipped_records: list[str] = field(default_factory=list)
    """Each with its file, position and reason."""
    already_stored: int = 0
    """Dialogues of the files that a store already held, and that count once."""
    grown: int = 0
    """Stored dialogues that the files hold with more turns, and that give way to those."""
    unused_options: list[str] = field(default_factory=list)
    search_tools: list[str] = field(default_factory=list)
    other_tools: list[str] = field(default_factory=list)

    def skip(self, problem: str, options: ReadOptions) -> None:
        """Note a bad record or file, or stop at it."""
        if not options.skip_bad:
            raise InputError(problem)
        self.skipped += 1
        self.skipped_records.append(problem)

    def lines(self) -> list[str]:
        """One short sentence for each kind of note."""
        lines = []
        if self.search_tools:
            lines.append(f"Taken for searches: {_some(self.search_tools)}.")
        elif self.other_tools:
            lines.append("No tool was taken for a search; name them with --search-tool.")
        if self.ignored_files:
            lines.append(f"Ignored, as not logs: {_some([Path(file).name for file in self.ignored_files])}.")
        if self.already_stored:
            lines.append(f"Passed over {self.already_stored:,} that the store already held.")
        if self.grown:
            lines.append(f"{self.grown:,} that the store held had gone on since, and count in their new form.")
        if self.unused_options:
            lines.append(f"Nothing in the logs is named by {_some(self.unused_options)}.")
        if self.skipped:
            rest = f" (the first {_MOST_SHOWN}; --json lists all)" if self.skipped > _MOST_SHOWN else ""
            lines.append(f"Skipped {self.skipped:,} bad record{'s' * (self.skipped > 1)}{rest}:")
            lines += [f"  {problem}" for problem in self.skipped_records[:_MOST_SHOWN]]
        return lines


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - _MOST_SHOWN:,} more" if len(names) > _MOST_SHOWN else ""
    return ", ".join(names[:_MOST_SHOWN]) + rest
