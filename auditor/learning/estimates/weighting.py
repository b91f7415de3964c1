"""What a policy would achieve, from the logged dialogues that go as it would have led them.

Where a dialogue leaves the policy, it hands its weight to like dialogues that stay (Efron's redistribution to the
right, which is importance sampling with counted propensities). Weight that none can take is unsupported, and the
intervals allow it any outcome (Manski's bounds).
"""

import math
from dataclasses import dataclass

import numpy as np

from auditor.core.errors import require
from auditor.core.intervals import rate
from auditor.core.kernels import Flags, Float64s, Int64s
from auditor.experiences.uptake import Uptake
from auditor.learning.estimates.agreement import Comparison, Decisions
from auditor.learning.estimates.strata import strata

_WIDEST = 0.3
"""A wider interval of success is refused..."""
_OWN_AGREEMENT = 0.85
"""...unless the logs are this near to being the policy's own, so that no other system's would serve better."""


@dataclass(frozen=True)
class Estimate:
    """Means over dialogues, undiscounted. Intervals are 95%, and allow any outcome where the logs show none."""

    dialogues: int
    success: float
    reward: float
    turns: float
    success_interval: tuple[float, float]
    reward_interval: tuple[float, float]
    turns_interval: tuple[float, float]
    agreement: float
    """The share of logged actions that the policy would take too."""
    followed_dialogues: int
    """Those in which it would take every action, up to a known outcome."""
    unsupported: float
    """The share of the policy's dialogues whose outcome the logs don't show."""
    cut_dialogues: int
    """Those compared only up to a turn that is no action, does more than one, or was read from words."""
    uptake: Uptake
    """Of all the logs."""


def estimate(compared: Comparison, turn_limit: float, uptake: Uptake) -> Estimate:
    logged, decisions = compared
    ended = ~np.isnan(logged.success)
    cut_dialogues = int(logged.cut.sum())
    booked = " (a booking is too weak a sign of success; give --outcomes)" * bool(uptake.outcomes["booking"])
    require(ended.any(), f"no dialogue of the logs has a known outcome{booked}, so there is nothing to estimate from")
    groups = strata(decisions.clues, decisions.agrees) * (decisions.chosen.max() + 1) + decisions.chosen
    stayed = ended & (logged.agreeing == logged.actions)
    followed = stayed & ~logged.cut
    # A cut may be chance, or foretell the outcome. So a cut dialogue is read both as leaving the policy and as ending
    # as it was logged, and the intervals span both readings.
    is_action = decisions.earlier < logged.actions[decisions.dialogue]
    if_leaving = _weights(decisions, groups, np.ones_like(is_action), len(ended))
    if_ending = _weights(decisions, groups, is_action, len(ended))

    def measure(values: Float64s, known: Flags, least: float, most: float) -> tuple[float, tuple[float, float]]:
        """In the mean, unsupported weight counts as its own dialogues went, or halfway if that is unknown."""
        least, most = min(least, np.nanmin(values)), max(most, np.nanmax(values))
        shares = np.nan_to_num((values - least) / (most - least), nan=0.5)
        lows, highs = zip(_bounds(shares, if_leaving, followed), _bounds(shares, if_ending, known), strict=True)
        figures = (np.average(shares, weights=if_ending), min(lows), max(highs))
        mean, low, high = (float(least + share * (most - least)) for share in figures)
        return mean, (low, high)

    success, (low, high) = measure(logged.success, stayed, 0, 1)
    agreement = float(logged.agreeing.sum() / max(logged.actions.sum(), 1))
    cuts = f" ({cut_dialogues:,} have a turn that is not just one action)" if cut_dialogues else ""
    require(
        followed.any() and (high - low <= _WIDEST or agreement >= _OWN_AGREEMENT),
        f"these logs can't support an estimate: they leave success anywhere from {low:.0%} to {high:.0%}. The policy "
        f"would take {agreement:.0%} of their actions, and all of them, up to a known outcome, in {followed.sum():,} "
        f"of {len(ended):,} dialogues{cuts}. Log whole dialogues of the policy itself, with their outcomes: 100 give "
        "about 10 points either way, as do 400 in which a tenth of its actions are random",
    )
    # A cut dialogue keeps its outcome, but not its length.
    reward, reward_interval = measure(logged.reward, followed, -1.5 * turn_limit, 2 * turn_limit)
    turns, turns_interval = measure(2 * logged.actions.astype(float), followed, 0, turn_limit + 2)
    return Estimate(
        dialogues=len(ended),
        success=success,
        reward=reward,
        turns=turns,
        success_interval=(low, high),
        reward_interval=reward_interval,
        turns_interval=turns_interval,
        agreement=agreement,
        followed_dialogues=int(followed.sum()),
        unsupported=float(if_leaving @ ~followed),
        cut_dialogues=cut_dialogues,
        uptake=uptake,
    )


def _weights(decisions: Decisions, groups: Int64s, counted: Flags, dialogues: int) -> Float64s:
    """By dialogue, summing to 1. Turn by turn, the dialogues that agree take the weight of their whole group."""
    weights, rows = np.full(dialogues, 1 / dialogues), np.flatnonzero(counted)
    rows = rows[np.argsort(decisions.earlier[rows])]
    for turn in np.split(rows, np.flatnonzero(np.diff(decisions.earlier[rows])) + 1):
        own, agrees, group = decisions.dialogue[turn], decisions.agrees[turn], groups[turn]
        whole, staying = (np.bincount(group, weights[own] * flags)[group] for flags in (True, agrees))
        weights[own] *= np.divide(agrees * whole, staying, out=np.ones(len(turn)), where=staying > 0)
    return weights


def _bounds(shares: Float64s, weights: Float64s, known: Flags) -> tuple[float, float]:
    """For a mean of values from 0 to 1, with those not `known` at their worst and at their best.

    Sampling error is Wilson's at Kish's effective size. No values in that range vary more than a coin's.
    """
    size, least = round(1 / float(weights @ weights)), weights[known] @ shares[known]
    most = min(math.ceil((least + weights @ ~known) * size), size)
    return rate(math.floor(least * size), size).low, rate(most, size).high
