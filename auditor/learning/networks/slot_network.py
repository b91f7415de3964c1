"""Networks that give the logit of an option's value in its context. Each weight's first axis is the network."""

import numpy as np
import torch
from torch import Tensor, nn

from auditor.learning.networks.layers import Dense
from auditor.learning.networks.slot_inputs import Describer, Options


class Ensemble(nn.Module):
    def __init__(self, inputs: int, units: tuple[int, int], networks: int, random: np.random.Generator) -> None:
        super().__init__()
        self.first = Dense(inputs, units[0], random, networks)
        self.second = Dense(*units, random, networks)
        self.output = Dense(units[1], 1, random, networks)
        # LeCun's scale. From smaller weights the networks would start too much alike to explore.
        for weights in self.parameters():
            weights.detach().mul_(3**0.5)

    def forward(self, inputs: Tensor) -> Tensor:
        """[network, batch, context then option] to logits [network, batch]."""
        return self._from_first(self.first(inputs))

    def option_logits(self, options: Options) -> Tensor:
        """[network, option]. As `forward`, but a context is multiplied once for all its options."""
        of_context, of_option = self.first.weight.split_with_sizes(
            [options.contexts.shape[1], options.rows.shape[1]], dim=1
        )
        contexts, rows = (torch.from_numpy(own).expand(len(of_context), -1, -1) for own in options[:2])
        states = torch.from_numpy(options.states)
        shared = torch.baddbmm(self.first.bias.unsqueeze(1), contexts, of_context)
        return self._from_first(shared.index_select(1, states).baddbmm_(rows, of_option))

    def _from_first(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self.output(self.second(hidden.relu_()).relu_())
        return logits.squeeze(2)


class ActorCritic(nn.Module):
    """A policy that draws one of each state's options, and the logit of the state's value under it."""

    def __init__(self, describer: Describer, units: tuple[int, int], random: np.random.Generator) -> None:
        super().__init__()
        self.actor = Ensemble(describer.context_size + describer.option_size, units, 1, random)
        self.critic = Ensemble(describer.context_size, units, 1, random)

    def log_chances(self, options: Options) -> Tensor:
        """[option]: a softmax within each state."""
        logits, states = self.actor.option_logits(options)[0], torch.from_numpy(options.states)
        zeros = logits.new_zeros(len(options.contexts))
        highest = zeros.scatter_reduce(0, states, logits.detach(), "amax", include_self=False)
        shifted = logits - highest.index_select(0, states)
        return shifted - zeros.index_add(0, states, shifted.exp()).log().index_select(0, states)

    def value_logits(self, options: Options) -> Tensor:
        """[state]"""
        logits: Tensor = self.critic(torch.from_numpy(options.contexts).unsqueeze(0))[0]
        return logits
