"""Hunches: a leaning toward blue or red for each enemy ghost, which lasts for a game and which no opponent can see.

Sampling does not do this job. A capture that is offered for ten turns is taken sooner or later, so an opponent that
knows the network knows what it will guess.
"""

import numpy as np

from fantomes.geister.observation import LAYOUT
from fantomes.layout import Array, pack_bits

_LEANINGS = np.array([-1.66, -0.96, -0.53, -0.17, 0.17, 0.53, 0.96, 1.66], np.float32)  # eighths of a unit normal
_BY_SET_UP = np.random.default_rng(0).permuted(np.tile(_LEANINGS, (256, 1)), axis=1)


def hunches(observations: Array) -> Array:
    """(games, 8), above 0 for blue. The player's own secret set-up picks them, so they need no memory."""
    set_ups = pack_bits(observations[:, LAYOUT.slices["own_is_blue"]])
    in_doubt = observations[:, LAYOUT.slices["enemy_lingers"]] == 0  # a ghost that stayed on an exit is red
    leanings: Array = _BY_SET_UP[set_ups] * in_doubt
    return leanings
