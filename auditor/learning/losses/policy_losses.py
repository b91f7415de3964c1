"""Losses of a policy that draws one of each state's options."""

import torch
from torch import Tensor

_CLIP = 0.3


def log_chances(logits: Tensor, states: Tensor, count: int) -> Tensor:
    """[option]: a softmax within each of `count` states. `states` gives each option's."""
    highest = logits.new_zeros(count).scatter_reduce(0, states, logits.detach(), "amax", include_self=False)
    shifted = logits - highest.index_select(0, states)
    return shifted - logits.new_zeros(count).index_add(0, states, shifted.exp()).log().index_select(0, states)


def clipped_loss(*, now: Tensor, then: Tensor, advantages: Tensor) -> Tensor:
    """PPO's (Schulman et al. 2017), from the log chances of the options taken, now and when they were drawn."""
    ratios = (now - then).exp()
    return -torch.minimum(ratios * advantages, ratios.clamp(1 - _CLIP, 1 + _CLIP) * advantages).mean()


def mean_entropy(log_chances: Tensor, count: int) -> Tensor:
    return -(log_chances.exp() * log_chances).sum() / count
