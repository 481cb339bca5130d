"""The exact value of every position of one deal, with Pacman to move and no round limit.

A value is an int8: `WIN - n` if Pacman wins in n more of his moves, `n - WIN` if the ghosts win after n more,
and 0 if neither can. Tables are indexed [pacman, ghost_0, ghost_1, layer], so that a move is a `take` along an axis.
"""

from itertools import combinations

import numpy as np

from fantomes.layout import Array
from fantomes.ludicitude.board import CARDS, members
from fantomes.ludicitude.rules import Rules
from fantomes.ludicitude.state import JUMPS, KEYS, MOVE_GHOST_0, MOVE_PACMAN

WIN = 120
_BEST, _WORST = np.int8(127), np.int8(-127)
_CARDS = np.arange(CARDS)


def one_move_earlier(values: Array) -> Array:
    """A result that is one more of Pacman's moves away."""
    earlier: Array = values - np.sign(values)
    return earlier


def _padded(choices: Array) -> Array:
    """(most choices, 24): each card's choices from a (24, 24) bool table, repeated to the same length."""
    return np.array([np.resize(np.flatnonzero(row), choices.sum(axis=1).max()) for row in choices]).T


class Retrograde:
    def __init__(self, rules: Rules) -> None:
        self.options = rules.options
        # A layer is a set of dice placed, as bits over the objectives in card order; with teleport, also a key.
        dice = [sum(1 << k for k in c) for n in range(rules.options.target) for c in combinations(range(4), n)]
        self.dice_layer = np.array([dice.index(d) if d in dice else -1 for d in range(16)])
        self._after_scoring = self.dice_layer[np.array(dice) | 1 << np.arange(4)[:, None]]  # -1 where he wins
        moves = members(rules.moves[:, :CARDS, :CARDS, :CARDS]).transpose(0, 3, 4, 1, 2)  # [phase, pacman, to, ghosts]
        self._ghost_steps = _padded(moves[MOVE_GHOST_0].any(axis=(0, 3)).T)
        self._pacman_steps = _padded(moves[MOVE_PACMAN].any(axis=(2, 3)))
        self._ceilings = np.where(moves[MOVE_PACMAN][_CARDS, self._pacman_steps], _BEST, _WORST)[..., None]
        self._full_ceilings: dict[int, Array] = {}
        # A ghost on Pacman's card has won; under `trap` it may not go there, so that move is never its best.
        self._contact = -WIN if rules.options.capture == "contact" else _BEST

    def solve(self, objectives: list[int], key_cards: Array) -> Array:
        """Values by [pacman, ghost_0, ghost_1, layer]; `layer` gives the last index. `key_cards` is (10, 24) bool."""
        values, ghosts_to_move = self._fixed_point(objectives, 1, None)
        tables = [values]
        ghosts_to_move = np.tile(ghosts_to_move, len(KEYS))
        for _ in range(JUMPS * self.options.teleport):
            jump = self._best_jump(ghosts_to_move, objectives, key_cards)
            values, ghosts_to_move = self._fixed_point(objectives, len(KEYS), jump)
            tables.append(values)
        return np.concatenate(tables, axis=-1)

    def layer(self, dice: Array, key: Array, jumps: Array) -> Array:
        block = np.where(jumps > 0, 1 + (jumps.astype(np.int64) - 1) * len(KEYS) + key, 0)
        layers: Array = block * self._after_scoring.shape[1] + self.dice_layer[dice]
        return layers

    def _fixed_point(self, objectives: list[int], keys: int, jump: Array | None) -> tuple[Array, Array]:
        per_key = self._after_scoring.shape[1]
        after_scoring = np.tile(self._after_scoring, keys)
        wins, after_scoring = after_scoring < 0, after_scoring + np.repeat(np.arange(keys) * per_key, per_key)
        values = np.zeros((CARDS, CARDS, CARDS, keys * per_key), np.int8)
        if keys not in self._full_ceilings:  # broadcasting along a short last axis is slow
            self._full_ceilings[keys] = self._ceilings.repeat(values.shape[-1], axis=-1)
        while True:
            ghosts_to_move = self._ghosts_move(values)
            arrival = ghosts_to_move.copy() if jump is None else np.maximum(ghosts_to_move, jump)
            for k, card in enumerate(objectives):
                arrival[card] = arrival[card][..., after_scoring[k]]
                arrival[card][..., wins[k]] = WIN
            arrival = one_move_earlier(arrival)
            best = np.full_like(values, -WIN)  # where he has no move
            for cards, ceiling in zip(self._pacman_steps, self._full_ceilings[keys], strict=True):
                reached = arrival.take(cards, axis=0)
                np.maximum(best, np.minimum(reached, ceiling, out=reached), out=best)
            if np.array_equal(best, values):
                return values, ghosts_to_move
            values = best

    def _ghosts_move(self, values: Array) -> Array:
        """The values with ghost_0 to move."""
        values = values.copy()
        values[_CARDS, :, _CARDS] = self._contact
        for axis in (2, 1):
            values[_CARDS, _CARDS] = self._contact
            best = values.take(self._ghost_steps[0], axis=axis)
            for cards in self._ghost_steps[1:]:
                np.minimum(best, values.take(cards, axis=axis), out=best)
            values = best
        return values

    def _best_jump(self, landing: Array, objectives: list[int], key_cards: Array) -> Array:
        """The value of the best jump from each card, given the values on landing with one jump fewer.

        His own card counts as a target, which changes nothing: declining is as good, and keeps the jump.
        """
        landing = landing.copy()
        landing[_CARDS, _CARDS] = landing[_CARDS, :, _CARDS] = _WORST
        for k, card in enumerate(objectives):  # an objective is open in the layers that scoring it would leave
            still_open = self._after_scoring[k] != np.arange(self._after_scoring.shape[1])
            landing[card][..., np.tile(still_open, len(KEYS))] = _WORST
        jump = np.full_like(landing, _WORST)
        by_key = (CARDS, CARDS, CARDS, len(KEYS), -1)
        for key, cards in enumerate(key_cards):
            jump.reshape(by_key)[cards, :, :, key] = landing.reshape(by_key)[cards, :, :, key].max(axis=0)
        return jump
