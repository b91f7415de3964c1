"""A state as a context and a few options: what each action does, and the features of the slots that it does it to.

The structure is read from names. The action `request(area)` has the act `request` and the subject `area`, whose
features are those called `GROUP:area`. No subject's identity is among the results, so what is learned of one slot holds
for all, and actions that look alike are a single option.
"""

import re
from typing import NamedTuple

import numpy as np

from auditor.core.kernels import Flags, Float64s, Floats, Int64s, inner, kernel

NOTHING = -1
_SUMMED = "unsaid_"
"""Each slot's feature of such a group is scaled by how likely it is, so their sum says how much is still unsaid."""
_PART = re.compile(r"(\w+)(?:\((.*?)\))?(?: \+ |$)", re.DOTALL)


class Structure(NamedTuple):
    plain: Int64s
    """The features that have no subject."""
    places: Int64s
    """[subject, group]: the feature, or NOTHING."""
    scales: Floats
    """[subject, group]: what that feature is multiplied by."""
    summed: Flags
    """[group]: whether the context has its sum over subjects, in place of its maximum."""
    starts: Int64s
    """Action a has the `parts` from `starts[a]` to `starts[a + 1]`."""
    parts: Int64s
    """[part]: its act, and its subject or NOTHING."""
    act_keys: Float64s
    group_keys: Float64s
    """Unrelated numbers, whose weighted sums tell options apart."""


class Options(NamedTuple):
    contexts: Floats
    """[state]: the plain features, then each group's maximum over subjects. Features are clipped at 1."""
    rows: Floats
    """[option]: the number of its parts with each act, then the sums of their subjects' features."""
    starts: Int64s
    """State s has the options from `starts[s]` to `starts[s + 1]`."""
    of_actions: Int64s
    """[state, action]"""

    @property
    def states(self) -> Int64s:
        """[option]"""
        return np.arange(len(self.contexts)).repeat(np.diff(self.starts))

    def of(self, actions: Int64s) -> Int64s:
        """The option of each state's action."""
        return np.asarray(self.of_actions[np.arange(len(actions)), actions])


class Describer:
    def __init__(self, features: list[str], actions: list[str]) -> None:
        parsed = [_PART.findall(action) for action in actions]
        named = {subject for parts in parsed for _, subject in parts if subject}
        split = [name.partition(":")[::2] for name in features]
        self.groups = list(dict.fromkeys(group for group, subject in split if subject in named))
        self.subjects = subjects = sorted(named | {subject for group, subject in split if group in self.groups})
        acts = sorted({act for parts in parsed for act, _ in parts})
        places = np.full((len(subjects), len(self.groups)), NOTHING)
        for place, (group, subject) in enumerate(split):
            if group in self.groups:
                places[subjects.index(subject), self.groups.index(group)] = place
        keys = np.random.default_rng(0)
        self.structure = Structure(
            plain=np.setdiff1d(np.arange(len(features)), places),
            places=places,
            scales=np.ones(places.shape, np.float32),
            summed=np.array([group.startswith(_SUMMED) for group in self.groups], np.bool_),
            starts=np.cumsum([0, *map(len, parsed)]),
            parts=np.array(
                [(acts.index(act), subjects.index(of) if of else NOTHING) for parts in parsed for act, of in parts]
            ),
            act_keys=keys.uniform(1, 2, len(acts)),
            group_keys=keys.uniform(1, 2, len(self.groups)),
        )
        self.acts, self._actions, self._features = len(acts), len(actions), len(features)
        self.context_size = len(self.structure.plain) + len(self.groups)
        self.option_size = len(acts) + len(self.groups)

    def describe(self, features: Floats) -> Options:
        if features.shape[1:] != (self._features,):
            raise ValueError(f"expected {self._features} features for each dialogue")
        states, places = len(features), self.structure.places
        options = Options(
            contexts=np.zeros((states, self.context_size), np.float32),
            rows=np.empty((states * self._actions, self.option_size), np.float32),
            starts=np.zeros(states + 1, np.int64),
            of_actions=np.empty((states, self._actions), np.int64),
        )
        subjects, keys = np.empty(places.shape, np.float32), np.empty(len(places) + self._actions)
        _describe(self.structure, np.ascontiguousarray(features, np.float32), subjects, keys, options)
        return options._replace(rows=options.rows[: options.starts[-1]])


@inner
def _read(structure: Structure, features: Floats, subjects: Floats, keys: Float64s, context: Floats) -> None:
    plain, groups = len(structure.plain), subjects.shape[1]
    for place in range(plain):
        context[place] = min(features[structure.plain[place]], 1)
    for subject in range(len(subjects)):
        key = 1.0
        for group in range(groups):
            place = structure.places[subject, group]
            value = subjects[subject, group] = 0 if place == NOTHING else features[place]
            if value != 0:
                value = subjects[subject, group] = min(value, 1) * structure.scales[subject, group]
                key += value * structure.group_keys[group]
                pooled = context[plain + group]
                context[plain + group] = pooled + value if structure.summed[group] else max(pooled, value)
        keys[subject] = key


@inner
def _write_option(structure: Structure, action: int, subjects: Floats, row: Floats) -> None:
    for place in range(len(row)):
        row[place] = 0
    for part in range(structure.starts[action], structure.starts[action + 1]):
        act, subject = structure.parts[part, 0], structure.parts[part, 1]
        row[act] += 1
        for group in range(0 if subject == NOTHING else subjects.shape[1]):
            row[len(structure.act_keys) + group] += subjects[subject, group]


@kernel
def _describe(structure: Structure, features: Floats, subjects: Floats, keys: Float64s, options: Options) -> None:
    seen = keys[len(subjects) :]
    for state in range(len(features)):
        _read(structure, features[state], subjects, keys, options.contexts[state])
        first, count = options.starts[state], 0
        for action in range(len(seen)):
            key, option = 0.0, 0
            for part in range(structure.starts[action], structure.starts[action + 1]):
                act, subject = structure.parts[part, 0], structure.parts[part, 1]
                key += structure.act_keys[act] * (1 if subject == NOTHING else keys[subject])
            while option < count and abs(seen[option] - key) > 1e-11:
                option += 1
            if option == count:
                seen[count], count = key, count + 1
                _write_option(structure, action, subjects, options.rows[first + option])
            options.of_actions[state, action] = first + option
        options.starts[state + 1] = first + count
