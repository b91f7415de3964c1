"""Running the jobs of a reading in order: in this process, or for a large one on every core."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from functools import partial
from multiprocessing import current_process
from typing import Any

from auditor.core.files import Source
from auditor.core.processes import end_with
from auditor.logs.readers import readers

_LEAST_BYTES_FOR_WORKERS = 96 << 20
"""A smaller job gains less than it takes to start them."""
_USUAL_EXPANSION = 10
_MOST_WORKERS = 8

Runner = Callable[[Iterator[Any]], Iterator[Any]]
"""Calls each job and gives its result. Whatever is no job only waits its turn."""


@contextmanager
def runner_for(sources: list[Source]) -> Iterator[Runner]:
    if not _is_worth_workers(sources):
        yield lambda jobs: (job() if callable(job) else job for job in jobs)
        return
    # Unlike the standard pool, loky doesn't run the user's script again in each worker.
    from joblib.externals import loky

    settings = worker_settings()
    with loky.ProcessPoolExecutor(**settings) as workers:
        yield partial(_on_workers, workers, 4 * settings["max_workers"])


def may_start_workers() -> bool:
    return (os.cpu_count() or 1) > 1 and not current_process().daemon


def worker_settings() -> dict[str, Any]:
    """For loky: a process for each core, which uses one thread and ends with this one."""
    from joblib import cpu_count

    return {
        "max_workers": min(cpu_count(), _MOST_WORKERS),
        "initializer": end_with,
        "initargs": (os.getpid(),),
        "env": {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    }


def _is_worth_workers(sources: list[Source]) -> bool:
    unsplit = {kind for reader in readers().values() if reader.batches for kind in reader.kinds if kind}
    paths = {source.path for source in sources if source.named_kind not in unsplit}
    size = sum(path.stat().st_size * (_USUAL_EXPANSION if path.suffix in (".gz", ".zip") else 1) for path in paths)
    return size >= _LEAST_BYTES_FOR_WORKERS and may_start_workers()


def _on_workers(workers: Executor, most_waiting: int, jobs: Iterator[Any]) -> Iterator[Any]:
    waiting: deque[Any] = deque()

    def finished(leaving: int) -> Iterator[Any]:
        while len(waiting) > leaving:
            job = waiting.popleft()
            yield job.result() if isinstance(job, Future) else job

    for job in jobs:
        waiting.append(workers.submit(job) if callable(job) else job)
        yield from finished(leaving=most_waiting if callable(job) else 0)
    yield from finished(leaving=0)
