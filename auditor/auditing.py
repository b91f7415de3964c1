"""Auditing logs."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from auditor.audit.planning import Plan, plan_audit
from auditor.audit.result import Audit
from auditor.audit.shard import audit_shard, write_results
from auditor.core import progress
from auditor.core.errors import InputError
from auditor.core.folders import PathLike, require_writable, writing
from auditor.domain.domain import DomainLike, chosen_domain
from auditor.logs.opening import LogsLike, as_paths, open_logs
from auditor.logs.reading import ReadOptions

_MOST_THREADS = 8


def detect(
    logs: LogsLike,
    *,
    db: PathLike | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Audit:
    """Find every run of zero matches in `logs`: files, folders or stores.

    Matches are counted in the table `db` or in `domain`, else in the domain that a store carries, else taken from
    the log. With `out`, the result tables are written there. Raises `InputError` if no count is known.
    """
    if out is not None:
        require_writable(out, "audit", overwrite)
    paths = as_paths(logs)
    chosen = chosen_domain(db, domain)
    scratch = TemporaryDirectory(prefix="auditor-")
    reading = reading or ReadOptions()
    tables = [Path(path) for path in (db, domain) if isinstance(path, str | Path)]
    shards, notes = open_logs(
        paths, Path(scratch.name) / "logs", replace(reading, not_logs=(*reading.not_logs, *tables))
    )
    plans = plan_audit(shards, chosen)

    def run(number: int) -> None:
        write_results(audit_shard(plans[number]), Path(scratch.name), number)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        for done, _ in enumerate(threads.map(run, range(len(plans))), 1):
            progress.report("Auditing", done, len(plans))
    audit = Audit(scratch, notes)
    if not audit.summary.counted_dialogues:
        raise InputError(f"{', '.join(map(str, paths))}: no match count is known; {_why_nothing_is_counted(plans[0])}")
    if out is not None:
        with writing(out, "audit", overwrite) as folder:
            audit.write_tables(folder)
    return audit


def _why_nothing_is_counted(plan: Plan) -> str:
    if plan.domain is None:
        return "give --db TABLE or --domain DOMAIN, with slot values in the log, or log `matches`"
    if not any(plan.tables.values()):
        named = ", ".join(sorted(filter(None, plan.tables))) or "none"
        return f"the log's domains ({named}) name none of the tables ({', '.join(plan.domain.tables)})"
    return f"no turn gives a value (`inform` or `state`) for a slot of {plan.domain.name}"
