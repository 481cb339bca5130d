"""An endgame's distinct positions, ply by ply. Many lines of play share each, so the rules are asked few questions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fantomes.geister.endgames.deals import Deals
from fantomes.geister.endgames.positions import Positions
from fantomes.geister.state import NUM_ACTIONS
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
        numbers: Array = np.where(keys[found] == wanted, found, self.bounds[positions + 1] - 1) - self.bounds[positions]
        return numbers


def build_graph(deals: Deals) -> list[Layer]:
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
