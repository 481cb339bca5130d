"""What an agent is, what it may offer besides `act`, and the agent that fits every game."""

from __future__ import annotations

import itertools
import secrets
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeGuard, cast, runtime_checkable

import numpy as np

from fantomes.errors import FantomesError
from fantomes.layout import Array, pack_words

if TYPE_CHECKING:
    from fantomes.game import Game

# Each source of games numbers them from its own block, so one agent can serve several sources, or move between
# processes, and never meet an id twice.
_BLOCKS = itertools.count(secrets.randbits(20))
BLOCK = 2**36

# For each byte, the places of its set bits, highest first.
_SET_BITS = np.array([sorted(range(8), key=lambda bit: (not byte >> bit & 1, -bit)) for byte in range(256)])
_EVERY_BYTE = np.array(0x0101010101010101)

Policy: TypeAlias = Callable[[Array, Array], Array]  # observations and action masks, to (batch, actions) probabilities


def first_game_number() -> int:
    return (next(_BLOCKS) % 2**24) * BLOCK


def game_numbers(games: Array, seats: int) -> Array:
    """From the ids that `act` is given, each game's number within its match or run, which a resume keeps."""
    return np.asarray(games) // seats % BLOCK


@runtime_checkable
class Agent(Protocol):
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        """One action per row. `games` has an id per row, unique to a game and a seat, for agents with memory."""


def is_agent(candidate: object) -> TypeGuard[Agent]:
    """Use this, not `isinstance`, which since Python 3.12 misses a wrapper that delegates through `__getattr__`."""
    return callable(getattr(candidate, "act", None))


class RandomAgent:
    """Plays each legal action with the same probability."""

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        return random_actions(pack_words(action_masks).T, rng)


def random_actions(legal: Array, rng: np.random.Generator) -> Array:
    """One set bit of each game's words, as `Game.legal` gives them: draw its number, then find the word that has it."""
    legal = legal.view(np.uint64)  # of a signed word, numpy counts the bits of its absolute value
    totals = np.bitwise_count(legal).astype(np.int64)
    for word in range(1, len(legal)):
        totals[word] += totals[word - 1]
    numbers = totals[-1] - (rng.random(legal.shape[1]) * totals[-1]).astype(np.int64)
    if len(legal) == 1:
        return _set_bit(legal[0], numbers)
    found = (totals < numbers).sum(axis=0)
    index = found * len(found) + np.arange(len(found))
    words = legal.take(index)
    return 64 * found + _set_bit(words, numbers - totals.take(index) + np.bitwise_count(words))


def _set_bit(words: Array, numbers: Array) -> Array:
    """The place of each word's n-th set bit, counted from 1. Times `_EVERY_BYTE`, a byte adds to all those above it."""
    octets = np.ascontiguousarray(words).view(np.uint8)
    totals = (np.bitwise_count(octets).view(np.int64) * _EVERY_BYTE).view(np.uint8)
    found = np.bitwise_count((totals < (numbers * _EVERY_BYTE).view(np.uint8)).view(np.uint64)).astype(np.int64)
    index = np.arange(0, len(octets), 8) + found
    return 8 * found + _SET_BITS[octets.take(index), totals.take(index) - numbers]


def legal_pairs(action_masks: Array) -> tuple[Array, Array]:
    """The row and the action of every legal move, row by row."""
    legal = np.flatnonzero(action_masks != 0)
    rows = legal // action_masks.shape[1]
    return rows, legal - rows * action_masks.shape[1]


def best_actions(rows: Array, actions: Array, scores: Array, shape: tuple[int, ...]) -> Array:
    """For each row, the action with the highest score among the pairs from `legal_pairs`."""
    scores, highest = np.asarray(scores, np.float32), np.full(shape[0], -np.inf, np.float32)
    np.maximum.at(highest, rows, scores)
    tied = np.flatnonzero(~(scores < highest.take(rows)))[::-1]  # backwards, so that a row's first is written last
    best = np.zeros(shape[0], np.int64)
    best[rows[tied]] = actions[tied]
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


class Believer(Protocol):
    @property
    def has_beliefs(self) -> bool: ...

    def beliefs(self, observations: Array) -> Array:
        """For each observation, its probabilities for what is hidden."""


def game_of(agent: object) -> Game[Any] | None:
    """Its `game`: the one that it was made for, with those options."""
    game = getattr(agent, "game", None)
    return game if hasattr(game, "rules_version") else None


def role_of(agent: object, game: Game[Any]) -> str | None:
    """Its `role`, if it plays only one of `game.roles`."""
    role = getattr(agent, "role", None)
    return role if role in game.roles else None


def as_believer(agent: object) -> Believer | None:
    return cast(Believer, agent) if getattr(agent, "has_beliefs", False) and hasattr(agent, "beliefs") else None


def probabilities_of(agent: Any) -> Policy | None:
    """The chances that its `act` draws from. None if it only acts, or if they depend on which game it is playing."""
    if type(agent) is RandomAgent:
        return lambda observations, masks: masks / masks.sum(axis=1, keepdims=True)
    policy = getattr(agent, "probabilities", None)
    # A wrapper that acts by itself may still delegate this to an agent that plays otherwise.
    return policy if getattr(policy, "__self__", agent) is getattr(agent.act, "__self__", agent) else None


def check_fit(agent: object, game: Game[Any], name: str) -> None:
    """Refuse an agent that was made for another game, and warn of one that was made for other options."""
    if (own := game_of(agent)) is not None:
        if own.name != game.name:
            raise FantomesError(f"{name} plays {own.name}, not {game.name}")
        warn_of_other_rules(own.settings(), game, name)


def warn_of_other_rules(own: Mapping[str, Any], game: Game[Any], name: str) -> None:
    rules = {key: value for key, value in game.settings().items() if key != "on_illegal"}  # no agent can tell that one
    if changed := [f"{key}={own[key]}" for key, value in rules.items() if value != own.get(key, value)]:
        warnings.warn(
            f"{name} was trained with {', '.join(changed)}; it may play badly under other rules", stacklevel=4
        )


def can_finish(*agents: object) -> bool:
    """Whether any has the optional method `finish(observations, rewards, games)`, which says that games are over.

    An agent that is made of others has it only if one of them does, so that nobody works out what nobody reads.
    """
    return any(callable(getattr(agent, "finish", None)) for agent in agents)


def finish_by_row(agents: Sequence[Any], choice: Array, observations: Array, rewards: Array, games: Array) -> None:
    for number, agent in enumerate(agents):
        if can_finish(agent) and len(rows := np.flatnonzero(choice == number)):
            agent.finish(observations[rows], rewards[rows], games[rows])


def pass_on_finish(wrapper: Any, agent: Any) -> None:
    if can_finish(agent):
        wrapper.finish = agent.finish
