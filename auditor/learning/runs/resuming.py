"""A run in the making. Until it is saved, its folder has no manifest, only a hidden folder for its checkpoint."""

import itertools
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
import safetensors.numpy

from auditor.core.errors import InputError, blaming, require
from auditor.core.folders import Claim, PathLike, claiming, kind_of, require_writable, write_file
from auditor.core.manifests import FORMATS, read_json, require_known_format, unfinished_in
from auditor.core.settings import Settings
from auditor.domain.domain import Domain, carried_domain
from auditor.learning.agents.agent import Agent
from auditor.learning.config import TrainingConfig, changed_config, dotted
from auditor.learning.runs.checkpoints import Checkpoints
from auditor.learning.runs.run import Run, RunRecord, load_run, load_weights, save_run
from auditor.logs.read_options import ReadOptions

_RUNS = Path("runs")
_PLAN, _DOMAIN, _START, _STATE = "plan.json", "domain", "start.safetensors", "state.safetensors"
_ANEW = "or start anew with --overwrite and without --resume"


def _hidden(folder: Path) -> Path:
    return unfinished_in(folder, "run")


class LoggedInput(Settings):
    """Where a run's logs are, and how they are read."""

    paths: list[Path]
    reading: ReadOptions


class Intention(Settings):
    """All that is needed to do a run again from its start, with the copies of its domain and first weights."""

    format: int = FORMATS["run"]
    record: RunRecord
    logs: LoggedInput | None = None


def given(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}


@dataclass(frozen=True)
class Request:
    """What a call says of the run that it wants. Resuming takes the rest from the run."""

    agent: str | None
    settings: Mapping[str, object]
    inputs: Mapping[str, str]
    """As in `RunRecord`."""
    logs: LoggedInput | None = None

    def objection(self, record: RunRecord) -> str | None:
        config = record.training
        if self.logs and not config.offline:
            return "it did not learn from logs"
        if self.agent not in (None, config.agent):
            return f"its agent is {config.agent}, not {self.agent}"
        had, wanted = dotted(config), dotted(changed_config(config, self.settings))
        for name in (name for name in wanted if wanted[name] != had.get(name)):
            return f"its {name} is {had.get(name)}, not {wanted[name]}"
        for name in (name for name, digest in self.inputs.items() if digest != record.inputs.get(name)):
            return f"its --{name} was different"
        return None

    def require_same(self, folder: Path, record: RunRecord) -> None:
        objection = self.objection(record)
        require(not objection, f"{folder}: can't resume, as {objection}; repeat its command, {_ANEW}")


@dataclass(frozen=True)
class Unfinished:
    folder: Path
    plan: Intention

    @property
    def record(self) -> RunRecord:
        return self.plan.record

    @property
    def config(self) -> TrainingConfig:
        return self.record.training

    @property
    def domain(self) -> Domain:
        return carried_domain(_hidden(self.folder) / _DOMAIN)


def find_earlier(out: PathLike | None, request: Request, overwrite: bool) -> Unfinished | Run | None:
    """The run to resume: that in `out`, which may have finished, or else the latest under runs/ that fits."""
    if out is None:
        plans = sorted(_RUNS.glob(str(_hidden(Path("*")) / _PLAN)), key=lambda path: path.stat().st_mtime, reverse=True)
        for found in (_unfinished(path.parents[1]) for path in plans):
            same_logs = not request.logs or (found.plan.logs and found.plan.logs.paths == request.logs.paths)
            if same_logs and not request.objection(found.record):
                return _with_plugins_named(found, request)
        return None
    folder = Path(out)
    if (_hidden(folder) / _PLAN).is_file():
        found = _unfinished(folder)
        request.require_same(folder, found.record)
        return _with_plugins_named(found, request)
    if overwrite or kind_of(folder) != "run":
        return None
    run = load_run(folder)
    request.require_same(folder, run.record)
    shutil.rmtree(_hidden(folder), ignore_errors=True)
    return replace(run, resumed=True)


def _unfinished(folder: Path) -> Unfinished:
    path = _hidden(folder) / _PLAN
    values = read_json(path)
    require_known_format(values.get("format") if isinstance(values, dict) else None, "run", path)
    return Unfinished(folder, Intention.parse(values, path))


def _with_plugins_named(found: Unfinished, request: Request) -> Unfinished:
    """A folder must not decide what code is imported."""
    for setting in ("rescue", "treatment"):
        name = getattr(found.config, setting) or ""
        require(
            ":" not in name or setting in request.settings,
            f"{found.folder}: resuming imports {name}; if you trust it, add --set {setting}={name}",
        )
    return found


@dataclass(frozen=True)
class Making:
    folder: Path
    claim: Claim
    record: RunRecord
    domain: Domain
    agent: Agent
    checkpoints: Checkpoints

    def finish(self, metrics: pl.DataFrame) -> Run:
        # Whether to replace an earlier run was settled before training.
        save_run(self.claim, self.record, self.domain, metrics, self.agent)
        (_hidden(self.folder) / _PLAN).unlink(missing_ok=True)
        shutil.rmtree(_hidden(self.folder), ignore_errors=True)
        return replace(load_run(self.folder), resumed=self.checkpoints.resumed)


@contextmanager
def making(
    out: PathLike | None, overwrite: bool, earlier: Unfinished | None, plan: Intention, domain: Domain, agent: Agent
) -> Iterator[Making]:
    """Hold the folder of `earlier`, or `out`, or a new one under runs/, while `agent` trains."""
    record = plan.record
    is_new = not (earlier or (out is not None and Path(out).exists()))
    folder = earlier.folder if earlier else Path(out) if out is not None else _unused_folder(record, domain)
    hidden = _hidden(folder)
    with claiming(folder, wait=False) as claim:
        require_writable(folder, "run", overwrite or earlier is not None)
        try:
            if earlier:
                same = record == earlier.record
                require(same, f"{folder}: can't resume with another version of auditor; use the same, {_ANEW}")
                if "init" in record.inputs:
                    load_weights(agent, hidden / _START)
            else:
                _begin(folder, overwrite, plan, domain, agent)
            yield Making(folder, claim, record, domain, agent, Checkpoints(hidden / _STATE))
        except InputError:
            if not earlier and not (hidden / _STATE).exists():
                shutil.rmtree(hidden, ignore_errors=True)
                if is_new:
                    with suppress(OSError):
                        folder.rmdir()
            raise


def _begin(folder: Path, overwrite: bool, plan: Intention, domain: Domain, agent: Agent) -> None:
    """The plan goes first and comes back last, so it never stands beside another run's files."""
    hidden = _hidden(folder)
    require(
        overwrite or not ((hidden / _PLAN).exists() and (hidden / _STATE).exists()),
        f"{folder}: holds an interrupted run; go on with --resume, or start anew with --overwrite",
    )
    with blaming(folder, pl.exceptions.PolarsError):
        hidden.mkdir(parents=True, exist_ok=True)
        for name in (_PLAN, _STATE):
            (hidden / name).unlink(missing_ok=True)
        shutil.rmtree(hidden / _DOMAIN, ignore_errors=True)
        domain.save(hidden / _DOMAIN)
        if "init" in plan.record.inputs:
            (hidden / _START).write_bytes(safetensors.numpy.save(agent.weights()))
    write_file(hidden / _PLAN, [plan.model_dump_json(indent=1)])


def _unused_folder(record: RunRecord, domain: Domain) -> Path:
    """Made here, so that two runs that start together can't choose the same one."""
    name = re.sub(r"[^\w-]+", "-", f"{record.training.agent}-{domain.name}")
    for number in itertools.count(1):
        folder = _RUNS / f"{name}-{number}"
        with blaming(folder), suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder
