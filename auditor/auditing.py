"""Auditing logs."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from auditor.audit.comparison import Difference, difference
from auditor.audit.labels import read_labels
from auditor.audit.planning import Plan, plan_audit
from auditor.audit.result import Audit
from auditor.audit.shard import audit_shard, write_results
from auditor.audit.transcripts import Transcript, transcripts
from auditor.core import progress
from auditor.core.errors import InputError, blaming
from auditor.core.folders import PathLike, require_writable, require_writable_file, write_file, writing
from auditor.domain.domain import DomainLike, chosen_domain
from auditor.logs.opening import LogsLike, as_paths, open_logs
from auditor.logs.reading import ReadingNotes, ReadOptions

_MOST_THREADS = 8


def plan_logs(
    logs: LogsLike, db: PathLike | None, domain: DomainLike | None, reading: ReadOptions | None, scratch: PathLike
) -> tuple[list[Plan], ReadingNotes]:
    """Open logs as every command does: a plan for each shard. Files that aren't in a store go to one in `scratch`."""
    chosen = chosen_domain(db, domain)
    shards, notes = open_logs(as_paths(logs), Path(scratch) / "logs", _passing_over(reading, db, domain))
    return plan_audit(shards, chosen), notes


def _passing_over(reading: ReadOptions | None, *others: object) -> ReadOptions:
    """A command's other files may lie among its logs."""
    reading = reading or ReadOptions()
    return replace(
        reading, not_logs=(*reading.not_logs, *(Path(path) for path in others if isinstance(path, str | Path)))
    )


def _audit(logs: LogsLike, db: PathLike | None, domain: DomainLike | None, reading: ReadOptions | None) -> Audit:
    scratch = TemporaryDirectory(prefix="auditor-")
    plans, notes = plan_logs(logs, db, domain, reading, scratch.name)

    def run(number: int) -> None:
        results = audit_shard(plans[number])
        with blaming(scratch.name, pl.exceptions.PolarsError):
            write_results(results, Path(scratch.name), number)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        for done, _ in enumerate(threads.map(run, range(len(plans))), 1):
            progress.report("Auditing", done, len(plans))
    return Audit(scratch, plans, notes)


def detect(
    logs: LogsLike,
    *,
    db: PathLike | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
    out: PathLike | None = None,
    html: PathLike | None = None,
    by: str | None = None,
    labels: PathLike | None = None,
    overwrite: bool = False,
) -> Audit:
    """Find and explain every run of zero matches in `logs`: files, folders or stores.

    Matches are counted in the table `db` or in `domain`, else in the domain that a store carries, else taken from
    the log. Raises `InputError` if no count is known. The result tables are written to the folder `out`, and a
    report to the file `html`. `by` and `labels` fill in the audit's `slices` and `scores`.
    """
    paths = as_paths(logs)
    html_in_out = html is not None and out is not None and Path(html).resolve().parent == Path(out).resolve()
    if out is not None:
        require_writable(out, "audit", overwrite)
    if html is not None:
        from auditor.reports.page import SIGNATURE, audit_page  # Only the page needs Jinja.

        require_writable_file(html, SIGNATURE, overwrite)
    labelled = None if labels is None else read_labels(Path(labels))
    audit = _audit(paths, db, domain, _passing_over(reading, labels, html))
    source = ", ".join(map(str, paths))
    if not audit.summary.counted_dialogues:
        raise InputError(f"{source}: no match count is known; {_why_nothing_is_counted(audit)}")
    audit.slices = None if by is None else audit.by(by)
    audit.scores = None if labelled is None else audit.score(labelled, labels)
    if out is not None:
        with writing(out, "audit", overwrite) as folder:
            audit.write_tables(folder)
            if html and html_in_out:
                write_file(folder / Path(html).name, [audit_page(audit, source)])
    if html and not html_in_out:
        write_file(html, [audit_page(audit, source)])
    return audit


def _why_nothing_is_counted(audit: Audit) -> str:
    plan, tools = audit.plans[0], audit.reading.other_tools
    if tools and not audit.reading.search_tools:
        return f"no tool was taken for a search ({', '.join(tools[:10])}); name one with --search-tool TOOL[=PATH]"
    if plan.domain is None:
        return "give --db TABLE or --domain DOMAIN, with slot values in the log, or log `matches`"
    if not any(plan.tables.values()):
        named = ", ".join(sorted(filter(None, plan.tables))) or "none"
        return f"the log's domains ({named}) name none of the tables ({', '.join(plan.domain.tables)})"
    return f"no turn gives a value (`inform` or `state`) for a slot of {plan.domain.name}"


def show(
    logs: LogsLike,
    dialogue_id: str,
    *,
    db: PathLike | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
) -> Transcript:
    """One dialogue, with its matches at each turn and its findings explained. Only that dialogue is audited."""
    with TemporaryDirectory(prefix="auditor-") as scratch:
        plans, _ = plan_logs(logs, db, domain, reading, scratch)
        plan = find_dialogue(plans, dialogue_id)
        return transcripts(plan.read_dialogues(), plan.read_turns(), audit_shard(plan))[0]


def find_dialogue(plans: list[Plan], dialogue_id: str) -> Plan:
    """The plan for that dialogue alone."""
    namesakes = []
    for plan in plans:
        heads = plan.read_dialogues("goal", "attributes")
        for key in heads.filter(dialogue_id=dialogue_id)["dialogue"]:
            return replace(plan, only=key)
        if dialogue_id in plan.repeated_ids:
            namesakes += heads.filter(own_id=dialogue_id)["dialogue_id"].head(5).to_list()
    if namesakes:
        raise InputError(f"{dialogue_id}: several dialogues have this id; choose from {', '.join(namesakes[:5])}")
    example = plans[0].read_dialogues("goal", "attributes")["dialogue_id"][0]
    raise InputError(f"{dialogue_id}: no such dialogue in the logs, whose first is {example}")


def diff(
    before: LogsLike,
    after: LogsLike,
    *,
    db: PathLike | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
) -> Difference:
    """How the dead-end rate, success, and each cause and signal changed, with 95% intervals."""
    return difference(*(detect(logs, db=db, domain=domain, reading=reading).summary for logs in (before, after)))


def sql(
    logs: LogsLike,
    query: str,
    *,
    db: PathLike | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
) -> pl.DataFrame:
    """Run DuckDB SQL over the logs and their audit; see `Audit.query`."""
    return _audit(logs, db, domain, reading).query(query)
