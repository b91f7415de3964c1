"""Giving a domain flexible users, with goals from its table or from logs."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from auditor.core import progress
from auditor.core.errors import blaming, require
from auditor.core.folders import PathLike, require_writable, write_file, writing
from auditor.core.manifests import MANIFEST, manifest_in
from auditor.domain.domain import CONFIG_FILE, GOALS_FILE, Domain, DomainLike, load_domain
from auditor.domain.domain_config import SlotFilling
from auditor.domain.flexible_config import FlexibleUsers
from auditor.domain.goal_making import make_goals
from auditor.domain.holding_out import held_out_wishes, wish_set
from auditor.domain.tallying import rows_meeting
from auditor.domain.writing import with_users
from auditor.logs.discovery import LogsLike
from auditor.logs.read_options import ReadOptions

MOST_GOALS = 100_000
_FROM_A_TABLE, _FROM_LOGS = 2000, 10_000


@dataclass(frozen=True)
class WishedSlot:
    slot: str
    wished: float
    """The share of goals with a wish about it."""
    flexible: float
    """The share of those wishes that would be given up."""
    example: str


@dataclass(frozen=True, eq=False)
class WrittenGoals:
    domain: Domain
    folder: Path
    held_out: int
    unmatched: float
    """The share of goals that no row meets as they stand."""
    slots: list[WishedSlot]
    left_out: dict[str, str]
    """Slots that nobody has a wish about, and why."""
    notes: list[str]


def write_goals(
    domain: DomainLike,
    *,
    logs: LogsLike | None = None,
    reading: ReadOptions | None = None,
    table: str | None = None,
    count: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> WrittenGoals:
    """Write goals into the folder `domain` and turn flexible users on; or leave it alone, and write the copy `out`.

    The goals are made up from the table, or taken from at most `count` dialogues of `logs`. A domain of several tables
    needs the name of one `table`, and `out`. Goals or users that the domain has already are replaced only with
    `overwrite`.
    """
    require(seed >= 0, f"seed must be at least 0, not {seed}")
    require(count is None or 1 <= count <= MOST_GOALS, f"count must be from 1 to {MOST_GOALS:,}, not {count}")
    source = load_domain(domain)
    folder = _own_folder(domain, source, overwrite) if out is None else Path(out)
    if out is not None:
        require_writable(out, "domain", overwrite)
    bare = _without_goals(source, table)
    progress.report("Making goals")
    if logs is None:
        made = make_goals(bare, count or _FROM_A_TABLE, seed)
    else:
        from auditor.api.audits import detect  # Goals from a table don't wait for the audit's imports.
        from auditor.experiences.logged_goals import goals_from

        made = goals_from(detect(logs, domain=bare, reading=reading), bare, count or _FROM_LOGS, seed)
    users, finished = bare.config.simulation, replace(bare, goals=list(made.goals))
    assert isinstance(users, FlexibleUsers)
    if out is None:
        _write_in_place(folder, finished, users)
    else:
        with writing(out, "domain", overwrite) as scratch:
            finished.save(scratch)
    held_out = held_out_wishes(made.goals, users.held_out)
    unmatched = rows_meeting(bare.matcher, bare.table(), (goal.constraints for goal in made.goals)) == 0
    held = sum(wish_set(goal.constraints) in held_out for goal in made.goals)
    written = load_domain(folder)
    return WrittenGoals(written, folder, held, float(np.mean(unmatched)), _slots(written), made.left_out, made.notes)


def _own_folder(given: DomainLike, domain: Domain, overwrite: bool) -> Path:
    path = Path("" if isinstance(given, Domain) else given)
    folder, copy = path.parent if path.name == CONFIG_FILE else path, "write a copy with --out"
    is_there = not isinstance(given, Domain) and (folder / CONFIG_FILE).is_file()
    require(is_there, f"{domain.name}: the domain has no folder of its own to write to; {copy}")
    around = manifest_in(folder.resolve().parent)
    is_carried = around is not None and folder.resolve().name in around.entries
    require(not is_carried, f"{folder}: it records what a run or logs were made with; {copy}")
    require(len(domain.tables) == 1, f"{folder}: it has several tables; name one with --table, and {copy}")
    has_users = domain.goals or (domain.config.simulation != SlotFilling() and not domain.has_flexible_users)
    require(
        overwrite or not (has_users or (folder / GOALS_FILE).exists()),
        f"{folder}: it has goals or simulated users already; replace them with --overwrite, or {copy}",
    )
    named = [own.file for own in domain.config.tables.values()]
    require(GOALS_FILE not in (Path(file).name for file in named), f"{folder}: its table is {GOALS_FILE}; {copy}")
    return folder


def _without_goals(domain: Domain, table: str | None) -> Domain:
    """Of that table alone, with flexible users. Settings that such users have already are kept."""
    name, config = domain.table(table).name, domain.config
    changes: dict[str, object] = {"tables": {name: config.tables[name]}, "goals": None}
    changes |= {} if domain.has_flexible_users else {"simulation": FlexibleUsers()}
    changes |= {"name": name} if len(domain.tables) > 1 else {}
    noise_values = domain.noise_values if domain.has_flexible_users else None
    return Domain(config.model_copy(update=changes), {name: domain.tables[name]}, [], noise_values)


def _write_in_place(folder: Path, domain: Domain, users: FlexibleUsers) -> None:
    with blaming(folder / CONFIG_FILE):
        toml = with_users((folder / CONFIG_FILE).read_text(encoding="utf-8-sig"), GOALS_FILE, users)
    write_file(folder / GOALS_FILE, [domain.goal_lines()])
    write_file(folder / CONFIG_FILE, [toml])
    if manifest := manifest_in(folder):
        write_file(folder / MANIFEST, [manifest._replace(files=sorted({*manifest.files, GOALS_FILE})).as_json()])


def _slots(domain: Domain) -> list[WishedSlot]:
    goals = domain.flexible_goals
    wishes = Counter(wish for goal in goals for wish in goal.constraints.items())
    wished = Counter(slot for slot, _ in wishes.elements())
    flexible = Counter(slot for goal in goals for slot in goal.flexible)
    commonest = dict(wish for wish, _ in reversed(wishes.most_common()))
    return [
        WishedSlot(slot, count / len(goals), flexible[slot] / count, commonest[slot])
        for slot, count in wished.most_common()
    ]
