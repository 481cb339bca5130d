"""Muon for the matrices of the residual blocks, Adam for the rest, and the schedule of their rates."""

import torch
from torch import Tensor, nn

from fantomes_training.config import PPOConfig
from fantomes_training.networks.network import Network

WARM_UP = 0.02
_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)  # five rounds of this odd polynomial take every singular value close to 1


class Muon(torch.optim.Optimizer):
    """Jordan et al. (2024), for square matrices.

    `torch.optim.Muon` always computes in bf16, which makes an update twenty times slower on a processor that has no
    instructions for it. This one takes the precision as an argument.
    """

    def __init__(self, matrices: list[nn.Parameter], lr: float, weight_decay: float, bf16: bool) -> None:
        super().__init__(matrices, {"lr": lr})
        self._weight_decay, self._bf16 = weight_decay, bf16

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in (each for each in group["params"] if each.grad is not None):
            momentum = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            ahead = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)  # Nesterov's look-ahead
            change = _orthogonalise(ahead.bfloat16() if self._bf16 else ahead)
            matrix.mul_(1 - group["lr"] * self._weight_decay).add_(change, alpha=-group["lr"])


def _orthogonalise(matrix: Tensor) -> Tensor:
    a, b, c = _QUINTIC
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


def rate_share(config: PPOConfig, progress: float) -> float:
    """The share of their peaks that the rates have, once this share of the budget is spent."""
    decaying = min(1.0, (1 - progress) / config.decay_share) if config.decay_share else 1.0
    return min(1.0, 0.1 + progress / WARM_UP) * decaying


class Optimiser:
    def __init__(self, network: nn.Module, config: PPOConfig, bf16: bool) -> None:
        uses_muon, named = isinstance(network, Network) and config.muon_learning_rate, dict(network.named_parameters())
        matrices = [named.pop(n) for n in list(named) if uses_muon and n.startswith("blocks.") and named[n].ndim == 2]
        adam = torch.optim.Adam(named.values(), config.learning_rate, eps=1e-6, fused=True)
        muon = [Muon(matrices, config.muon_learning_rate, config.weight_decay, bf16)] if matrices else []
        self._parts: list[torch.optim.Optimizer] = [adam, *muon]

    def step(self, rate_share: float) -> None:
        """Use the gradients, and clear them."""
        for part in self._parts:
            part.param_groups[0]["lr"] = part.defaults["lr"] * rate_share
            part.step()
            part.zero_grad()

    def tensors(self) -> dict[str, Tensor]:
        """By stored key: the part, the parameter's place in it, and a name."""
        return {
            f"{number}.{place}.{name}": tensor
            for number, part in enumerate(self._parts)
            for place, state in part.state_dict()["state"].items()
            for name, tensor in state.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Fused Adam needs each state laid out in memory as its parameter is, which `load_state_dict` ignores."""
        for key, tensor in tensors.items():
            number, place, name = key.split(".")
            part = self._parts[int(number)]
            parameter = part.param_groups[0]["params"][int(place)]
            state = tensor.to(parameter.device, copy=True) if name == "step" else torch.empty_like(parameter)
            part.state[parameter][name] = state.copy_(tensor)
