"""The exact value of any fully visible position, and the `perfect` player.

A value is an int8: `WIN - n` if Pacman wins in n more of his moves, `n - WIN` if the ghosts win after n more,
and 0 if neither can. Tables are indexed [pacman, ghost_0, ghost_1, layer], so that a move is a `take` along an axis.
"""

import threading
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np
from cachetools import LRUCache

from fantomes.actions import best_actions, legal_pairs
from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.layout import Array, unpack_bits
from fantomes.ludicitude.board import CARDS, LudicitudeOptions, card_set, cards_in, members
from fantomes.ludicitude.observation import rebuild
from fantomes.ludicitude.rules import (
    JUMPS,
    KEYS,
    MOVE_GHOST_0,
    MOVE_PACMAN,
    NUM_ACTIONS,
    PACMAN,
    PACMAN_SIDE,
    LudicitudeStates,
    Rules,
    cards_bearing,
)

WIN = 120
_BEST = np.int8(127)
_WORST = np.int8(-127)
_CARDS = np.arange(CARDS)
CACHE_BYTES = 400 * 2**20
_STATES_AT_ONCE = 20_000
_CACHE_LOCK = threading.Lock()  # threads share the solvers


def one_move_earlier(values: Array) -> Array:
    """A result that is one more of Pacman's moves away."""
    return values - np.sign(values)


def _padded(choices: Array) -> Array:
    """(most choices, 24): each card's choices from a (24, 24) bool table, repeated to the same length."""
    most = choices.sum(axis=1).max()
    return np.array([np.resize(np.flatnonzero(row), most) for row in choices]).T


class Retrograde:
    """Solves every position of one deal by value iteration, with Pacman to move and no round limit."""

    def __init__(self, rules: Rules) -> None:
        self.options = rules.options
        # A layer is a set of dice placed, as bits over the objectives in card order; with teleport, also a key.
        dice: list[int] = []
        for count in range(rules.options.target):
            dice += map(card_set, combinations(range(4), count))
        self.dice_layer = np.full(16, -1)  # by set of dice; -1 if it wins
        self.dice_layer[dice] = np.arange(len(dice))
        # By objective and layer, the layer once that objective has its die.
        self._after_scoring = self.dice_layer[np.array(dice) | 1 << np.arange(4)[:, None]]
        moves = members(rules.moves[:, :CARDS, :CARDS, :CARDS]).transpose(0, 3, 4, 1, 2)  # [phase, pacman, to, ghosts]
        self._ghost_steps = _padded(moves[MOVE_GHOST_0].any(axis=(0, 3)).T)
        self._pacman_steps = _padded(moves[MOVE_PACMAN].any(axis=(2, 3)))
        # Caps on the values of Pacman's steps: _WORST where the ghosts bar the step.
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
        """The layers come in blocks: one for no jump left, then one for each key with one jump, then with two."""
        block = np.where(jumps > 0, 1 + (jumps.astype(np.int64) - 1) * len(KEYS) + key, 0)
        return block * self._after_scoring.shape[1] + self.dice_layer[dice]

    def _fixed_point(self, objectives: list[int], keys: int, jump: Array | None) -> tuple[Array, Array]:
        """The values with Pacman to move, and with ghost_0 to move. `jump` has those of his best jump, if any."""
        per_key = self._after_scoring.shape[1]
        within_key = np.tile(self._after_scoring, keys)
        wins = within_key < 0
        after_scoring = within_key + np.repeat(np.arange(keys) * per_key, per_key)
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


@dataclass(frozen=True)
class Verdict:
    winner: str  # pacman, ghosts or draw
    rounds: int | None  # Pacman's moves from here to the end

    @classmethod
    def of(cls, value: int) -> "Verdict":
        if not value:
            return cls("draw", None)
        return cls("pacman" if value > 0 else "ghosts", WIN - abs(int(value)))


class Solver:
    """Best play with no round limit. Solved deals are cached, up to CACHE_BYTES; its work needs 100 MiB more."""

    def __init__(self, options: LudicitudeOptions) -> None:
        self.rules = Rules(options)
        self._retrograde = Retrograde(self.rules)
        blocks = 1 + JUMPS * len(KEYS) * options.teleport
        layers = blocks * (int(self._retrograde.dice_layer.max()) + 1)
        self.capacity = CACHE_BYTES // (CARDS**3 * layers)  # in deals
        self._tables: LRUCache[tuple[int, bytes], Array] = LRUCache(self.capacity)

    def values(self, states: LudicitudeStates) -> Array:
        """Each position's value for Pacman."""
        if len(states) > _STATES_AT_ONCE:
            halves = np.array_split(np.arange(len(states)), 2)
            return np.concatenate([self.values(states.select(half)) for half in halves])
        values = np.where(states.winner == PACMAN_SIDE, WIN, -WIN).astype(np.int8)
        playing = states.winner < 0
        rows = np.flatnonzero(playing & (states.phase == MOVE_PACMAN))
        if len(rows):
            values[rows] = self._look_up(states.select(rows))
        rows = np.flatnonzero(playing & (states.phase != MOVE_PACMAN))
        if len(rows):  # the tables have only Pacman's moves, so search on until the next one
            parents, _, outcomes = self.move_values(states.select(rows))
            starts = np.flatnonzero(np.diff(parents, prepend=-1))
            best = np.maximum.reduceat(outcomes, starts)
            worst = np.minimum.reduceat(outcomes, starts)
            values[rows] = np.where(states.player[rows] == PACMAN, best, worst)
        return values

    def move_values(self, states: LudicitudeStates) -> tuple[Array, Array, Array]:
        """For every legal move, its row, its action and the value for Pacman of playing it."""
        rows, actions = legal_pairs(unpack_bits(self.rules.legal(states)[None], NUM_ACTIONS))
        values = np.empty(len(rows), np.int8)
        for start in range(0, len(rows), _STATES_AT_ONCE):  # a dense board gives each position over twenty moves
            part = slice(start, start + _STATES_AT_ONCE)
            values[part] = self.values(self.rules.step(states.select(rows[part]), actions[part]))
        return rows, actions, np.where(states.phase[rows] == MOVE_PACMAN, one_move_earlier(values), values)

    def _look_up(self, states: LudicitudeStates) -> Array:
        objectives: Array = states.open | states.placed
        deals = np.vstack([objectives, states.faces]) if self.rules.options.teleport else objectives[None]
        # The positions that follow from one game are next to each other.
        starts = np.flatnonzero(np.diff(deals, prepend=-1).any(axis=0))
        ghost_0, ghost_1, pacman = states.pawns
        places = (pacman * CARDS + ghost_0) * CARDS + ghost_1
        layers = self._retrograde.layer(_dice_placed(objectives, states.placed), states.key, states.jumps)
        values = np.empty(len(states), np.int8)
        for start, stop in zip(starts.tolist(), [*starts[1:].tolist(), len(states)], strict=True):
            with _CACHE_LOCK:
                table = self._table(states, start, (int(objectives[start]), deals[1:, start].tobytes()))
            values[start:stop] = table[places[start:stop], layers[start:stop]]
        return values

    def _table(self, states: LudicitudeStates, row: int, deal: tuple[int, bytes]) -> Array:
        table = self._tables.get(deal)
        if table is None:
            key_cards = members(cards_bearing(states.select([row] * len(KEYS)), np.arange(len(KEYS))))
            table = self._retrograde.solve(cards_in(deal[0]), key_cards).reshape(CARDS**3, -1)
            self._tables[deal] = table
        return table


def _dice_placed(objectives: Array, placed: Array) -> Array:
    """Bit k is set where the k-th objective, in card order, has its die."""
    dice = np.zeros(len(placed), np.int64)
    for k in range(4):
        lowest = objectives & -objectives  # two's complement keeps only the lowest bit
        dice |= (placed & lowest != 0) << k
        objectives = objectives ^ lowest
    return dice


def solver_for(options: LudicitudeOptions) -> Solver:
    """The solver of these rules. The process keeps the two most recently asked for, with their caches."""
    if not options.fully_visible:
        raise FantomesError(
            "the solver and `perfect` need every pawn and objective visible; "
            "leave out view_radius and hidden_objectives"
        )
    return _shared_solver(options.model_copy(update={"max_rounds": 10**9, "on_illegal": "forfeit"}))


_shared_solver = lru_cache(maxsize=2)(Solver)


class Perfect(Agent):
    """The fastest win, else a random move that keeps the draw, else the longest defence."""

    spec_name = "perfect"

    def __init__(self, game: Any) -> None:
        self.game: Any = game
        self.games_at_once = solver_for(game.options).capacity  # more, and it solves deals again and again

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        rows, actions, values = self._movers_values(observations)
        return best_actions(rows, actions, values + rng.random(len(rows)) / 2, action_masks.shape)

    def probabilities(self, observations: Array, action_masks: Array) -> Array:
        """Uniform over the best moves."""
        rows, actions, values = self._movers_values(observations)
        table = np.full(action_masks.shape, _WORST)
        table[rows, actions] = values
        best = table == table.max(axis=1, keepdims=True)
        return best / best.sum(axis=1, keepdims=True)

    def _movers_values(self, observations: Array) -> tuple[Array, Array, Array]:
        if not self.game.observer.made_here(observations):
            raise FantomesError("this `perfect` player was made for another board or other rules; pass it the game's")
        states = rebuild(observations, self.game.options.max_rounds)
        rows, actions, values = solver_for(self.game.options).move_values(states)
        return rows, actions, np.where(states.player[rows] == PACMAN, values, -values)
