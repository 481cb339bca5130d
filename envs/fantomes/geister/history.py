"""The public history that each move leaves on the mover's ghosts. Colours play no part."""

import numpy as np

from fantomes.geister import bitboards as bits
from fantomes.geister.bitboards import EVERY_LANE, ONE, ZERO, board_of, word
from fantomes.geister.effects import ghosts_on
from fantomes.geister.state import ENEMIES, GHOSTS, HEADING, LEFT_EXIT, LINGERS, MAX_COUNT, MOVES, RECENT, RIGHT_EXIT
from fantomes.layout import Array

_EXITS = word(board_of([LEFT_EXIT, RIGHT_EXIT]))
_TWO, _LOW_TWO_BITS, _MAX_COUNT = word(2), word(3 * EVERY_LANE), np.array(MAX_COUNT, np.uint8)


def record_move(us: Array, ghost: Array, places: Array, target: Array, heading: Array) -> None:
    """From the position before the move. `ghost` has 1 in the lane of the one that moves to the board `target`."""
    beside_enemy = bits.neighbours(us[ENEMIES])
    in_contact = ghosts_on(beside_enemy, places)
    approached, captured = ghost * bits.any_bit(beside_enemy & target), ghost * bits.any_bit(us[ENEMIES] & target)
    moved_from_contact = in_contact & ghost
    fled, stood = moved_from_contact & ~(approached | captured), in_contact ^ moved_from_contact
    us[MOVES:LINGERS] += (ghost, approached, fled, stood, captured)
    if np.count_nonzero(on_exit := us[GHOSTS] & _EXITS):
        rows = ((on_exit != ZERO) & (target != ZERO)).nonzero()[0]
        us[LINGERS, rows] += ghosts_on(on_exit[rows], places[rows])
    _stop_counts_at_their_limit(us[MOVES:])
    us[RECENT] = _one_move_older(us[RECENT]) | (ghost << _TWO)
    us[HEADING] = (us[HEADING] & bits.all_but(ghost)) | (ghost * heading)


def _stop_counts_at_their_limit(lanes: Array) -> None:
    counts = lanes.view(np.uint8)
    counts -= (counts > _MAX_COUNT).view(np.uint8)


def _one_move_older(recent: Array) -> Array:
    """Halve each lane, without the bit that falls in from the next."""
    older: Array = (recent >> ONE) & _LOW_TWO_BITS
    return older
