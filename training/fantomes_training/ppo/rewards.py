"""The learner's rewards in training."""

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
    rewards: Array  # (games, agents) the true ones, except that a draw pays `draw_reward`
    terminated: Array  # (games,) bool


Reward: TypeAlias = Callable[[Transition], Array]  # returns (games, agents), in place of `Transition.rewards`


def rewards_by_side(
    game: Game[Any], decision: tuple[Array, Array, Array], after: States, draw_reward: float, shaping: Reward | None
) -> Array:
    """(games, 2): each side's reward, the mean of its agents'. `decision` is the player, observation and action."""
    rewards = game.rewards(after)
    rewards[after.ending == MOVE_LIMIT] = draw_reward
    if shaping is not None:
        player, observation, action = (array.copy() for array in decision)
        transition = Transition(player, observation, action, game.observe(after, player), rewards, after.ending != 0)
        shaped = np.asarray(shaping(transition), np.float32)
        if shaped.shape != rewards.shape:
            raise FantomesError(f"reward must return an array of shape {rewards.shape}, not {shaped.shape}")
        rewards = shaped
    return np.stack([rewards.T[game.sides == side].mean(axis=0) for side in range(2)], axis=1)
