"""What counting can't see: risk, repairs, and what a trained mask blocks."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from auditor.api.audits import detect
from auditor.api.exports import open_source
from auditor.core import progress
from auditor.core.errors import require
from auditor.core.folders import PathLike, require_writable, writing
from auditor.core.frames import grouped, looked_up
from auditor.core.scratch import Scratch
from auditor.domain.domain import DomainLike
from auditor.experiences.actions import slot_filling_config
from auditor.experiences.seen_features import features_by_turn
from auditor.experiences.source import LogSource
from auditor.experiences.uptake import Uptake
from auditor.learning.agents.blocked_actions import BlockedAction, blocked_actions
from auditor.learning.runs.run import Run, load_run
from auditor.logs.discovery import LogsLike
from auditor.logs.portions import find_dialogue, open_portions
from auditor.logs.read_options import ReadOptions
from auditor.simulation.slot_filling.following import SlotFillingFollower
from auditor.simulation.slot_filling.layout import GOAL, NOTHING
from auditor.simulation.slot_filling.repair import find_ways
from auditor.simulation.state import MATCHES

VERDICTS = ("repairable", "no repair found", "not checked")


@dataclass(frozen=True, eq=False)
class Risk:
    turns: pl.DataFrame
    """Before each system turn: `dialogue_id`, `turn`, `matches`, `risk` of failure, `hope` of success, `success`."""
    dialogues: int
    """Those with a known outcome, whose middle turns the two figures below are from."""
    auroc: float | None
    zero_match_auroc: float | None
    uptake: Uptake

    def sharpest_rises(self, most: int) -> pl.DataFrame:
        """The turns at which risk had just risen most although rows still matched: what counting misses."""
        rises = self.turns.with_columns(rise=pl.col("risk").diff().over("dialogue_id")).filter(pl.col("matches") > 0)
        return rises.drop_nulls("rise").sort("rise", descending=True, maintain_order=True).head(most)


def risk(
    logs: LogsLike,
    *,
    db: PathLike | None = None,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Risk:
    """Learn from the logs' outcomes how likely each state is to fail. No model scores a dialogue that it saw."""
    require(seed >= 0, f"seed must be at least 0, not {seed}")
    if out is not None:
        require_writable(out, "risk", overwrite)
    from auditor.learning.estimates.risk import FOLDS, auroc, fit_risk, risks  # Only this needs torch.
    from auditor.learning.estimates.values import sample_transitions

    frames = []
    with open_source(logs, db, domain, reading) as source:
        data = sample_transitions(source, seed)
        network = fit_risk(data, data.number % FOLDS, len(source.simulator.actions), seed)
        for scripted, (logged, origins, states, before, *_) in source.steps(seed):
            heads = scripted.dialogues.select("number", "dialogue_id", "success")[origins.dialogue]
            failure, rescue = risks(network, logged.features, heads["number"].to_numpy() % FOLDS)
            frames.append(
                heads.with_columns(turn=origins.turn, matches=states[before, MATCHES], risk=failure, hope=rescue)
            )
            progress.report("Scoring the turns", sum(frame.height for frame in frames), source.size.actions)
    scored = pl.concat(frames)
    middles = scored.filter(pl.col("success").is_not_null() & (pl.int_range(pl.len()) == pl.len() // 2).over("number"))
    failed = ~middles["success"].to_numpy().astype(np.bool_)
    turns = scored.select("dialogue_id", "turn", "matches", "risk", "hope", "success")
    if out is not None:
        with writing(out, "risk", overwrite) as folder:
            turns.write_parquet(folder / "risk.parquet")
    zero = (middles["matches"] == 0).cast(pl.Float32).to_numpy()
    ours = auroc(middles["risk"].to_numpy(), failed)
    return Risk(turns, middles.height, ours, auroc(zero, failed), source.uptake)


def check_repairs(
    logs: LogsLike,
    *,
    domain: DomainLike | None = None,
    reading: ReadOptions | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> pl.DataFrame:
    """Each finding with a `verdict`: whether the simulated user could still be satisfied, and by which `actions`.

    The search starts at the system's first turn after the zero. A dialogue without a goal is "not checked".
    """
    if out is not None:
        require_writable(out, "repairs", overwrite)
    audit = detect(logs, domain=domain, reading=reading, by_turn=False)
    source = LogSource(audit.plans, audit.reading, reading)
    require(source.domain.goals, f"{source.domain.name}: searching for repairs needs a domain with simulated users")
    slot_filling_config(source.domain)
    findings = audit.findings.select("dialogue_id", "turn", "status", "cause")
    checked = []
    for scripted, (_, origins, states, before, *_) in source.steps(seed=0):
        ids = scripted.dialogues["dialogue_id"]
        decisions = pl.DataFrame(
            {
                "dialogue_id": ids.gather(origins.dialogue),
                "at": origins.turn,
                "state": before,
            }
        )
        later = findings.join(decisions.filter(states[before, GOAL] != NOTHING), on="dialogue_id")
        # A zero in the last exchange is searched from the dialogue's end, where its time may be up.
        starts = later.group_by("dialogue_id", "turn").agg(
            state=pl.coalesce(pl.col("state").filter(pl.col("at") > pl.col("turn")).min(), pl.col("state").max() + 1)
        )
        assert isinstance(scripted.simulator, SlotFillingFollower)
        ways = find_ways(scripted.simulator.task.arrays, states[starts["state"].to_numpy()])
        lengths = np.count_nonzero(ways != NOTHING, axis=1)
        actions = grouped(looked_up(source.simulator.actions, ways[ways != NOTHING]), lengths)
        checked.append(
            starts.drop("state").with_columns(
                verdict=looked_up(VERDICTS, (lengths == 0).astype(np.int32)), actions=actions
            )
        )
        progress.report("Searching for repairs", sum(frame.height for frame in checked), findings.height)
    verdicts = findings.join(pl.concat(checked), on=["dialogue_id", "turn"], how="left", maintain_order="left")
    verdicts = verdicts.with_columns(pl.col("verdict").fill_null(VERDICTS[-1]))
    if out is not None:
        with writing(out, "repairs", overwrite) as folder:
            verdicts.write_parquet(folder / "repairs.parquet")
    return verdicts


def masked_actions(
    logs: LogsLike, dialogue_id: str, run: PathLike | Run, *, reading: ReadOptions | None = None
) -> dict[int, list[BlockedAction]]:
    """For each system turn of the dialogue, the actions that the run's mask blocks there, and why."""
    loaded = load_run(run)
    with Scratch() as scratch:
        portions, notes = open_portions(logs, None, loaded.domain, reading, scratch)
        features = features_by_turn(find_dialogue(portions, dialogue_id), notes, reading, loaded.config.view)
    return {turn: blocked_actions(loaded, seen) for turn, seen in features.items()}
