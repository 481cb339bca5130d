"""The Muon optimiser (Jordan et al., 2024), for square matrices.

`torch.optim.Muon` always computes in bf16, which makes an update twenty times slower on a processor that has no
instructions for it. This one takes the precision as an argument.
"""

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


def muon(matrix: Tensor, gradient: Tensor, momentum: Tensor, lr: float, weight_decay: float, bf16: bool) -> None:
    """One step, in place."""
    momentum.lerp_(gradient, 1 - MOMENTUM)
    ahead = gradient.lerp(momentum, MOMENTUM)  # Nesterov's look-ahead
    matrix.mul_(1 - lr * weight_decay).add_(orthogonalise(ahead.bfloat16() if bf16 else ahead), alpha=-lr)
