"""The legal moves of the games that a scripted player is shown, for scoring all of them at once.

A script reads each game's observation as words (see `fantomes.words`), and keeps one score for each move in an array.
"""

from functools import cached_property
from typing import Any

import numpy as np

from fantomes.actions import best_actions, legal_pairs
from fantomes.layout import Array, Layout
from fantomes.words import ARRAYS, INTEGERS, Word, Words

_ONE = np.array(1)


class LegalMoves:
    """Those of a batch, game by game."""

    words: Words = ARRAYS

    def __init__(self, layout: Layout, observations: Array, rows: Array, actions: Array) -> None:
        self.layout = layout
        self.observations = observations
        self.rows = rows  # each move's game
        self.actions = actions

    def flags(self, *names: str) -> list[Word]:
        """Flag parts of each game's observation, as words whose bit k is entry k."""
        return self.layout.words(self.observations, *names)

    def total(self, name: str) -> Word:
        """The sum of a part of each game's observation."""
        return np.einsum("ij->i", self.observations[:, self.layout.slices[name]], dtype=np.intp)  # quicker than `sum`

    def per_move(self, word: Word) -> Any:
        """For each move, its game's word."""
        return word.take(self.rows)

    def has_bit(self, word: Word, bits: Array) -> Array:
        """For each move, 1 if its game's word has the bit whose number is given for that move."""
        return self.per_move(word) >> bits & _ONE

    def look_up(self, table: Array, line: Word, columns: Array) -> Array:
        """For each move, `table[line, column]` with its game's line and its own column."""
        starts = np.multiply(line, table.shape[1], dtype=np.intp)
        return table.take(starts.take(self.rows) + columns)

    def select(self, moves: Array) -> "LegalMoves":
        return LegalMoves(self.layout, self.observations, self.rows.take(moves), self.actions.take(moves))

    def best(self, scores: Array) -> Array:
        """For each game, the first action with the highest score, compared as float32."""
        return best_actions(self.rows, self.actions, scores, self.observations.shape)


class _MovesOfOneGame(LegalMoves):
    """The same for a batch of one, whose words are Python integers."""

    words = INTEGERS

    def __init__(self, layout: Layout, observations: Array, actions: Array) -> None:
        self.layout = layout
        self.observations = observations
        self.actions = actions

    @cached_property
    def rows(self) -> Array:  # type: ignore[override]
        return np.zeros(len(self.actions), np.intp)

    def select(self, moves: Array) -> LegalMoves:
        return _MovesOfOneGame(self.layout, self.observations, self.actions[moves])

    def flags(self, *names: str) -> list[Word]:
        return self.layout.integers(self.observations[0], *names)

    def total(self, name: str) -> Word:
        return sum(self.observations[0, self.layout.slices[name]].tolist())

    def per_move(self, word: Word) -> Any:
        return word

    def look_up(self, table: Array, line: Word, columns: Array) -> Array:
        return table[line][columns]

    def best(self, scores: Array) -> Array:
        best = scores.astype(np.float32).argmax()
        return self.actions[best : best + 1]


def legal_moves(layout: Layout, observations: Array, action_masks: Array) -> LegalMoves:
    if len(action_masks) == 1:
        actions = action_masks[0].nonzero()[0]
        if len(actions):
            return _MovesOfOneGame(layout, observations, actions)
    return LegalMoves(layout, observations, *legal_pairs(action_masks))
