"""The tree of public moves. One tree serves every deal: an information set is a node and one of the mover's colourings.

Each side numbers its moves in the tree from 1, level after level. Such a number names a *sequence*: that move and all
of the side's moves before it. Sequence 0 is the empty one.
"""

from dataclasses import dataclass

import numpy as np

from fantomes.geister.endgames.deals import Deals
from fantomes.geister.endgames.graph import NOWHERE, Layer, build_graph
from fantomes.layout import Array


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
        edges: Array = self.first[nodes] + self.layer.find(self.position[nodes], actions)
        return edges

    def actions(self, edges: Array) -> Array:
        nodes = self.node[edges]
        actions: Array = self.layer.action[self.layer.bounds[self.position[nodes]] + edges - self.first[nodes]]
        return actions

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

    def lines(self, ply: int, nodes: Array) -> list[Array]:
        """The actions that lead to nodes of one level, ply by ply."""
        actions = []
        for later in range(ply, 0, -1):
            edges, level = self.levels[later].parent[nodes], self.levels[later - 1]
            actions.append(level.actions(edges))
            nodes = level.node[edges]
        return actions[::-1]
