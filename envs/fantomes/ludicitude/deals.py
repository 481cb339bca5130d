"""Ludicitude's deal: shuffle the cards' faces, then roll the four dice that name the objectives (rule 1)."""

from typing import Any

import numpy as np

from fantomes.errors import FantomesError, brief
from fantomes.layout import Array
from fantomes.ludicitude.board import CARDS, card_set
from fantomes.ludicitude.rules import (
    CARD,
    DICE,
    FACE_COLOUR,
    FACE_SYMBOL,
    LudicitudeStates,
    Rules,
    new_games,
    pack_faces,
)

_MAX_ROLLS = 1000
_DIE_STARTS = np.arange(0, DICE.size, 6)  # where each die's faces begin in `DICE.ravel()`
_DIE_FACES = DICE.tolist()
_SYMBOL_AND_COLOUR = np.array([FACE_SYMBOL, FACE_COLOUR])
_ONE_EACH = np.ones(4, np.int64)


class Dealer:
    """Deals new games. It is given the same rules on arrays and on integers."""

    def __init__(self, rules: Rules, integer_rules: Rules) -> None:
        self._rules = rules
        self._integer_rules = integer_rules
        self._is_black = np.isin(np.arange(CARDS), rules.board.black).astype(np.float64)
        self._blank = new_games(np.zeros((1, CARDS), np.intp), np.zeros(1, np.int64), rules.options.teleport)
        self._blank_single = self._blank.as_single()

    def deal(self, count: int, rng: np.random.Generator, objectives: int | None = None) -> LudicitudeStates:
        """New games. The dice are not rolled if the set of `objectives` is given."""
        cards = self._shuffle((count, CARDS), rng)
        faces = np.empty((count, CARDS), np.uint8)
        faces[np.arange(count)[:, None], cards] = np.arange(CARDS)
        states = self._blank.select(np.zeros(count, np.intp))
        states.faces = pack_faces(FACE_SYMBOL.take(faces), FACE_COLOUR.take(faces))
        states.open = self.roll(cards, rng) if objectives is None else np.full(count, objectives)
        return states

    def deal_single(self, rng: np.random.Generator) -> LudicitudeStates:
        """The game that `deal(1, rng)` gives, in a third of the time."""
        cards = self._shuffle(CARDS, rng)
        state = LudicitudeStates(*vars(self._blank_single).values())
        state.faces = _SYMBOL_AND_COLOUR.take(cards.argsort(), axis=1).view(np.int64).ravel().tolist()
        card_of_face = cards.tolist()
        for _ in range(_MAX_ROLLS):
            state.open = 0
            for die, luck in zip(_DIE_FACES, rng.random(4).tolist(), strict=True):
                state.open |= 1 << card_of_face[die[int(6 * luck)]]
            if self._integer_rules.starts(state.open):
                return state
        raise _no_start()

    def _shuffle(self, shape: int | tuple[int, int], rng: np.random.Generator) -> Array:
        """The card that each face lies on.

        Sorting random numbers shuffles. Adding 1 for the black cards sends them last, where the black faces are.
        """
        return (rng.random(shape) + self._is_black).argsort()

    def roll(self, cards: Array, rng: np.random.Generator) -> Array:
        """Each game's objectives. The dice are rolled again wherever they leave Pacman no start."""
        objectives = np.zeros(len(cards), np.int64)
        rows = np.arange(len(cards))
        for _ in range(_MAX_ROLLS):
            faces = DICE.take(_DIE_STARTS + (rng.random((len(rows), 4)) * 6).astype(np.intp))
            rolled = CARD.take(cards[rows[:, None], faces]) @ _ONE_EACH
            objectives[rows] = rolled
            rows = rows[self._rules.starts(rolled) == 0]
            if not len(rows):
                return objectives
        raise _no_start()

    def check_objectives(self, objectives: Any) -> int:
        """A user's four cards, as a set."""
        is_collection = isinstance(objectives, list | tuple | set | frozenset | range | np.ndarray)
        cards = list(objectives) if is_collection else []
        if len(cards) != 4 or not all(map(_is_card, cards)) or len(set(cards)) != 4:
            raise FantomesError(f"objectives are four different cards from 0 to 23, not {brief(objectives)}")
        if not self._integer_rules.starts(card_set(cards)):
            raise FantomesError(
                f"objectives {sorted(map(int, cards))} leave Pacman no start: "
                "every card of the middle track is on or next to one of them"
            )
        return card_set(cards)


def _no_start() -> FantomesError:
    return FantomesError(f"on this board, {_MAX_ROLLS} rolls of the dice left Pacman no start; use fewer links")


def _is_card(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and bool(0 <= value < CARDS)
