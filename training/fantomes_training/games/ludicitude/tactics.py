"""The features of `network.tactics`: what each card means for the next round.

Each card has the same traits, so what the network learns on one card holds on all. A set of cards is an integer with
one bit for each. This code runs on numpy arrays and on tensors; see `networks/arrays.py`.
"""

import numpy as np

from fantomes.ludicitude.board import CARDS, members
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.rules import MOVE_PACMAN, PLACES
from fantomes_training.networks.arrays import Numbers, Tables, as_int, count_bits, library, stack, take, unpack

TRAITS = 14  # of each card
_MOST_ESCAPES = 6  # more safe cards than this read the same

# A table over all sets of 24 cards would be too large. So a set is looked up in two halves of twelve cards.
HALF_SETS = members(np.arange(1 << 12) << np.array([[0], [12]]))  # (2, 4096, 24) bool


def look_up_halves(table: Numbers, cards: Numbers) -> tuple[Numbers, Numbers]:
    """The entries of the low and of the high half of each set, from a table that was made from HALF_SETS."""
    return take(table[0], cards & 0xFFF), take(table[1], cards >> 12)


class CardTraits(Tables):
    def __init__(self, game: Ludicitude, top: int) -> None:
        """`top` is the value of a trait that holds."""
        near = game.board.within(1)
        within_two = np.bitwise_or.reduce(HALF_SETS * game.board.within(2)[:CARDS], axis=-1)
        super().__init__(
            within_two=within_two.astype(np.int32),
            moves=game.rules.moves[MOVE_PACMAN].astype(np.int32).ravel(),  # Pacman's, by the three pawns' places
            threats=(near[:, None] | near).astype(np.int32).ravel(),  # the cards that a ghost can reach, by theirs
            cards=np.arange(CARDS, dtype=np.int32),
        )
        self._top = top

    def of_cards(
        self, pawns: Numbers, objectives: Numbers, key_cards: Numbers, is_pacman: Numbers, jumping: Numbers
    ) -> Numbers:
        """(games, TRAITS, 24). `pawns` has the ghost to move first, and `key_cards` is empty once no jump is left."""
        pawns = as_int(pawns, np.int32)
        objectives = as_int(objectives, np.int32)
        key_cards = as_int(key_cards, np.int32)
        now = self._as_it_stands(_index_of(pawns), objectives, key_cards, jumping)
        ahead = self._after_moving_there(pawns, objectives, key_cards, is_pacman)
        return library(pawns).concatenate([now, ahead], axis=1)

    def _as_it_stands(self, places: Numbers, objectives: Numbers, key_cards: Numbers, jumping: Numbers) -> Numbers:
        """(games, 10, 24): which of ten sets each card is in."""
        tables = self.like(places)
        moves = take(tables.moves, places)
        threats = take(tables.threats, places // PLACES)
        landings = key_cards & ~objectives
        can_jump = ((moves & key_cards) != 0) | jumping
        jumps = landings * can_jump
        safe = (moves | jumps) & ~threats
        has_safe_landing = (landings & ~threats) != 0
        sets = stack(
            threats,
            moves,
            jumps,
            safe,
            self._around(safe),
            objectives,
            key_cards,
            self._around(key_cards),
            landings & self._around(objectives),
            key_cards * has_safe_landing,
        )
        return unpack(sets.T, CARDS) * self._top

    def _after_moving_there(
        self, pawns: Numbers, objectives: Numbers, key_cards: Numbers, is_pacman: Numbers
    ) -> Numbers:
        """(games, 4, 24): what Pacman could do next, if the mover stood on each card."""
        xp = library(pawns)
        tables = self.like(pawns)
        movers_card = xp.where(is_pacman, pawns[2], pawns[0])
        stride = as_int(xp.where(is_pacman, 1, PLACES**2), np.int32)  # of the mover's card in the index
        without_mover = _index_of(pawns) - movers_card * stride
        places = without_mover[:, None] + tables.cards * stride[:, None]

        moves = take(tables.moves, places)
        reaches_key = (moves & key_cards[:, None]) != 0
        jumps = (key_cards & ~objectives)[:, None] * reaches_key
        safe = (moves | jumps) & ~take(tables.threats, places // PLACES)
        escapes = count_bits(safe, CARDS).clip(0, _MOST_ESCAPES)
        scores_safely = (safe & objectives[:, None]) != 0
        scores = (moves & objectives[:, None]) != 0
        flags = [as_int(flag) * self._top for flag in (scores_safely, scores, reaches_key)]
        return stack(escapes, *flags).swapaxes(0, 1)

    def _around(self, cards: Numbers) -> Numbers:
        """The cards within one of Pacman's moves."""
        low, high = look_up_halves(self.like(cards).within_two, cards)
        return low | high


def _index_of(pawns: Numbers) -> Numbers:
    """The three pawns' places as one number, with Pacman's as the lowest digit."""
    return (pawns[0] * PLACES + pawns[1]) * PLACES + pawns[2]
