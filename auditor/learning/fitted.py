"""Fitted Q evaluation (Le et al. 2019): what a policy would achieve, from another policy's logs."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from auditor.core.errors import require
from auditor.core.statistics import critical_t
from auditor.learning.values import Schedule, Transitions, at_actions, fit_values
from auditor.simulation.simulator import Policy

_MEMBERS = 6
_SCHEDULE = Schedule(updates=1500, learning_rate=0.005, weight_decay=0.01, target_period=25)
_AGREEING_WEIGHT = 5
"""Only the values of the policy's own actions are ever used, so transitions that take them count more."""
_PESSIMISM = 0.002
"""An action that the logs rarely show would otherwise look as promising as the state that it is taken in."""


@dataclass(frozen=True)
class Estimate:
    """Means over dialogues, undiscounted. Intervals are 95%, of sampling and fitting error, not of the model's bias."""

    dialogues: int
    success: float
    reward: float
    turns: float
    success_interval: tuple[float, float]
    reward_interval: tuple[float, float]
    turns_interval: tuple[float, float]
    agreement: float
    """The share of logged actions that the policy would take too. The lower it is, the more is extrapolation."""


def fitted_q_evaluation(data: Transitions, policy: Policy, turn_limit: float, seed: int) -> Estimate:
    require(data.terminal.any(), "no dialogue of the logs has a known outcome, so there is nothing to estimate from")
    scores = policy(data.features)
    chosen, next_actions = scores.argmax(axis=1), torch.from_numpy(policy(data.next_features).argmax(axis=1))
    starts = np.flatnonzero(np.diff(data.dialogue, prepend=-1))
    # Rewards mostly follow from the outcome and the length, so only what those leave over is fitted on its own.
    events = np.stack([np.ones(len(data.action)), data.terminal, data.success], axis=1)
    per_action, per_ending, per_success = prices = np.linalg.lstsq(events, data.reward)[0]
    left_over = (data.reward - events @ prices).astype(np.float32)
    scales = torch.tensor([max(float(np.abs(left_over).max()), 1e-3), len(data.action) / len(starts)])
    gains = torch.from_numpy(np.stack([left_over, np.full_like(left_over, 2)], axis=1)) / scales
    terminal, success = torch.from_numpy(data.terminal), torch.from_numpy(data.success).float()

    def loss(places: Tensor, outputs: Tensor, following: Tensor) -> Tensor:
        """The quantities are the log-odds of success, and the left-over reward and the turns still to come."""
        taken, own = (at_actions(outputs, torch.from_numpy(actions)[places]) for actions in (data.action, chosen))
        after, over = at_actions(following, next_actions[places]), terminal[places]
        chance = torch.where(over, success[places], after[..., 0].sigmoid())
        totals = gains[places] + after[..., 1:] * ~over[..., None]
        doubt = (functional.softplus(own[..., 0]) - functional.softplus(taken[..., 0])).mean()
        error = functional.binary_cross_entropy_with_logits(taken[..., 0], chance) + _PESSIMISM * doubt
        return error + functional.smooth_l1_loss(taken[..., 1:], totals, beta=4)

    # Each member learns from its own bootstrap resample of the dialogues.
    copies = np.random.default_rng(seed).multinomial(len(starts), np.full(len(starts), 1 / len(starts)), _MEMBERS)
    weights = np.where(chosen == data.action, _AGREEING_WEIGHT, 1)
    pools = [np.repeat(np.arange(len(data.action)), own[data.dialogue] * weights) for own in copies]
    network = fit_values(data, pools, (3, scores.shape[1]), loss, _SCHEDULE, seed)
    opening = at_actions(network.values(data.features[starts]), torch.from_numpy(chosen[starts]).expand(_MEMBERS, -1))
    by_dialogue = torch.cat([opening[..., :1].sigmoid(), opening[..., 1:] * scales], dim=2).numpy()
    # Where the logs never show what the policy does, values can grow without end.
    most_turns = max(turn_limit + 2, 2 * np.bincount(data.dialogue).max())
    by_dialogue[..., 2] = by_dialogue[..., 2].clip(0, most_turns)
    by_member = (by_dialogue * copies[..., None]).mean(axis=1)
    by_member[:, 1] += per_success * by_member[:, 0] + per_ending + per_action * by_member[:, 2] / 2
    means, margins = by_member.mean(axis=0), critical_t(_MEMBERS - 1) * by_member.std(axis=0, ddof=1)
    low, high = np.maximum(means - margins, [0, -np.inf, 0]), np.minimum(means + margins, [1, np.inf, most_turns])
    return Estimate(
        dialogues=len(starts),
        success=float(means[0]),
        reward=float(means[1]),
        turns=float(means[2]),
        success_interval=(float(low[0]), float(high[0])),
        reward_interval=(float(low[1]), float(high[1])),
        turns_interval=(float(low[2]), float(high[2])),
        agreement=float((chosen == data.action).mean()),
    )
