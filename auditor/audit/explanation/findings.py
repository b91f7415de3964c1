"""The findings table: each run of zeros with its cause, its conflict, its relaxations and its rescue."""

import numpy as np
import polars as pl

from auditor.audit.detection.steps import STATUSES, Detected
from auditor.audit.encoding import SEARCH, SYSTEM, TOOL, USER, GoalMentions
from auditor.audit.explanation.attribution import gather_evidence
from auditor.audit.explanation.blocking import mark_blocking
from auditor.audit.explanation.causes import CAUSES, MISHEARD, NO_VALUE, UNKNOWN_VALUE, VOLUNTEERED, find_causes
from auditor.audit.explanation.questions import Advice
from auditor.audit.explanation.relaxations import find_relaxations, given_up
from auditor.audit.explanation.snapshots import take_snapshots
from auditor.audit.fold import Counted
from auditor.audit.vocabulary import NO_TABLE, NOTHING, Vocabulary
from auditor.core.frames import grouped, labelled, looked_up
from auditor.core.kernels import Int32s, Integers
from auditor.domain.relaxing import MOST_RELAXATIONS, subsets
from auditor.logs.stored_tables import SPEAKERS

_RESPONSIBLE = [cause.responsible for cause in CAUSES.values()]


class Findings:
    def __init__(
        self, log: Counted, turns: pl.DataFrame, vocabulary: Vocabulary, goals: GoalMentions, detected: Detected
    ) -> None:
        runs = detected.runs
        self._log, self._vocabulary, self._runs = log, vocabulary, runs
        self._snapshots = snapshots = take_snapshots(log, runs.explained)
        self._owners = snapshots.owners()
        self._slots = log.mentions.slot[snapshots.mention]
        self._names = vocabulary.slot_names()
        longest = max(np.diff(starts).max(initial=0) for starts in (snapshots.starts, goals.starts))
        buffers = subsets(log.table, int(longest))
        blocking = mark_blocking(log, turns, detected, snapshots, buffers)
        self._evidence = gather_evidence(log, turns, vocabulary, goals, detected, snapshots, blocking)
        self._causes = find_causes(log, goals, runs, snapshots, self._evidence, buffers)
        self._relaxations = find_relaxations(log, runs, snapshots, buffers)

        responsible = np.array(_RESPONSIBLE, object)
        by_system, by_tracker = (np.equal(responsible, who)[self._causes.cause] for who in ("system", "tracker"))
        self._is_search = log.rows.effect[runs.explained] == SEARCH
        # A search's own argument needs no rescue: the advice is to leave it out.
        self._systems = by_system & ~self._is_search
        self._fatal = np.where(self._systems | by_tracker, self._of_culprit(snapshots.set_at), runs.explained)
        domain = log.rows.domain[runs.explained]
        self._rescued = self._systems & (log.mentions.table_rows[domain] != NO_TABLE)

    @property
    def rows_to_rescue(self) -> Int32s:
        """Where the system gave a value that was to end the search."""
        return np.asarray(self._fatal[self._rescued])

    def _of_culprit(self, by_entry: Int32s) -> Int32s:
        """By finding; NOTHING where there is no culprit."""
        return np.append(by_entry, np.int32(NOTHING))[self._causes.culprit]

    def frame(self, advice: Advice) -> pl.DataFrame:
        rows, runs, cause = self._log.rows, self._runs, self._causes.cause
        blocking, conflict = self._conflicts()
        return pl.DataFrame(
            {
                "domain": labelled(self._vocabulary.domains, rows.domain[runs.first]),
                "turn": rows.turn[runs.first],
                "status": labelled(STATUSES, runs.status),
                "cause": labelled(list(CAUSES), cause),
                "blocking": blocking,
                "responsible": labelled(_RESPONSIBLE, cause),
                "slot": labelled(self._names.to_list(), self._of_culprit(self._slots)),
                "value": looked_up(self._vocabulary.values(), self._of_culprit(self._snapshots.mention)),
                "fatal_turn": rows.turn[self._fatal],
                "conflict": conflict,
                "relaxations": self._relaxation_lists(),
                "given_up": given_up(self._log, runs, self._snapshots, self._names),
                "nearest": self._nearest(),
                **self._rescues(advice),
                "recovery_turn": pl.Series(runs.recovery_turn).replace(NOTHING, None),
                "turns_wasted": runs.wasted,
                "evidence": labelled(("state", "result"), self._is_search.astype(np.int32)),
            }
        )

    def _by_name(self, entries: Integers, groups: Integers) -> Integers:
        """The entries in the order of their groups, and then of their slots' names."""
        ranks = self._names.rank("ordinal").to_numpy()
        slots = self._slots[entries]
        keys = groups * np.int64(len(ranks) + 1) + ranks[slots]
        return entries[np.argsort(keys, kind="stable")]

    def _conflicts(self) -> tuple[pl.Series, pl.Series]:
        rows, blocking = self._log.rows, np.flatnonzero(self._evidence.blocking)
        entries = self._by_name(blocking, self._owners[blocking])
        lengths = np.bincount(self._owners[entries], minlength=len(self._runs.first))
        set_at, by_system = self._snapshots.set_at[entries], self._evidence.by_system[entries]
        speaker = np.select([by_system, rows.speaker[set_at] == TOOL], [SYSTEM, TOOL], USER)
        constraints = pl.DataFrame(
            {
                "slot": self._names.gather(self._slots[entries]),
                "value": self._vocabulary.values().gather(self._snapshots.mention[entries]),
                "speaker": looked_up(SPEAKERS, speaker),
                "turn": rows.turn[set_at],
            }
        )
        return grouped(constraints["slot"], lengths), grouped(constraints.to_struct(), lengths)

    def _ranked_relaxations(self) -> tuple[Integers, Integers]:
        """Each one's finding and number. Dropping the culprit comes first, and then whatever restores the most rows."""
        dropped, restored = self._relaxations
        finding, number = np.nonzero(restored)
        culprit = self._causes.culprit[finding]
        drops_culprit = (culprit != NOTHING) & dropped[culprit, number]
        order = np.lexsort((-restored[finding, number], ~drops_culprit, finding))
        return finding[order], number[order]

    def _relaxation_lists(self) -> pl.Series:
        (dropped, restored), ranked = self._relaxations, self._ranked_relaxations()
        rows, places = restored[ranked], np.zeros_like(restored)
        places[ranked] = np.arange(len(rows))
        entries, numbers = np.divmod(np.flatnonzero(dropped), MOST_RELAXATIONS)
        place_of_entry = places[self._owners[entries], numbers]
        slots = self._slots[self._by_name(entries, place_of_entry)]
        drops = grouped(self._names.gather(slots), np.bincount(place_of_entry, minlength=len(rows)))
        return grouped(pl.DataFrame({"drop": drops, "rows": rows}).to_struct(), np.count_nonzero(restored, axis=1))

    def _nearest(self) -> pl.Series:
        unknown = self._causes.cause == UNKNOWN_VALUE
        mentions, codes = np.unique(self._of_culprit(self._snapshots.mention)[unknown], return_inverse=True)
        nearest = []
        for slot, value, _ in (self._vocabulary.mentions[mention] for mention in mentions):
            searches = self._vocabulary.slots[slot].searches
            nearest.append(searches.nearest(value or "") if searches else [])
        chosen = np.full(len(unknown), len(nearest))
        chosen[unknown] = codes
        return pl.Series([*nearest, []], dtype=pl.List(pl.String)).gather(chosen)

    def _rescues(self, advice: Advice) -> dict[str, pl.Series]:
        """The paper's rule: ask, else answer, else book. What was misheard or guessed needed confirming instead."""
        cause, culprit = self._causes.cause, self._of_culprit(self._slots)
        best, answer = (np.where(self._rescued, slots[self._fatal], NOTHING) for slots in (advice.best, advice.answer))
        valueless = self._rescued & (cause == NO_VALUE)
        choices = {
            "request": (best != NOTHING, best),
            "inform": (valueless & (answer != NOTHING), answer),
            "offer": (valueless, NOTHING),
            "confirm": ((self._systems & (cause == VOLUNTEERED)) | (cause == MISHEARD), culprit),
        }
        conditions, slots = zip(*choices.values(), strict=True)
        return {
            "rescue_act": labelled(list(choices), np.select(conditions, list(range(len(choices))), NOTHING)),
            "rescue_slot": labelled(self._names.to_list(), np.select(conditions, slots, NOTHING)),
            "rescue_gain": pl.Series(np.where(best != NOTHING, advice.gain[self._fatal], np.nan), nan_to_null=True),
        }
