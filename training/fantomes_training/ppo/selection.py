"""Which decisions of a rollout to learn from. Both ways return rows, and weights whose mean is 1."""

import numpy as np

from fantomes.layout import Array

_FLOOR = 0.3  # of the mean advantage, added to each: even a decision that went as expected has a chance


def _count(advantages: Array, share: float) -> int:
    return max(1, round(len(advantages) * share))


def take_largest(advantages: Array, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Quick at first, but blind to small steady gains."""
    rows = np.arange(len(advantages))
    if dropped := len(rows) - _count(advantages, share):
        rows = np.argpartition(abs(advantages), dropped)[dropped:]
    return rows, np.ones(len(rows), np.float32)


def draw_by_lot(advantages: Array, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Priority sampling (Duffield et al., 2007): weighted sums over the rows estimate sums over all decisions."""
    sizes = abs(advantages) + _FLOOR * abs(advantages).mean() + 1e-8
    priorities = np.append(sizes / (1 - rng.random(len(sizes))), 0)
    order = np.argpartition(-priorities, count := _count(advantages, share))
    rows, threshold = order[:count], priorities[order[count]]
    weights = np.maximum(1, threshold / sizes[rows])
    return rows, (weights / weights.mean()).astype(np.float32)
