"""Muon for the matrices of the residual blocks, Adam for the rest, and the schedule of their rates.

Adam is torch's function. Its `Optimizer` classes load its compiler, which costs a run 70 MiB and a second.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from fantomes_training.config import PPOConfig
from fantomes_training.networks.network import Network

# The Muon optimiser (Jordan et al., 2024), for square matrices.
#
# `torch.optim.Muon` always computes in bf16, which makes an update twenty times slower on a processor that has no
# instructions for it. This one takes the precision as an argument.

MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)  # five rounds of this odd polynomial take every singular value close to 1


def orthogonalise(matrix: Tensor) -> Tensor:
    a, b, c = _QUINTIC
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


def muon(matrix: Tensor, gradient: Tensor, momentum: Tensor, lr: float, weight_decay: float, bf16: bool) -> None:
    """One step, in place."""
    momentum.lerp_(gradient, 1 - MOMENTUM)
    ahead = gradient.lerp(momentum, MOMENTUM)  # Nesterov's look-ahead
    matrix.mul_(1 - lr * weight_decay).add_(orthogonalise(ahead.bfloat16() if bf16 else ahead), alpha=-lr)


WARM_UP = 0.02
_ADAM, _MUON = 0, 1
_adam = partial(adam, beta1=0.9, beta2=0.999, eps=1e-6, weight_decay=0, amsgrad=False, maximize=False, fused=True)


class Optimiser:
    def __init__(self, network: nn.Module, config: PPOConfig, bf16: bool) -> None:
        self.config, self._bf16, self._device = config, bf16, next(network.parameters()).device
        self._rates = [config.learning_rate, config.muon_learning_rate]
        uses_muon = isinstance(network, Network) and config.muon_learning_rate > 0
        self._parts: tuple[list[Tensor], list[Tensor]] = [], []
        for name, parameter in network.named_parameters():
            is_matrix = uses_muon and name.startswith("blocks.") and parameter.ndim == 2
            self._parts[_MUON if is_matrix else _ADAM].append(parameter)
        self._state: dict[str, Tensor] = {}  # by stored key: the part, the parameter's place in it, and a name

    def schedule(self, progress: float) -> float:
        """Set the rates for a share of the budget spent. Returns Adam's."""
        config, warming = self.config, min(1.0, 0.1 + progress / WARM_UP)
        decaying = min(1.0, (1 - progress) / config.decay_share) if config.decay_share else 1.0
        self._rates = [peak * warming * decaying for peak in (config.learning_rate, config.muon_learning_rate)]
        return self._rates[_ADAM]

    @torch.no_grad()
    def step(self) -> None:
        """Use the gradients, and clear them."""
        if rows := self._take(_ADAM, "exp_avg", "exp_avg_sq", "step"):
            parameters, gradients, means, squares, steps = map(list, zip(*rows, strict=True))
            _adam(parameters, gradients, means, squares, [], steps, lr=self._rates[_ADAM])
        for matrix, gradient, momentum in self._take(_MUON, "momentum_buffer"):
            muon(matrix, gradient, momentum, self._rates[_MUON], self.config.weight_decay, self._bf16)

    def tensors(self) -> dict[str, Tensor]:
        return dict(self._state)

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self._state = {key: tensor.to(self._device, copy=True) for key, tensor in tensors.items()}

    def _take(self, part: int, *names: str) -> list[list[Tensor]]:
        """For each parameter that has a gradient: itself, that gradient, and its named states, which start at zero."""
        rows = []
        for place, parameter in enumerate(self._parts[part]):
            if parameter.grad is not None:
                rows.append([parameter, parameter.grad])
                parameter.grad = None
                for name in names:
                    if (key := f"{part}.{place}.{name}") not in self._state:
                        like = torch.zeros((), device=self._device) if name == "step" else parameter
                        self._state[key] = torch.zeros_like(like)
                    rows[-1].append(self._state[key])
        return rows
