"""Hunches: each enemy ghost is taken for bolder or shyer than it has been, for a whole game and in secret.

Sampling does not hide a guess. A capture that is offered for ten turns is taken sooner or later, so an opponent that
knows the network knows what it will do.
"""

import numpy as np

from fantomes.geister.observation import LAYOUT
from fantomes.layout import Array, pack_bits

_LEANINGS = np.array([-1.66, -0.96, -0.53, -0.17, 0.17, 0.53, 0.96, 1.66])  # one from each eighth of a unit normal
_BY_SET_UP = np.random.default_rng(0).permuted(np.tile(_LEANINGS, (256, 1)), axis=1)


def with_hunches(observations: Array, size: float) -> Array:
    """A copy with the enemy's `approaches` shifted by about `size`, even below 0.

    The player's own secret set-up picks the shifts, so they need no memory.
    """
    swayed, part = np.array(observations, np.int8), LAYOUT.slices
    shifts = np.rint(size * _BY_SET_UP[pack_bits(swayed[:, part["own_is_blue"]])]).astype(np.int8)
    swayed[:, part["enemy_approaches"]] += shifts * (swayed[:, part["enemy_lingers"]] == 0)  # one that lingered is red
    return swayed
