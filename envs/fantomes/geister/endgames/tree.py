"""The tree of public moves. One tree serves every deal: an information set is a node and one of the mover's colourings.

It is built in two steps. First come the *layers*: for each ply, the distinct positions and their moves. Many lines of
play lead to one position, so the rules are applied only there. Then the layers are unfolded into *levels*: for each
ply, a node for every line of play, and an edge for each of its moves.

Each side numbers its edges from 1, level after level. Such a number names a *sequence*: that move and all of the
side's moves before it. Sequence 0 is the empty one.

A move is *quiet* if nobody can win in time after it. The quiet moves of a position share one edge, and the tree ends
there. This changes no result, since whatever is played after a quiet move, the game is drawn.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fantomes.geister.deals import Deals
from fantomes.geister.endgames.positions import Positions
from fantomes.geister.rules import NUM_ACTIONS
from fantomes.layout import Array

QUIET = NUM_ACTIONS - 1  # the action of the move that stands for all quiet ones; it sorts last
NOWHERE = -1  # in place of a position or a node, once the game is over or a certain draw
_GAMES_AT_ONCE = 16_384


class UnmergedMoves(NamedTuple):
    """The moves of a layer, in order of position and then of action."""

    source: Array  # (moves,) the position that the move is made in
    action: Array  # (moves,)
    legal: Array  # (moves, the mover's colourings) bool


@dataclass(frozen=True)
class PositionLayer:
    """The positions of one ply, and their moves, in order of position and then of action."""

    own: Array  # (positions, the mover's colourings) bool: those that it can have here
    enemy: Array  # (positions, the enemy's colourings) bool
    source: Array  # (moves,) the position that the move is made in
    action: Array  # (moves,)
    legal: Array  # (moves, the mover's colourings) bool
    result: Array  # (moves, the enemy's colourings) what the mover wins at once
    targets: Array  # (moves, 2) by branch, a position of the next layer or NOWHERE
    unmerged: UnmergedMoves  # the same moves, with each quiet one listed by itself

    @cached_property
    def bounds(self) -> Array:
        """(positions + 1,): where each position's moves begin."""
        return self.source.searchsorted(np.arange(len(self.own) + 1))

    @cached_property
    def _keys(self) -> Array:
        return self.source * NUM_ACTIONS + self.action

    def find(self, positions: Array, actions: Array) -> Array:
        """For legal actions, the number of each one's move among those of its position."""
        wanted = positions * NUM_ACTIONS + actions
        found = self._keys.searchsorted(wanted).clip(max=len(self._keys) - 1)
        quiet_moves = self.bounds[positions + 1] - 1
        moves = np.where(self._keys[found] == wanted, found, quiet_moves)
        return moves - self.bounds[positions]


def build_layers(deals: Deals) -> list[PositionLayer]:
    layers = []
    positions = Positions.start(deals)
    while len(positions):
        layer, positions = _expand(positions)
        layers.append(layer)
    winnable = np.zeros(0, bool)
    for ply in reversed(range(len(layers))):
        layers[ply], winnable = _merge_quiet_moves(layers[ply], winnable)
    return layers


def _expand(positions: Positions) -> tuple[PositionLayer, Positions]:
    """The layer of `positions`, and the distinct positions that follow them."""
    source, action, legal = positions.moves()
    results, goes_on, keys = [], [], []
    batches = 1 + len(source) * positions.width // _GAMES_AT_ONCE
    for moves in np.array_split(np.arange(len(source)), batches):
        outcomes = positions.select(source[moves]).play(action[moves])
        results.append(outcomes.results)
        goes_on.append(outcomes.branches.any(axis=2))
        keys.append(outcomes.positions(*np.nonzero(goes_on[-1])).keys())

    moves, branches = np.nonzero(np.concatenate(goes_on))
    first, numbers = _distinct_rows(np.concatenate(keys))
    targets = np.full((len(source), 2), NOWHERE)
    targets[moves, branches] = numbers
    unmerged = UnmergedMoves(source, action, legal)
    layer = PositionLayer(
        positions.own, positions.enemy, source, action, legal, np.concatenate(results), targets, unmerged
    )

    outcomes = positions.select(source[moves[first]]).play(action[moves[first]])
    return layer, outcomes.positions(np.arange(len(first)), branches[first])


def _distinct_rows(rows: Array) -> tuple[Array, Array]:
    """For a table of bytes: where each distinct row first stands, and for each row, the number of its distinct one."""
    as_items = rows.view(f"V{rows.shape[1]}")[:, 0]
    _, first, numbers = np.unique(as_items, return_index=True, return_inverse=True)
    return first, numbers


def _merge_quiet_moves(layer: PositionLayer, next_winnable: Array) -> tuple[PositionLayer, Array]:
    """The layer with one move for each position's quiet ones, and which of its positions somebody can win from."""
    target_is_winnable = np.append(next_winnable, False)[layer.targets]  # NOWHERE reads the appended entry
    targets = np.where(target_is_winnable, layer.targets, NOWHERE)
    matters = layer.result.any(axis=1) | target_is_winnable.any(axis=1)
    action = np.where(matters, layer.action, QUIET)
    _, kept = np.unique(layer.source * NUM_ACTIONS + action, return_index=True)
    merged = replace(
        layer,
        source=layer.source[kept],
        action=action[kept],
        legal=layer.legal[kept],
        result=layer.result[kept],
        targets=targets[kept],
    )
    return merged, np.bincount(layer.source, matters) > 0


@dataclass(frozen=True)
class Level:
    """The nodes of one ply, and their edges, node after node."""

    layer: PositionLayer
    position: Array  # (nodes,) in the layer
    parent: Array  # (nodes,) the edge of the level before that leads here
    previous: Array  # (nodes,) the mover's sequence so far
    enemy_previous: Array  # (nodes,) the enemy's sequence so far
    first: Array  # (nodes,) the node's first edge
    node: Array  # (edges,)
    legal: Array  # (the mover's colourings, edges) bool
    sequences: slice  # the mover's, one for each edge

    def edges(self, nodes: Array, actions: Array) -> Array:
        return self.first[nodes] + self.layer.find(self.position[nodes], actions)

    def moves(self, edges: Array) -> Array:
        """The layer's move for each edge."""
        nodes = self.node[edges]
        return self.layer.bounds[self.position[nodes]] + edges - self.first[nodes]

    def actions(self, edges: Array) -> Array:
        return self.layer.action[self.moves(edges)]

    def nodes_after(self, edges: Array, colourings: Array) -> Array:
        """The nodes that edges of the level before lead to, when this level's mover has `colourings`; or NOWHERE."""
        found = np.full(len(edges), NOWHERE)
        first_children = self.parent.searchsorted(edges)
        for branch in range(2):
            nodes = (first_children + branch).clip(max=len(self.parent) - 1)
            fits = (self.parent[nodes] == edges) & self.layer.own[self.position[nodes], colourings]
            found[fits] = nodes[fits]
        return found


@dataclass(frozen=True)
class Endings:
    """The edges of one level that can end the game. What the mover wins in a deal is the product of its two weights."""

    mover: int
    sequences: dict[int, Array]  # by side, (endings,)
    weights: dict[int, Array]  # by side, (its colourings, endings)


class Tree:
    def __init__(self, deals: Deals) -> None:
        self.deals = deals
        self.deal_chance = 1 / (deals.counts[0] * deals.counts[1])
        self.levels: list[Level] = []
        self.endings: list[Endings] = []
        self.sizes = [1, 1]  # the number of each side's sequences
        position = parent = previous = enemy_previous = np.zeros(1, np.intp)
        for ply, layer in enumerate(build_layers(deals)):
            if not len(position):
                break
            side = ply % 2
            choices = np.diff(layer.bounds)[position]
            first = choices.cumsum() - choices
            node = np.arange(len(position)).repeat(choices)
            move = np.arange(len(node)) + (layer.bounds[position] - first)[node]
            sequences = slice(self.sizes[side], self.sizes[side] + len(node))
            self.sizes[side] = sequences.stop
            legal = layer.legal.T.take(move, axis=1)
            level = Level(layer, position, parent, previous, enemy_previous, first, node, legal, sequences)
            self.levels.append(level)
            self.endings.append(_endings(level, side, move))

            parent, branch = np.nonzero((layer.targets != NOWHERE)[move])
            position = layer.targets[move[parent], branch]
            previous = enemy_previous[node[parent]]
            enemy_previous = sequences.start + parent

    def turns(self, side: int) -> list[Level]:
        """The levels in which `side` moves."""
        return self.levels[side::2]

    def lines(self, ply: int, nodes: Array) -> list[Array]:
        """The actions that lead to nodes of one level, ply by ply."""
        actions = []
        for later in range(ply, 0, -1):
            edges = self.levels[later].parent[nodes]
            level = self.levels[later - 1]
            actions.append(level.actions(edges))
            nodes = level.node[edges]
        return actions[::-1]

    def follow(self, colourings: Array, lines: Sequence[Array]) -> Array:
        """The node that each game has reached, or NOWHERE. It is the inverse of `lines`.

        `colourings` is (2, games), and `lines` has the legal actions of the games, ply by ply.
        """
        found = np.full(colourings.shape[1], NOWHERE)
        if len(lines) >= len(self.levels):
            return found
        games = np.arange(len(found))
        nodes = np.zeros(len(found), np.intp)
        for ply, actions in enumerate(lines):
            edges = self.levels[ply].edges(nodes, actions[games])
            nodes = self.levels[ply + 1].nodes_after(edges, colourings[1 - ply % 2, games])
            games = games[nodes != NOWHERE]
            nodes = nodes[nodes != NOWHERE]
        found[games] = nodes
        return found


def _endings(level: Level, mover: int, move: Array) -> Endings:
    """`move` has the layer's move for each edge of the level."""
    layer = level.layer
    edges = np.flatnonzero(np.count_nonzero(layer.result, axis=1)[move])
    can_play = layer.legal & layer.own[layer.source]
    sequences = {mover: level.sequences.start + edges, 1 - mover: level.enemy_previous[level.node[edges]]}
    weights = {mover: can_play.T.take(move[edges], axis=1), 1 - mover: layer.result.T.take(move[edges], axis=1)}
    return Endings(mover, sequences, weights)
