"""`network.move_kinds`: logits that are shared by all moves of one kind, wherever on the board they are made.

A kind is a description such as "a red steps next to an enemy". Each move has three: one about fighting, one about
the race to the exits, and one about guarding the home corners. Arrays over moves are (4 directions, 8 ghosts, games).
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.geister.rules import FIRST_SET_UP
from fantomes_training.games.geister.features import FAR, OFF_BOARD, Ghosts, corner_distances, to_corners
from fantomes_training.networks.arrays import Numbers, as_int, library, stack, take

FAMILIES = 3
_KINDS = 32  # in each family
_THREAT_RANGE = 5  # an enemy threatens a home corner from fewer steps than this


class MoveKinds(nn.Module):
    """The trunk gives each kind a logit, and weighs the belief in a victim's colour. All start at zero."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(FAMILIES * _KINDS + 1, width))
        self.bias = nn.Parameter(torch.zeros(FAMILIES * _KINDS + 1))

    def forward(self, hidden: Tensor, kinds: Tensor, victims: Tensor, squares: Tensor) -> Tensor:
        """(games, 144) to add to the logits. `victims` is (games, 4, 8), the logit that a captured ghost is blue."""
        games = hidden.shape[0]
        outputs = nn.functional.linear(hidden, self.weight.to(hidden), self.bias.to(hidden))
        by_kind = outputs.gather(1, kinds).view(games, FAMILIES, 4, 8).sum(dim=1)
        by_move = by_kind + outputs[:, -1, None, None] * victims
        by_square = by_move.new_zeros(games, 4, OFF_BOARD + 1).scatter(2, squares[:, None].expand(-1, 4, -1), by_move)
        return by_square[:, :, :OFF_BOARD].reshape(games, FIRST_SET_UP)


def classify(tables: Any, ghosts: Ghosts) -> tuple[Numbers, Numbers]:
    """For each step of each own ghost: its kinds, (3, 4, 8, games), and the square that it captures on, or 36."""
    xp = library(ghosts.row)
    to_row = ghosts.row[0] + tables.row_steps
    to_column = ghosts.column[0] + tables.column_steps
    targets = as_int(_cell(to_row, to_column) & 63, np.intp)  # a ghost off the board would step outside the table

    distances = corner_distances(ghosts)
    before = distances[:, 0]  # (4 corners, 8, games)
    after = to_corners(to_row, to_column)  # (4 corners, 4, 8, games)
    nearest = xp.amin(distances, axis=2)[:, :, None, None]  # (4 corners, 2 sides, 1, 1, games)

    fighting, captures = _fighting(tables, ghosts, targets)
    racing = _racing(ghosts.blue[0], before[:2], after[:2], nearest[:2, 1], advances=to_row > ghosts.row[0])
    guarding = _guarding(before[2:], after[2:], nearest[2:, 0], nearest[2:, 1], captures)
    kinds = stack(fighting, racing + _KINDS, guarding + 2 * _KINDS)
    return kinds, xp.where(captures, take(tables.square, targets), OFF_BOARD)


def _fighting(tables: Any, ghosts: Ghosts, targets: Numbers) -> tuple[Numbers, Numbers]:
    """Each move's kind by whom it captures or touches, and whether it captures."""
    cells = _cell(ghosts.row, ghosts.column)
    bits = take(tables.bit, cells) * ghosts.present
    friends = bits[0].sum(axis=0) - bits[0]
    enemies = bits[1].sum(axis=0)
    around_target = take(tables.around, targets)

    captures = take(tables.bit, targets) & enemies != 0
    starts_beside_enemy = take(tables.around, cells[0]) & enemies != 0
    ends_beside_enemy = around_target & enemies != 0
    ends_beside_friend = around_target & friends != 0
    return _binary(ghosts.blue[0], captures, starts_beside_enemy, ends_beside_enemy, ends_beside_friend), captures


def _racing(blue: Numbers, before: Numbers, after: Numbers, nearest_enemy: Numbers, advances: Numbers) -> Numbers:
    """Each move's kind by what it does for an escape. The distances are to the two exits."""
    xp = library(before)
    to_exit = xp.minimum(before[0], before[1])
    comes_nearer = xp.minimum(after[0], after[1]) < to_exit
    leads = to_exit == xp.amin(to_exit, axis=0)
    outruns_enemies = (after + 1 < nearest_enemy).any(axis=0)
    return _binary(blue, comes_nearer, leads, outruns_enemies, advances)


def _guarding(
    before: Numbers, after: Numbers, nearest_own: Numbers, nearest_enemy: Numbers, captures: Numbers
) -> Numbers:
    """Each move's kind by how late the guards are before it and after it. The distances are to the two home corners."""
    xp = library(before)
    threat = xp.where(nearest_enemy < _THREAT_RANGE, nearest_enemy, FAR)
    is_guard = before[:, None] == nearest_own
    is_only_guard = is_guard & (is_guard.sum(axis=2, keepdims=True) == 1)
    next_nearest = xp.amin(xp.where(is_guard, FAR, before[:, None]), axis=2, keepdims=True)
    nearest_friend = xp.where(is_only_guard, next_nearest, nearest_own)
    nearest_after = xp.minimum(nearest_friend, after)

    def lateness(guard: Numbers) -> Numbers:
        """From 0 to 3: by how many steps the guard trails the enemy, at the worse corner."""
        return xp.amax(guard - threat, axis=0).clip(-2, 1) + 2

    takes_the_threat = captures & (after == threat).any(axis=0)
    return 8 * lateness(nearest_own) + 2 * lateness(nearest_after) + as_int(takes_the_threat)


def _cell(row: Numbers, column: Numbers) -> Numbers:
    return 8 * row + column + 9


def _binary(*flags: Numbers) -> Numbers:
    """The number with these binary digits, the highest first."""
    number = as_int(flags[0])
    for flag in flags[1:]:
        number = number + number + as_int(flag)
    return number
