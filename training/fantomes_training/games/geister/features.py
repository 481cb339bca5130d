"""The Geister network's input: the board, and each side's distances to the corners.

This code runs on numpy arrays and on tensors; see `networks/arrays.py`. All squares are in the mover's frame. The
games are the last axis of the intermediate arrays, so that each numpy operation runs along them.
"""

from typing import Any, NamedTuple

import numpy as np

from fantomes.geister.observation import COLOURINGS, GHOST_PARTS, GHOST_TABLES, LAYOUT
from fantomes.geister.rules import DIRECTIONS
from fantomes.layout import pack_bits
from fantomes_training.networks.arrays import Numbers, Tables, as_int, library, pack, side_by_side, spread, stack, take

OFF_BOARD = 36  # the square of a ghost that is not on the board
FAR = 20  # added to the distances of a ghost that should not count

# The parts of a ghost's history that the network reads.
BEHAVIOUR = ("row", "recent", "moves", "approaches", "flights", "stands", "captures", "lingers")

_PLANES = 3  # own blues, own reds and enemies
_RACES = 10  # own blues to 2 exits, own reds to 2 exits, own ghosts to 2 homes, and enemies to all 4 corners
_RACE_THRESHOLDS = np.array([0, 1, 2, 3, 4, 6])  # steps
_CLOCK_THRESHOLDS = np.array([2, 4, 8, 16, 32, 64, 128])  # plies left
_GONE = 16
FEATURES = _PLANES * 36 + _RACES * len(_RACE_THRESHOLDS) + _GONE + len(_CLOCK_THRESHOLDS) + 1


class Ghosts(NamedTuple):
    """Each field is (2, 8, games): the mover's ghosts, then the enemy's."""

    row: Numbers
    column: Numbers
    blue: Numbers  # 1 if it is known to be blue
    present: Numbers  # 1 if it is on the board


class Encoding(NamedTuple):
    features: Numbers  # (games, FEATURES)
    squares: Numbers  # (games, 2, 8): each ghost's square as the network sees it, or OFF_BOARD
    mirrored: Numbers  # (games,) 1 where the board was flipped from left to right
    ghosts: Ghosts


def make_tables() -> Tables:
    """The network's lookup tables. *Cells* number an 8 by 8 board around the 6 by 6 one, so no step wraps around."""
    squares = np.arange(36).reshape(6, 6)
    bit = np.pad(1 << squares, 1).ravel()
    row_steps, column_steps = np.array(list(DIRECTIONS.values()), np.int8).T[:, :, None, None]

    colouring_of = np.full(256, -100)  # cross_entropy ignores -100: an enemy that has not set up has no colouring
    colouring_of[pack_bits(COLOURINGS)] = np.arange(len(COLOURINGS))

    part_names = [part.name for part in GHOST_PARTS]
    entries = np.arange(LAYOUT.size)[GHOST_TABLES].reshape(2, len(GHOST_PARTS), 8)
    behaviour = entries[:, [part_names.index(name) for name in BEHAVIOUR]]
    return Tables(
        square=np.pad(squares, 1, constant_values=OFF_BOARD).ravel(),  # by cell
        bit=bit,  # by cell: its square as a bitboard
        around=np.roll(bit, 1) | np.roll(bit, -1) | np.roll(bit, 8) | np.roll(bit, -8),  # by cell: its neighbours
        row_steps=row_steps,  # by direction
        column_steps=column_steps,
        race_flags=(np.arange(64)[:, None] <= _RACE_THRESHOLDS).astype(np.int8),  # by distance
        clock=_CLOCK_THRESHOLDS,
        behaviour=behaviour.transpose(0, 2, 1).ravel(),  # the observation's entries, by side, ghost and part
        home_kinds=np.array([0, 1, 1, 0, 2, 3, 3, 2]),  # by ghost: mirror images share a kind
        colourings=COLOURINGS,
        colouring_of=colouring_of,  # by the set of blue ghosts
    )


def to_corners(row: Numbers, column: Numbers) -> Numbers:
    """Along a new first axis: the steps to the two exits, then to the two home corners."""
    return stack(5 - row + column, 10 - row - column, row + column, 5 + row - column)


def corner_distances(ghosts: Ghosts) -> Numbers:
    """(4, 2, 8, games): `to_corners` of each ghost. One that is off the board is far from all."""
    return to_corners(ghosts.row, ghosts.column) + FAR * (1 - ghosts.present)


def encode(tables: Any, observations: Numbers, symmetry: bool) -> Encoding:
    """With `symmetry`, a position and its mirror image get the same features."""
    games = observations.shape[0]
    ghosts = _read_ghosts(observations)
    lean_to_the_right = ((2 * ghosts.column - 5) * ghosts.present * (1 + 2 * ghosts.blue)).sum(axis=(0, 1))
    mirrored = as_int(lean_to_the_right < 0) * int(symmetry)
    column = ghosts.column + (5 - 2 * ghosts.column) * mirrored
    ghosts = Ghosts(ghosts.row, column, ghosts.blue, ghosts.present)
    squares = (6 * ghosts.row + column - OFF_BOARD) * ghosts.present + OFF_BOARD

    features = side_by_side(
        _planes(ghosts, squares),
        _races(tables, ghosts),
        observations[:, LAYOUT.slices["gone"]],
        pack(observations[:, LAYOUT.slices["plies_left"]])[:, None] <= tables.clock,
        observations[:, LAYOUT.slices["set_up"]],
    )
    squares_by_game = as_int(squares.reshape(16, games).T, np.int64).reshape(games, 2, 8)
    return Encoding(features, squares_by_game, mirrored, ghosts)


def _read_ghosts(observations: Numbers) -> Ghosts:
    """An observation counts rows and columns from 1, and gives each ghost's in its owner's frame."""
    parts = observations[:, GHOST_TABLES].reshape(observations.shape[0], 2, len(GHOST_PARTS), 8)
    fields = as_int(parts[:, :, :3].swapaxes(0, 3).swapaxes(0, 2))  # (blue, row or column; side; ghost; game)
    row = stack(fields[1, 0] - 1, 6 - fields[1, 1])
    column = stack(fields[2, 0] - 1, 6 - fields[2, 1])
    return Ghosts(row, column, blue=fields[0], present=as_int(fields[1] > 0))


def _planes(ghosts: Ghosts, squares: Numbers) -> Numbers:
    """(games, 3 × 36): 1 on the squares of own blues, own reds and enemies. An enemy known to be blue is 2."""
    games = squares.shape[2]
    unused = _PLANES * 36  # an extra entry, for the ghosts that are off the board
    plane_starts = stack(36 - 36 * ghosts.blue[0], 72 + 0 * ghosts.blue[1])
    entries = library(squares).where(ghosts.present == 1, squares + plane_starts, unused)
    values = stack(ghosts.present[0], 1 + ghosts.blue[1])
    return spread(values.reshape(16, games), entries.reshape(16, games), unused + 1)[:, :-1]


def _races(tables: Any, ghosts: Ghosts) -> Numbers:
    """(games, races × thresholds): whether the nearest ghost of a group is within so many steps of a corner."""
    xp = library(ghosts.row)
    distances = corner_distances(ghosts)
    own_to_exits = distances[:2, 0]
    blues_to_exits = own_to_exits + FAR * (1 - ghosts.blue[0])
    reds_to_exits = own_to_exits + FAR * ghosts.blue[0]
    races = xp.concatenate([blues_to_exits, reds_to_exits, distances[2:, 0], distances[:, 1]])
    flags = take(tables.race_flags, xp.amin(races, axis=1).T)
    return flags.reshape(ghosts.row.shape[2], _RACES * len(_RACE_THRESHOLDS))
