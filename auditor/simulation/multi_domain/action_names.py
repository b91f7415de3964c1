"""The numbers of a task's domains and slots, and the names of its actions."""

from collections.abc import Iterable, Iterator

from auditor.core.errors import InputError, require
from auditor.domain.multi_config import MultiDomain, full_name, split_name
from auditor.simulation.multi_domain.layout import ACTS, BOOK, BYE, MOST_SLOTS, NO_OFFER, OFFER, REQMORE, Move


class ActionNames:
    def __init__(self, config: MultiDomain, source: str) -> None:
        self._config, self._source = config, source
        self.domains = list(config.domains)
        self.slots = [full_name(name, slot) for name, service in config.domains.items() for slot in service.slots]
        self.numbers = {name: number for number, name in enumerate(self.slots)}
        require(len(self.slots) <= MOST_SLOTS, f"{source}: {len(self.slots)} slots; a simulator takes {MOST_SLOTS}")
        for name, service in config.domains.items():
            require("." not in name, f"{source}: simulation.domains.{name}: a domain's name can't have a full stop")
            for slot in set(service.booking) & {*service.constraints, *service.requests, service.name_slot}:
                raise InputError(f"{source}: {full_name(name, slot)} is a booking detail, so it can be nothing else")

    def mask(self, slots: Iterable[str], domain: str | None = None) -> int:
        """Of slots by their full names, or by their own in `domain`."""
        return sum({1 << self.numbers[full_name(domain, slot) if domain else slot] for slot in slots})

    def slots_of(self, mask: int) -> list[str]:
        return [name for number, name in enumerate(self.slots) if mask >> number & 1]

    def domain_of(self, slot: str) -> int:
        return self.domains.index(split_name(slot)[0])

    def action(self, move: Move) -> str:
        acts = [act for number, act in enumerate(ACTS) if move.acts >> number & 1]
        if move.acts & (REQMORE | BYE):
            return acts[0]
        parts = [f"{act}({self.domains[move.domain]})" for act in acts]
        parts += [f"inform({slot})" for slot in self.slots_of(move.informs)]
        return " + ".join(parts + [f"request({slot})" for slot in self.slots_of(move.requests)])

    def moves(self, answer_sets: Iterable[int]) -> list[Move]:
        """Every single act; then requests for a whole booking, the combinations of domain.toml, and `answer_sets`."""
        singles = {self.action(move): move for move in self._single_acts()}
        moves = list(singles.values())
        for number, (name, service) in enumerate(self._config.domains.items()):
            moves += [Move(number, requests=self.mask(service.booking, name))] * bool(service.booking)
        moves += [self._combined(combination, singles) for combination in self._config.combinations]
        moves += [Move(self.domain_of(self.slots_of(mask)[0]), informs=mask) for mask in answer_sets]
        return list(dict.fromkeys(moves))

    def _single_acts(self) -> Iterator[Move]:
        # The first action stands in where no other fits.
        yield from (Move(acts=REQMORE), Move(acts=BYE))
        for number, (name, service) in enumerate(self._config.domains.items()):
            yield from (Move(number, act) for act in (OFFER, NO_OFFER, *[BOOK] * bool(service.booking)))
            told = (slot for slot in service.requests if slot != service.name_slot)
            yield from (Move(number, informs=self.mask([slot], name)) for slot in told)
            yield from (
                Move(number, requests=self.mask([slot], name)) for slot in service.constraints + service.booking
            )

    def _combined(self, combination: str, singles: dict[str, Move]) -> Move:
        where = f"{self._source}: simulation.combinations: {combination}"
        names = [part.strip() for part in combination.split("+")]
        for name in names:
            require(name in singles and singles[name].domain >= 0, f"{where}: {name} is not an act of a domain")
        domains, *masks = zip(*(singles[name] for name in set(names)), strict=True)
        require(len(set(domains)) == 1, f"{where}: its acts must be of one domain")
        move = Move(domains[0], *map(sum, masks))
        require(
            not move.acts & NO_OFFER or (move.acts == NO_OFFER and not move.informs),
            f"{where}: a no-offer can go only with requests",
        )
        return move
