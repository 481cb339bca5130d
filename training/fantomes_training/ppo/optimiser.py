"""The optimiser: Muon for the matrices of the built-in network's residual blocks, and Adam for the rest."""

import torch
from torch import Tensor, nn

from fantomes_training.config import PPOConfig
from fantomes_training.networks.network import Network
from fantomes_training.ppo.state import Tensors

WARM_UP = 0.02  # the share of the budget over which the learning rates rise
_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)  # five rounds of this odd polynomial take every singular value close to 1


def rate_share(config: PPOConfig, progress: float) -> float:
    """The learning rates as a share of their peaks, once `progress` of the budget is spent."""
    warm_up = min(1.0, 0.1 + progress / WARM_UP)
    decay = min(1.0, (1 - progress) / config.decay_share) if config.decay_share else 1.0
    return warm_up * decay


class Optimiser:
    """Adam and Muon as one optimiser."""

    def __init__(self, network: nn.Module, config: PPOConfig, bf16: bool) -> None:
        uses_muon = isinstance(network, Network) and config.muon_learning_rate > 0
        matrices, rest = split_parameters(network) if uses_muon else ([], list(network.parameters()))
        adam = torch.optim.Adam(rest, config.learning_rate, eps=1e-6, fused=True)
        self._optimisers: list[torch.optim.Optimizer] = [adam]
        if matrices:
            self._optimisers.append(Muon(matrices, config.muon_learning_rate, config.weight_decay, bf16))

    def step(self, rate_share: float) -> None:
        """Apply the gradients at this share of the peak learning rates, and clear them."""
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * rate_share
            optimiser.step()
            optimiser.zero_grad()

    def state_dict(self) -> Tensors:
        """A key is the optimiser's number, the parameter's index in it, and the name of the statistic."""
        tensors: Tensors = {}
        for number, optimiser in enumerate(self._optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}.{index}.{name}": tensor for name, tensor in state.items()}
        return tensors

    def load_state_dict(self, state: Tensors) -> None:
        """Fused Adam needs each statistic laid out in memory as its parameter is, which torch's loader ignores."""
        for key, stored in state.items():
            number, index, name = key.split(".")
            optimiser = self._optimisers[int(number)]
            parameter = optimiser.param_groups[0]["params"][int(index)]
            if name == "step":
                optimiser.state[parameter][name] = stored.to(parameter.device, copy=True)
            else:
                optimiser.state[parameter][name] = torch.empty_like(parameter).copy_(stored)


def split_parameters(network: nn.Module) -> tuple[list[nn.Parameter], list[nn.Parameter]]:
    """The matrices of the residual blocks, which Muon trains, and the rest, which Adam trains."""
    matrices, rest = [], []
    for name, parameter in network.named_parameters():
        if name.startswith("blocks.") and parameter.ndim == 2:
            matrices.append(parameter)
        else:
            rest.append(parameter)
    return matrices, rest


class Muon(torch.optim.Optimizer):
    """Muon (Jordan et al., 2024), for square matrices.

    `torch.optim.Muon` always computes in bf16, which makes an update twenty times slower on a processor that has no
    instructions for it. This one takes the precision as an argument.
    """

    def __init__(self, matrices: list[nn.Parameter], lr: float, weight_decay: float, bf16: bool) -> None:
        super().__init__(matrices, {"lr": lr})
        self._weight_decay = weight_decay
        self._bf16 = bf16

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            if matrix.grad is None:
                continue
            momentum = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            look_ahead = matrix.grad.lerp(momentum, _MOMENTUM)  # Nesterov's
            change = _orthogonalise(look_ahead.bfloat16() if self._bf16 else look_ahead)
            matrix.mul_(1 - group["lr"] * self._weight_decay)
            matrix.add_(change, alpha=-group["lr"])


def _orthogonalise(matrix: Tensor) -> Tensor:
    """The Newton-Schulz iteration."""
    a, b, c = _QUINTIC
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=a)
    return matrix
