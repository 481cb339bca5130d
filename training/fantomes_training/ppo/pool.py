"""Several opponents as one."""

import copy
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.agents import BLOCK, Agent, act_by_row
from fantomes.layout import Array
from fantomes_training.config import PoolConfig
from fantomes_training.games.profile import Figures, Opponent, Results, Saved, from_under, under
from fantomes_training.networks.frozen import FrozenAgent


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


# Earlier weights of the learner, as an opponent.


class PastSelves(Opponent):
    """One of them, drawn evenly, plays for a whole rollout: a single batch is much faster than several.

    A game that outlasts the rollout goes on with the next one, which inherits any memory of it.
    """

    def __init__(self, learner: nn.Module, twin: FrozenAgent, agent: Agent, config: PoolConfig) -> None:
        """`agent` plays through `twin`, into which each past self is loaded."""
        super().__init__(agent)
        self._learner, self._twin, self._config = learner, twin, config
        self._weights: deque[dict[str, Tensor]] = deque(maxlen=config.size)
        self._next_addition = 0

    def addition_is_due(self, steps: int) -> bool:
        return steps >= self._next_addition

    def before_rollout(self, steps: int, rng: np.random.Generator) -> Figures:
        if self.addition_is_due(steps):
            self._weights.append(copy.deepcopy(self._learner.state_dict()))
            self._next_addition = steps + self._config.every
        self._twin.load(self._weights[int(rng.integers(len(self._weights)))])
        return {}

    def save(self, saved: Saved) -> None:
        saved.shared["next_addition"] = torch.tensor(self._next_addition)
        for number, weights in enumerate(self._weights):
            saved.shared.update(under(f"pool{number}", weights))

    def restore(self, saved: Saved) -> None:
        self._next_addition = int(saved.shared["next_addition"])
        self._weights.extend(filter(None, (from_under(f"pool{n}", saved.shared) for n in range(self._config.size))))
