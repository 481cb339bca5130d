"""The ids in the `games` argument of an agent's `act` and `finish`. An id stands for one seat in one game.

Each source of games, such as a match or an environment, numbers its games from the start of a block of its own. So one
agent can serve several sources, or move between processes, and never meet an id twice.
"""

import itertools
import secrets

import numpy as np

from fantomes.layout import Array

BLOCK = 2**36  # game numbers in a block
_BLOCK_COUNT = 2**24
_next_block = itertools.count(secrets.randbits(20))


def first_game_number() -> int:
    """The start of a block that nobody else uses."""
    return next(_next_block) % _BLOCK_COUNT * BLOCK


def ids_of(numbers: Array | int, seats: Array | int, seat_count: int) -> Array:
    """The id of each seat in the game of that number. The arguments broadcast."""
    return np.asarray(numbers, np.int64) * seat_count + seats


def numbers_of(ids: Array, seat_count: int) -> Array:
    """The game numbers that `ids_of` was given."""
    return np.asarray(ids) // seat_count


def seats_of(ids: Array, seat_count: int) -> Array:
    """The seats that `ids_of` was given."""
    return np.asarray(ids) % seat_count


def game_numbers(ids: Array, seat_count: int) -> Array:
    """Each game's number counted from the start of its block. A seeded reset or a resumed run repeats these."""
    return numbers_of(ids, seat_count) % BLOCK


def repeatable_ids(ids: Array) -> Array:
    """The ids without their block, so that a seeded reset or a resumed run repeats them."""
    return np.asarray(ids) % BLOCK
