"""Logged slot-filling dialogues as one `Past`, to fit users to."""

import numpy as np

from auditor.core.frames import offsets
from auditor.experiences.source import LogSource
from auditor.simulation.slot_filling.hindsight import Past
from auditor.simulation.slot_filling.layout import BLOCKS_START
from auditor.simulation.slot_filling.simulator import SlotFillingSimulator
from auditor.simulation.state import FAILURE, NOTHING, ONGOING, OUTCOME, SUCCESS, States


def past_of(source: LogSource, most: int, seed: int) -> tuple[SlotFillingSimulator, Past]:
    """About `most` dialogues, drawn evenly, and a tracker that knows their values: each shard numbers its own."""
    random, share = np.random.default_rng([seed, 1]), most / source.size.dialogues
    numbers: dict[tuple[int, str], int] = {}
    parts: list[States] = []
    lengths = []
    for scripted in source.shards():
        follower, outcomes = scripted.simulator, scripted.dialogues["success"]
        assert isinstance(follower, SlotFillingSimulator)
        outcome = outcomes.replace_strict({True: SUCCESS, False: FAILURE}, default=ONGOING).to_numpy()
        turns = np.diff(offsets(scripted.script.action != NOTHING)[scripted.script.firsts])
        for first, end in scripted.chunks():
            states, sizes = scripted.followed(first, end, seed, "logs"), turns[first:end] + 1
            states[np.cumsum(sizes) - 1, OUTCOME] = outcome[first:end]
            drawn = random.permutation(len(sizes)) < max(share * len(sizes), not parts)
            states = states[drawn.repeat(sizes)]
            values = states[:, BLOCKS_START:]
            own, places = np.unique(values[values != NOTHING], return_inverse=True)
            shared = [numbers.setdefault(follower.task.values[value], len(numbers)) for value in own]
            values[values != NOTHING] = np.array(shared, np.int64)[places]
            parts.append(states)
            lengths.append(sizes[drawn])

    assert isinstance(source.simulator, SlotFillingSimulator)
    task, states = source.simulator.task.extended(numbers, []), np.concatenate(parts)
    # The last entry is for NOTHING, which is -1.
    final = np.array([*(task.value(*value) for value in numbers), NOTHING])
    states[:, BLOCKS_START:] = final[states[:, BLOCKS_START:]]
    tracker = SlotFillingSimulator(source.domain, 0.0, task).viewed(source.simulator.view)
    return tracker, Past(states, offsets(np.concatenate(lengths)))
