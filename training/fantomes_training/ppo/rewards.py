"""What the learner is paid in training."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from fantomes.errors import FantomesError
from fantomes.game import MOVE_LIMIT, Game, States
from fantomes.layout import Array


@dataclass(frozen=True)
class Transition:
    """One decision of the learner in each game, with the replies of a fixed opponent if there is one."""

    player: Array  # (games,) the agent that decided
    observation: Array  # (games, size) what it saw
    action: Array  # (games,)
    next_observation: Array  # (games, size) what the same agent sees afterwards
    rewards: Array  # (games, agents) the true ones, but for `draw_reward`
    terminated: Array  # (games,) bool


Reward: TypeAlias = Callable[[Transition], Array]  # returns (games, agents), in place of `Transition.rewards`


class TrainingRewards:
    def __init__(self, game: Game[Any], draw_reward: float, shaping: Reward | None) -> None:
        self.game, self.draw_reward, self.shaping = game, draw_reward, shaping
        self._members = [np.flatnonzero(game.sides == side) for side in range(2)]

    def by_side(self, player: Array, observation: Array, action: Array, after: States) -> Array:
        """(games, 2): each side's reward, the mean of its agents'."""
        rewards = self.game.rewards(after)
        rewards[after.ending == MOVE_LIMIT] = self.draw_reward
        if self.shaping is not None:
            shape, seen = rewards.shape, self.game.observe(after, player)
            transition = Transition(player.copy(), observation.copy(), action.copy(), seen, rewards, after.ending != 0)
            rewards = np.asarray(self.shaping(transition), np.float32)
            if rewards.shape != shape:
                raise FantomesError(f"reward must return an array of shape {shape}, not {rewards.shape}")
        return np.stack([rewards.T[agents].mean(axis=0) for agents in self._members], axis=1)
