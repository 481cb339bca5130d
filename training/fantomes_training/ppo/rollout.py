"""The decisions made between two updates: their advantages, and which of them to learn from."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from fantomes.game import Game
from fantomes.layout import Array
from fantomes_training.config import PPOConfig
from fantomes_training.networks.arrays import Numbers, placed

_PRIORITY_FLOOR = 0.3  # times the mean absolute advantage. It is added to each priority, so that none is 0


class Results(NamedTuple):
    """The games that ended in a rollout."""

    numbers: Array
    rewards: Array  # the opponent's


@dataclass
class Rollout:
    """The rollout buffer. Each field is (steps, games, ...). On a GPU, the `Numbers` are tensors there."""

    ids: Array  # of the game and the seat
    memories: Array  # the recurrent state before the decision, of size 0 without one
    observations: Numbers
    masks: Numbers
    actions: Numbers
    log_probs: Numbers
    values: Numbers
    advantages: Array
    returns: Array
    privileged: Numbers | None = None  # from the network's `privileged_in`

    @classmethod
    def empty(
        cls, game: Game[Any], config: PPOConfig, memory: int, privileged: Array | None, device: torch.device
    ) -> "Rollout":
        """`memory` is the size of the recurrent state, and `privileged` is a sample from one step."""

        def zeros(dtype: type, *size: int) -> Array:
            return np.zeros((config.n_steps, config.num_envs, *size), dtype)

        return cls(
            ids=zeros(np.int64),
            memories=zeros(np.float32, memory),
            observations=placed(zeros(np.int8, game.layout.size), device),
            masks=placed(zeros(np.int8, game.num_actions), device),
            actions=placed(zeros(np.int64), device),
            log_probs=placed(zeros(np.float32), device),
            values=placed(zeros(np.float32), device),
            advantages=zeros(np.float32),
            returns=zeros(np.float32),
            privileged=None if privileged is None else placed(zeros(np.int8, *privileged.shape[1:]), device),
        )

    def take(self, rows: Array) -> "Rollout":
        """The decisions at `rows`, counted over steps and games."""

        def taken(field: Numbers) -> Numbers:
            flat = field.reshape(self.ids.size, *field.shape[2:])
            return flat.take(rows, axis=0) if isinstance(flat, np.ndarray) else flat[rows]

        return Rollout(**{name: taken(field) for name, field in vars(self).items() if field is not None})


def advantages_per_side(
    values: Array, sides: Array, rewards: Array, dones: Array, gamma: float, gae_lambda: float
) -> Array:
    """Generalised advantage estimates, (steps, games), along each side's own decisions.

    `values` and `sides` are (steps + 1, games): who decides at each step, and the value of the position to that side.
    `rewards` is (steps, games, 2), by side. A decision is paid all that its side receives until its next decision, so
    the loser is paid even when the game ends on the winner's move. Nothing is bootstrapped past `dones`. Where the
    rollout stops mid-game, the side that is not to move takes minus the value of the side that is.
    """
    steps, count = dones.shape
    games = np.arange(count)
    advantages = np.zeros((steps, count), np.float32)
    # These three are (games, 2), and describe each side's next decision.
    next_value = np.where(np.arange(2) == sides[-1, :, None], 1, -1).astype(np.float32) * values[-1, :, None]
    next_advantage = np.zeros((count, 2), np.float32)
    received = np.zeros((count, 2), np.float32)  # the rewards until then
    for step in reversed(range(steps)):
        ended = dones[step]
        next_value[ended] = next_advantage[ended] = received[ended] = 0
        received += rewards[step]
        mover = (games, sides[step])
        td_error = received[mover] + gamma * next_value[mover] - values[step]
        advantages[step] = td_error + gamma * gae_lambda * next_advantage[mover]
        next_value[mover] = values[step]
        next_advantage[mover] = advantages[step]
        received[mover] = 0
    return advantages


def take_largest(advantages: Array, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """The rows with the largest absolute advantages, and a weight of 1 for each. This is biased against small gains."""
    dropped = len(advantages) - _kept_count(advantages, share)
    rows = np.argpartition(abs(advantages), dropped)[dropped:] if dropped else np.arange(len(advantages))
    return rows, np.ones(len(rows), np.float32)


def sample_by_priority(advantages: Array, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows by priority sampling (Duffield et al., 2007), and their importance weights, whose mean is 1."""
    count = _kept_count(advantages, share)
    sizes = abs(advantages) + _PRIORITY_FLOOR * abs(advantages).mean() + 1e-8
    priorities = np.append(sizes / (1 - rng.random(len(sizes))), 0)  # the 0 is the threshold if all are kept
    order = np.argpartition(-priorities, count)
    rows = order[:count]
    threshold = priorities[order[count]]
    weights = np.maximum(1, threshold / sizes[rows])
    return rows, (weights / weights.mean()).astype(np.float32)


def _kept_count(advantages: Array, share: float) -> int:
    return max(1, round(len(advantages) * share))
