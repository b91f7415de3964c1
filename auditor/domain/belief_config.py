"""What domain.toml can say about the belief-state simulator. The defaults are PyDial's benchmark settings."""

from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from auditor.core.settings import Settings


def _rising(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("give the lower bound first")
    return bounds


_Probability = Annotated[float, Field(ge=0, le=1)]
_Count = Annotated[int, Field(ge=1, le=1000)]
_Chance = Annotated[tuple[_Probability, _Probability], AfterValidator(_rising)]
_Counts = Annotated[tuple[_Count, _Count], AfterValidator(_rising)]


class Habits(Settings):
    """Each user draws a probability for each habit, uniformly between its bounds."""

    greets: _Chance = Field((0.3, 0.7), description="Opens with hello.")
    volunteers: _Chance = Field((0.2, 0.7), description="Adds the next constraint to an answer.")
    adds_request: _Chance = Field((0.2, 0.4), description="Adds another question to a question.")
    names_venue: _Chance = Field((0.01, 0.2), description="Says which entry a question is about.")
    omits_slot: _Chance = Field((0.7, 0.9), description="Answers 'any' without naming the slot.")
    wants_alternative: _Chance = Field((0.01, 0.3), description="Turns down the first offer.")
    changes_goal: _Chance = Field((0.01, 0.3), description="Changes a constraint after the first offer.")
    relaxes: _Chance = Field((0.5, 0.8), description="Changes a constraint by dropping it.")
    announces_change: _Chance = Field((0.4, 0.6), description="Says what has changed.")
    thanks: _Chance = Field((0.01, 0.2), description="Replies to an offer with thanks alone.")
    acknowledges: _Chance = Field((0.01, 0.2), description="Replies to an offer with 'okay' alone.")
    checks: _Chance = Field((0.01, 0.3), description="Asks whether an offer meets a constraint that it left out.")
    checks_unsaid: _Chance = Field((0.01, 0.2), description="After an offer, asks about constraints not yet said.")
    checks_before_correcting: _Chance = Field((0.01, 0.2), description="Lets a mistake pass, to check something else.")
    finishes_agenda: _Chance = Field((0.4, 0.6), description="Says what was pending before asking about an offer.")
    negates: _Chance = Field((0.3, 0.5), description="Corrects a mistake with 'no'.")
    denies: _Chance = Field((0.3, 0.5), description="Corrects a mistake with 'not that'.")
    declines_more: _Chance = Field((0.8, 0.9), description="Once served, says no to 'anything else?' before leaving.")
    affirms_more: _Chance = Field((0.2, 0.3), description="Not yet served, says only yes to 'anything else?'.")


class BeliefState(Settings):
    # These users book nothing, so no slot is set aside for it.
    booking_slot: ClassVar[str] = ""
    completion_slot: ClassVar[str] = ""

    kind: Literal["belief_state"] = "belief_state"
    max_turns: int = Field(25, ge=1, le=200, description="The most system actions in a dialogue. Each costs 1.")
    success_reward: float = Field(20, gt=0)
    name_slot: str | None = Field(None, description="Names an entry. Default: name, or the most varied column.")
    constraints: list[str] | None = Field(
        None, description="What users search by. Default: the goals' constraints, or columns whose values repeat."
    )
    requests: list[str] | None = Field(None, description="What else users can ask about. Default: the other columns.")
    goal_matches: _Counts = Field(
        (2, 3), description="Without a goals file, the fewest and most rows that meet a goal."
    )
    most_requests: int = Field(2, ge=0, le=40, description="Without a goals file, what a user asks beyond the name.")
    patience: _Counts = Field((4, 5), description="The fewest and most repeated or empty acts that end a dialogue.")
    listed_values: int = Field(
        128, ge=0, description="A slot with more values than this has features for its likeliest few, not for each."
    )
    noise_values: str | None = Field(None, description="JSON: each slot's values, including those that no row has.")
    habits: Habits = Field(Habits(), description="The bounds of each user's probabilities.")
