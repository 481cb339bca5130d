"""Hunches: leanings that last for a game and that no opponent can see, in what an agent guesses and in how it moves.

Sampling does not do this job. A capture that is offered for ten turns is taken sooner or later, so an opponent that
knows the network knows what it will guess.
"""

import numpy as np

from fantomes.agents import BLOCK
from fantomes.geister.heuristic import ORIGIN, TARGET
from fantomes.geister.observation import LAYOUT
from fantomes.geister.state import FIRST_SET_UP
from fantomes.layout import Array, pack_bits
from fantomes_training.games.geister.whims import GAMES, whims

_LEANINGS, _EAGERNESS = np.random.default_rng(1).standard_normal((2, GAMES, 8), np.float32)
_BY_REDS_TAKEN = np.array([1.3, 1.1, 0.5, 0.3, 0], np.float32)  # a wrong guess costs more with each red
_WHIM, _ADVANCE = 0.25, 0.35  # in logits: enough to tip only the moves that are nearly as good as the best


def hunches(observations: Array, games: Array | None) -> Array:
    """(games, 8): a guess at each enemy ghost's colour, above 0 for blue."""
    in_doubt = observations[:, LAYOUT.slices["enemy_lingers"]] == 0  # a ghost that stayed on an exit is red
    reds_taken = np.count_nonzero(observations[:, LAYOUT.slices["gone"]][:, -4:], axis=1)
    leanings: Array = _LEANINGS[_picks(observations, games)] * in_doubt * _BY_REDS_TAKEN[reds_taken, None]
    return leanings


def manner(observations: Array, games: Array | None, rows: Array, actions: Array) -> Array:
    """For each move, a logit that blurs the agent's own tells: its whims, and its ghost's eagerness to advance."""
    picks, origin = _picks(observations, games), ORIGIN[actions]
    squares = 6 * observations[:, LAYOUT.slices["own_row"]] + observations[:, LAYOUT.slices["own_column"]]
    eagerness = np.zeros((len(observations), 7 + 36), np.float32)  # rows and columns count from 1, so square 0 is at 7
    np.put_along_axis(eagerness, squares.astype(np.intp), _EAGERNESS[picks], axis=1)
    advance = eagerness[rows, 7 + origin] * (TARGET[actions] // 6 - origin // 6)
    logits = _WHIM * whims(observations, picks, rows, actions) + _ADVANCE * advance
    return np.where(actions < FIRST_SET_UP, logits, 0).astype(np.float32)


def _picks(observations: Array, games: Array | None) -> Array:
    """The game's number and the player's own set-up pick the leanings, so they need no memory.

    The set-up makes them secret, and the number gives far more of them than there are set-ups.
    """
    set_ups = pack_bits(np.asarray(observations[:, LAYOUT.slices["own_is_blue"]], np.int8)).astype(np.int64)
    picks: Array = (256 * (0 if games is None else np.asarray(games) % BLOCK) + set_ups) % GAMES
    return picks
