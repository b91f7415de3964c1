"""A task for live dialogues, whose users can say what no goal or log did."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from auditor.core.kernels import Int64s
from auditor.domain import text
from auditor.domain.domain import Domain
from auditor.domain.index import NO_COLUMN, Index, Term, build_index
from auditor.domain.matcher import SearchSlot
from auditor.domain.multi_config import MultiDomain, full_name, split_name
from auditor.simulation.multi_domain import layout
from auditor.simulation.multi_domain.layout import NOTHING, Task
from auditor.simulation.multi_domain.task import CompiledTask

_INDEXES_KEPT = 32


class LiveTask(CompiledTask):
    """It has the slots and actions of training, but is stricter about what an entry must meet.

    A wish counts for any slot that the table searches, none overrides another, and no row meets one that can't be read.
    """

    def __init__(self, domain: Domain, config: MultiDomain) -> None:
        super().__init__(domain, config)
        self._named: dict[tuple[int, str], list[int]] = defaultdict(list)
        for number, (name, service) in enumerate(config.domains.items()):
            fields = self.arrays.domains[number]
            searched = [slot for slot in service.slots if self._searched(full_name(name, slot))]
            fields[layout.CONSTRAINTS] |= self.names.mask(searched, name)
            cells = self.arrays.cells[self.names.numbers[full_name(name, service.name_slot)], : fields[layout.ROWS]]
            for row, value in enumerate(cells.tolist()):
                self._named[number, text.key(self.values[value][1])].append(row)
        self.fields: list[list[int]] = self.arrays.domains.tolist()
        self.answers = [
            self.names.mask({*own.requests} - {own.name_slot}, name) for name, own in config.domains.items()
        ]
        """By domain: the slots that an inform can tell."""
        self._index_with = lru_cache(_INDEXES_KEPT)(self._build_index)

    def number_of(self, slot: int, spelling: str) -> int | None:
        return self._numbers.get((slot, spelling))

    def reading(self, slot: int, spelling: str) -> Term | None:
        """As the matcher has it."""
        known = self._constraints[slot]
        return known.read(spelling).term if known else None

    def rows_named(self, domain: int, name: str) -> Int64s:
        return np.array(self._named.get((domain, text.key(name)), []), np.int64)

    def arrays_with(self, values: list[tuple[int, str]]) -> Task:
        """With `values` numbered on from the task's own. Few need a term that no cell has, and so a new index."""
        terms = [_strictly(self.reading(*value)) for value in values]
        new = tuple(dict.fromkeys(term for term in terms if term and term not in self._terms))
        numbers = [self._terms.get(term, NOTHING) if term else NOTHING for term in terms]
        for place, term in enumerate(terms):
            if term in new:
                numbers[place] = len(self._terms) + new.index(term)
        table = self._index_with(new) if new else self.arrays.table
        return self.arrays._replace(table=table, terms=np.append(self.arrays.terms, np.array(numbers, np.int32)))

    def _build_index(self, more: tuple[Term, ...]) -> Index:
        return build_index(self._domain.matcher.postings, [*self._terms, *more])

    def _searched(self, name: str) -> SearchSlot | None:
        known = self.table_slot(*split_name(name))
        return known if known and known.searched else None

    def _term(self, value: int, is_logged: bool) -> Term | None:
        return _strictly(super()._term(value, is_logged))


def _strictly(term: Term | None) -> Term | None:
    return term and (Term(NO_COLUMN) if term.uncountable else term._replace(overrides=False))
