"""Kinds of move, such as "a red steps next to an enemy", so that a lesson learned on one square holds on all."""

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.geister.state import DIRECTIONS, FIRST_SET_UP
from fantomes.layout import Array

_KINDS = 32  # in each of three families: fighting, racing and guarding
_ROW_STEPS, _COLUMN_STEPS = np.array(list(DIRECTIONS.values()), np.int8).T[:, :, None, None]
# Cells number an 8 by 8 board with the 6 by 6 one in its middle, so that no step wraps around.
_BIT = np.uint64(1) << np.arange(64, dtype=np.uint64)
_SQUARE = np.pad(np.arange(36).reshape(6, 6), 1, constant_values=36).ravel()


def to_corners(row: Array, column: Array) -> Array:
    """Steps to the two exits, then to the two home corners."""
    return np.array([5 - row + column, 10 - row - column, row + column, 5 + row - column])


def _around(boards: Array) -> Array:
    return boards << 1 | boards >> 1 | boards << 8 | boards >> 8


def _number(*flags: Array) -> Array:
    number = np.zeros(np.broadcast_shapes(*(flag.shape for flag in flags)), np.int8)
    for flag in flags:
        number += number + flag
    return number


def classify(row: Array, column: Array, blue: Array, present: Array) -> tuple[Array, Array]:
    """For each step of each own ghost: its kinds, (3, 4, 8, games), and the square that it captures on, or 36.

    The arguments are (side, ghost, game), in the mover's frame.
    """
    to_row, to_column = row[0] + _ROW_STEPS, column[0] + _COLUMN_STEPS
    ghosts, cells = _BIT.take(8 * row + column + 9) * present.view(np.uint8), (8 * to_row + to_column + 9) & 63
    (own, enemy), target = ghosts.sum(axis=1), _BIT.take(cells)
    captures, contact = target & enemy != 0, _around(enemy)
    backed = _around(target) & (own ^ ghosts[0]) != 0
    fighting = _number(blue[0], captures, ghosts[0] & contact != 0, target & contact != 0, backed)

    steps, after = to_corners(row, column) + 20 * (1 - present), to_corners(to_row, to_column)
    before, (ours, theirs) = steps[:, 0], steps.min(axis=2).transpose(1, 0, 2)[:, :, None, None]
    to_exit = before[:2].min(axis=0)
    nearer, leads = after[:2].min(axis=0) < to_exit, to_exit == to_exit.min(axis=0)
    racing = _number(blue[0], nearer, leads, (after[:2] + 1 < theirs[:2]).any(axis=0), _ROW_STEPS > 0)

    guards, danger = before[2:, None] == ours[2:], np.where(theirs[2:] < 5, theirs[2:], np.int8(20))
    others = np.where(guards, np.int8(20), before[2:, None]).min(axis=2, keepdims=True)
    alone = guards & (guards.sum(axis=2, keepdims=True, dtype=np.int8) == 1)
    guarded = np.minimum(np.where(alone, others, ours[2:]), after[2:])
    late_before, late_after = ((guard - danger).max(axis=0).clip(-2, 1) + 2 for guard in (ours[2:], guarded))
    guarding = 8 * late_before + 2 * late_after + (captures & (after[2:] == danger).any(axis=0))
    kinds = np.array([fighting, racing + _KINDS, guarding + 2 * _KINDS])
    return kinds, np.where(captures, _SQUARE.take(cells), 36)


class MoveKinds(nn.Module):
    """The trunk gives each kind a logit, and weighs the belief in a victim's colour. All start at zero."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(3 * _KINDS + 1, width))
        self.bias = nn.Parameter(torch.zeros(3 * _KINDS + 1))

    def forward(self, hidden: Tensor, kinds: Tensor, victims: Tensor, squares: Tensor) -> Tensor:
        """(games, 144) to add to the logits. `victims` is (games, 4, 8), the logit that a captured ghost is blue."""
        worth, count = nn.functional.linear(hidden, self.weight.to(hidden), self.bias.to(hidden)), len(hidden)
        steps = worth.gather(1, kinds).view(count, 3, 4, 8).sum(dim=1) + worth[:, -1, None, None] * victims
        board = steps.new_zeros(count, 4, 37).scatter(2, squares[:, None].expand(-1, 4, -1), steps)
        return board[:, :, :36].reshape(count, FIRST_SET_UP)
