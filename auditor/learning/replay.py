"""Experience replay: a ring of the latest transitions, sampled uniformly."""

import numpy as np

from auditor.experiences.transitions import Experiences


class Replay:
    def __init__(self, capacity: int, features: int) -> None:
        self._held = Experiences(
            kind=np.zeros(capacity, np.int64),
            features=np.zeros((capacity, features), np.float32),
            action=np.zeros(capacity, np.int64),
            reward=np.zeros(capacity, np.float32),
            next_features=np.zeros((capacity, features), np.float32),
            terminal=np.zeros(capacity, np.bool_),
        )
        self._capacity, self._added = capacity, 0

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, experiences: Experiences) -> None:
        places = (self._added + np.arange(len(experiences.action))) % self._capacity
        for held, new in zip(self._held, experiences, strict=True):
            np.asarray(held)[places] = new
        self._added += len(places)

    def sample(self, size: int, random: np.random.Generator) -> Experiences:
        places = random.integers(len(self), size=size)
        return Experiences._make(column[places] for column in self._held)
