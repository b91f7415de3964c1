"""The slots of a Rasa tracker, event by event, as its `DialogueStateTracker` would replay them."""

from typing import Any, NamedTuple

Slots = dict[tuple[str, str], Any]
"""By scope and name, the latest last. Never changed once made, so that rows and events can share one."""


class _Event(NamedTuple):
    """An event that a rewind or an undo can stop at, or that tells how a form went."""

    kind: str
    name: str | None
    before: Slots


class SlotHistory:
    """The events that still apply."""

    def __init__(self) -> None:
        self.slots: Slots = {}
        self._events: list[_Event] = []
        self._forms: set[str] = set()
        self._has_actions = False

    def set(self, slot: tuple[str, str], value: Any) -> None:
        others = {name: held for name, held in self.slots.items() if name != slot}
        self.slots = others if value is None else others | {slot: value}

    def apply(self, kind: str, name: str | None) -> None:
        match kind:
            case "restart" | "session_started":
                self.slots, self._events = {}, []
            case "reset_slots" | "routing_session_ended":
                self.slots = {}
            case "undo":
                self._revert("action")
            case "rewind":
                self._revert("user")
                # The action that listened for the message goes too, unless the export left actions out.
                if self._has_actions:
                    self._revert("action")
            case "active_loop" | "form" if name:
                self._forms.add(name)
            case "active_loop" | "form":
                self._events.append(_Event("form_ended", None, self.slots))
            case "action" if name in self._forms and (last_run := self._last_run(name)) is not None:
                # A form that is going well counts as one action, however many answers it has taken.
                since = self._events[last_run + 1 :]
                self._events[last_run + 1 :] = [event for event in since if event.kind not in ("user", "action")]
            case "user" | "action" | "action_execution_rejected":
                self._events.append(_Event(kind, name, self.slots))
                self._has_actions |= kind == "action"

    def _revert(self, kind: str) -> None:
        while self._events:
            if (event := self._events.pop()).kind == kind:
                self.slots = event.before
                return
        self.slots = {}

    def _last_run(self, form: str | None) -> int | None:
        """Where the form last ran, unless it has since ended, refused to run, or let another action answer the user."""
        next_action = form
        for place in reversed(range(len(self._events))):
            kind, name, _ = self._events[place]
            if name == form:
                return place if kind == "action" else None
            if kind == "form_ended" or (kind == "user" and next_action != form):
                return None
            if kind == "action":
                next_action = name
        return None
