"""Auditing logs: all of them, two sets, one dialogue, or by SQL."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import polars as pl

from auditor.audit.planning import plan_audit
from auditor.audit.results.checks import read_checks
from auditor.audit.results.comparison import Difference, difference
from auditor.audit.results.finished import Audit
from auditor.audit.results.labels import read_labels
from auditor.audit.results.transcripts import Transcript, transcripts
from auditor.audit.shard import audit_shard, result_files
from auditor.core import progress
from auditor.core.cluster import on_cluster, require_cluster
from auditor.core.errors import InputError, blaming, require
from auditor.core.folders import PathLike, require_writable, require_writable_file, write_file, writing
from auditor.core.processes import on_threads
from auditor.core.scratch import TEMPORARY, Scratch
from auditor.domain.choosing import Tables
from auditor.domain.domain import DomainLike
from auditor.logs.discovery import LogsLike, as_paths
from auditor.logs.portions import find_dialogue, open_portions
from auditor.logs.read_options import ReadOptions, passing_over


def _audit(
    logs: LogsLike,
    db: Tables | None,
    domain: DomainLike | None,
    reading: ReadOptions | None,
    by_turn: bool = True,
    ray: str | None = None,
) -> Audit:
    scratch = Scratch()
    portions, notes = open_portions(logs, db, domain, reading, scratch.name)
    plans = plan_audit(portions, notes, reading.replies if reading else None)
    run, numbers = partial(result_files, plans, by_turn), range(len(plans))
    stores = sorted({plan.shard.store for plan in plans})
    stamps = [plan.shard.stamp() for plan in plans]
    progress.report("Auditing", 0, len(plans))
    with closing(on_threads(run, numbers) if ray is None else on_cluster(ray, run, numbers, stores)) as finished:
        for done, files in enumerate(finished, 1):
            with blaming(TEMPORARY):
                for name, content in files.items():
                    Path(scratch.name, name).write_bytes(content)
            progress.report("Auditing", done, len(plans))
    for plan, stamp in zip(plans, stamps, strict=True):
        require(plan.shard.stamp() == stamp, f"{plan.shard.store}: it was replaced during the audit; run it again")
    audit = Audit(scratch, plans, notes, by_turn)

    def write_experiences(folder: Path) -> list[Path]:
        from auditor.experiences.tabulating import experience_files  # Only this view needs the simulators.

        return experience_files(plans, notes, reading, folder)

    audit.more_views["experiences"] = write_experiences
    return audit


def detect(
    logs: LogsLike,
    *,
    db: Tables | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
    out: PathLike | None = None,
    html: PathLike | None = None,
    by: str | None = None,
    labels: PathLike | None = None,
    checks: PathLike | Sequence[PathLike] = (),
    by_turn: bool = True,
    raw: bool = False,
    overwrite: bool = False,
    ray: str | None = None,
) -> Audit:
    """Find and explain every run of zero matches in `logs`: files, folders or stores.

    Matches are counted in the table `db` or in `domain`, else in the domain that a store carries, else taken from
    the log; a search's own count always stands. `db` may map tools to tables. Raises `InputError` if there is neither
    a count nor a tool call. The result tables are written to the folder `out`, and a report to the file `html`.
    `by` and `labels` fill in the audit's `slices` and `scores`. Each of `checks` is a SQL file that becomes a signal.
    Given the address of a `ray` cluster, shards are audited there. Without `by_turn`, the two largest tables, `turns`
    and `signals`, are made only for `out`, `html` and `checks`. The report masks private data, unless it is `raw`.
    """
    require_cluster(ray)
    paths = as_paths(logs)
    html_in_out = html is not None and out is not None and Path(html).resolve().parent == Path(out).resolve()
    if out is not None:
        require_writable(out, "audit", overwrite)
    if html is not None:
        # Only the page needs Jinja and the rules for private data.
        from auditor.core.redaction import Redaction
        from auditor.reports.page import SIGNATURE, audit_page

        require_writable_file(html, SIGNATURE, overwrite)
    labelled = None if labels is None else read_labels(Path(labels))
    own_checks = read_checks(checks)
    by_turn = by_turn or out is not None or html is not None or bool(own_checks)
    reading = passing_over(reading, labels, html, *(check.path for check in own_checks))
    audit = _audit(paths, db, domain, reading, by_turn, ray)
    for check in own_checks:
        audit.add_check(check)
    source = ", ".join(map(str, paths))
    if not (audit.summary.counted_dialogues or audit.reading.tools or audit.plans[0].text_sources):
        raise InputError(f"{source}: no match count is known; {_why_nothing_is_counted(audit)}")
    audit.slices = None if by is None else audit.by(by)
    audit.scores = None if labelled is None else audit.score(labelled, labels)
    if out is not None:
        with writing(out, "audit", overwrite) as folder:
            audit.write_tables(folder)
            if html and html_in_out:
                write_file(folder / Path(html).name, [audit_page(audit, source, Redaction(raw))])
    if html and not html_in_out:
        write_file(html, [audit_page(audit, source, Redaction(raw))])
    return audit


def _why_nothing_is_counted(audit: Audit) -> str:
    plan = audit.plans[0]
    if plan.domain is None:
        return "give --db TABLE or --domain DOMAIN, with slot values in the log, or log `matches`"
    if not any(binding.table for binding in plan.bindings.states.values()):
        named = ", ".join(sorted(filter(None, plan.bindings.states))) or "none"
        return f"the log's domains ({named}) name none of the tables ({', '.join(plan.domain.tables)})"
    unreadable = audit.query("SELECT slot, value FROM coverage WHERE treatment = 'unreadable' LIMIT 1")
    for slot, value in unreadable.iter_rows():
        return f"values such as {slot}={value[:60]} can't be compared with the table; see `auditor domain check`"
    return f"no turn gives a value (`inform` or `state`) for a slot of {plan.domain.name}"


def diff(
    before: LogsLike,
    after: LogsLike,
    *,
    db: Tables | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
    checks: PathLike | Sequence[PathLike] = (),
) -> Difference:
    """How the dead-end rate, success, and each cause, signal, check and tool error changed, with 95% intervals."""
    audit = partial(detect, db=db, domain=domain, reading=reading, checks=checks, by_turn=False)
    return difference(audit(before), audit(after))


def sql(
    logs: LogsLike,
    query: str,
    *,
    db: Tables | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
) -> pl.DataFrame:
    """Run DuckDB SQL over the logs and their audit; see `Audit.query`."""
    audit = _audit(logs, db, domain, reading)
    progress.report("Running the query")
    return audit.query(query)


def show(
    logs: LogsLike,
    dialogue_id: str,
    *,
    db: Tables | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
    most_turns: int | None = None,
) -> Transcript:
    """One dialogue, with its matches at each turn and its findings explained. Only that dialogue is audited.

    Of a dialogue longer than `most_turns`, that many are given, around its dead-ends, or else its first finding.
    """
    require(most_turns is None or most_turns >= 1, f"most_turns must be at least 1, not {most_turns}")
    with Scratch() as scratch:
        plans = plan_audit(*open_portions(logs, db, domain, reading, scratch), reading.replies if reading else None)
        plan = find_dialogue(plans, dialogue_id)
        progress.report("Auditing")
        return transcripts(plan.read_dialogues(), plan.read_turns(), audit_shard(plan), most_turns)[0]
