"""The exact value of any fully visible position, and the `perfect` player."""

from collections import OrderedDict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fantomes.agents import best_actions, legal_pairs
from fantomes.errors import FantomesError
from fantomes.layout import Array, unpack_bits
from fantomes.ludicitude.board import cards_in, members
from fantomes.ludicitude.observation import Observer, rebuild
from fantomes.ludicitude.options import LudicitudeOptions
from fantomes.ludicitude.retrograde import WIN, Retrograde, one_move_earlier
from fantomes.ludicitude.rules import Rules
from fantomes.ludicitude.state import (
    KEYS,
    MOVE_PACMAN,
    NUM_ACTIONS,
    PACMAN,
    PACMAN_SIDE,
    LudicitudeStates,
    cards_bearing,
)

CACHE_BYTES = 400 * 2**20
MOST_BYTES = CACHE_BYTES + 100 * 2**20  # with the working memory of the densest board
_STATES_AT_ONCE = 20_000


@dataclass(frozen=True)
class Verdict:
    winner: str  # pacman, ghosts or draw
    rounds: int | None  # Pacman's moves from here to the end

    @classmethod
    def of(cls, value: int) -> "Verdict":
        return cls("pacman" if value > 0 else "ghosts", WIN - abs(int(value))) if value else cls("draw", None)


class Solver:
    """Best play with no round limit. Solved deals are cached, up to CACHE_BYTES; it never holds over MOST_BYTES."""

    def __init__(self, options: LudicitudeOptions) -> None:
        self.rules = Rules(options)
        self._retrograde = Retrograde(self.rules)
        self._tables: OrderedDict[tuple[int, bytes], Array] = OrderedDict()
        layers = 231 if options.teleport else int(self._retrograde.dice_layer.max()) + 1
        self.capacity = CACHE_BYTES // (24**3 * layers)  # in deals

    def values(self, states: LudicitudeStates) -> Array:
        """Each position's value for Pacman, as `retrograde.py` defines it."""
        if len(states) > _STATES_AT_ONCE:
            halves = np.array_split(np.arange(len(states)), 2)
            return np.concatenate([self.values(states.select(half)) for half in halves])
        values = np.where(states.winner == PACMAN_SIDE, WIN, -WIN).astype(np.int8)
        playing = states.winner < 0
        if len(rows := np.flatnonzero(playing & (states.phase == MOVE_PACMAN))):
            values[rows] = self._look_up(states.select(rows))
        if len(rows := np.flatnonzero(playing & (states.phase != MOVE_PACMAN))):
            parents, _, outcomes = self.move_values(states.select(rows))
            starts = np.flatnonzero(np.diff(parents, prepend=-1))
            best, worst = np.maximum.reduceat(outcomes, starts), np.minimum.reduceat(outcomes, starts)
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
        dice, remaining = np.zeros(len(states), np.int64), objectives
        for k in range(4):
            lowest = remaining & -remaining  # two's complement keeps only the lowest bit
            dice, remaining = dice | ((states.placed & lowest) != 0) << k, remaining ^ lowest
        ghost_0, ghost_1, pacman = states.pawns
        places, layers = (pacman * 24 + ghost_0) * 24 + ghost_1, self._retrograde.layer(dice, states.key, states.jumps)
        values = np.empty(len(states), np.int8)
        for start, stop in zip(starts.tolist(), [*starts[1:].tolist(), len(states)], strict=True):
            table = self._table(states, start, (int(objectives[start]), deals[1:, start].tobytes()))
            values[start:stop] = table[places[start:stop], layers[start:stop]]
        return values

    def _table(self, states: LudicitudeStates, row: int, deal: tuple[int, bytes]) -> Array:
        table = self._tables.pop(deal, None)
        if table is None:
            key_cards = members(cards_bearing(states.select([row] * len(KEYS)), np.arange(len(KEYS))))
            table = self._retrograde.solve(cards_in(deal[0]), key_cards).reshape(24**3, -1)
        self._tables[deal] = table
        if len(self._tables) > self.capacity:
            self._tables.popitem(last=False)
        return table


def solver_for(options: LudicitudeOptions) -> Solver:
    """The solver of these rules. The process keeps the two most recently asked for, with their caches."""
    if not options.fully_visible:
        raise FantomesError("the solver and `perfect` need every pawn and objective visible; "
                            "leave out view_radius and hidden_objectives")  # fmt: skip
    return _shared_solver(options.model_copy(update={"max_rounds": 10**9, "on_illegal": "forfeit"}))


_shared_solver = lru_cache(maxsize=2)(Solver)


class Perfect:
    """The fastest win, else a random move that keeps the draw, else the longest defence."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self.games_at_once = solver_for(observer.rules.options).capacity  # more, and it solves deals again and again

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        if not self._observer.made_here(observations):
            raise FantomesError("this `perfect` player was made for another board or other rules; pass it the game's")
        options = self._observer.rules.options
        states = rebuild(observations, options.max_rounds)
        rows, actions, values = solver_for(options).move_values(states)
        scores = np.where(states.player[rows] == PACMAN, values, -values) + rng.random(len(rows)) / 2
        return best_actions(rows, actions, scores, action_masks.shape)
