"""Turning logs into something to learn from."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from auditor.api.audits import detect
from auditor.core.errors import blaming, require
from auditor.core.folders import PathLike, require_writable, require_writable_file, write_file, writing
from auditor.core.redaction import Redaction
from auditor.core.scratch import Scratch
from auditor.domain.choosing import Tables
from auditor.domain.domain import DomainLike
from auditor.experiences.logged import BASES
from auditor.experiences.rescues import Chooser
from auditor.experiences.source import LogSource
from auditor.experiences.tabulating import experience_frames
from auditor.experiences.transitions import KINDS
from auditor.experiences.uptake import Uptake
from auditor.learning.runs.run import Run, load_run
from auditor.logs.discovery import LogsLike
from auditor.logs.portions import open_portions
from auditor.logs.read_options import ReadOptions, passing_over
from auditor.reports.pairs.gathering import REASONS, PairNotes, chat_pairs, has_acts
from auditor.reports.pairs.styles import Style
from auditor.reports.pairs.toolbox import read_definitions
from auditor.reports.preferences import preference_pairs, why_no_pairs
from auditor.simulation.play import best_actions
from auditor.simulation.simulator import Policy, View

_SIGNATURES = {"trl": '{"prompt": ', "openai": '{"input": {"messages": '}
_KINDS_SIGNATURE = '{"kind": '


@contextmanager
def open_source(
    logs: LogsLike,
    db: PathLike | None,
    domain: DomainLike | None,
    reading: ReadOptions | None,
    *,
    for_training: bool = False,
    view: View = "published",
) -> Iterator[LogSource]:
    with Scratch() as scratch:
        yield LogSource(*open_portions(logs, db, domain, reading, scratch), reading, for_training, view)


def domain_for(run: Run | None, db: PathLike | None, domain: DomainLike | None) -> DomainLike | None:
    """A policy reads logs in its own domain, unless another is named."""
    return run.domain if run and db is None and domain is None else domain


@dataclass(frozen=True, eq=False)
class ExperienceTable:
    folder: Path
    dialogues: int
    kinds: dict[str, int]
    bases: dict[str, int]
    uptake: Uptake

    def scan(self) -> pl.LazyFrame:
        return pl.concat(pl.scan_parquet(file, glob=False) for file in sorted(self.folder.glob("*.parquet")))


def build_experiences(
    logs: LogsLike,
    out: PathLike,
    *,
    db: PathLike | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
    policy: PathLike | Run | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> ExperienceTable:
    """Write the logs' original, warning and rescue transitions (DDR, section 3.3) as Parquet files in `out`.

    Rescues are by information gain or, given a `policy`, by self-resimulation. A turn that is no action is stepped
    over.
    """
    require(seed >= 0, f"seed must be at least 0, not {seed}")
    require_writable(out, "experiences", overwrite)
    run = None if policy is None else load_run(policy)
    counts, view = Counter[str](), run.config.view if run else "published"
    with (
        open_source(logs, db, domain_for(run, db, domain), reading, view=view) as source,
        writing(out, "experiences", overwrite) as folder,
        blaming(out, pl.exceptions.PolarsError),
        ThreadPoolExecutor(1) as writer,
    ):
        choose = _greedy(run.agent_for(source.simulator).policy) if run else None
        written: Future[None] = writer.submit(lambda: None)
        for number, frame in enumerate(experience_frames(source, seed, choose)):
            for column in ("kind", "basis"):
                counts.update(dict(frame[column].value_counts().rows()))
            written.result()
            written = writer.submit(
                frame.write_parquet, folder / f"{number:05}.parquet", compression="lz4", statistics=False
            )
        written.result()
        for table in ("actions", "features"):
            (folder / f"{table}.txt").write_text(
                "".join(f"{name}\n" for name in getattr(source.simulator, table)), encoding="utf-8"
            )
    kinds, bases = ({name: counts[name] for name in names} for names in (KINDS, BASES))
    return ExperienceTable(Path(out), source.size.dialogues, kinds, bases, source.uptake)


def _greedy(policy: Policy) -> Chooser:
    """What a mask rules out still comes before what has failed."""
    return lambda features, banned: best_actions(np.nan_to_num(policy(features)), banned)


class PairCount(int):
    """How many pairs were written, with an account of them."""

    kinds: dict[str, int]
    """For logs of acts, by cause."""
    left_out: dict[str, int]
    """The faults that made no pair, by the reason in words."""
    notes: list[str]
    """What was guessed and, if there are no pairs, why."""
    masked: dict[str, int]
    notice: str
    """What was masked, in a sentence."""


def export_preferences(
    logs: LogsLike,
    out: PathLike,
    *,
    db: Tables | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
    style: Style = "trl",
    tools: PathLike | None = None,
    raw: bool = False,
    overwrite: bool = False,
) -> PairCount:
    """Write JSON Lines of `prompt`, `chosen` and `rejected` for each fault of the system; return their number.

    Logs with tool calls give lists of messages, in TRL's `style` or OpenAI's. `tools` is a file of tool definitions.
    """
    require(style in _SIGNATURES, f"style must be {' or '.join(_SIGNATURES)}, not {style}")
    require_writable_file(out, _SIGNATURES[_style_of(Path(out))], overwrite)
    # OpenAI's format has no place for a pair's kind.
    beside = Path(out).with_name(f"{Path(out).name}.kinds") if style == "openai" else None
    if beside:
        require_writable_file(beside, _KINDS_SIGNATURE, overwrite)
    definitions = {} if tools is None else read_definitions(Path(tools), reading.encoding if reading else None)
    audit = detect(logs, db=db, domain=domain, reading=passing_over(reading, tools, out, beside))
    redaction, notes, origins = Redaction(raw), PairNotes(), []
    are_acts = any(map(has_acts, audit.plans))
    require(
        not (are_acts and (beside or tools)), "these are logs of acts; --style openai and --tools are for chat logs"
    )

    def pairs() -> Iterator[Mapping[str, object]]:
        for pair in preference_pairs(audit, redaction) if are_acts else ():
            notes.kinds[str(pair["cause"])] += 1
            yield pair
        for line, origin in () if are_acts else chat_pairs(audit, style, definitions, redaction, notes):
            origins.extend([origin] if beside else [])
            yield line if beside else line | origin

    count = PairCount(_write_lines(out, pairs()))
    if beside:
        _write_lines(beside, origins)
    count.kinds, count.left_out = dict(notes.kinds), {REASONS[key]: own for key, own in notes.left_out.most_common()}
    count.notes = [*notes.sentences(), *([f"Each line's kind is in {beside}."] if beside and count else [])]
    if not count:
        count.notes.append(why_no_pairs(audit, are_acts, bool(notes.left_out)))
    if are_acts and audit.reading.tools:
        count.notes.append("The logs have acts, so their tool calls made no pairs. Export any chat logs apart.")
    count.masked, count.notice = redaction.masked, redaction.notice()
    return count


def _style_of(earlier: Path) -> Style:
    with suppress(OSError), earlier.open("rb") as file:
        if file.read(len(_SIGNATURES["openai"])) == _SIGNATURES["openai"].encode():
            return "openai"
    return "trl"


def _write_lines(path: PathLike, values: Iterable[object]) -> int:
    return write_file(path, (json.dumps(value, ensure_ascii=False) + "\n" for value in values))
