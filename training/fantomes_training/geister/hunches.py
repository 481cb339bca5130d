"""Hunches: a leaning toward blue or red for each enemy ghost, which lasts for a game and which no opponent can see.

Sampling does not do this job. A capture that is offered for ten turns is taken sooner or later, so an opponent that
knows the network knows what it will guess.
"""

import numpy as np

from fantomes.agents import BLOCK
from fantomes.geister.observation import LAYOUT
from fantomes.layout import Array, pack_bits

_LEANINGS = np.random.default_rng(0).standard_normal((4099, 8), np.float32)  # a prime number of rows


def hunches(observations: Array, games: Array | None) -> Array:
    """(games, 8), unit normal and above 0 for blue.

    The game's number and the player's own set-up pick them, so they need no memory. The set-up makes them secret,
    and the number gives far more of them than there are set-ups.
    """
    set_ups = pack_bits(np.asarray(observations[:, LAYOUT.slices["own_is_blue"]], np.int8)).astype(np.int64)
    numbers = 0 if games is None else np.asarray(games) % BLOCK
    in_doubt = observations[:, LAYOUT.slices["enemy_lingers"]] == 0  # a ghost that stayed on an exit is red
    leanings: Array = _LEANINGS[(256 * numbers + set_ups) % len(_LEANINGS)] * in_doubt
    return leanings
