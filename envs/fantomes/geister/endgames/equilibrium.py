"""An endgame's equilibrium, by CFR on the sequence form of `plans.py`."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from fantomes.errors import FantomesError, brief
from fantomes.geister.endgames.information_sets import InformationSets, read_only
from fantomes.geister.endgames.plans import REAL, add_at, back_up_best, node_sums, payoffs_of, plan_of
from fantomes.geister.endgames.strategies import Strategy
from fantomes.geister.endgames.tree import NOWHERE, Level, Tree
from fantomes.layout import Array

SMALLEST_GAP = 1e-5  # the sums are in float32
_WIDEST_GAP = 2
_MOST_ITERATIONS = 10_000
_CHECK_EVERY = 5  # iterations
_AVERAGING_POWER = 4  # iteration t weighs about t to this power in the average
_DISCOUNT_POWER = 1.5  # after iteration t, regrets are multiplied by t^power / (t^power + 1)


def in_proportion(level: Level, weights: Array) -> Array:
    """Probabilities in proportion to weights on the edges; even ones at a node where all are 0."""
    shares = (weights + REAL(1e-30)) * level.legal
    shares /= node_sums(level, shares).take(level.node, axis=1)
    return shares


class RegretMinimiser:
    """One side's predictive CFR+, with discounted regrets. The average of its plans tends to an equilibrium's."""

    def __init__(self, tree: Tree, side: int) -> None:
        self._tree = tree
        self._side = side
        self._levels = tree.turns(side)
        self._regrets = [np.zeros(level.legal.shape, REAL) for level in self._levels]
        self._shares = [in_proportion(level, np.zeros(level.legal.shape, REAL)) for level in self._levels]
        self._updates = 0
        self.plan = plan_of(tree, side, self._shares)
        self.average_plan = self.plan.copy()

    def update(self, enemy_plan: Array) -> None:
        payoffs = payoffs_of(self._tree, self._side, enemy_plan)
        discount = REAL(1 - 1 / (self._updates**_DISCOUNT_POWER + 1))
        for turn, level in reversed(list(enumerate(self._levels))):
            values = payoffs[:, level.sequences]
            expected = node_sums(level, values * self._shares[turn])
            latest = values - expected.take(level.node, axis=1)
            regrets = self._regrets[turn]
            np.maximum(discount * regrets + latest, 0, out=regrets)
            predicted = np.maximum(regrets + latest, 0)  # as if the next regrets were the latest again
            self._shares[turn] = in_proportion(level, predicted)
            add_at(payoffs, level.previous, expected)
        self._updates += 1
        self.plan = plan_of(self._tree, self._side, self._shares)
        rate = REAL((_AVERAGING_POWER + 1) / (_AVERAGING_POWER + self._updates))
        self.average_plan += (self.plan - self.average_plan) * rate

    def guarantee(self) -> float:
        """This side's expected result when its average plan meets a best response."""
        enemy = 1 - self._side
        return 0.0 - back_up_best(self._tree, enemy, payoffs_of(self._tree, enemy, self.average_plan))

    def average_shares(self) -> list[Array]:
        """The shares whose plan is the average one. At nodes which that never reaches, the latest shares."""
        return [
            in_proportion(level, self.average_plan[:, level.sequences] + REAL(1e-20) * latest)
            for level, latest in zip(self._levels, self._shares, strict=True)
        ]


class Equilibrium(Strategy):
    """Best play for both sides, to within `gap`. Its array is built only when it is asked for."""

    def __init__(self, sets: InformationSets, shares: Sequence[list[Array]], value: float, gap: float) -> None:
        super().__init__(sets)
        self._shares = shares  # by side
        self.value = value  # the first mover's expected result, from -1 to 1; the true one is within half the gap
        self.gap = gap  # the sum of what both best responses gain

    def __repr__(self) -> str:
        return f"Equilibrium(value={self.value}, gap={self.gap})"

    @property
    def class_name(self) -> str:
        return "equilibrium"

    @cached_property
    def array(self) -> Array:
        by_sequence = []
        for side, colourings in enumerate(self.sets.tree.deals.counts):
            empty_sequence = np.ones((colourings, 1), REAL)
            by_sequence.append(np.hstack([empty_sequence, *self._shares[side]]))
        return read_only(self.sets.from_sequences(by_sequence) * self.sets.edge_fractions())

    def shares(self, side: int) -> list[Array]:
        return self._shares[side]

    def mix(self, deal: str, actions: Sequence[int] = ()) -> dict[int, float]:
        """How often the side to move plays each legal action, once `actions` have been played from the start.

        `deal` is the starting position with the colours that were dealt. The answer depends only on those that the
        side to move knows. Where nobody can win in time, all moves are as likely.
        """
        tree = self.sets.tree
        colourings, state = self.sets.replay(deal, actions)
        legal = np.flatnonzero(tree.deals.game.action_mask(state)[0])
        node = tree.follow(colourings, [np.array([action]) for action in actions])
        weights = np.ones(len(legal))
        if node[0] != NOWHERE:
            turn, side = divmod(len(actions), 2)
            edges = tree.levels[len(actions)].edges(node.repeat(len(legal)), legal)
            actions_on_edge = (edges[:, None] == edges).sum(axis=1)
            weights = self._shares[side][turn][colourings[side, 0], edges] / actions_on_edge
        return dict(zip(legal.tolist(), (weights / weights.sum()).tolist(), strict=True))


def check_gap(gap: float) -> None:
    if isinstance(gap, bool) or not isinstance(gap, int | float) or not SMALLEST_GAP <= gap <= 1:
        raise FantomesError(f"gap should be a number from {SMALLEST_GAP:.5f} to 1, not {brief(gap)}")


def find_equilibrium(sets: InformationSets, gap: float, report: Callable[[float], None]) -> Equilibrium:
    first = RegretMinimiser(sets.tree, 0)
    second = RegretMinimiser(sets.tree, 1)
    for _ in range(_MOST_ITERATIONS // _CHECK_EVERY):
        for _ in range(_CHECK_EVERY):
            first.update(second.plan)
            second.update(first.plan)
        lower_bound = first.guarantee()
        upper_bound = -second.guarantee()
        reached = max(0.0, upper_bound - lower_bound)
        report(math.log(max(reached, gap) / _WIDEST_GAP) / math.log(gap / _WIDEST_GAP))
        if reached <= gap:
            break
    shares = (first.average_shares(), second.average_shares())
    return Equilibrium(sets, shares, (lower_bound + upper_bound) / 2, reached)
