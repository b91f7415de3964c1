"""A multi-domain run as a system policy of ConvLab-3. It only translates acts, and never imports ConvLab.

An act there is [intent, domain, slot, value], with the names of its unified `multiwoz21` ontology.
"""

from collections.abc import Mapping
from typing import Any

from auditor.api.live_turns import row_of
from auditor.api.multi_domain_assistant import MultiDomainAssistant
from auditor.core.errors import InputError, require
from auditor.core.folders import PathLike
from auditor.domain.multi_config import MultiDomain
from auditor.learning.runs.run import Run, load_run

_RENAMED = {
    "pricerange": "price range",
    "leaveAt": "leave at",
    "arriveBy": "arrive by",
    "trainID": "train id",
    "car type": "type",
}
_REFERENCE = "ref"


class ConvLabPolicy:
    """For `PipelineAgent(nlu, dst, policy, nlg, "sys")`. It follows one dialogue, from each `init_session`."""

    def __init__(self, run: PathLike | Run) -> None:
        run = load_run(run)
        if not isinstance(config := run.domain.config.simulation, MultiDomain):
            raise InputError(f"{run.folder}: ConvLab needs a multi-domain run, and {run.domain.name} has one domain")
        self._assistant, self._booking_slot = MultiDomainAssistant(run, config), config.booking_slot
        self._theirs = {
            name: {slot: f"book {slot}" if slot in own.booking else _RENAMED.get(slot, slot) for slot in own.slots}
            | {config.booking_slot: _REFERENCE}
            for name, own in config.domains.items()
        }
        self._ours = {name: {theirs: ours for ours, theirs in own.items()} for name, own in self._theirs.items()}
        self.info_dict: dict[str, object] = {}
        """ConvLab saves it with each turn."""
        self.init_session()

    def init_session(self, **_: object) -> None:
        self.turns: list[dict[str, Any]] = []
        """The dialogue so far, in the plain format."""
        self._listener = self._assistant.listener()
        self._believed: dict[tuple[str, str], str] = {}

    def predict(self, state: Mapping[str, Any], **_: object) -> list[list[str]]:
        """The system's acts, given the tracker's state after the user's turn."""
        is_state = isinstance(state, Mapping) and "belief_state" in state
        require(is_state, "the policy needs a tracker's state; give PipelineAgent a DST, such as RuleDST")
        for turn in self._user_turns(state):
            self._add(turn)
        self._add(self._assistant.reply(self._listener))
        return self._acts(self.turns[-1])

    def _add(self, turn: dict[str, Any]) -> None:
        self._listener.add(row_of(len(self.turns), turn))
        self.turns.append(turn)

    def _user_turns(self, state: Mapping[str, Any]) -> list[dict[str, Any]]:
        """One for each domain. A tracker that reads words gives no acts, so what changed in its state counts too."""
        belief = state["belief_state"]
        believed = {(domain, slot): value for domain, slots in belief.items() for slot, value in slots.items()}
        acts = [["inform", *key, value] for key, value in believed.items() if value != self._believed.get(key, "")]
        self._believed = believed
        if not isinstance(said := state.get("user_action") or [], str):
            acts += [act for act in said if act[0] != "inform" or act[3] or not act[2]]
        turns: dict[str, dict[str, Any]] = {}
        for intent, domain, slot, value in acts:
            if domain in self._ours:
                turn = turns.setdefault(domain, {"speaker": "user", "domain": domain, "inform": {}, "request": []})
                if intent == "request" and slot:
                    turn["request"].append(self._ours[domain].get(slot, slot))
                # Like ConvLab's trackers, it passes over informs that are no wishes, such as `choice`.
                elif intent == "inform" and (domain, slot) in believed:
                    turn["inform"][self._ours[domain].get(slot, slot)] = value or None
        return list(turns.values()) or [{"speaker": "user", "act": acts[-1][0] if acts else None}]

    def _acts(self, turn: dict[str, Any]) -> list[list[str]]:
        act, domain, values = turn["act"], turn.get("domain"), turn["inform"]
        if domain is None:
            return [[act, "general", "", ""]]
        if act == "book":
            # ConvLab's reference is the entry's place in its database.
            values = values | {self._booking_slot: f"{turn.get('row_number', 0):08d}"}
        intent, names = "nooffer" if act == "nooffer" else "inform", self._theirs[domain]
        acts = [[act, domain, "", ""]] if act == "book" or (act == "nooffer" and not values) else []
        acts += [[intent, domain, names.get(slot, slot), value] for slot, value in values.items()]
        return acts + [["request", domain, names[slot], ""] for slot in turn["request"]]
