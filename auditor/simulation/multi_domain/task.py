"""A domain of several tables as the validated integer arrays that the kernels play on."""

import hashlib
from collections import Counter
from collections.abc import Iterable

import numpy as np

from auditor.core.errors import require
from auditor.core.kernels import Flags, Int32s
from auditor.domain.column import spelling_key
from auditor.domain.domain import Domain
from auditor.domain.domain_config import Goal
from auditor.domain.index import EMPTY_CELL, NO_COLUMN, Term, build_index, workspace
from auditor.domain.matcher import Meaning, SearchSlot, special_values
from auditor.domain.multi_config import MultiDomain, full_name, split_name
from auditor.simulation.multi_domain import layout
from auditor.simulation.multi_domain.action_names import ActionNames
from auditor.simulation.multi_domain.goal_arrays import goal_arrays
from auditor.simulation.multi_domain.layout import DONT_CARE, NOT_LISTED, NOTHING, WORDS, Task


def is_held_out(goal: Goal, share: float) -> bool:
    """By the goal's contents, so that its copies fall on the same side and more goals move none."""
    return int.from_bytes(hashlib.sha256(goal.model_dump_json().encode()).digest()[:4]) < share * 2**32


def state_width(task: Task) -> int:
    return layout.of(task, layout.DOMAIN_BLOCKS, 0)


def buffers_for(task: Task) -> layout.Buffers:
    return layout.Buffers(workspace(task.table), np.zeros(len(task.slots), np.int32))


class CompiledTask:
    """The arrays, and the names of what they number. `logged` are more values, as (slot, spelling)."""

    def __init__(self, domain: Domain, config: MultiDomain, logged: Iterable[tuple[int, str]] = ()) -> None:
        self._domain, self.config = domain, config
        self.names = names = ActionNames(config, domain.name)
        self._special, self._key = special_values(domain.config.matching), spelling_key(domain.config.matching)
        self._check()
        self._constraints = [self._searched(name) for name in names.slots]
        self.values = [(slot, word) for slot in range(len(names.slots)) for word in WORDS]
        self._numbers: dict[tuple[int, str], int] = {}

        self.held_out: Flags = np.array([is_held_out(goal, config.held_out) for goal in domain.goals], np.bool_)
        domains = np.array([self._domain_fields(name) for name in names.domains], np.int64)
        self.goals = goal_arrays(domain, config, names, self._value)
        self.moves = names.moves(self._answer_sets(domains))
        cells = np.full((len(names.slots), domains[:, layout.ROWS].max()), NOTHING, np.int32)
        for slot, name in enumerate(names.slots):
            column = self._cells(slot, *split_name(name))
            cells[slot, : len(column)] = column
        slots, noise = self._slot_fields()
        first_logged = len(self.values)
        self.logged_values = np.array([self._value(*value) for value in logged], np.int32)
        self._terms: dict[Term, int] = {}
        found = (self._term(number, is_logged=number >= first_logged) for number in range(len(self.values)))
        numbers = [NOTHING if term is None else self._terms.setdefault(term, len(self._terms)) for term in found]
        self.arrays = Task(
            table=build_index(domain.matcher.postings, list(self._terms)),
            terms=np.array(numbers, np.int32),
            domains=domains,
            slots=slots,
            cells=cells,
            actions=np.array(self.moves, np.int64),
            noise_values=noise,
            max_turns=config.max_turns,
            most_items=config.most_items,
        )

    def _check(self) -> None:
        source, word = self._domain.name, WORDS[DONT_CARE]
        require(
            self._special.get(self._key(word)) == Meaning.DONT_CARE,
            f"{source}: matching.dont_care must list the simulated user's word, {word}",
        )
        for name, service in self.config.domains.items():
            require(
                (name in self._domain.tables) != (service.entry is not None),
                f"{source}: simulation.domains.{name} needs either a table of that name or an entry",
            )
            for slot in service.slots:
                known, told = self.table_slot(name, slot), slot in (service.name_slot, *service.requests)
                if service.entry is None and not told:
                    require(known, f"{source}: {full_name(name, slot)} is neither a column nor listed in not_searched")
                require(
                    not told or slot in (service.entry or ()) or (known and known.column),
                    f"{source}: {full_name(name, slot)} can be told, so it must be a column of its table",
                )
                require(
                    not (told and slot in service.constraints) or (known and known.searched),
                    f"{source}: {full_name(name, slot)} can be both wished for and told, so it must be searched",
                )
                require(
                    not (slot in service.booking and known and known.searched),
                    f"{source}: {full_name(name, slot)} is a booking detail, so it must be listed in not_searched",
                )

    def table_slot(self, domain: str, slot: str) -> SearchSlot | None:
        table = self._domain.matcher.tables.get(domain)
        return table.slot(slot) if table else None

    def _searched(self, name: str) -> SearchSlot | None:
        domain, slot = split_name(name)
        known = self.table_slot(domain, slot)
        return known if known and known.searched and slot in self.config.domains[domain].constraints else None

    def _domain_fields(self, name: str) -> tuple[int, ...]:
        service = self.config.domains[name]
        unsearched = [slot for slot in service.constraints if not self._searched(full_name(name, slot))]
        searched = ((slot, self._searched(full_name(name, slot))) for slot in service.constraints)
        questions = [slot for slot, known in searched if known and known.column and known.askable]
        questions = [slot for slot in questions if slot != service.name_slot]
        groups = (service.slots, service.constraints, unsearched, questions, service.booking, [service.name_slot])
        rows = 1 if service.entry else self._domain.tables[name].height
        return (*(self.names.mask(slots, name) for slots in groups), rows)

    def meaning(self, slot: int, spelling: str) -> Meaning:
        known = self._constraints[slot]
        return known.read(spelling).meaning if known else self._special.get(self._key(spelling), Meaning.CONSTRAINT)

    def _value(self, slot: int, spelling: str) -> int:
        """Of a user's word; NOTHING for one that says nothing."""
        meaning = self.meaning(slot, spelling)
        if meaning == Meaning.CONSTRAINT:
            return self._literal(slot, spelling)
        return slot * len(WORDS) + DONT_CARE if meaning == Meaning.DONT_CARE else NOTHING

    def _literal(self, slot: int, spelling: str) -> int:
        number = self._numbers.setdefault((slot, spelling), len(self.values))
        if number == len(self.values):
            self.values.append((slot, spelling))
        return number

    def _term(self, value: int, is_logged: bool) -> Term | None:
        """A value that can't be read is a stray in a log, and in a goal a wish that no row meets."""
        slot, spelling = self.values[value]
        known = self._constraints[slot] if value >= len(WORDS) * len(self._constraints) else None
        term = known.read(spelling).term if known else None
        if term and term.uncountable:
            return None if is_logged else Term(NO_COLUMN)
        return term

    def column(self, domain: str, name: str) -> list[str]:
        """What each entry has for a slot, "" for an empty cell; no entries if the slot is not a column."""
        entry, known = self.config.domains[domain].entry, self.table_slot(domain, name)
        if entry:
            return [entry[name]] if name in entry else []
        if not (known and known.column):
            return []
        cells = zip(self._domain.tables[domain][known.column.name], known.column.codes, strict=True)
        return [cell if code != EMPTY_CELL else "" for cell, code in cells]

    def _cells(self, slot: int, domain: str, name: str) -> list[int]:
        service = self.config.domains[domain]
        if not (self._constraints[slot] or name in (service.name_slot, *service.requests)):
            return []
        spellings = self.column(domain, name)
        return [self._literal(slot, cell) if cell else slot * len(WORDS) + NOT_LISTED for cell in spellings]

    def _slot_fields(self) -> tuple[Int32s, Int32s]:
        """A wish is misheard as one that some goal has for that slot."""
        fields, noise = [], list[int]()
        for slot in range(len(self._constraints)):
            start = len(noise)
            noise += sorted(set(self.goals.wishes[:, :, slot].ravel().tolist()) - {slot * len(WORDS) + DONT_CARE})
            fields.append((start, len(noise)))
        return np.array(fields, np.int32), np.array(noise, np.int32)

    def _answer_sets(self, domains: np.ndarray) -> list[int]:
        asked = self.goals.masks[~self.held_out, layout.REQUESTS, None]
        sets = (asked & domains[:, layout.SLOTS] & ~domains[:, layout.NAME]).ravel()
        counts = Counter(sets[np.bitwise_count(sets) > 1].tolist())
        return sorted(mask for mask, _ in counts.most_common(self.config.answer_combinations))
