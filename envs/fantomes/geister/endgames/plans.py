"""The sequence form of an endgame: the passes over its tree that every exact figure is made of.

A side's *shares* are, for each level where it moves, the probability of each edge, as (colourings, edges).
Its *plan*, or realisation plan, is the probability that it plays the whole of each sequence, as (colourings,
sequences). Its *payoffs* have the same shape: what it wins with each sequence in the games that end before its next
move, weighted by chance and by the enemy's plan. So its expected result is the sum of its plan times its payoffs.
"""

from collections.abc import Sequence

import numpy as np

from fantomes.geister.endgames.tree import Level, Tree
from fantomes.layout import Array

REAL = np.float32


def add_at(totals: Array, columns: Array, values: Array) -> None:
    """`totals[:, columns] += values`, where columns may repeat. numpy's fast path for this takes one row at a time."""
    for total, row in zip(totals, values, strict=True):
        np.add.at(total, columns, row)


def node_sums(level: Level, values: Array) -> Array:
    """From values of shape (colourings, edges), the sum over each node's edges."""
    sums = np.zeros((len(values), len(level.first)), REAL)
    add_at(sums, level.node, values)
    return sums


def plan_of(tree: Tree, side: int, shares: Sequence[Array]) -> Array:
    plan = np.ones((tree.deals.counts[side], tree.sizes[side]), REAL)
    for level, probabilities in zip(tree.turns(side), shares, strict=True):
        reach = plan.take(level.previous, axis=1).take(level.node, axis=1)
        np.multiply(reach, probabilities, out=plan[:, level.sequences])
    return plan


def payoffs_of(tree: Tree, side: int, enemy_plan: Array) -> Array:
    enemy = 1 - side
    payoffs = np.zeros((tree.deals.counts[side], tree.sizes[side]), REAL)
    for endings in tree.endings:
        stakes = (enemy_plan.take(endings.sequences[enemy], axis=1) * endings.weights[enemy]).sum(axis=0)
        stakes *= tree.deal_chance if endings.mover == side else -tree.deal_chance
        add_at(payoffs, endings.sequences[side], endings.weights[side] * stakes)
    return payoffs


def back_up_best(tree: Tree, side: int, payoffs: Array) -> float:
    """Add to each sequence's payoff, in place, what the best play after it wins. Returns what it wins in all."""
    for level in reversed(tree.turns(side)):
        values = np.where(level.legal, payoffs[:, level.sequences], -np.inf)
        add_at(payoffs, level.previous, np.maximum.reduceat(values, level.first, axis=1))
    return float(payoffs[:, 0].sum())


def back_up_expected(tree: Tree, side: int, payoffs: Array, shares: Sequence[Array]) -> None:
    """Add to each sequence's payoff, in place, what the side wins after it by playing `shares`."""
    for level, probabilities in zip(reversed(tree.turns(side)), reversed(shares), strict=True):
        add_at(payoffs, level.previous, node_sums(level, payoffs[:, level.sequences] * probabilities))
