"""What domain.toml can say about dialogues that span several tables. A slot's full name is `domain.slot`."""

from typing import ClassVar, Literal

from pydantic import Field

from auditor.core.settings import Settings

SystemAct = Literal["inform", "request", "offer", "nooffer", "book", "nobook", "reqmore", "bye"]


class Service(Settings):
    """One of the domains that a user can bring up. It searches the table of its own name."""

    name_slot: str = Field(description="What an offer calls an entry by.")
    constraints: list[str] = Field([], description="What users can wish for, and the system can ask for.")
    requests: list[str] = Field([], description="What users can ask about an entry, and the system can tell.")
    booking: list[str] = Field([], description="The details that a booking needs. Without any, nothing is booked.")
    entry: dict[str, str] | None = Field(None, description="In place of a table: one entry, which meets every wish.")

    @property
    def slots(self) -> list[str]:
        return list(dict.fromkeys([*self.constraints, *self.booking, self.name_slot, *self.requests]))


class MultiDomain(Settings):
    noise_values: ClassVar[None] = None

    kind: Literal["multi_domain"] = "multi_domain"
    max_turns: int = Field(40, ge=2, le=1000, description="The limit L, both speakers counted. Rewards: 2L, -L, -1.")
    held_out: float = Field(0.2, ge=0, lt=1, description="The share of goals kept for evaluation. 0: it uses all.")
    most_items: int = Field(4, ge=1, le=62, description="Unprompted, a user says from one to this many things a turn.")
    booking_slot: str = Field("booking", description="What a user asks for to have a booking made.")
    combinations: list[str] = Field([], description="More actions, each of several acts in one domain, joined by +.")
    answer_combinations: int = Field(
        60, ge=0, description="So many of the training goals' commonest sets of requests can be answered in one action."
    )
    domains: dict[str, Service] = Field(min_length=1, max_length=62)
    logged_acts: dict[str, SystemAct] = Field({}, description="What the system's acts are called in logs, and here.")
    logged_slots: dict[str, str] = Field({}, description="The same for slots. A key can be a slot's full name.")

    @property
    def completion_slot(self) -> str:
        return self.booking_slot


def full_name(domain: str, slot: str) -> str:
    return f"{domain}.{slot}"


def split_name(name: str) -> tuple[str, str]:
    domain, _, slot = name.partition(".")
    return domain, slot
