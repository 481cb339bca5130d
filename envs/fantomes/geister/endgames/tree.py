"""The tree of public moves. One tree serves every deal: an information set is a node and one of the mover's colourings.

Each side numbers its moves in the tree from 1, level after level. Such a number names a *sequence*: that move and all
of the side's moves before it. Sequence 0 is the empty one.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fantomes.geister.deals import Deals
from fantomes.geister.endgames.positions import Positions
from fantomes.geister.rules import NUM_ACTIONS
from fantomes.layout import Array

QUIET = NUM_ACTIONS - 1  # one move that stands for all those after which nobody can win in time; it sorts last
NOWHERE = -1
_GAMES_AT_ONCE = 16_384


@dataclass(frozen=True)
class Layer:
    """The positions of one ply, and their moves, in order of position and then of action."""

    own: Array  # (positions, the mover's colourings) bool: those that it can have here
    enemy: Array  # (positions, the enemy's colourings) bool
    source: Array  # (moves,) the position that the move is made in
    action: Array  # (moves,)
    legal: Array  # (moves, the mover's colourings) bool
    result: Array  # (moves, the enemy's colourings) what the mover wins at once
    targets: Array  # (moves, 2) by branch, a position of the next layer or NOWHERE

    @cached_property
    def bounds(self) -> Array:
        """(positions + 1,): where each position's moves begin."""
        return self.source.searchsorted(np.arange(len(self.own) + 1))

    def find(self, positions: Array, actions: Array) -> Array:
        """For legal actions, the number of each one's move among those of its position."""
        keys, wanted = self.source * NUM_ACTIONS + self.action, positions * NUM_ACTIONS + actions
        found = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        return np.where(keys[found] == wanted, found, self.bounds[positions + 1] - 1) - self.bounds[positions]


def build_graph(deals: Deals) -> list[Layer]:
    """The distinct positions, ply by ply. Many lines of play share each, so the rules are asked few questions."""
    layers, positions = [], Positions.start(deals)
    while len(positions):
        layer, positions = _expand(positions)
        layers.append(layer)
    open_ended = np.zeros(0, bool)
    for ply in reversed(range(len(layers))):
        layers[ply], open_ended = _merge_quiet_moves(layers[ply], open_ended)
    return layers


def _expand(positions: Positions) -> tuple[Layer, Positions]:
    """The layer of `positions`, and the distinct positions that follow them."""
    source, action, legal = positions.moves()
    results, goes_on, keys = [], [], []
    for moves in np.array_split(np.arange(len(source)), 1 + len(source) * positions.width // _GAMES_AT_ONCE):
        outcomes = positions.select(source[moves]).play(action[moves])
        results.append(outcomes.results)
        goes_on.append(outcomes.branches.any(axis=2))
        keys.append(outcomes.positions(*np.nonzero(goes_on[-1])).keys())
    moves, branches = np.nonzero(np.concatenate(goes_on))
    rows = np.concatenate(keys)
    _, first, numbers = np.unique(rows.view(f"V{rows.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    targets = np.full((len(source), 2), NOWHERE)
    targets[moves, branches] = numbers
    outcomes = positions.select(source[moves[first]]).play(action[moves[first]])
    layer = Layer(positions.own, positions.enemy, source, action, legal, np.concatenate(results), targets)
    return layer, outcomes.positions(np.arange(len(first)), branches[first])


def _merge_quiet_moves(layer: Layer, next_open_ended: Array) -> tuple[Layer, Array]:
    """The layer without its certain draws, and which of its positions somebody can still win from.

    This loses nothing, for any strategy: whatever is played after a quiet move, the result is 0.
    """
    targets = np.where(np.append(next_open_ended, False)[layer.targets], layer.targets, NOWHERE)
    matters = layer.result.any(axis=1) | (targets != NOWHERE).any(axis=1)
    action = np.where(matters, layer.action, QUIET)
    kept = np.unique(layer.source * NUM_ACTIONS + action, return_index=True)[1]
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

    layer: Layer
    position: Array  # (nodes,) in the layer
    parent: Array  # (nodes,) the edge of the level before that leads here
    previous: Array  # (nodes,) the mover's sequence so far
    first: Array  # (nodes,) the node's first edge
    node: Array  # (edges,)
    legal: Array  # (the mover's colourings, edges) bool
    sequences: slice  # the mover's, one for each edge

    def edges(self, nodes: Array, actions: Array) -> Array:
        return self.first[nodes] + self.layer.find(self.position[nodes], actions)

    def actions(self, edges: Array) -> Array:
        nodes = self.node[edges]
        return self.layer.action[self.layer.bounds[self.position[nodes]] + edges - self.first[nodes]]

    def nodes_after(self, edges: Array, colourings: Array) -> Array:
        """The nodes that edges of the level before lead to, when this level's mover has `colourings`; or NOWHERE."""
        found = np.full(len(edges), NOWHERE)
        for branch in range(2):
            nodes = (self.parent.searchsorted(edges) + branch).clip(max=len(self.parent) - 1)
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
        self.levels: list[Level] = []
        self.endings: list[Endings] = []
        self.sizes = [1, 1]  # each side's sequences
        position = parent = previous = enemy_previous = np.zeros(1, np.intp)
        for ply, layer in enumerate(build_graph(deals)):
            if not len(position):
                break
            side, choices = ply % 2, np.diff(layer.bounds)[position]
            node, first = np.arange(len(position)).repeat(choices), choices.cumsum() - choices
            move = np.arange(len(node)) + (layer.bounds[position] - first)[node]
            sequences = slice(self.sizes[side], self.sizes[side] + len(node))
            self.sizes[side] = sequences.stop
            legal = layer.legal.T.take(move, axis=1)
            self.levels.append(Level(layer, position, parent, previous, first, node, legal, sequences))

            ends = np.flatnonzero(np.count_nonzero(layer.result, axis=1)[move])
            played = {side: sequences.start + ends, 1 - side: enemy_previous[node[ends]]}
            weights = {side: layer.legal & layer.own[layer.source], 1 - side: layer.result}
            self.endings.append(Endings(side, played, {s: w.T.take(move[ends], axis=1) for s, w in weights.items()}))

            parent, branch = np.nonzero((layer.targets != NOWHERE)[move])
            position = layer.targets[move[parent], branch]
            previous, enemy_previous = enemy_previous[node[parent]], sequences.start + parent

    def turns(self, side: int) -> list[Level]:
        return self.levels[side::2]

    def information_sets(self, side: int) -> int:
        return sum(int(np.count_nonzero(level.layer.own[level.position])) for level in self.turns(side))

    def lines(self, ply: int, nodes: Array) -> list[Array]:
        """The actions that lead to nodes of one level, ply by ply."""
        actions = []
        for later in range(ply, 0, -1):
            edges, level = self.levels[later].parent[nodes], self.levels[later - 1]
            actions.append(level.actions(edges))
            nodes = level.node[edges]
        return actions[::-1]
