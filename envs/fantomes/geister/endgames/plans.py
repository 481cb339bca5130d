"""Strategies in sequence form, and exactly what they are worth.

A strategy has, for each level where its side moves, the probability of each edge, as (colourings, edges). Its *plan*
has the probability that the side plays the whole of each sequence, as (colourings, sequences).
"""

from typing import TypeAlias

import numpy as np

from fantomes.geister.endgames.tree import Level, Tree
from fantomes.layout import Array

Strategy: TypeAlias = list[Array]
REAL = np.float32


def add_at(totals: Array, columns: Array, values: Array) -> None:
    """`totals[:, columns] += values`, where columns may repeat. numpy's fast path for this takes one row at a time."""
    for total, row in zip(totals, values, strict=True):
        np.add.at(total, columns, row)


def node_sums(level: Level, values: Array) -> Array:
    sums = np.zeros((len(values), len(level.first)), REAL)
    add_at(sums, level.node, values)
    return sums


def in_proportion(level: Level, weights: Array) -> Array:
    """Probabilities in proportion to weights on the edges; even ones at a node where all are 0."""
    shares: Array = (weights + REAL(1e-30)) * level.legal
    shares /= node_sums(level, shares).take(level.node, axis=1)
    return shares


def plan_of(tree: Tree, side: int, strategy: Strategy) -> Array:
    plan = np.ones((tree.deals.counts[side], tree.sizes[side]), REAL)
    for level, shares in zip(tree.turns(side), strategy, strict=True):
        reach = plan.take(level.previous, axis=1).take(level.node, axis=1)
        np.multiply(reach, shares, out=plan[:, level.sequences])
    return plan


def winnings(tree: Tree, side: int, enemy_plan: Array) -> Array:
    """For each of a side's colourings and sequences, what it wins in the games that end before its next move."""
    totals = np.zeros((tree.deals.counts[side], tree.sizes[side]), REAL)
    chance = 1 / (tree.deals.counts[0] * tree.deals.counts[1])
    for endings in tree.endings:
        stakes = (enemy_plan.take(endings.sequences[1 - side], axis=1) * endings.weights[1 - side]).sum(axis=0)
        stakes *= chance if endings.mover == side else -chance
        add_at(totals, endings.sequences[side], endings.weights[side] * stakes)
    return totals


def guarantee(tree: Tree, side: int, plan: Array) -> float:
    """A side's expected result when it follows `plan` and the other, knowing the plan, plays a best response."""
    totals = winnings(tree, 1 - side, plan)
    for level in reversed(tree.turns(1 - side)):
        values = np.where(level.legal, totals[:, level.sequences], -np.inf)
        add_at(totals, level.previous, np.maximum.reduceat(values, level.first, axis=1))
    return 0.0 - float(totals[:, 0].sum())
