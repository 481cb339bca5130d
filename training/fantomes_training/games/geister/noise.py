"""Noise that lasts for a whole game and that no opponent can see.

Logit noise makes many different opponents out of one network. Belief noise does a job that sampling does not: a capture
that is offered for ten turns is taken sooner or later, so an opponent that knows the network knows what it will guess.

Each game uses one row of fixed tables, so the noise needs no memory and a resumed run finds it again. The tables are
stored in `noise.npz`, because shipped agents play by these numbers and numpy's random streams may change.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fantomes.game_ids import repeatable_ids
from fantomes.geister import bitboards as bits
from fantomes.geister.observation import LAYOUT
from fantomes.geister.rules import FIRST_SET_UP, ORIGIN, TARGET
from fantomes.layout import Array, pack_bits

DRAWS = 4099  # rows in each table: a prime, so that it shares no period with the pool's choice of opponent

_BY_REDS_TAKEN = np.array([1.3, 1.1, 0.5, 0.3, 0], np.float32)  # a wrong guess costs more with each red
# In logits. These are enough to tip only the moves that are nearly as good as the best.
_OWN_NOISE = 0.25
_EAGER = 0.35


class NoiseTables(NamedTuple):
    """Standard normal draws, except for `squares`. Colour 0 is red and 1 is blue."""

    # (draws, colours, squares): the row times N(-0.5, 1), plus N(0, 0.25) for each square. The negative mean makes
    # most draws patient, since quickly trained networks all rush.
    squares: Array
    contact: Array  # (draws, colours): the liking for standing next to an enemy
    capture: Array  # (draws, colours): the liking for capturing
    leanings: Array  # (draws, enemy ghosts): above 0 for a guess of blue
    eagerness: Array  # (draws, own ghosts): the liking for advancing


@cache
def tables() -> NoiseTables:
    with np.load(Path(__file__).with_suffix(".npz")) as stored:
        return NoiseTables(**stored)


def logit_noise(observations: Array, draws: Array, rows: Array, actions: Array) -> Array:
    """A logit for each move: its ghost's liking for the new square, for contact and for capturing.

    `draws` has a row of the tables for each observation. `rows` and `actions` list the moves, as `legal_pairs` does.
    """
    parts = LAYOUT.unpack(observations)
    enemies = parts["enemy"].reshape(-1, 36)
    origin, target = ORIGIN[actions], TARGET[actions]
    draw = draws[rows]
    colour = parts["own_blue"].reshape(-1, 36)[rows, origin]
    beside_enemy = bits.neighbours(pack_bits(enemies).view(np.uint64)).view(np.int64)[rows]
    contact_gained = ((beside_enemy >> target) & 1) - ((beside_enemy >> origin) & 1)

    liking = tables().squares[draw, colour, target] - tables().squares[draw, colour, origin]
    liking += tables().contact[draw, colour] * contact_gained
    liking += tables().capture[draw, colour] * enemies[rows, target]
    return liking


def belief_noise(observations: Array, games: Array | None) -> Array:
    """(batch, 8): a guess at each enemy ghost's colour, above 0 for blue."""
    in_doubt = observations[:, LAYOUT.slices["enemy_lingers"]] == 0  # a ghost that stayed on an exit is red
    reds_taken = np.count_nonzero(observations[:, LAYOUT.slices["gone"]][:, -4:], axis=1)
    return tables().leanings[_secret_draws(observations, games)] * in_doubt * _BY_REDS_TAKEN[reds_taken, None]


def own_logit_noise(observations: Array, games: Array | None, rows: Array, actions: Array) -> Array:
    """For each move, a logit that blurs the agent's own tells: logit noise, and its ghost's eagerness to advance."""
    draws = _secret_draws(observations, games)
    origin = ORIGIN[actions]
    places = 6 * observations[:, LAYOUT.slices["own_row"]] + observations[:, LAYOUT.slices["own_column"]]
    eagerness = np.zeros((len(observations), 7 + 36), np.float32)  # rows and columns count from 1, so square 0 is at 7
    np.put_along_axis(eagerness, places.astype(np.intp), tables().eagerness[draws], axis=1)
    advance = eagerness[rows, 7 + origin] * (TARGET[actions] // 6 - origin // 6)
    logits = _OWN_NOISE * logit_noise(observations, draws, rows, actions) + _EAGER * advance
    return np.where(actions < FIRST_SET_UP, logits, 0).astype(np.float32)


def _secret_draws(observations: Array, games: Array | None) -> Array:
    """The row of the tables for each observation, from the game's id and the player's own set-up.

    The set-up makes it secret, and the id gives far more draws than there are set-ups.
    """
    set_ups = pack_bits(np.asarray(observations[:, LAYOUT.slices["own_is_blue"]], np.int8)).astype(np.int64)
    ids = 0 if games is None else repeatable_ids(games)
    return (256 * ids + set_ups) % DRAWS
