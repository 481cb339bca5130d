"""A strategy as an array over an endgame's information sets, and the exact figures that follow from it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fantomes.agents import Agent
from fantomes.errors import FantomesError, brief
from fantomes.geister.endgames.histories import Histories
from fantomes.geister.endgames.information_sets import InformationSets, read_only
from fantomes.geister.endgames.plans import REAL, add_at, back_up_best, back_up_expected, payoffs_of, plan_of
from fantomes.geister.endgames.tree import NOWHERE
from fantomes.geister.rules import FIRST_SET_UP
from fantomes.layout import Array

FORFEIT = FIRST_SET_UP  # an action that is never legal in an endgame
_ROW_TOLERANCE = 0.01  # how far from 1 a row may sum; enough for a softmax in bf16
_WEIGHT_TOLERANCE = 1e-5
_LEAST_REACH = REAL(1e-30)


class Strategy(Agent):
    """How both sides play an endgame, with perfect recall. It is an agent in that endgame.

    `array[n, k]` is the probability of the k-th legal action in information set n.
    """

    # (sets,) the probability of an illegal move, by which that row of `array` sums to less than 1. Only the strategy
    # of a sampled agent can have any.
    forfeits: Array | None = None

    def __init__(self, sets: InformationSets) -> None:
        """A subclass supplies `array`."""
        self.sets = sets
        self.game = sets.tree.deals.game
        self._histories = Histories(sets)
        self.memory = self._histories.memory
        self._plans: dict[int, Array] = {}

    def __repr__(self) -> str:
        return f"<a strategy of {self.sets.name}>"

    @property
    def array(self) -> Array:
        raise NotImplementedError

    @property
    def class_name(self) -> str:
        return "Strategy"

    @cached_property
    def weights_hash(self) -> str:  # type: ignore[override]
        return hashlib.sha256(self.array.tobytes()).hexdigest()[:16]

    @cached_property
    def reach(self) -> Array:
        """(sets,): the probability that the mover's own earlier choices lead to each information set."""
        reach = np.empty(len(self.sets), REAL)
        for turn in self.sets.turns:
            reach[turn.rows] = self.plan(turn.ply % 2)[turn.colourings, turn.level.previous[turn.nodes]]
        return read_only(reach)

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        """Once nobody can win in time, it plays each legal action with the same probability."""
        numbers = self._histories.information_sets(observations, games)
        actions = (action_masks * (1 + rng.random(action_masks.shape))).argmax(axis=1)
        inside = numbers != NOWHERE
        actions[inside] = self.draw(numbers[inside], rng)
        return actions

    def draw(self, numbers: Array, rng: np.random.Generator) -> Array:
        """An action for each of these information sets."""
        totals = self.array[numbers].cumsum(axis=1, dtype=np.float64)
        columns = (totals > rng.random((len(numbers), 1)) * totals[:, -1:]).argmax(axis=1)
        actions = self.sets.actions[numbers, columns].astype(np.int64)
        if self.forfeits is not None:
            actions[rng.random(len(numbers)) < self.forfeits[numbers]] = FORFEIT
        return actions

    def shares(self, side: int) -> list[Array]:
        """One side's play on the tree's edges; see `plans.py`."""
        by_sequence = self.sets.to_sequences(side, self.array)
        return [by_sequence[:, level.sequences] for level in self.sets.tree.turns(side)]

    def plan(self, side: int) -> Array:
        if side not in self._plans:
            self._plans[side] = plan_of(self.sets.tree, side, self.shares(side))
        return self._plans[side]


class ArrayStrategy(Strategy):
    """A strategy that is given by its array, which it takes over."""

    def __init__(self, sets: InformationSets, array: Array, forfeits: Array | None = None) -> None:
        super().__init__(sets)
        self._array = read_only(array)
        self.forfeits = forfeits

    @property
    def array(self) -> Array:
        return self._array


@dataclass(frozen=True)
class Analysis:
    """What a player can expect in each information set against an opponent. Results are the mover's, from -1 to 1."""

    reach: Array  # (sets,) the probability that the mover's own choices lead there
    counterfactual_reach: Array  # (sets,) the probability that the deal and the opponent's choices do
    action_values: Array  # (sets, columns) the expected result of each action; 0 where counterfactual_reach is 0
    values: Array  # (sets,) the expected result of the player's own mix there


def row_sums(table: Array) -> Array:
    """For short rows, this is several times as fast as `sum(axis=1)`."""
    return np.einsum("nk->n", table)


def from_array(sets: InformationSets, given: Any) -> Strategy:
    """A user's array, checked and copied."""
    try:
        array = np.array(given, REAL, order="C")
    except (TypeError, ValueError):
        raise FantomesError(f"a strategy's array holds numbers, not {brief(given)}") from None
    if array.shape != sets.shape:
        raise FantomesError(
            f"a strategy of this endgame has shape {sets.shape}: a row for each information set, and the columns of "
            f"`information_sets.actions`; got {array.shape}"
        )
    misplaced = (array != 0) > sets.legal
    if misplaced.any():
        row, column = np.argwhere(misplaced)[0]
        raise FantomesError(
            f"row {row} has probability in column {column}, but only {sets.legal[row].sum()} legal actions; "
            "a strategy is 0 wherever `information_sets.legal` is False"
        )
    return normalised(sets, array)


def normalised(sets: InformationSets, array: Array) -> Strategy:
    """From rows that should already sum to 1, but for rounding."""
    if not array.min() >= 0:
        row = int((array >= 0).all(axis=1).argmin())
        raise FantomesError(f"probabilities must be 0 or more, but information set {row} has {array[row].min():.4g}")
    totals = row_sums(array)
    is_near_one = abs(totals - 1) <= _ROW_TOLERANCE
    if not is_near_one.all():
        row = int(is_near_one.argmin())
        raise FantomesError(
            f"probabilities must sum to 1 over the legal actions, but in information set {row} they sum to "
            f"{totals[row]:.4g}"
        )
    array /= totals[:, None]
    return ArrayStrategy(sets, array)


def guarantee(strategy: Strategy, side: int) -> float:
    """A side's expected result when it follows `strategy` and the other side plays a best response."""
    enemy = 1 - side
    return 0.0 - back_up_best(strategy.sets.tree, enemy, _payoffs_against(strategy, enemy))


def best_response(strategy: Strategy) -> Strategy:
    """Each side's pure best response to the other side of `strategy`. A tie goes to the lowest action."""
    sets = strategy.sets
    payoffs = [_payoffs_against(strategy, side) for side in range(2)]
    for side in range(2):
        back_up_best(sets.tree, side, payoffs[side])
    values = sets.from_sequences(payoffs)  # an unused column repeats column 0, so it is never chosen
    array = np.zeros(sets.shape, REAL)
    array[np.arange(len(sets)), values.argmax(axis=1)] = 1
    return ArrayStrategy(sets, array)


def value(first: Strategy, second: Strategy) -> float:
    """The first mover's expected result."""
    return float((first.plan(0) * _payoffs_between(first, second, 0)).sum(dtype=np.float64))


def analyse(player: Strategy, opponent: Strategy) -> Analysis:
    sets = player.sets
    payoffs = [_payoffs_between(player, opponent, side) for side in range(2)]
    for side in range(2):
        back_up_expected(sets.tree, side, payoffs[side], player.shares(side))
    counterfactual_reach = _counterfactual_reach(opponent)
    action_values = sets.from_sequences(payoffs) * sets.legal
    action_values /= np.maximum(counterfactual_reach, np.finfo(REAL).tiny)[:, None]
    values = row_sums(action_values * player.array)
    if player.forfeits is not None:
        values -= player.forfeits * (counterfactual_reach > 0)
    return Analysis(player.reach, counterfactual_reach, action_values, values)


def check_weights(weights: Any, count: int) -> Array:
    """A mixture's weights as an array; equal ones for None."""
    if not count:
        raise FantomesError("a mixture needs at least one player")
    if weights is None:
        return np.full(count, 1 / count)
    try:
        array = np.asarray(weights, np.float64)
    except (TypeError, ValueError):
        raise FantomesError(f"a mixture's weights are numbers, not {brief(weights)}") from None
    if array.shape != (count,):
        raise FantomesError(f"a mixture of {count} players takes {count} weights, not {brief(array.tolist())}")
    if not array.min() >= -_WEIGHT_TOLERANCE:  # a linear program's answer may be just below 0
        raise FantomesError(f"a mixture's weights must be 0 or more, not {brief(array.tolist())}")
    if not abs(array.sum() - 1) <= _WEIGHT_TOLERANCE:
        raise FantomesError(f"a mixture's weights must sum to 1, but {brief(array.tolist())} sum to {array.sum():.6g}")
    return array.clip(0)


def mixture(strategies: Sequence[Strategy], weights: Array) -> Strategy:
    """The strategy of drawing one of `strategies` for each game.

    In an information set, each one counts by its weight times its own reach, which is how likely it is to be the one
    that got there. Where none gets, each counts by its weight.
    """
    sets = strategies[0].sets
    array = np.zeros(sets.shape, REAL)
    forfeits = np.zeros(len(sets), REAL)
    for strategy, weight in zip(strategies, weights, strict=True):
        counts = REAL(weight) * np.maximum(strategy.reach, _LEAST_REACH)
        array += counts[:, None] * strategy.array
        if strategy.forfeits is not None:
            forfeits += counts * strategy.forfeits
    return from_counts(sets, array, forfeits)


def from_counts(sets: InformationSets, counts: Array, forfeits: Array) -> Strategy:
    """The strategy that plays each action, or an illegal one, in proportion to its count."""
    totals = row_sums(counts) + forfeits
    counts /= totals[:, None]
    return ArrayStrategy(sets, counts, forfeits / totals if forfeits.any() else None)


def _counterfactual_reach(opponent: Strategy) -> Array:
    tree = opponent.sets.tree
    reach = np.empty(len(opponent.sets), REAL)
    for turn in opponent.sets.turns:
        level = turn.level
        by_colouring = opponent.plan(1 - turn.ply % 2).take(level.enemy_previous, axis=1)
        by_node = (by_colouring * level.layer.enemy.T.take(level.position, axis=1)).sum(axis=0)
        reach[turn.rows] = tree.deal_chance * by_node[turn.nodes]
    return reach


def _payoffs_against(opponent: Strategy, side: int) -> Array:
    """The payoffs of `side` when `opponent` plays the other side, whose every forfeit is a win."""
    tree = opponent.sets.tree
    payoffs = payoffs_of(tree, side, opponent.plan(1 - side))
    if opponent.forfeits is not None:
        chances = tree.deal_chance * opponent.reach * opponent.forfeits
        for turn in opponent.sets.turns[1 - side :: 2]:
            level = turn.level
            can_have = level.layer.enemy[level.position[turn.nodes]].T
            add_at(payoffs, level.enemy_previous[turn.nodes], can_have * chances[turn.rows])
    return payoffs


def _payoffs_between(player: Strategy, opponent: Strategy, side: int) -> Array:
    """The same when `player` plays `side`, whose every forfeit is a loss."""
    payoffs = _payoffs_against(opponent, side)
    if player.forfeits is not None:
        chances = _counterfactual_reach(opponent) * player.forfeits
        for turn in player.sets.turns[side::2]:
            np.subtract.at(payoffs, (turn.colourings, turn.level.previous[turn.nodes]), chances[turn.rows])
    return payoffs
