"""Losses of a policy that draws one of each state's options."""

import torch
from torch import Tensor

_CLIP = 0.3


def clipped_loss(*, now: Tensor, then: Tensor, advantages: Tensor) -> Tensor:
    """PPO's (Schulman et al. 2017), from the log chances of the options taken, now and when they were drawn."""
    ratios = (now - then).exp()
    return -torch.minimum(ratios * advantages, ratios.clamp(1 - _CLIP, 1 + _CLIP) * advantages).mean()


def mean_entropy(log_chances: Tensor, count: int) -> Tensor:
    return -(log_chances.exp() * log_chances).sum() / count
