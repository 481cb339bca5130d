"""The most that the side that moves first can be sure of with no chance in its play. It is for small endgames."""

from collections.abc import Iterable
from functools import cache
from itertools import product
from typing import TypeAlias

import numpy as np

from fantomes.geister.endgames.tree import NOWHERE, Tree

# What a strategy is sure of against each enemy colouring, summed over the side's own colourings. One strategy must
# serve against them all, so every one that no other beats everywhere is kept.
Scores: TypeAlias = list[tuple[int, ...]]


def pure_value(tree: Tree) -> float:
    """With no chance in its play, the moves so far tell the enemy a set of colourings: those that would make them."""
    layers, (own_count, enemy_count) = [level.layer for level in tree.levels], tree.deals.counts
    nothing = [(0,) * enemy_count]

    @cache
    def at_position(ply: int, position: int, held: frozenset[int]) -> Scores:
        layer = layers[ply]
        held &= set(np.flatnonzero((layer.enemy if ply % 2 else layer.own)[position]).tolist())
        moves = range(*layer.bounds[position : position + 2])
        if not held:
            return nothing
        return enemy_chooses(ply, moves, held) if ply % 2 else side_chooses(ply, moves, held)

    def side_chooses(ply: int, moves: range, held: frozenset[int]) -> Scores:
        shared_out = {frozenset[int](): nothing}  # by the colourings that have been given a move so far
        for move in moves:
            able = [colouring for colouring in held if layers[ply].legal[move, colouring]]
            for (given, scores), group in product(list(shared_out.items()), _subsets(able)):
                if group and not group & given:
                    more = _sums(scores, after(ply, move, group, len(group) * layers[ply].result[move]))
                    shared_out[given | group] = _unbeaten(more + shared_out.get(given | group, []))
        return shared_out[held]

    def enemy_chooses(ply: int, moves: range, held: frozenset[int]) -> Scores:
        layer, worst = layers[ply], [(own_count,) * enemy_count]
        for move in moves:
            lost = layer.result[move, list(held)].sum() * layer.own[layer.source[move]]
            replies = after(ply, move, held, np.where(layer.legal[move], -lost, own_count))
            worst = _unbeaten(tuple(map(min, old, new)) for old, new in product(worst, replies))
        return worst

    def after(ply: int, move: int, held: frozenset[int], at_once: Iterable[int]) -> Scores:
        scores = [tuple(map(int, at_once))]
        for target in layers[ply].targets[move].tolist():
            if target != NOWHERE:
                scores = _sums(scores, at_position(ply + 1, target, held))
        return scores

    return max(map(sum, at_position(0, 0, frozenset(range(own_count))))) / (own_count * enemy_count)


def _subsets(items: list[int]) -> list[frozenset[int]]:
    return [frozenset(item for bit, item in enumerate(items) if n >> bit & 1) for n in range(2 ** len(items))]


def _sums(first: Scores, second: Scores) -> Scores:
    return _unbeaten(tuple(map(sum, zip(one, other, strict=True))) for one, other in product(first, second))


def _unbeaten(scores: Iterable[tuple[int, ...]]) -> Scores:
    kept: Scores = []
    for score in sorted(set(scores), reverse=True):
        if not any(all(high >= low for high, low in zip(other, score, strict=True)) for other in kept):
            kept.append(score)
    return kept
