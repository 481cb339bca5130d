"""Several opponents as one."""

from collections.abc import Callable, Sequence

import numpy as np

from fantomes.agents import BLOCK, act_by_row
from fantomes.layout import Array
from fantomes_training.games.opponent import Figures, Opponent, Results, Saved


class Pool(Opponent):
    def __init__(self, members: Sequence[Opponent], seats: int, choose: Callable[[Array], Array]) -> None:
        """`choose` maps the games' numbers to places in `members`, so a game keeps its opponent to its end."""
        self.members, self._seats, self._choose = members, seats, choose

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        assert games is not None
        choice = self._choose(games // self._seats % BLOCK)
        return act_by_row(self.members, choice, observations, action_masks, rng, games)

    def before_rollout(self, steps: int, rng: np.random.Generator) -> Figures:
        """Last to first, because rivals practise just before a past self is added."""
        return {k: v for member in reversed(self.members) for k, v in member.before_rollout(steps, rng).items()}

    def after_update(self, results: Results, rng: np.random.Generator) -> Figures:
        return {k: v for member in self.members for k, v in member.after_update(results, rng).items()}

    def save(self, saved: Saved) -> None:
        for member in self.members:
            member.save(saved)

    def restore(self, saved: Saved) -> None:
        for member in self.members:
            member.restore(saved)


def in_turn(regulars: int, rivals: int) -> Callable[[Array], Array]:
    """The first members take games in turn. Where rivals follow them, these take every other game, in turn too."""
    if not rivals:
        return lambda numbers: numbers % regulars
    return lambda numbers: np.where(numbers % 2, regulars + numbers // 2 % rivals, numbers // 2 % regulars)


def by_share(share: float) -> Callable[[Array], Array]:
    """The second of two members takes `share` of the games. The golden ratio keeps clear of any rhythm in `in_turn`."""
    return lambda numbers: numbers * 0.6180339887498949 % 1 < share
