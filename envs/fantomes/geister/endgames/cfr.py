"""Predictive CFR+ with discounted regrets, over a public tree, a whole level at a time."""

from collections.abc import Iterator

import numpy as np

from fantomes.geister.endgames.plans import REAL, Strategy, add_at, in_proportion, node_sums, plan_of, winnings
from fantomes.geister.endgames.tree import Tree
from fantomes.layout import Array

_RECENCY = 4  # iteration t weighs about t to this power in the average
_FORGETTING = 1.5  # after iteration t, regrets lose about one part in t to this power


class RegretMinimiser:
    """One side's learning. The average of its plans tends to an equilibrium's."""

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


def iterate(tree: Tree, at_once: int) -> Iterator[tuple[RegretMinimiser, RegretMinimiser]]:
    """Both sides, after every `at_once` iterations, for ever. They take turns to learn."""
    first, second = RegretMinimiser(tree, 0), RegretMinimiser(tree, 1)
    while True:
        for _ in range(at_once):
            first.update(second.plan)
            second.update(first.plan)
        yield first, second
