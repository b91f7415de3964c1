"""What logged acts mean, whatever a log calls them, and a turn without its values."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from auditor.core.errors import InputError, require
from auditor.domain import text
from auditor.domain.domain import Domain
from auditor.domain.domain_config import SlotFilling
from auditor.domain.multi_config import MultiDomain

_NAMES = {
    "inform": "inform",
    "request": "request",
    "offer": "offer recommend suggest propose",
    "nooffer": "nooffer nomatch noresult noresults notfound nothingfound canthelp",
    "relax": "relax",
    "giveup": "giveup",
    "book": "book booking",
    "booked": "booked offerbooked notifysuccess",
    "nobook": "nobook notifyfailure",
    "reqmore": "reqmore",
    "bye": "thanks bye goodbye closing thank thankyou",
    "affirm": "affirm accept yes",
    "deny": "deny negate refuse reject no requestalts reqalts",
    "confirm_question": "confirmquestion",
    "confirm_answer": "confirmanswer",
}
_MEANINGS = {name: meaning for meaning, names in _NAMES.items() for name in names.split()}
BOOKINGS = frozenset(["book", "booked", "nobook"])
BETWEEN_ACTS = " + "
_BETWEEN_PARTS, _SEPARATOR = "\x1e", "\x1f"
_MOST_NAMED = 8


def meaning_of(act: str | None, domain: Domain | None = None) -> str | None:
    """None for an act of an unknown name. The domain's own names come first."""
    key, config = text.key(act or ""), domain and domain.config.simulation
    own = config.logged_acts if isinstance(config, MultiDomain) else {}
    return next((meant for logged, meant in own.items() if text.key(logged) == key), _MEANINGS.get(key))


def meanings(acts: pl.Series, domain: Domain) -> pl.Series:
    known = {act: meaning_of(act, domain) for act in acts.unique().drop_nulls()}
    return acts.replace_strict(known, default=None, return_dtype=pl.String).alias("meaning")


class Utterance(NamedTuple):
    """A turn without its values."""

    act: str
    informs: list[str]
    requests: list[str]

    @staticmethod
    def of(shape: str) -> "Utterance":
        act, informs, requests = shape.split(_BETWEEN_PARTS, 2)
        return Utterance(act, *(list(filter(None, slots.split(_SEPARATOR))) for slots in (informs, requests)))

    @property
    def meanings(self) -> set[str]:
        return set(filter(None, map(meaning_of, self.act.split(BETWEEN_ACTS))))

    @property
    def is_single(self) -> bool:
        return BETWEEN_ACTS not in self.act and len(self.informs) + len(self.requests) <= 1

    def __str__(self) -> str:
        slots = [*self.informs, *(f"{slot}?" for slot in self.requests)]
        return f"{self.act}({', '.join(slots)})" if slots else self.act or "(no act)"


def shapes(turns: pl.DataFrame) -> pl.Series:
    """Each turn's `Utterance`, as one text, so that each distinct one is mapped once."""
    informs = pl.col("inform").list.eval(pl.element().struct.field("slot"))
    parts = [pl.col("act"), informs.list.join(_SEPARATOR), pl.col("request").list.join(_SEPARATOR)]
    return turns.select(pl.concat_str([part.fill_null("") for part in parts], separator=_BETWEEN_PARTS)).to_series()


def counted_shapes(turns: pl.DataFrame) -> Counter[str]:
    found = Counter[str]()
    for shape, count in shapes(turns).value_counts().sort(pl.all()).rows():
        found[str(Utterance.of(shape))] += count
    return found


def slot_filling_config(domain: Domain) -> SlotFilling:
    config = domain.config.simulation
    require(
        not domain.has_flexible_users, f"{domain.name}: this needs the papers' users, as in stays, not flexible ones"
    )
    if not isinstance(config, SlotFilling) or len(domain.tables) != 1:
        raise InputError(f"{domain.name}: this needs a slot-filling domain of one table")
    return config


def listed(counts: Iterable[tuple[str, int]], most: int = _MOST_NAMED) -> str:
    named = [f"{name} ({count:,})" for name, count in counts]
    return ", ".join(named[:most]) + (" and others" if len(named) > most else "")


def unmapped_error(unmapped: Counter[str], domain: Domain) -> InputError:
    advice = "An action asks for a slot, tells one, books or thanks"
    if domain.has_flexible_users:
        advice = "An action is request(slot), relax(slot), offer or give_up"
    elif isinstance(domain.config.simulation, MultiDomain):
        advice = "Say what those acts are under simulation.logged_acts in domain.toml"
    return InputError(
        f"the logs have system turns that are not actions of {domain.name}: {listed(unmapped.most_common())}. {advice}"
    )
