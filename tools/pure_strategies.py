"""The value of the first mover's best pure strategy against a best response. It is for small endgames.

Against a pure strategy, the moves so far tell the enemy a set of colourings: those that would have made them. The
search below runs over the positions and such sets, which it calls `held`.
"""

from collections.abc import Iterable
from functools import cache
from itertools import combinations, product
from typing import TypeAlias

import numpy as np

from fantomes.geister.endgames.tree import NOWHERE, Tree

# A strategy's score is what it guarantees against each enemy colouring, summed over the side's own colourings. One
# strategy must serve against them all, so the search keeps the Pareto front of the scores.
Scores: TypeAlias = list[tuple[int, ...]]


def pure_value(tree: Tree) -> float:
    layers = [level.layer for level in tree.levels]
    own_count, enemy_count = tree.deals.counts
    nothing = [(0,) * enemy_count]

    @cache
    def at_position(ply: int, position: int, held: frozenset[int]) -> Scores:
        layer = layers[ply]
        possible = layer.enemy if ply % 2 else layer.own
        held &= set(np.flatnonzero(possible[position]).tolist())
        moves = range(*layer.bounds[position : position + 2])
        if not held:
            return nothing
        return enemy_chooses(ply, moves, held) if ply % 2 else side_chooses(ply, moves, held)

    def side_chooses(ply: int, moves: range, held: frozenset[int]) -> Scores:
        """Every way to give each held colouring one move."""
        shared_out = {frozenset[int](): nothing}  # by the colourings that have been given a move so far
        for move in moves:
            able = [colouring for colouring in held if layers[ply].legal[move, colouring]]
            for (given, scores), group in product(list(shared_out.items()), _subsets(able)):
                if not group & given:
                    more = _sums(scores, after(ply, move, group, len(group) * layers[ply].result[move]))
                    shared_out[given | group] = _pareto_front(more + shared_out.get(given | group, []))
        return shared_out[held]

    def enemy_chooses(ply: int, moves: range, held: frozenset[int]) -> Scores:
        """Each enemy colouring takes the move that is worst for the side."""
        layer = layers[ply]
        worst = [(own_count,) * enemy_count]
        for move in moves:
            lost = layer.result[move, list(held)].sum() * layer.own[layer.source[move]]
            replies = after(ply, move, held, np.where(layer.legal[move], -lost, own_count))
            worst = _pareto_front(tuple(map(min, old, new)) for old, new in product(worst, replies))
        return worst

    def after(ply: int, move: int, held: frozenset[int], at_once: Iterable[int]) -> Scores:
        """The scores of a move that wins `at_once`, with those of the positions that it leads to."""
        scores = [tuple(map(int, at_once))]
        for target in layers[ply].targets[move].tolist():
            if target != NOWHERE:
                scores = _sums(scores, at_position(ply + 1, target, held))
        return scores

    front = at_position(0, 0, frozenset(range(own_count)))
    return max(map(sum, front)) * tree.deal_chance


def _subsets(items: list[int]) -> list[frozenset[int]]:
    """Those that are not empty."""
    return [frozenset(subset) for size in range(1, len(items) + 1) for subset in combinations(items, size)]


def _sums(first: Scores, second: Scores) -> Scores:
    return _pareto_front(tuple(map(sum, zip(one, other, strict=True))) for one, other in product(first, second))


def _pareto_front(scores: Iterable[tuple[int, ...]]) -> Scores:
    kept: Scores = []
    for score in sorted(set(scores), reverse=True):
        if not any(all(high >= low for high, low in zip(other, score, strict=True)) for other in kept):
            kept.append(score)
    return kept
