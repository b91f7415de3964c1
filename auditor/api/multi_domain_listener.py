"""Reading a live multi-domain dialogue's turns, by name, into its tracker's numbers."""

from collections import defaultdict
from functools import lru_cache

from auditor.api.live_turns import require_checkable, stated
from auditor.core.errors import InputError, require
from auditor.domain import text
from auditor.experiences.actions import Utterance
from auditor.experiences.glossary import Glossary
from auditor.logs.builder import Row
from auditor.simulation.multi_domain import layout
from auditor.simulation.multi_domain.layout import ACTS, BYE, NOTHING, REQMORE, Move
from auditor.simulation.multi_domain.live_task import LiveTask
from auditor.simulation.multi_domain.live_tracker import LiveTracker

_NAMES_KEPT = 4096


class KnownNames:
    """A glossary that remembers, since each turn of a dialogue is read again for every later one."""

    def __init__(self, glossary: Glossary) -> None:
        self._glossary, remembered = glossary, lru_cache(_NAMES_KEPT)
        self.domain, self.slot, self.move = (
            remembered(glossary.domain),
            remembered(glossary.slot),
            remembered(self._move),
        )

    def _move(self, domain: int, act: str, informs: tuple[str, ...], requests: tuple[str, ...]) -> Move:
        """Of the system. Whatever does nothing else counts as asking if there is more."""
        acts, told, asked = self._glossary.meanings(Utterance(act, list(informs), list(requests)), False)[domain]
        own = acts & ((1 << len(ACTS)) - 1) & ~(REQMORE | BYE)
        return Move(domain, own, told, asked) if own or told or asked else Move(acts=acts & BYE or REQMORE)


class Listener:
    """Follows one dialogue. A turn's domain holds until another is named."""

    def __init__(self, task: LiveTask, known: KnownNames) -> None:
        self._task, self._known, self.tracker = task, known, LiveTracker(task)
        self._named: str | None = None
        self._has_begun = self.user_has_left = False
        self.owed: defaultdict[int, list[str]] = defaultdict(list)
        """By domain: what the user asked for that no action tells."""

    def add(self, row: Row) -> None:
        has_slots, by_user = bool(row.state or row.inform or row.request), row.speaker == "user"
        # Small talk can have a domain of its own, such as "general".
        names_one = bool(row.domain) and (has_slots or self._known.domain(row.domain) != NOTHING)
        self._named = row.domain if names_one else self._named
        self._has_begun |= by_user
        self.user_has_left = by_user and not has_slots and text.key(row.act or "") in ("bye", "goodbye")
        domain = self._known.domain(self._named)
        if by_user and domain != NOTHING:
            self._hear(domain, row, has_slots or names_one)
        elif by_user and has_slots:
            cause = f"{self._named} is not one of the policy's domains" if self._named else "it names no `domain`"
            raise InputError(f"turn {row.turn}: {cause}; choose from {', '.join(self._task.names.domains)}")
        elif row.speaker == "system" and self._has_begun:
            self._recall(domain, row)

    def _hear(self, domain: int, row: Row, is_about_it: bool) -> None:
        fields, booking = self._task.fields[domain], text.key(self._task.config.booking_slot)
        requests, books = 0, text.key(row.act or "") == "book"
        for name in row.request or ():
            slot = self._known.slot(domain, name)
            if slot != NOTHING and (self._task.answers[domain] | fields[layout.NAME]) >> slot & 1:
                requests |= 1 << slot
            elif text.key(name) == booking and fields[layout.DETAILS]:
                books = True
            else:
                # It goes with the next words about an entry, so the policy is asked for an offer.
                requests |= fields[layout.NAME]
                self.owed[domain].append(name)
        if is_about_it or books or row.effect == "replace":
            books &= fields[layout.DETAILS] != 0
            self.tracker.hear(domain, self._wishes(domain, row), requests, books, row.effect == "replace")

    def _wishes(self, domain: int, row: Row) -> dict[int, str | None]:
        fields, title, wishes = self._task.fields[domain], self._task.names.domains[domain], {}
        for name, value in stated(row):
            slot = self._known.slot(domain, name)
            if slot != NOTHING and (fields[layout.CONSTRAINTS] | fields[layout.DETAILS]) >> slot & 1:
                wishes[slot] = value
            elif value:
                known = self._task.table_slot(title, name)
                require_checkable(known, name, title)
                lacking = f"{name}: the policy was trained without it under simulation.domains.{title}"
                require(known and not known.searched, f"{lacking}, so no offer can be checked against it")
        return wishes

    def _recall(self, domain: int, row: Row) -> None:
        inform = row.inform or {}
        move = self._known.move(domain, row.act or "", tuple(inform), tuple(row.request or ()))
        said = ((self._known.slot(domain, name), word) for name, word in inform.items() if move.domain != NOTHING)
        self.tracker.recall(move, {slot: word for slot, word in said if slot != NOTHING and word is not None})
        self.owed[domain] = [name for name in self.owed[domain] if name not in inform]
