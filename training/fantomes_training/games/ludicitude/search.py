"""`search:SPEC`: exact look-ahead, then minimax on the network's values over the lines that are still open."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fantomes.actions import legal_pairs
from fantomes.agents import Agent, AgentWrapper
from fantomes.errors import FantomesError, check_count
from fantomes.game import NOBODY, PLAYING
from fantomes.layout import Array
from fantomes.ludicitude.board import MOST_ROUNDS
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.observation import rebuild
from fantomes.ludicitude.rules import JUMP, MOVE_GHOST_1, PLAYER_OF, SIDES, LudicitudeStates
from fantomes_training.networks.inference import NetworkAgent

_MOVES_PER_VALUE = 25  # the network's value of a position takes about as long as so many moves
_NOISE = 0.05  # a move this close to the best in value is as good
WON = 1e12  # less the decisions that it takes, so that a quicker win is worth more
PROVEN = WON / 2  # no network's value comes near it


class Layer(NamedTuple):
    """Positions that are as many decisions away, and their moves. Values are to the side that looks ahead."""

    states: LudicitudeStates
    ours: bool  # whether that side decides here
    rows: Array  # (moves,) the position of each move, in order
    actions: Array  # (moves,)
    results: Array  # (moves,) the value of a move that ends the game
    children: Array  # (moves,) the next layer's position, or -1 where the game ends

    def move_values(self, next_values: Array) -> Array:
        return np.append(next_values, 0)[self.children] + self.results

    def best(self, move_values: Array) -> Array:
        starts = np.flatnonzero(np.diff(self.rows, prepend=-1))
        return (np.maximum if self.ours else np.minimum).reduceat(move_values, starts)


class Lookahead:
    """Every line of play from one position, as far as a budget goes. Lines that meet are followed once."""

    def __init__(self, game: Ludicitude, root: LudicitudeStates, budget: int) -> None:
        """Tries at most `budget` moves after the root's own, and stops as soon as the choice is clear."""
        self.game = game
        self.side = SIDES[root.player[0]]
        self.frontier = root
        self.layers: list[Layer] = []
        while len(self.frontier):
            rows, actions = self._moves()
            if self.layers:
                budget -= len(rows)
            if budget < 0:
                break
            self._deepen(rows, actions)
            if self.layers[-1].results.any() and is_clear(self.proofs()[0]):
                break

    def proofs(self) -> list[Array]:
        """By layer, each move's value: beyond PROVEN where a side can force a win, and otherwise 0."""
        values = np.zeros(len(self.frontier))
        by_layer = []
        for layer in reversed(self.layers):
            by_layer.append(layer.move_values(values))
            values = layer.best(by_layer[-1])
        return by_layer[::-1]

    def _moves(self) -> tuple[Array, Array]:
        """Where only some positions offer a jump, the others wait with action -1, so that the lines keep in step."""
        masks = self.game.action_mask(self.frontier)
        jumping = self.frontier.phase == JUMP
        if not jumping.any():
            return legal_pairs(masks)
        rows, columns = legal_pairs(np.column_stack([~jumping, masks * jumping[:, None]]))
        return rows, columns - 1

    def _deepen(self, rows: Array, actions: Array) -> None:
        """Add the layer of these moves, and make the positions after them the frontier."""
        states = self.frontier
        waiting = np.flatnonzero(actions < 0)
        mover = SIDES[PLAYER_OF[states.phase.min()]]
        after = self.game.step(states.select(rows), np.maximum(actions, 0))
        after.assign(waiting, states.select(rows[waiting]))
        # A side that can win at once has no use for its other moves.
        wins = after.winner == mover
        has_win = np.bincount(rows[wins], minlength=len(states)) > 0
        kept = np.flatnonzero(wins | ~has_win[rows])
        winner = after.winner[kept]
        playing = after.ending[kept] == PLAYING
        results = np.where(winner == self.side, 1, -1) * (winner != NOBODY) * (WON - len(self.layers))
        children = np.full(len(kept), -1)
        _, first, children[playing] = np.unique(_codes(after)[kept[playing]], return_index=True, return_inverse=True)
        self.layers.append(Layer(states, bool(mover == self.side), rows[kept], actions[kept], results, children))
        self.frontier = after.select(kept[playing][first])


def is_clear(values: Array) -> bool:
    """Whether one of these moves is proven to win, or at most one is not proven to lose."""
    return bool(values.max() > PROVEN or np.count_nonzero(values > -PROVEN) <= 1)


def _codes(states: LudicitudeStates) -> Array:
    """A number for each position of one deal and round. The ghosts are alike, except between their two moves."""
    first, second, pacman = states.pawns
    swap = (first > second) & (states.phase != MOVE_GHOST_1)
    ghosts = np.where(swap, second << 5 | first, first << 5 | second)
    pawns = ghosts << 5 | pacman
    teleport = states.key << 2 | states.jumps
    return states.placed << 24 | pawns << 9 | states.phase << 6 | teleport


class LudicitudeSearch(AgentWrapper):
    """Narrows the moves from which `agent` chooses. `budget` is the most moves that it tries for each of its own."""

    spec_name = "search"

    def __init__(self, agent: Agent, game: Ludicitude, budget: int) -> None:
        if not game.options.fully_visible:
            raise FantomesError(
                "search needs every pawn and objective visible; leave out view_radius and hidden_objectives"
            )
        super().__init__(agent)
        self.game = game
        self.budget = check_count("budget", budget, least=0)
        # Looking ahead under the longest limit serves any: the rounds left come from the observation.
        self._rules = Ludicitude(**game.settings() | {"max_rounds": MOST_ROUNDS})

    def spec_options(self) -> dict[str, float]:
        return {"budget": self.budget}

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        if not self._rules.observer.made_here(observations):
            raise FantomesError("this search was made for another board or other rules; pass load_agent the game's")
        states = rebuild(observations, MOST_ROUNDS)
        masks = np.array(action_masks)
        for row in np.flatnonzero(np.count_nonzero(masks, axis=1) > 1):
            lookahead = Lookahead(self._rules, states.select(row), self.budget)
            proofs = lookahead.proofs()
            values = proofs[0]
            # A network with memory cannot value a position without the turns that led to it.
            if isinstance(self.agent, NetworkAgent) and not self.agent.memory.size and not is_clear(values):
                values = self._estimates(self.agent, lookahead, proofs)
            masks[row] = 0  # beside a win at once, the other moves are not even listed
            masks[row, lookahead.layers[0].actions] = values >= values.max() - _NOISE
        return self.agent.act(observations, masks, rng, games=games)

    def _estimates(self, agent: NetworkAgent, lookahead: Lookahead, proofs: list[Array]) -> Array:
        """The first moves' values, from the furthest of its own turns whose open positions the budget covers."""
        horizon = self._horizon(lookahead, proofs)
        if horizon is None:
            return proofs[0]
        depth, reached = horizon
        layers = lookahead.layers
        values = layers[depth].best(proofs[depth])
        leaves = layers[depth].states.select(reached)
        values[reached] = agent.predict(self._rules.observe(leaves), self._rules.action_mask(leaves))[1]
        for layer in reversed(layers[1:depth]):
            values = layer.best(layer.move_values(values))
        return layers[0].move_values(values)

    def _horizon(self, lookahead: Lookahead, proofs: list[Array]) -> tuple[int, Array] | None:
        """The depth of that turn, and the positions there that no proven line cuts off."""
        horizon = None
        reached = np.zeros(1, np.int64)
        for depth, (before, layer) in enumerate(pairwise(lookahead.layers), 1):
            is_open = (abs(proofs[depth - 1]) < PROVEN) & (before.children >= 0)
            reached = np.unique(before.children[is_open & np.isin(before.rows, reached)])
            if not 0 < len(reached) * _MOVES_PER_VALUE <= self.budget:
                break
            if layer.ours and layer.states.phase.min() != JUMP:
                horizon = depth, reached
        return horizon
