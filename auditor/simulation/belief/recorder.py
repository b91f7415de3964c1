"""Belief-state dialogues as rows of the stored tables.

A user's row holds what the assistant made of the utterance: the top hypothesis, and as its state the accepted values.
Where that hypothesis is wrong, `text` gives what was really said. The system's rows change no constraint.
"""

import numpy as np
import polars as pl

from auditor.core.frames import grouped
from auditor.core.kernels import Flags, Floats, Int64s
from auditor.domain.domain import Domain
from auditor.simulation.belief import layout
from auditor.simulation.belief.layout import ACT, INFORMS, NOTHING, REQUESTS, VALUES, members
from auditor.simulation.belief.task import CompiledTask
from auditor.simulation.state import MATCHES, TURN, UTTERANCES, States


class Wording:
    """The text of everything that can be logged, as {slot, value} pairs: the vocabularies, then the table's cells."""

    def __init__(self, task: CompiledTask, domain: Domain) -> None:
        table = domain.tables[domain.table().name]
        words = [pl.Series(words, dtype=pl.String) for words in task.vocabularies]
        self.first_cell = sum(map(len, words))
        named = [
            *zip(task.slots, words, strict=False),
            *zip(task.slots, map(table.get_column, task.columns), strict=True),
        ]
        frames = [values.to_frame("value").select(pl.lit(slot).alias("slot"), "value") for slot, values in named]
        self.pairs = pl.concat(frames, rechunk=True).to_struct()
        self.slots = pl.Series(task.slots)
        self.system_acts = pl.Series([*layout.SLOT_ACTIONS * task.constraints, *layout.GENERAL_ACTIONS])

    def values(self, numbers: Int64s, present: Flags) -> pl.Series:
        return grouped(self.pairs.gather(numbers[present]), present.sum(axis=1))

    def slot_lists(self, masks: Int64s) -> pl.Series:
        present = members(masks, len(self.slots))
        return grouped(self.slots.gather(np.nonzero(present)[1]), present.sum(axis=1))


class BeliefRecorder:
    def __init__(self, task: CompiledTask, wording: Wording) -> None:
        self._task, self._wording = task.arrays, wording
        self._frames: list[pl.DataFrame] = []

    def note(self, states: States, rows: Int64s, rewards: Floats | None) -> None:
        if rewards is not None:
            self._frames.append(self._system_turns(states[rows], rows, rewards))
            rows = rows[states[rows, UTTERANCES] > 2 * states[rows, TURN]]
        self._frames.append(self._user_turns(states[rows], rows))

    def _system_turns(self, states: States, rows: Int64s, rewards: Floats) -> pl.DataFrame:
        task, wording = self._task, self._wording
        act, slots = states[:, layout.SYSTEM_ACT], states[:, layout.SYSTEM_SLOTS]
        cells = wording.first_cell + np.arange(task.slot_count) * task.table_rows + states[:, [layout.SYSTEM_ROW]]
        claimed = np.full_like(cells, NOTHING)
        claimed[:, : task.constraints + 1] = states[:, task.at.system_values : task.at.offers]
        told = np.where((act == layout.OFFER)[:, None], cells, claimed)
        present = members(np.where(act == layout.ASK, 0, slots), task.slot_count)
        second = states[:, layout.SECOND_CHOICE]
        remarks = pl.Series([None, "Nothing matches.", "Nothing else matches."], dtype=pl.String)
        return pl.DataFrame(
            {
                "dialogue": rows,
                "turn": 2 * states[:, TURN] - 1,
                "act": wording.system_acts.gather(states[:, layout.ACTION]),
                "text": remarks.gather((act == layout.NO_MATCH) + 2 * (act == layout.NO_MORE)),
                "inform": wording.values(np.c_[told, second], np.c_[present, act == layout.CHOICE]),
                "request": wording.slot_lists(np.where(act == layout.ASK, slots, 0)),
                "reward": rewards,
            }
        ).with_columns(speaker=pl.lit("system"), effect=pl.lit("none"))

    def _user_turns(self, states: States, rows: Int64s) -> pl.DataFrame:
        task, at = self._task, self._task.at
        heard, said = states[:, at.heard : at.said], states[:, at.said : at.goal]
        misheard = np.flatnonzero(np.delete(heard != said, layout.ELLIPTICAL, axis=1).any(axis=1))
        pair = pl.format("{}={}", pl.element().struct["slot"], pl.element().struct["value"])
        items = pl.concat_list(pl.col("inform").list.eval(pair), "request").list.join(", ")
        truths = self._utterances(said[misheard]).select(pl.format("(misheard) {}({})", "act", items)).to_series()
        accepted = states[:, at.accepted : at.summaries]
        searching = ((accepted != NOTHING) & (task.meanings[accepted] != NOTHING)).any(axis=1)
        return self._utterances(heard).with_columns(
            dialogue=rows,
            turn=2 * states[:, TURN],
            text=pl.repeat(None, len(rows), dtype=pl.String, eager=True).scatter(misheard, truths),
            state=self._wording.values(accepted, accepted != NOTHING),
            matches=pl.Series(np.where(searching, states[:, MATCHES], NOTHING)).replace(NOTHING, None),
            speaker=pl.lit("user"),
            effect=pl.lit("replace"),
        )

    def _utterances(self, utterances: Int64s) -> pl.DataFrame:
        present = members(utterances[:, INFORMS], self._task.constraints + 1)
        return pl.DataFrame(
            {
                "act": pl.Series(layout.USER_ACTS).gather(utterances[:, ACT]),
                "inform": self._wording.values(utterances[:, VALUES:], present),
                "request": self._wording.slot_lists(utterances[:, REQUESTS]),
            }
        )

    def turns(self) -> pl.DataFrame:
        return pl.concat(self._frames, how="diagonal").sort("dialogue", "turn").with_columns(part=0)

    def goals(self, states: States) -> pl.Series:
        """As they stood at the end, which is what success is judged by."""
        task = self._task
        values = states[:, task.at.goal : task.at.agenda]
        constraints = self._wording.values(values, values != task.slots[:-1, layout.FIRST_VALUE])
        lists = pl.DataFrame(
            {"constraints": constraints, "requests": self._wording.slot_lists(states[:, layout.WANTED])}
        )
        item, unset = pl.element(), pl.lit(None, pl.String)
        wants = pl.struct(domain=unset, kind=pl.lit("constraint"), slot=item.struct["slot"], value=item.struct["value"])
        asks = pl.struct(domain=unset, kind=pl.lit("request"), slot=item, value=unset)
        goal = pl.concat_list(pl.col("constraints").list.eval(wants), pl.col("requests").list.eval(asks))
        return lists.select(goal=goal).to_series()
