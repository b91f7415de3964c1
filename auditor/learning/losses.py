"""Losses as pure functions of tensors."""

import torch
from torch import Tensor


def q_learning_loss(*, q_t: Tensor, action: Tensor, reward: Tensor, discount: Tensor, q_next: Tensor) -> Tensor:
    """The mean Huber loss of the one-step error (Mnih et al. 2015).

    `q_t` and `q_next` are [batch, action]; the rest are [batch], with `discount` zero where nothing follows.
    No gradient flows into `q_next`.
    """
    target = torch.addcmul(reward, discount, q_next.detach().amax(dim=1))
    return torch.nn.functional.huber_loss(q_t.gather(1, action[:, None])[:, 0], target)
