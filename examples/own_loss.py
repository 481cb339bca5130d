"""A regulariser of your own: a KL penalty toward a frozen copy of the policy, renewed at intervals, as in NashPG.

fantomes train endgame-small --set ppo.magnet_coef=0 --loss examples.own_loss:Anchor
"""

import copy

import torch
from torch import nn

from fantomes_training.ppo.losses import Minibatch, Outputs, Term


class Anchor(nn.Module):
    """A module's parameters and buffers are saved with the run, so it resumes exactly."""

    def __init__(self, network: nn.Module, coef: float = 0.5, every: int = 20) -> None:
        super().__init__()
        self.frozen = copy.deepcopy(network).eval()
        self.coef = coef
        self.every = every
        self.updates = nn.Buffer(torch.tensor(0))

    def forward(self, batch: Minibatch, outputs: Outputs) -> Term:
        with torch.no_grad():
            anchor = batch.run(self.frozen)
        divergence = batch.mean((outputs.probs * (outputs.log_probs - anchor.log_probs)).sum(dim=1))
        distance = batch.mean((outputs.probs - anchor.probs).abs().sum(dim=1) / 2)
        return self.coef * divergence, {"divergence": divergence, "total_variation": distance}

    def after_update(self, network: nn.Module) -> None:
        self.updates += 1
        if self.updates % self.every == 0:
            self.frozen.load_state_dict(network.state_dict())
