"""What the names of a log's domains, slots and acts stand for in a multi-domain task."""

import numpy as np
import polars as pl

from auditor.core.frames import numbered
from auditor.core.kernels import Flags, Int32s
from auditor.domain import text
from auditor.domain.domain import Domain
from auditor.domain.multi_config import MultiDomain, full_name
from auditor.experiences.actions import Utterance, meaning_of
from auditor.simulation.multi_domain import layout
from auditor.simulation.multi_domain.action_names import ActionNames
from auditor.simulation.multi_domain.following import CONFIRMS
from auditor.simulation.multi_domain.layout import ACTS, BOOK, NO_BOOK, NOTHING, OFFER

_OWN_ACTS = {"relax": "nooffer", "giveup": "nooffer", "booked": "book"}


class Glossary:
    def __init__(self, domain: Domain, config: MultiDomain) -> None:
        self._domain, self._config, self.names = domain, config, ActionNames(config, domain.name)
        self._domains = {text.key(name): number for number, name in enumerate(self.names.domains)}
        self._slots: list[dict[str, int]] = []
        for name, service in config.domains.items():
            own = {text.key(slot): self.names.numbers[full_name(name, slot)] for slot in service.slots}
            aliases = {logged.removeprefix(f"{name}."): text.key(slot) for logged, slot in config.logged_slots.items()}
            self._slots.append({text.key(logged): own[slot] for logged, slot in aliases.items() if slot in own} | own)

    def domain(self, logged: str | None) -> int:
        """A task of one domain needs no name for it."""
        return 0 if logged is None and len(self._slots) == 1 else self._domains.get(text.key(logged or ""), NOTHING)

    def full_name(self, domain: str | None, slot: str | None) -> str | None:
        """The task's name for a logged slot, if it has one."""
        number = NOTHING if (place := self.domain(domain)) == NOTHING else self.slot(place, slot)
        return None if number == NOTHING else self.names.slots[number]

    def domains(self, logged: pl.Series) -> tuple[Int32s, Flags]:
        """Each row's domain or NOTHING, and whether it names one that the task lacks."""
        codes, distinct = numbered(logged)
        numbers = np.array(list(map(self.domain, distinct)), np.int32)[codes]
        return numbers, (numbers == NOTHING) & logged.is_not_null().to_numpy()

    def slot(self, domain: int, name: str | None) -> int:
        return self._slots[domain].get(text.key(name or ""), NOTHING)

    def slots(self, domains: Int32s, logged: pl.Series) -> Int32s:
        codes, names = numbered(logged)
        by_domain = [[self.slot(domain, name) for name in names] for domain in range(len(self._slots))]
        return np.asarray(np.array([*by_domain, [NOTHING] * len(names)], np.int32)[domains, codes])

    def meanings(self, said: Utterance, by_user: bool) -> list[tuple[int, int, int]]:
        """The acts, informs and requests in each domain, and last, where there is no domain yet."""
        meant = meaning_of(said.act, self._domain) or said.act
        act = _OWN_ACTS.get(meant, meant)
        acts = 0 if by_user or act not in ACTS else 1 << ACTS.index(act)
        if text.key(self._config.booking_slot) in map(text.key, said.requests if by_user else said.informs):
            acts |= BOOK if by_user else CONFIRMS * (act == "book")
        acts |= CONFIRMS * (meant == "booked" and not by_user)
        meanings = []
        for domain, (name, service) in enumerate(self._config.domains.items()):
            informs, requests = (self._mask(domain, slots) for slots in (said.informs, said.requests))
            named = informs & self.names.mask([service.name_slot], name)
            # An offer or a booking repeats the constraints anyway, and other acts tell nothing of an entry.
            repeated = self.names.mask(service.constraints, name) if acts else 0
            informs &= self.names.mask(service.requests, name) & ~repeated & ~named
            if act not in ("", "inform", "offer", "book"):
                informs = 0
            own = acts | BOOK * bool(acts & NO_BOOK) | OFFER * bool(named and act in ("", "inform") and not by_user)
            meanings.append((own, informs, requests))
        return [*meanings, (acts & (layout.REQMORE | layout.BYE), 0, 0)]

    def _mask(self, domain: int, slots: list[str]) -> int:
        return sum({1 << number for name in slots if (number := self.slot(domain, name)) != NOTHING})
