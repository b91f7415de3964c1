"""The constraints of empty searches that the assistant made up."""

from collections.abc import Iterator
from functools import cache
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

import numpy as np
import polars as pl

from auditor.audit.detection.steps import Detected
from auditor.audit.explanation.grounding import Heard, words_of
from auditor.audit.explanation.snapshots import Snapshots
from auditor.audit.fold import Counted
from auditor.audit.vocabulary import LogSlot, Vocabulary
from auditor.core.kernels import Flags, Int32s, Integers

_MOST_CHOICES = 200


def invented_entries(
    log: Counted, turns: pl.DataFrame, vocabulary: Vocabulary, detected: Detected, snapshots: Snapshots, judged: Flags
) -> list[int]:
    """Of the snapshot entries that are `judged`, those that nothing said before their message gave."""
    explained, rows, found = detected.runs.explained, log.rows, []
    findings = np.unique(snapshots.owners()[judged])
    if not len(findings):
        return []
    findings = findings[np.argsort(explained[findings], kind="stable")]
    at = explained[findings]
    asked = zip(
        *(own.tolist() for own in (rows.dialogue[at], findings, rows.domain[at], detected.batch[at])), strict=True
    )
    said = _said(turns, rows.dialogue, detected.batch, np.flatnonzero(np.isin(rows.dialogue, rows.dialogue[at])))
    choices = cache(lambda slot: _choices(vocabulary.slots[slot]))
    for (_, own), (_, its_rows) in zip(
        groupby(asked, itemgetter(0)), groupby(said, attrgetter("dialogue")), strict=True
    ):
        listener = _Listener(its_rows)
        for _, finding, domain, batch in own:
            tool, (first, end) = vocabulary.domains[domain], snapshots.starts[finding : finding + 2].tolist()
            heard = listener.until(batch, tool)
            mentions = [vocabulary.mentions[mention] for mention in snapshots.mention[first:end].tolist()]
            constraints = {vocabulary.slots[mention.slot].name: mention.value or "" for mention in mentions}
            for entry, (slot, *_) in enumerate(mentions, first):
                if judged[entry] and heard.is_invented(tool, vocabulary.slots[slot].name, constraints, choices(slot)):
                    found.append(entry)
    return found


def _choices(slot: LogSlot) -> frozenset[str]:
    values = slot.searches.column.values if slot.searches and slot.searches.column else []
    return words_of(" ".join(values) if len(values) <= _MOST_CHOICES else "")


class _Row(NamedTuple):
    number: int
    dialogue: int
    batch: int
    speaker: str
    act: str | None
    domain: str | None
    error: bool | None
    matches: int | None
    text: str | None
    state: str | None
    inform: str | None


def _said(turns: pl.DataFrame, dialogues: Int32s, batches: Int32s, chosen: Integers) -> Iterator[_Row]:
    # Arguments are needed only as text, which is far quicker to take out of a frame than lists of structs are.
    values = pl.col("state", "inform").list.eval(pl.element().struct.field("value")).list.join(" ")
    places = pl.DataFrame({"number": chosen, "dialogue": dialogues[chosen], "batch": batches[chosen]})
    rows = places.hstack(turns.select(_Row._fields[places.width :])[chosen])
    return map(_Row._make, rows.with_columns(values).iter_rows())


class _Listener:
    """Reads a dialogue once, as far as it is asked to."""

    def __init__(self, rows: Iterator[_Row]) -> None:
        self._rows, self._heard = rows, Heard()
        self._waiting: list[_Row] = []

    def until(self, batch: int, tool: str) -> Heard:
        """A log may put a whole chain of calls in one message, so the results of its other tools count too."""
        for row in self._rows:
            self._waiting.append(row)
            if row.number > batch and row.batch != batch:
                break
        waiting, self._waiting = self._waiting, []
        for row in waiting:
            if row.number < batch or (row.batch == batch and row.domain != tool):
                self._hear(row)
            else:
                self._waiting.append(row)
        return self._heard

    def _hear(self, row: _Row) -> None:
        if row.speaker == "tool":
            if not row.error and row.matches != 0:
                self._heard.result(row.text or "", row.state or "")
        elif row.speaker == "user":
            self._heard.user(" ".join(filter(None, (row.text, row.state, row.inform))))
        elif row.act == "prompt":
            self._heard.prompt(row.text or "")
        else:
            self._heard.assistant(row.text or "")
