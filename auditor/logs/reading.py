"""How to read logs, and what was noticed in reading them."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class ReadOptions:
    """The defaults suit logs that auditor can recognise by their structure."""

    not_logs: tuple[Path, ...] = ()
    """Files and folders to pass over, such as the table that matches are counted in."""


@dataclass
class ReadingNotes:
    """Everything that a reader decided or left out, for the report."""

    ignored_files: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        """One short sentence for each kind of note."""
        return [f"Ignored, as not logs: {', '.join(self.ignored_files)}."] if self.ignored_files else []
