"""What a trained action mask would have blocked in a logged dialogue."""

from auditor.audit.opening import find_dialogue, plan_logs
from auditor.core.folders import PathLike
from auditor.core.scratch import Scratch
from auditor.experiences.replaying import features_by_turn
from auditor.learning.masks.explaining import BlockedAction, blocked_actions
from auditor.learning.runs import Run, load_run
from auditor.logs.opening import LogsLike
from auditor.logs.reading import ReadOptions


def masked_actions(
    logs: LogsLike, dialogue_id: str, run: PathLike | Run, *, reading: ReadOptions | None = None
) -> dict[int, list[BlockedAction]]:
    """For each system turn of the dialogue, the actions that the run's mask blocks there, and why."""
    loaded = load_run(run)
    with Scratch() as scratch:
        plans, _ = plan_logs(logs, None, loaded.domain, reading, scratch)
        features = features_by_turn(find_dialogue(plans, dialogue_id), loaded.config.view)
    return {turn: blocked_actions(loaded, seen) for turn, seen in features.items()}
