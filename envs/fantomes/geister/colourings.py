"""The colourings of the enemy's ghosts that agree with an observation. There are 70 at most."""

import numpy as np

from fantomes.errors import FantomesError
from fantomes.geister.observation import LAYOUT, rebuild
from fantomes.geister.state import HOME, SET_UPS, GeisterStates
from fantomes.layout import Array, pack_bits

COLOURINGS = np.array([np.isin(HOME, blues) for blues in SET_UPS], np.int8)  # (70, 8): 1 where ghost k is blue
_BLUE_SETS = pack_bits(COLOURINGS).astype(np.uint8)


def possible_colourings(observations: Array) -> Array:
    """(games, 70) bool: the rows of `COLOURINGS` that agree with every colour that the player has seen."""
    parts = LAYOUT.unpack(observations)
    blues = pack_bits(parts["enemy_is_blue"]).astype(np.uint8)[:, None]
    gone = pack_bits((parts["enemy_row"] == 0) & parts["enemy_row"].any(axis=1, keepdims=True)).astype(np.uint8)
    possible: Array = _BLUE_SETS & (gone[:, None] | blues) == blues
    return possible


def sample_states(
    observations: Array, rng: np.random.Generator, weights: Array | None = None, max_plies: int = 300
) -> GeisterStates:
    """For each observation of a player to move, a full state that would give it. Pass them to `Batch.set_state`.

    The hidden colours are drawn evenly, or by `weights` of shape (games, 70) over the enemy's set-ups. The seat is
    not observed, and is taken from the plies played: it is the true one unless the game began from a position text.
    """
    observations = np.atleast_2d(observations)
    if not LAYOUT.unpack(observations)["to_move"].all():
        raise FantomesError("sample_states takes observations of the player to move")
    if (pack_bits(LAYOUT.unpack(observations)["plies_left"]) > max_plies).any():
        raise FantomesError(f"these observations have more than {max_plies} plies left; pass the game's max_plies")
    totals = np.cumsum(possible_colourings(observations) * (1.0 if weights is None else weights), axis=1)
    if not (totals[:, -1] > 0).all():
        raise FantomesError("the weights rule out every colouring that agrees with an observation")
    picks = (totals <= rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)
    has_set_up = LAYOUT.unpack(observations)["enemy_row"].any(axis=1, keepdims=True)
    return rebuild(observations, COLOURINGS[picks] * has_set_up, max_plies)
