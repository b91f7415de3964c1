"""Using a trained policy in a live dialogue."""

from collections.abc import Sequence
from typing import Any

from auditor.api.flexible_assistant import FlexibleAssistant
from auditor.api.live_turns import Turn, row_of
from auditor.api.multi_domain_assistant import MultiDomainAssistant
from auditor.api.slot_filling_assistant import SlotFillingAssistant
from auditor.core.errors import blaming, require
from auditor.core.folders import PathLike
from auditor.domain.multi_config import MultiDomain
from auditor.learning.runs.run import Run, load_run


class Assistant:
    """A trained policy that takes turns. It keeps no state, so one serves any number of dialogues."""

    def __init__(self, run: PathLike | Run) -> None:
        self.run = load_run(run)
        self._of_its_kind = _assistant_for(self.run)

    def next_turn(self, turns: Sequence[Turn]) -> dict[str, Any]:
        """The system's next turn, in the plain format, with informs filled in from the tables.

        The policy chooses it, unless a wish can't be read, or the user asked for what the policy can't tell.
        """
        with blaming(
            "turns", KeyError, AttributeError, TypeError, ValueError, expected="a dialogue in the plain format"
        ):
            rows = [row_of(number, turn) for number, turn in enumerate(turns)]
        require(
            any(row.speaker == "user" for row in rows), "the user opens the dialogue; give at least their first turn"
        )
        return self._of_its_kind.next_turn(rows)


def _assistant_for(run: Run) -> SlotFillingAssistant | FlexibleAssistant | MultiDomainAssistant:
    if isinstance(config := run.domain.config.simulation, MultiDomain):
        return MultiDomainAssistant(run, config)
    return FlexibleAssistant(run) if run.domain.has_flexible_users else SlotFillingAssistant(run)
