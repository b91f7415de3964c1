"""The planner's settings."""

from pydantic import Field

from auditor.core.settings import Settings


class PlannerSettings(Settings):
    first_units: int = Field(48, ge=1, le=1000)
    second_units: int = Field(24, ge=1, le=1000)
    memory: int = Field(1000, ge=1, le=100_000, description="The latest dialogues, to which the users are fitted.")
    rehearse_every: int = Field(4, ge=1, description="Real dialogues between rehearsals.")
    rehearsed: int = Field(200, ge=1, le=10_000, description="Imagined dialogues in a rehearsal.")
    updates: int = Field(4, ge=1, le=1000, description="After a rehearsal, each on a share of its turns.")
    learning_rate: float = Field(0.006, gt=0, le=1)
    entropy: float = Field(0.025, ge=0, description="The weight of keeping the policy's choices open.")
    settling: int = Field(100, ge=1, description="Rehearsals in which the last two fall to a third.")
    discount: float = Field(0.998, gt=0, le=1)
    trace_decay: float = Field(0.95, ge=0, le=1, description="Lambda.")
    averaging: float = Field(0.3, gt=0, le=1, description="The policy moves this share of the way to the learner.")
    epsilon: float = Field(0.03, ge=0, le=1, description="The share of random choices in real dialogues.")
