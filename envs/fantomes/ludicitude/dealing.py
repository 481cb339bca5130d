"""Shuffling the faces and rolling the dice."""

from typing import Any

import numpy as np

from fantomes.errors import FantomesError, brief
from fantomes.layout import Array
from fantomes.ludicitude.board import CARDS, card_set
from fantomes.ludicitude.rules import CARD, Rules
from fantomes.ludicitude.state import FACE_COLOUR, FACE_SYMBOL, JUMPS, LudicitudeStates, new_games, pack_faces

# Die k shows the five faces of colour k, and black face k.
DICE = np.array([[*range(5 * die, 5 * die + 5), 20 + die] for die in range(4)])
_DIE = np.arange(4)
_MAX_ROLLS = 1000


class Dealer:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._is_black = np.isin(np.arange(CARDS), rules.board.black)

    def deal(self, count: int, rng: np.random.Generator, objectives: int | None = None) -> LudicitudeStates:
        # Sorting random numbers shuffles; adding 1 for the black cards sends them last, where the black faces are.
        cards = (rng.random((count, CARDS)) + self._is_black).argsort(axis=1)  # the card that each face lies on
        faces = np.empty((count, CARDS), np.uint8)
        faces[np.arange(count)[:, None], cards] = np.arange(CARDS)
        rolled = self._roll(cards, rng) if objectives is None else np.full(count, objectives)
        packed = pack_faces(FACE_SYMBOL.take(faces), FACE_COLOUR.take(faces))
        return new_games(packed, rolled, JUMPS * self.rules.options.teleport)

    def _roll(self, cards: Array, rng: np.random.Generator) -> Array:
        """Roll the four dice, and again wherever they leave Pacman no start."""
        objectives, rows = np.zeros(len(cards), np.int64), np.arange(len(cards))
        for _ in range(_MAX_ROLLS):
            shown = DICE[_DIE, (rng.random((len(rows), 4)) * 6).astype(np.intp)]
            objectives[rows] = rolled = CARD.take(cards[rows[:, None], shown]).sum(axis=1)
            rows = rows[self.rules.starts(rolled) == 0]
            if not len(rows):
                return objectives
        raise FantomesError(f"on this board, {_MAX_ROLLS} rolls of the dice left Pacman no start; use fewer links")

    def check_objectives(self, objectives: Any) -> int:
        """A user's four cards, as a set."""
        cards = list(objectives) if isinstance(objectives, list | tuple | set | frozenset | range | np.ndarray) else []
        whole = all(isinstance(card, int | np.integer) and not isinstance(card, bool) for card in cards)
        if not whole or len(cards) != 4 or len(set(cards)) != 4 or not all(0 <= card < CARDS for card in cards):
            raise FantomesError(f"objectives are four different cards from 0 to 23, not {brief(objectives)}")
        if not self.rules.starts(np.array(card_set(cards))):
            raise FantomesError(
                f"objectives {sorted(map(int, cards))} leave Pacman no start: "
                "every card of the middle track is on or next to one of them"
            )
        return card_set(cards)
