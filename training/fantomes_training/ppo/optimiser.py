"""Muon for the matrices of the residual blocks, Adam for the rest, and the schedule of their rates."""

import torch
from torch import Tensor, nn

from fantomes_training.config import PPOConfig
from fantomes_training.networks.network import Network
from fantomes_training.ppo.muon import Muon

WARM_UP = 0.02


class Optimiser:
    def __init__(self, network: nn.Module, config: PPOConfig, bf16: bool) -> None:
        self.config = config
        uses_muon = isinstance(network, Network) and config.muon_learning_rate > 0
        matrices: list[nn.Parameter] = []
        others: list[nn.Parameter] = []
        for name, parameter in network.named_parameters():
            is_matrix = uses_muon and name.startswith("blocks.") and parameter.ndim == 2
            (matrices if is_matrix else others).append(parameter)
        self.parts: list[torch.optim.Optimizer] = [torch.optim.Adam(others, config.learning_rate, eps=1e-6, fused=True)]
        if matrices:
            self.parts.append(Muon(matrices, config.muon_learning_rate, config.weight_decay, bf16))

    def schedule(self, progress: float) -> float:
        """Set the rates for a share of the budget spent. Returns Adam's."""
        warming = min(1.0, 0.1 + progress / WARM_UP)
        decaying = min(1.0, (1 - progress) / self.config.decay_share) if self.config.decay_share else 1.0
        for part in self.parts:
            part.param_groups[0]["lr"] = part.defaults["lr"] * warming * decaying
        return self.config.learning_rate * warming * decaying

    def step(self) -> None:
        for part in self.parts:
            part.step()
            part.zero_grad()

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{number}.{parameter}.{name}": tensor
            for number, part in enumerate(self.parts)
            for parameter, state in part.state_dict()["state"].items()
            for name, tensor in state.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        states = [part.state_dict() for part in self.parts]
        for key, tensor in tensors.items():
            number, parameter, name = key.split(".")
            states[int(number)]["state"].setdefault(int(parameter), {})[name] = tensor
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(state)
