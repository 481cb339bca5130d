"""Best play in an endgame, and the proof of how near it is.

A strategy has, for each level where its side moves, the probability of each edge, as (colourings, edges). Its *plan*
has the probability that the side plays the whole of each sequence, as (colourings, sequences).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from fantomes.errors import FantomesError, brief
from fantomes.game import PLAYING
from fantomes.geister.endgames.tree import NOWHERE, Level, Tree
from fantomes.layout import Array

Strategy: TypeAlias = list[Array]
REAL = np.float32
SMALLEST_GAP = 1e-5  # the sums are in float32
_CHECK_EVERY, _MOST_ITERATIONS = 5, 10_000
_RECENCY = 4  # iteration t weighs about t to this power in the average
_FORGETTING = 1.5  # after iteration t, regrets lose about one part in t to this power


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
    shares = (weights + REAL(1e-30)) * level.legal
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


def strategy_guarantee(tree: Tree, side: int, strategy: Strategy) -> float:
    return guarantee(tree, side, plan_of(tree, side, strategy))


class RegretMinimiser:
    """One side's predictive CFR+, with discounted regrets. The average of its plans tends to an equilibrium's."""

    def __init__(self, tree: Tree, side: int) -> None:
        self._tree, self._side, self._levels = tree, side, tree.turns(side)
        self._regrets = [np.zeros(level.legal.shape, REAL) for level in self._levels]
        self._strategy = [in_proportion(*pair) for pair in zip(self._levels, self._regrets, strict=True)]
        self._updates = 0
        self.plan = plan_of(tree, side, self._strategy)
        self.average_plan = self.plan.copy()

    def update(self, enemy_plan: Array) -> None:
        totals = winnings(self._tree, self._side, enemy_plan)
        kept = REAL(1 - 1 / (self._updates**_FORGETTING + 1))
        for turn, level in reversed(list(enumerate(self._levels))):
            values, regrets = totals[:, level.sequences], self._regrets[turn]
            expected = node_sums(level, values * self._strategy[turn])
            latest = values - expected.take(level.node, axis=1)
            np.maximum(kept * regrets + latest, 0, out=regrets)
            self._strategy[turn] = in_proportion(level, np.maximum(regrets + latest, 0))  # predict the same again
            add_at(totals, level.previous, expected)
        self._updates += 1
        self.plan = plan_of(self._tree, self._side, self._strategy)
        self.average_plan += (self.plan - self.average_plan) * REAL((_RECENCY + 1) / (_RECENCY + self._updates))

    def average_strategy(self) -> Strategy:
        """The strategy whose plan is the average one. At nodes which that never reaches, the latest strategy."""
        return [
            in_proportion(level, self.average_plan[:, level.sequences] + REAL(1e-20) * latest)
            for level, latest in zip(self._levels, self._strategy, strict=True)
        ]


@dataclass(frozen=True)
class Equilibrium:
    value: float  # the first mover's expected result, from -1 to 1; the true one is within half the gap
    gap: float  # the sum of what both best responses gain
    _tree: Tree = field(repr=False)
    _strategies: tuple[Strategy, Strategy] = field(repr=False)

    def mix(self, deal: str, actions: Sequence[int] = ()) -> dict[int, float]:
        """How often the side to move plays each legal action, once `actions` have been played from the start.

        `deal` is the starting position with the colours that were dealt. The answer depends only on those that the
        side to move knows. Where nobody can win in time, all moves are as likely.
        """
        deals, levels = self._tree.deals, self._tree.levels
        game, colourings, state = deals.game, deals.find(deal), deals.game.parse_position(deal)
        node = np.zeros(1, np.intp)
        for ply, action in enumerate(actions, start=1):
            state = game.play(state, [action], strict=True)
            if state.ending[0] != PLAYING:
                raise FantomesError(f"the game is over after {ply} of these actions: {game.status(state)}")
            if node[0] == NOWHERE or ply == len(levels):
                node[0] = NOWHERE
            else:
                edge = levels[ply - 1].edges(node, np.array([action]))
                node = levels[ply].nodes_after(edge, np.array([colourings[ply % 2]]))
        legal, (turn, side) = np.flatnonzero(game.action_mask(state)[0]), divmod(len(actions), 2)
        shares = np.ones(len(legal))
        if node[0] != NOWHERE:
            edges = levels[len(actions)].edges(node.repeat(len(legal)), legal)
            shares = self._strategies[side][turn][colourings[side], edges] / (edges[:, None] == edges).sum(axis=1)
        return dict(zip(legal.tolist(), (shares / shares.sum()).tolist(), strict=True))


def check_gap(gap: float) -> None:
    if isinstance(gap, bool) or not isinstance(gap, int | float) or not SMALLEST_GAP <= gap <= 1:
        raise FantomesError(f"gap should be a number from {SMALLEST_GAP:.5f} to 1, not {brief(gap)}")


def find_equilibrium(tree: Tree, gap: float, report: Callable[[float], None]) -> Equilibrium:
    first, second = RegretMinimiser(tree, 0), RegretMinimiser(tree, 1)
    for _ in range(_MOST_ITERATIONS // _CHECK_EVERY):
        for _ in range(_CHECK_EVERY):
            first.update(second.plan)
            second.update(first.plan)
        least, most = guarantee(tree, 0, first.average_plan), -guarantee(tree, 1, second.average_plan)
        report(math.log(max(most - least, gap) / 2) / math.log(gap / 2))  # from a gap of 2, the widest
        if most - least <= gap:
            break
    strategies = (first.average_strategy(), second.average_strategy())
    return Equilibrium((least + most) / 2, max(0.0, most - least), tree, strategies)
