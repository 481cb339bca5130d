"""A user's losses, as they were when this sample was trained."""

import copy

import torch
from torch import nn


class Pull(nn.Module):
    def __init__(self, network, coef=0.5):
        super().__init__()
        self.frozen = copy.deepcopy(network).eval()
        self.coef = coef
        self.register_buffer("updates", torch.tensor(0))

    def forward(self, batch, outputs):
        with torch.no_grad():
            anchor = batch.run(self.frozen)
        divergence = batch.mean((outputs.probs * (outputs.log_probs - anchor.log_probs)).sum(dim=1))
        return self.coef * divergence, {"divergence": divergence, "updates": self.updates.float()}

    def after_update(self, network):
        self.updates += 1
        if self.updates % 2 == 0:
            self.frozen.load_state_dict(network.state_dict())
