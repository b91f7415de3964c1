"""The settings of learning from logs. All but `updates` and `passes` are for the DQNs and cloning alone."""

from pydantic import Field

from auditor.core.settings import Settings


class OfflineSettings(Settings):
    updates: int = Field(15_000, ge=1, description="The default agent has fewer; see offline_config.py.")
    batch_size: int = Field(128, ge=1, le=100_000)
    learning_rate: float = Field(0.001, gt=0, le=1)
    target_period: int = Field(100, ge=1, description="Updates between copies to the target network.")
    conservatism: float = Field(0.03, ge=0, description="The weight of CQL's penalty on actions that the log lacks.")
    conservatism_in_successes: float = Field(
        0.6, ge=0, description="The same, in dialogues that are not known to have failed."
    )
    weight_decay: float = Field(
        0.25, ge=0, description="As in AdamW: each update shrinks weights by this times the rate."
    )
    averaging: float = Field(
        0.0005, gt=0, le=1, description="The policy's weights move this share of the way to the learner's."
    )
    cloning: bool = Field(False, description="Ignore rewards, and imitate the log.")
    replay_capacity: int = Field(100_000, ge=1, le=10_000_000, description="Transitions in memory at a time.")
    passes: int = Field(4, ge=1, description="The most times that the logs are read, and their rescues chosen anew.")
