"""Running a grid of trainings, and reporting on it."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from auditor.core import progress
from auditor.core.cluster import require_cluster
from auditor.core.errors import InputError, blaming, require
from auditor.core.folders import MANIFEST, PathLike, kind_of, read_manifest, write_manifest, writing
from auditor.experiments.grid import Job, plan, read_grid
from auditor.experiments.result import Experiment, gather
from auditor.experiments.running import Outcome, add_to_journal, do_jobs, read_journal
from auditor.experiments.tables import legend, tables
from auditor.reports.curves import write_plots

_KIND, _JOURNAL = "experiment", "journal.jsonl"


def experiment(
    grid: PathLike,
    out: PathLike,
    *,
    domains: Sequence[PathLike] | None = None,
    seeds: int | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    ray: str | None = None,
) -> Experiment:
    """Train every agent of a grid file on each of its domains, noise levels and seeds, and report in the folder `out`.

    The same call goes on from where an earlier one stopped, as does a call with a larger grid; `overwrite` starts anew.
    `domains` and `seeds` replace the file's. `workers` defaults to all cores, and has no effect on the results.
    Given the address of a `ray` cluster, the runs are made there, at most `workers` at a time.
    """
    require_cluster(ray)
    require(workers is None or workers >= 1, f"workers must be at least 1, not {workers}")
    changes = {"domains": list(map(str, domains)) if domains else None, "seeds": seeds}
    chosen = read_grid(Path(grid), {name: value for name, value in changes.items() if value is not None})
    jobs, folder = plan(chosen, grid), Path(out)
    outcomes = _open(folder, jobs, overwrite)
    runs = {job.key for job in jobs if job.agent}
    resumed = len(runs & outcomes.keys())
    progress.report("Training", resumed, len(runs))
    for outcome in do_jobs([job for job in jobs if job.key not in outcomes], workers, ray):
        add_to_journal(folder / _JOURNAL, [outcome])
        outcomes[outcome["key"]] = outcome
        progress.report("Training", len(runs & outcomes.keys()), len(runs))

    progress.report("Writing the report")
    results, references, traces = (gather(jobs, outcomes, table) for table in ("results", "references", "traces"))
    cpu_seconds = sum(outcome["cpu_seconds"] for outcome in outcomes.values())
    found = Experiment(folder, chosen, results, references, traces, len(runs), resumed, cpu_seconds)
    with blaming(folder), TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        add_to_journal(Path(scratch) / _JOURNAL, [outcomes[job.key] for job in jobs])
        _save(found, Path(scratch))
        _move_in(Path(scratch), folder)
    return found


def _open(folder: Path, jobs: list[Job], overwrite: bool) -> dict[str, Outcome]:
    """The outcomes that `folder` holds already."""
    if overwrite or kind_of(folder) != _KIND:
        with writing(folder, _KIND, overwrite) as scratch:
            (scratch / _JOURNAL).touch()
        return {}
    read_manifest(folder, _KIND)
    outcomes = read_journal(folder / _JOURNAL)
    require(
        outcomes.keys() <= {job.key for job in jobs},
        f"{folder}: holds runs that are not in this grid; choose another --out, or replace them with --overwrite",
    )
    return outcomes


def _move_in(scratch: Path, folder: Path) -> None:
    """Replace the earlier report and nothing else. At every moment the manifest lists all that auditor wrote."""
    old, new = set(read_manifest(folder, _KIND)["files"]), {path.name for path in scratch.iterdir()}
    present = {path.name for path in folder.iterdir()}
    for name in sorted((new - old) & present):
        raise InputError(f"{folder}: auditor did not write {name}; move it, and repeat the command")
    for name in (old - new) & present:
        (folder / name).unlink()
    write_manifest(scratch, _KIND)
    for name in (MANIFEST, *new):
        (scratch / name).replace(folder / name)


def _save(found: Experiment, folder: Path) -> None:
    (folder / "grid.json").write_text(found.grid.model_dump_json(indent=1) + "\n", encoding="utf-8")
    for name in ("results", "references", "summary", "comparisons", *["traces"] * bool(found.grid.traced_goals)):
        getattr(found, name).write_parquet(folder / f"{name}.parquet")
    sections = [f"# {found.grid.title or 'Experiment'}\n", f"{legend(found)}\n"]
    sections += [table.markdown() for table in tables(found)]
    sections += [f"![{name.removesuffix('.png')}]({name})\n" for name in write_plots(found, folder)]
    (folder / "report.md").write_text("\n".join(sections), encoding="utf-8")
