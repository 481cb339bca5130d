"""The Muon optimiser (Jordan et al., 2024), for square matrices.

`torch.optim.Muon` always computes in bf16, which makes an update twenty times slower on a processor that has no
instructions for it. This one takes the precision as an argument.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)  # five rounds of this odd polynomial take every singular value close to 1


def orthogonalise(matrix: Tensor) -> Tensor:
    a, b, c = _QUINTIC
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: list[torch.nn.Parameter], lr: float, weight_decay: float, bf16: bool) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})
        self.dtype = torch.bfloat16 if bf16 else torch.float32

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - MOMENTUM)
            direction = orthogonalise(matrix.grad.lerp(momentum, MOMENTUM).to(self.dtype))  # Nesterov's look-ahead
            matrix.mul_(1 - group["lr"] * group["weight_decay"]).add_(direction, alpha=-group["lr"])
