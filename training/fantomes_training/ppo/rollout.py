"""The decisions made between two updates: their advantages, which to learn from, and their minibatches."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from fantomes.game import Game
from fantomes.layout import Array
from fantomes_training.config import PPOConfig
from fantomes_training.networks.arrays import Numbers, padded, placed
from fantomes_training.networks.network import Recall

_FLOOR = 0.3  # of the mean advantage, added to each in priority sampling: even an expected outcome has a chance


class Results(NamedTuple):
    """The games that ended in a rollout."""

    numbers: Array
    rewards: Array  # the opponent's


@dataclass
class Rollout:
    """Each field is (steps, games, ...). On a GPU, the `Numbers` are tensors there."""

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
        """`privileged` is that of one step."""
        shape = config.n_steps, config.num_envs
        observations, masks = (np.zeros((*shape, size), np.int8) for size in (game.layout.size, game.num_actions))
        (ids, actions), memories = np.zeros((2, *shape), np.int64), np.zeros((*shape, memory), np.float32)
        log_probs, values, advantages, returns = np.zeros((4, *shape), np.float32)
        hidden = None if privileged is None else np.zeros((config.n_steps, *privileged.shape), np.int8)
        played = (placed(each, device) for each in (observations, masks, actions, log_probs, values))
        return cls(ids, memories, *played, advantages, returns, placed(hidden, device))  # type: ignore[call-arg]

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
    next_value = np.where(np.arange(2) == sides[-1, :, None], 1, -1).astype(np.float32) * values[-1, :, None]
    next_advantage, received = np.zeros((2, count, 2), np.float32)
    advantages, games = np.zeros((steps, count), np.float32), np.arange(count)
    for step in reversed(range(steps)):
        ended, mover = dones[step], (games, sides[step])
        next_value[ended] = next_advantage[ended] = received[ended] = 0
        received += rewards[step]
        td_error = received[mover] + gamma * next_value[mover] - values[step]
        advantages[step] = td_error + gamma * gae_lambda * next_advantage[mover]
        next_value[mover], next_advantage[mover], received[mover] = values[step], advantages[step], 0
    return advantages


def advantages_per_game(
    games: Array, values: Array, finished: Array, rewards: Array, gamma: float, gae_lambda: float
) -> tuple[Array, Array]:
    """The same for a list of one side's decisions, oldest first, each with its game's number and its value.

    The games in `finished` paid `rewards`. The last decision of any other game serves only to bootstrap from, so this
    returns the places in the list that have an advantage, and those advantages.
    """
    order = games.argsort(kind="stable")
    numbers, lengths = np.unique(games, return_counts=True)
    _, ended, paid = np.intersect1d(numbers, finished, assume_unique=True, return_indices=True)
    steps, count = int(lengths.max()), len(numbers)
    dones, payments = np.zeros((steps, count), bool), np.zeros((steps, count, 2), np.float32)
    dones[-1, ended], payments[-1, ended, 0] = True, rewards[paid]
    column = np.arange(count).repeat(lengths)  # a game to a column, with its last decision at the foot
    step = steps + 1 + np.arange(len(games)) - (lengths.cumsum() + dones[-1])[column]
    table = np.zeros((steps + 1, count), np.float32)
    table[step, column] = values[order]
    advantages = advantages_per_side(table, np.zeros(table.shape, np.int64), payments, dones, gamma, gae_lambda)
    known = step < steps
    return order[known], advantages[step[known], column[known]]


def _count(advantages: Array, share: float) -> int:
    return max(1, round(len(advantages) * share))


def take_largest(advantages: Array, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """The rows to learn from, and their weights, whose mean is 1. Quick at first, but blind to small steady gains."""
    rows = np.arange(len(advantages))
    if dropped := len(rows) - _count(advantages, share):
        rows = np.argpartition(abs(advantages), dropped)[dropped:]
    return rows, np.ones(len(rows), np.float32)


def sample_by_priority(advantages: Array, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Priority sampling (Duffield et al., 2007): weighted sums over the rows estimate sums over all decisions."""
    sizes = abs(advantages) + _FLOOR * abs(advantages).mean() + 1e-8
    priorities = np.append(sizes / (1 - rng.random(len(sizes))), 0)
    order = np.argpartition(-priorities, count := _count(advantages, share))
    rows, threshold = order[:count], priorities[order[count]]
    weights = np.maximum(1, threshold / sizes[rows])
    return rows, (weights / weights.mean()).astype(np.float32)


def minibatches(
    rollout: Rollout, rows: Array, count: int, rng: np.random.Generator
) -> Iterator[tuple[Array, Recall | None]]:
    """`count` equal parts of the places in `rows`. With memory, a seat's decisions stay together, with their past.

    That past has the decisions that were not kept too, so gradients reach whatever the rollout has seen.
    """
    if not rollout.memories.size:
        yield from ((batch, None) for batch in np.array_split(rng.permutation(len(rows)), count))
        return
    ids, sequence = np.unique(rollout.ids.ravel(), return_inverse=True)
    place = np.full(len(sequence), -1)
    place[rows] = np.arange(len(rows))
    order = rng.permutation(len(ids))[sequence].argsort(kind="stable")
    ends = [kept[-1] + 1 for kept in np.array_split(np.flatnonzero(place[order] >= 0), count)]
    observations, memories = (each.reshape(len(sequence), -1) for each in (rollout.observations, rollout.memories))
    for piece in np.split(order, ends)[:-1]:
        packing, counts = _pack(sequence[piece], place[piece] >= 0)
        packed = piece[packing]
        wanted, before = np.flatnonzero(place[packed] >= 0), memories[packed[: counts[0]]]
        skipping = (padded(observations[packed]), wanted) if len(wanted) < len(packed) else ()
        yield place[packed[wanted]], Recall(before, counts, *skipping)


def _pack(sequence: Array, kept: Array) -> tuple[Array, list[int]]:
    """From sequences laid end to end to a `Recall`'s order and counts. Each is cut after its last kept decision."""
    begins = np.diff(sequence, prepend=-1) != 0
    starts, number = np.flatnonzero(begins), begins.cumsum() - 1
    step = np.arange(len(sequence)) - starts[number]
    length = np.maximum.reduceat((step + 1) * kept, starts)[number]
    needed = np.flatnonzero(step < length)
    return needed[np.lexsort((-length[needed], step[needed]))], np.bincount(step[needed]).tolist()
