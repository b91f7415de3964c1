"""Networks that give the logit of an option's value in its context. Each weight's first axis is the network."""

import numpy as np
import torch
from torch import Tensor, nn

from auditor.learning.networks.layers import Dense
from auditor.learning.networks.slot_inputs import Options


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
