"""What an agent is, and the one that fits every game."""

import itertools
import secrets
from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np

from fantomes.layout import Array

# Each source of games numbers them from its own block, so one agent can serve several sources, or move between
# processes, and never meet an id twice.
_BLOCKS = itertools.count(secrets.randbits(20))

BLOCK = 2**36

Policy: TypeAlias = Callable[[Array, Array], Array]  # observations and action masks, to (batch, actions) probabilities


def first_game_number() -> int:
    return (next(_BLOCKS) % 2**24) * BLOCK


@runtime_checkable
class Agent(Protocol):
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        """One action per row. `games` has an id per row, unique to a game and a seat, for agents with memory."""


# For each byte, the places of its set bits, highest first.
_SET_BITS = np.array([sorted(range(8), key=lambda bit: (not byte >> bit & 1, -bit)) for byte in range(256)])


class RandomAgent:
    """Plays each legal action with the same probability."""

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        # Number the legal actions of all rows in one run, eight to a byte, and draw one of each row's numbers.
        octets = np.packbits(action_masks, axis=1, bitorder="little")
        totals, width = np.bitwise_count(octets).cumsum(dtype=np.int32), octets.shape[1]
        ends = totals[width - 1 :: width]
        counts = ends.copy()
        counts[1:] -= ends[:-1]
        numbers = ends - (rng.random(len(ends)) * counts).astype(np.int32)
        found = totals.searchsorted(numbers)
        actions: Array = found % width * 8 + _SET_BITS[octets.take(found), totals.take(found) - numbers]
        return actions


def legal_pairs(action_masks: Array) -> tuple[Array, Array]:
    """The row and the action of every legal move, row by row."""
    legal = np.flatnonzero(action_masks != 0)
    rows = legal // action_masks.shape[1]
    return rows, legal - rows * action_masks.shape[1]


def best_actions(rows: Array, actions: Array, scores: Array, shape: tuple[int, ...]) -> Array:
    """For each row, the action with the highest score among the pairs from `legal_pairs`."""
    table = np.full(shape, -np.inf, np.float32)
    table[rows, actions] = scores
    best: Array = table.argmax(axis=1)
    return best


def act_by_row(
    agents: Sequence[Agent],
    choice: Array,
    observations: Array,
    action_masks: Array,
    rng: np.random.Generator,
    games: Array | None,
) -> Array:
    """One action per row, each from the agent that `choice` names for it."""
    actions = np.zeros(len(observations), np.int64)
    for number, agent in enumerate(agents):
        if len(rows := np.flatnonzero(choice == number)):
            ids = None if games is None else games[rows]
            actions[rows] = agent.act(observations[rows], action_masks[rows], rng, games=ids)
    return actions
