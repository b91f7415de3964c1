"""Reading a live multi-domain dialogue's turns, by name, into its tracker's numbers."""

from collections import defaultdict

from auditor.api.live_turns import require_checkable, stated
from auditor.core.errors import InputError, require
from auditor.domain import text
from auditor.experiences.actions import FAREWELLS
from auditor.logs.builder import Row
from auditor.simulation.multi_domain import layout
from auditor.simulation.multi_domain.layout import ACTS, BYE, NO_OFFER, NOTHING, OFFER, REQMORE, Move
from auditor.simulation.multi_domain.live_task import LiveTask
from auditor.simulation.multi_domain.live_tracker import LiveTracker


class Listener:
    """Follows one dialogue. A turn's domain holds until another is named."""

    def __init__(self, task: LiveTask) -> None:
        self._task, self._names, self.tracker = task, task.names, LiveTracker(task)
        self._named = task.names.domains[0] if len(task.names.domains) == 1 else ""
        self._has_begun = self.user_has_left = False
        self.owed: defaultdict[int, list[str]] = defaultdict(list)
        """By domain: what the user asked for that no action tells."""

    def add(self, row: Row) -> None:
        has_slots, by_user = bool(row.state or row.inform or row.request), row.speaker == "user"
        # Small talk can have a domain of its own, such as "general".
        names_one = bool(row.domain) and (has_slots or self._names.domain_named(row.domain or "") != NOTHING)
        self._named = row.domain if row.domain and names_one else self._named
        self._has_begun |= by_user
        self.user_has_left = by_user and not has_slots and text.key(row.act or "") in ("bye", "goodbye")
        domain = self._names.domain_named(self._named)
        if by_user and domain != NOTHING:
            self._hear(domain, row, has_slots or names_one)
        elif by_user and has_slots:
            cause = f"{self._named} is not one of the policy's domains" if self._named else "it names no `domain`"
            raise InputError(f"turn {row.turn}: {cause}; choose from {', '.join(self._names.domains)}")
        elif row.speaker == "system" and self._has_begun:
            self._recall(domain, row)

    def _hear(self, domain: int, row: Row, is_about_it: bool) -> None:
        fields, booking = self._task.fields[domain], text.key(self._task.config.booking_slot)
        requests, books = 0, text.key(row.act or "") == "book"
        for name in row.request or ():
            slot = self._names.slot_named(domain, name)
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
        fields, title, wishes = self._task.fields[domain], self._names.domains[domain], {}
        for name, value in stated(row):
            slot = self._names.slot_named(domain, name)
            if slot != NOTHING and (fields[layout.CONSTRAINTS] | fields[layout.DETAILS]) >> slot & 1:
                wishes[slot] = value
            elif value:
                known = self._task.table_slot(title, name)
                require_checkable(known, name, title)
                lacking = f"{name}: the policy was trained without it under simulation.domains.{title}"
                require(known and not known.searched, f"{lacking}, so no offer can be checked against it")
        return wishes

    def _recall(self, domain: int, row: Row) -> None:
        act = self._names.act_named(row.act or "") or ("bye" if text.key(row.act or "") in FAREWELLS else "")
        acts = 1 << ACTS.index(act) if act in ACTS else 0
        if domain == NOTHING or not (row.inform or row.request or acts & ~(REQMORE | BYE)):
            self.tracker.recall(Move(acts=acts & BYE or REQMORE), {})
            return
        fields = self._task.fields[domain]
        said = ((self._names.slot_named(domain, name), word) for name, word in (row.inform or {}).items())
        told = {slot: word for slot, word in said if slot != NOTHING and word is not None}
        informs = 0 if acts & NO_OFFER else sum(1 << slot for slot in told)
        acts = acts & ~(REQMORE | BYE) or OFFER * bool(informs & fields[layout.NAME])
        # An offer or a booking describes its entry anyway.
        informs &= self._task.answers[domain] & ~(fields[layout.QUESTIONS] if acts else 0)
        asked = {self._names.slot_named(domain, name) for name in row.request or ()} - {NOTHING}
        self.tracker.recall(Move(domain, acts, informs, sum(1 << slot for slot in asked)), told)
        self.owed[domain] = [name for name in self.owed[domain] if name not in (row.inform or ())]
