"""Advantages in a game of two sides that take turns in any order."""

import numpy as np

from fantomes.layout import Array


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
