"""How much of the logs could be learned from, for every command to report alike."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from auditor.experiences.actions import listed
from auditor.experiences.logged import last_actions
from auditor.experiences.logged_outcomes import OUTCOME_SOURCES
from auditor.experiences.scripts import Scripted
from auditor.simulation.following import Follower

_FROM = {"log": "from the log", "outcomes": "from --outcomes", "goal": "from their goal", "booking": "from a booking"}
_MOST_SHOWN, _MOST_KEPT = 3, 50


@dataclass
class Uptake:
    system_turns: int = 0
    """After the user's first."""
    used_turns: int = 0
    """Those that give a transition with a reply or an outcome."""
    stepped_over: int = 0
    """Those that are no action. The rest end their log, with its outcome unknown."""
    stepped_over_acts: dict[str, int] = field(default_factory=dict)
    """The commonest, by what they say."""
    outcomes: dict[str, int] = field(default_factory=lambda: dict.fromkeys(OUTCOME_SOURCES, 0))
    """Dialogues, by where their outcome comes from."""
    successes: int = 0
    notes: list[str] = field(default_factory=list)
    """What was guessed."""

    def add(self, scripted: Scripted[Follower]) -> None:
        actions, passed = int(np.count_nonzero(scripted.script.action >= 0)), scripted.unmapped + scripted.idle
        dialogue, has_reply = last_actions(scripted)
        self.system_turns += actions + passed.total()
        self.used_turns += actions - int(scripted.dialogues["success"].gather(dialogue[~has_reply]).null_count())
        self.stepped_over += passed.total()
        self.stepped_over_acts = dict((Counter(self.stepped_over_acts) + passed).most_common(_MOST_KEPT))
        self.successes += int(scripted.dialogues["success"].sum())
        for source, count in scripted.dialogues["outcome_from"].value_counts().rows():
            self.outcomes[source] += count

    def metrics(self) -> dict[str, int | str]:
        """As a run's metrics have them."""
        turns = {"system_turns": self.system_turns, "used_turns": self.used_turns, "stepped_over": self.stepped_over}
        outcomes = {f"outcomes_{source}": count for source, count in self.outcomes.items()}
        return {**turns, **outcomes, "logged_successes": self.successes, "logs_report": "\n".join(self.lines())}

    def lines(self) -> list[str]:
        used = self.used_turns / self.system_turns
        turns = [f"Used {self.used_turns:,} of {self.system_turns:,} system turns ({used:.1%})."]
        if self.stepped_over:
            acts = listed(self.stepped_over_acts.items(), _MOST_SHOWN)
            turns.append(f"Stepped over {self.stepped_over:,} with no action: {acts}.")
        if unanswered := self.system_turns - self.used_turns - self.stepped_over:
            turns.append(f"With no reply and no outcome: {unanswered:,}.")
        sources = ", ".join(f"{count:,} {_FROM.get(name, name)}" for name, count in self.outcomes.items() if count)
        known = sum(self.outcomes.values()) - self.outcomes["unknown"]
        share = f"; {self.successes / known:.1%} of those known are successes" if known else ""
        return [*self.notes, " ".join(turns), f"Outcomes of dialogues: {sources}{share}."]
