"""A run's folder: the resolved configuration, its domain, metrics as Parquet, weights as safetensors."""

import itertools
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

import polars as pl
import safetensors.numpy
from safetensors import SafetensorError

from auditor.core.errors import blaming, require
from auditor.core.folders import PathLike, read_json, read_manifest, writing
from auditor.core.frames import read_parquet
from auditor.core.kernels import Floats
from auditor.core.settings import Settings
from auditor.domain.domain import Domain, DomainLike, load_domain
from auditor.learning.agent import Agent
from auditor.learning.config import TrainingConfig
from auditor.learning.online import CurvePoint
from auditor.learning.parts import Problem
from auditor.simulation.kinds import make_simulator
from auditor.simulation.simulator import Simulator

_CONFIG, _DOMAIN, _METRICS, _WEIGHTS = "config.json", "domain", "metrics.parquet", "weights.safetensors"


class RunRecord(Settings):
    """What config.json holds."""

    training: TrainingConfig
    auditor: str
    simulator: str
    actions: list[str]
    features: list[str]


@dataclass(frozen=True, eq=False)
class Run:
    """A trained policy, and how it was made."""

    folder: Path
    record: RunRecord
    domain: Domain
    metrics: pl.DataFrame
    """The learning curve: a row for each evaluation, the last being the saved policy's."""
    agent: Agent

    @property
    def config(self) -> TrainingConfig:
        return self.record.training

    def policy(self, features: Floats) -> Floats:
        """Scores [dialogue, action] for features [dialogue, feature]."""
        with self.agent.one_thread():
            return self.agent.scores(features)

    def simulator(self, domain: DomainLike | None = None, noise: float | None = None) -> Simulator:
        """The one that the policy was trained in, or one of another domain with the same actions and features."""
        simulator = make_simulator(load_domain(domain or self.domain), self.config.noise if noise is None else noise)
        self.require_fit(simulator)
        return simulator

    def require_fit(self, simulator: Simulator) -> None:
        require(
            (simulator.version, simulator.actions, simulator.features)
            == (self.record.simulator, self.record.actions, self.record.features),
            f"{self.folder}: its policy was trained with other actions or features than {simulator.domain.name} has",
        )


def curve_frame(curve: list[CurvePoint]) -> pl.DataFrame:
    return pl.DataFrame([asdict(point) for point in curve]).unnest("performance")


def save_run(
    out: PathLike | None,
    overwrite: bool,
    config: TrainingConfig,
    simulator: Simulator,
    metrics: pl.DataFrame,
    agent: Agent,
) -> Run:
    """In `out`, or else in a new folder under runs/."""
    record = RunRecord(
        training=config,
        auditor=version("deadend-auditor"),
        simulator=simulator.version,
        actions=simulator.actions,
        features=simulator.features,
    )
    out = _unused_folder(f"{config.agent}-{simulator.domain.name}") if out is None else out
    with writing(out, "run", overwrite) as folder:
        (folder / _CONFIG).write_text(record.model_dump_json(indent=1) + "\n", encoding="utf-8")
        simulator.domain.save(folder / _DOMAIN)
        metrics.write_parquet(folder / _METRICS)
        (folder / _WEIGHTS).write_bytes(safetensors.numpy.save(agent.weights()))
    return load_run(out)


def _unused_folder(name: str) -> Path:
    """Made here, so that two runs that end together can't choose the same one."""
    safe_name = re.sub(r"[^\w-]+", "-", name)
    for number in itertools.count(1):
        folder = Path("runs") / f"{safe_name}-{number}"
        with blaming(folder), suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


def load_run(run: PathLike | Run) -> Run:
    """Open a run's folder. Nothing in it is executed."""
    if isinstance(run, Run):
        return run
    folder = Path(run)
    read_manifest(folder, "run")
    record = RunRecord.parse(read_json(folder / _CONFIG), folder / _CONFIG)
    domain = load_domain(folder / _DOMAIN)
    agent = Agent(Problem(domain, record.features, record.actions), record.training)
    with blaming(folder / _WEIGHTS, SafetensorError, ValueError, KeyError, RuntimeError, expected="this run's weights"):
        agent.load(safetensors.numpy.load((folder / _WEIGHTS).read_bytes()))
    return Run(folder, record, domain, read_parquet(folder / _METRICS), agent)
