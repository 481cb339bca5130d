"""What each card means for the next round, so that a lesson learned on one card holds on all."""

import numpy as np

from fantomes.layout import Array
from fantomes.ludicitude.board import CARDS, members
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.rules import PLACES
from fantomes.ludicitude.state import MOVE_PACMAN

TRAITS = 14  # of each card
_CARDS = np.arange(CARDS, dtype=np.int32)


class Tactics:
    def __init__(self, game: Ludicitude, top: int) -> None:
        """`top` is the value of a trait that holds."""
        halves, near = members(np.arange(1 << 12) << np.array([[0], [12]])), game.board.within(1)
        self._top = np.int8(top)
        self._within_two = np.bitwise_or.reduce(halves * game.board.within(2)[:CARDS], axis=-1).astype(np.int32)
        self._moves = game.rules.moves[MOVE_PACMAN].astype(np.int32).ravel()  # by the three pawns' places
        self._threats = (near[:, None] | near).astype(np.int32).ravel()  # by the two ghosts'

    def of_cards(self, pawns: Array, objectives: Array, key_cards: Array, is_pacman: Array, jumping: Array) -> Array:
        """(games, TRAITS, 24). `pawns` has the ghost to move first, and `key_cards` is empty once no jump is left."""
        first, second, pacman = pawns.astype(np.int32)
        objectives, key_cards = objectives.astype(np.int32), key_cards.astype(np.int32)
        places, landings = (first * PLACES + second) * PLACES + pacman, key_cards & ~objectives
        moves, threats = self._moves.take(places), self._threats.take(places // PLACES)
        jumps = landings * (((moves & key_cards) != 0) | jumping)
        safe = (moves | jumps) & ~threats
        sets = [
            *(threats, moves, jumps, safe, self._around(safe), objectives),
            *(key_cards, self._around(key_cards), landings & self._around(objectives)),
            key_cards * ((landings & ~threats) != 0),
        ]
        traits = np.empty((len(places), TRAITS, CARDS), np.int8)
        octets = np.stack(sets, axis=1).view(np.uint8).reshape(-1, len(sets), 4)
        traits[:, : len(sets)] = np.unpackbits(octets, axis=2, count=CARDS, bitorder="little") * self._top

        # What Pacman could do next, were the mover on each card.
        stride, own = np.where(is_pacman, np.int32(1), np.int32(PLACES**2)), np.where(is_pacman, pacman, first)
        after = (places - own * stride)[:, None] + _CARDS * stride[:, None]
        moves = self._moves.take(after)
        reaches_key = (moves & key_cards[:, None]) != 0
        safe = (moves | landings[:, None] * reaches_key) & ~self._threats.take(after // PLACES)
        traits[:, -4] = np.minimum(np.bitwise_count(safe), 6)
        traits[:, -3] = ((safe & objectives[:, None]) != 0) * self._top
        traits[:, -2] = ((moves & objectives[:, None]) != 0) * self._top
        traits[:, -1] = reaches_key * self._top
        return traits

    def _around(self, cards: Array) -> Array:
        """The cards within one of Pacman's moves."""
        around: Array = self._within_two[0].take(cards & 0xFFF) | self._within_two[1].take(cards >> 12)
        return around
