"""The slotwise learner's settings."""

from pydantic import Field

from auditor.core.settings import Settings


class SlotwiseSettings(Settings):
    networks: int = Field(4, ge=1, le=100, description="They take turns to explore, and the policy is their mean.")
    first_units: int = Field(64, ge=1, le=1000)
    second_units: int = Field(32, ge=1, le=1000)
    learning_rate: float = Field(0.003, gt=0, le=1)
    batch_size: int = Field(64, ge=4, le=100_000)
    updates: int = Field(20, ge=1, le=100_000, description="After each dialogue.")
    replay_capacity: int = Field(10_000, ge=1, le=10_000_000)
    renewed: int = Field(400, ge=0, description="Older transitions that get new targets after each dialogue.")
    weight_decay: float = Field(0.4, ge=0, description="Each update shrinks weights by this times the rate.")
    sparsity: float = Field(0.015, ge=0, description="Each update moves the inputs' weights this times the rate to 0.")
    averaging: float = Field(
        0.35, gt=0, le=1, description="After each dialogue the policy moves this share of the way to the learner."
    )

    discount: float = Field(0.98, gt=0, le=1, description="It is all that a turn costs.")
    trace_decay: float = Field(0.8, ge=0, le=1, description="Lambda. 0 gives one-step targets.")
    gap: float = Field(0.3, ge=0, lt=1, description="How far an action's shortfall from the best is exaggerated.")
    imitation: float = Field(0.04, ge=0, description="The weight of preferring what was done in successful dialogues.")
    expectations: bool = Field(True, description="Learn how often users have a wish for each slot, or give it up.")
    hang_ups: bool = Field(True, description="Learn from the chance that a flexible user hangs up, not the event.")

    novelty: float = Field(0.1, ge=0, description="Added, while exploring, to the value of something never tried.")
    epsilon: float = Field(0.01, ge=0, le=1, description="The share of random choices.")
