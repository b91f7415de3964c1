"""A grid file, and the runs that it stands for."""

import hashlib
import itertools
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, model_validator

from auditor.core.errors import InputError, blaming, require
from auditor.core.settings import Settings
from auditor.domain.domain import DEFAULT_DOMAIN, Domain, load_domain
from auditor.experiences.plugins import find_plugin
from auditor.experiences.rescues import RESCUES
from auditor.experiences.treatments import TREATMENTS
from auditor.learning.config import TrainingConfig, resolve_config
from auditor.simulation.kinds import make_simulator

MOST_RUNS = 100_000
SCRIPT, CEILING = "script", "ceiling"
BASELINES = ("entropy", "offer")
"""The scripts of flexible users."""
REFERENCES = (SCRIPT, "rule", *BASELINES, CEILING)
"""Rows of the tables, beside the agents."""
_AXES = ("agent", "noise", "seed")


class Published(Settings):
    """A paper's figures for one domain and noise, by agent."""

    domain: str
    noise: float = 0.0
    success: dict[str, list[float]] = Field({}, description="One for each of report_epochs.")
    dead_end_share: dict[str, float] = Field({}, description="Of failed dialogues.")


class Grid(Settings):
    title: str | None = None
    agents: list[str] = Field(min_length=1, description="Presets, or names of `custom`. The first is the baseline.")
    domains: list[str] = Field([DEFAULT_DOMAIN], min_length=1)
    noise: list[float] = Field([0.0], min_length=1)
    seeds: int = Field(10, ge=1, description="How many.")
    first_seed: int = Field(0, ge=0)
    report_epochs: list[Annotated[int, Field(ge=0)]] = Field([], description="The tables' columns. Default: the last.")
    traced_goals: int = Field(0, ge=0, le=12, description="Goals for which to plot the final policies' matches.")
    settings: dict[str, Any] = Field({}, description="For every run, as in `train --set`.")
    custom: dict[str, dict[str, Any]] = Field({}, description="More agents: a preset as `agent`, and settings.")
    variants: dict[str, dict[str, Any]] = Field({}, description="One more axis: named settings for every agent.")
    published: list[Published] = Field([])

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for axis in ("agents", "domains", "noise", "report_epochs"):
            if len(set(values := getattr(self, axis))) < len(values):
                raise ValueError(f"{axis} lists something twice")
        if taken := sorted(set(self.agents) & set(REFERENCES)):
            raise ValueError(f"agents: every table has a row called {taken[0]} already")
        if unused := sorted(set(self.custom) - set(self.agents)):
            raise ValueError(f"custom.{unused[0]} is not listed in agents")
        if any(len(row) != len(self.report_epochs) for paper in self.published for row in paper.success.values()):
            raise ValueError("published.success needs one figure for each of report_epochs")
        runs = len(self.agents) * len(self.domains) * len(self.noise) * max(len(self.variants), 1) * self.seeds
        if runs > MOST_RUNS:
            raise ValueError(f"that is {runs:,} runs; a grid takes {MOST_RUNS:,}")
        return self


def read_grid(path: Path, changes: Mapping[str, object]) -> Grid:
    with blaming(path, tomllib.TOMLDecodeError, expected="valid TOML"):
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    require(values, f"{path}: the file is empty")
    return Grid.parse(values | dict(changes), path)


class GridDomain(NamedTuple):
    domain: Domain
    digest: str
    """Of its contents, and its simulator's version."""


class Job(NamedTuple):
    """One run, or one measurement of the reference policies."""

    source: GridDomain
    noise: float
    variant: str
    agent: str | None
    """None for the reference policies."""
    config: TrainingConfig
    traced_goals: int

    @property
    def key(self) -> str:
        """Of everything that the result depends on, so a finished job is reused only for the very same one."""
        config = self.config
        needs = config.model_dump_json() if self.agent else (config.seed, config.evaluation_dialogues)
        facts = (self.source.digest, self.noise, self.variant, self.agent, needs, self.traced_goals)
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]


def plan(grid: Grid, origin: object) -> list[Job]:
    """Every job, checked, so that a mistake shows before any has run. Each seed is done before the next begins."""
    sources = [_source(name) for name in grid.domains]
    names = [source.domain.name for source in sources]
    require(len(set(names)) == len(names), f"{origin}: two domains have the same name; change one's domain.toml")
    try:
        cells = [list(_cells(grid, source.domain)) for source in sources]
    except InputError as error:
        raise InputError(f"{origin}: {error}") from error
    return [
        Job(source, config.noise, variant, agent, config.model_copy(update={"seed": seed}), grid.traced_goals)
        for seed in range(grid.first_seed, grid.first_seed + grid.seeds)
        for source, of_source in zip(sources, cells, strict=True)
        for variant, agent, config in of_source
    ]


def _cells(grid: Grid, domain: Domain) -> Iterator[tuple[str, str | None, TrainingConfig]]:
    for noise in grid.noise:
        for (variant, changes), agent in itertools.product((grid.variants or {"": {}}).items(), grid.agents):
            own = dict(grid.custom.get(agent, {}))
            preset = own.pop("agent", agent)
            settings = _dotted(grid.settings) | _dotted(own) | _dotted(changes)
            for axis in _AXES:
                require(axis not in settings, f"settings: {axis} is an axis of the grid, not a setting")
            settings |= {"noise": noise, "seed": grid.first_seed + grid.seeds - 1}
            config = resolve_config(str(preset), settings, domain)
            _check(config, grid.report_epochs)
            yield variant, agent, config
        yield "", None, config


def _check(config: TrainingConfig, report_epochs: list[int]) -> None:
    require(config.offline is None, "settings: offline.* has no effect in a grid, which trains online")
    if config.rescue:
        find_plugin("rescue", config.rescue, RESCUES)
    if config.treatment:
        find_plugin("treatment", config.treatment, TREATMENTS)
    for epoch in report_epochs:
        require(
            epoch == config.epochs or (epoch < config.epochs and epoch % config.evaluate_every == 0),
            f"report_epochs: {epoch} is not evaluated, with epochs = {config.epochs} and "
            f"evaluate_every = {config.evaluate_every}",
        )


def _dotted(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads `dqn.double = true` as nested tables."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _source(name: str) -> GridDomain:
    domain = load_domain(name)
    digest = f"{domain.digest} {make_simulator(domain).version}"
    # A copy without the matcher that checking it has built, which is large to send to a worker.
    return GridDomain(replace(domain), digest)
