"""The interface of an agent, the two ways to make one of others, and the agent that fits every game."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from fantomes.actions import random_action, random_actions, sample_actions
from fantomes.errors import FantomesError, errors_of
from fantomes.layout import Array, pack_words
from fantomes.memory import Memory

Policy: TypeAlias = Callable[[Array, Array], Array]  # observations and action masks, to (batch, actions) probabilities
MatchOf: TypeAlias = Callable[[Array], Array]  # from game ids, which of several matches each belongs to


class Rules(Protocol):
    """What this module needs of a `Game`."""

    @property
    def name(self) -> str: ...

    @property
    def roles(self) -> Sequence[str]: ...

    def settings(self) -> dict[str, Any]: ...


class Agent:
    """A player of one game, or of any. A subclass defines `act` or `probabilities`, and the rest has defaults.

    Each optional method has a flag that says whether to call it. `user_agents.as_agent` adapts any other object.
    """

    spec_name: str | None = None  # its prefix in a spec, or its name if it is a scripted player
    game: Rules | None = None  # the game that it was made for, with those options; None if it fits any
    role: str | None = None  # the only side that it plays, if any
    learns: bool = False  # whether earlier games change how it plays
    has_beliefs: bool = False
    beliefs_are_pure: bool = False  # whether `beliefs` is known to keep nothing, so that it may see any seat's view
    games_at_once: int = 4096  # the most games that it can have in progress without slowing down
    members: Sequence[Agent] = ()  # the agents that it is made of
    memory: Memory | None = None  # its state in each game in progress, which a run saves
    network: Any = None  # its torch module, if it has one
    weights_hash: str | None = None  # the fingerprint of weights that are in no torch module

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        """One action per row. `games` has an id per row, unique to a game and a seat, for agents with memory."""
        return sample_actions(self.probabilities(observations, action_masks), action_masks, rng)

    @property
    def has_probabilities(self) -> bool:
        """Whether `act` draws from `probabilities`. A subclass that replaces only `act` may play otherwise."""
        for kind in type(self).__mro__:
            if "probabilities" in vars(kind):
                return kind is not Agent
            if "act" in vars(kind):
                break
        return False

    def probabilities(self, observations: Array, action_masks: Array) -> Array:
        """(batch, actions): the probability that `act` chooses each action."""
        raise FantomesError(f"{self.class_name} has no probabilities")

    @property
    def has_values(self) -> bool:
        """Whether it has `predict`."""
        return type(self).predict is not Agent.predict

    def predict(self, observations: Array, action_masks: Array, games: Array | None = None) -> tuple[Array, Array]:
        """Its network's policy, (batch, actions), and the value to the player to move, (batch,)."""
        raise FantomesError(f"{self.class_name} has no values")

    def beliefs(self, observations: Array) -> Array:
        """For each observation, its probabilities for what is hidden."""
        raise FantomesError(f"{self.class_name} has no beliefs")

    @property
    def needs_finish(self) -> bool:
        """Whether `finish` does anything. If not, callers save the work of observing the final positions."""
        return type(self).finish is not Agent.finish or bool(self.memories())

    def finish(self, observations: Array, rewards: Array, games: Array) -> None:
        """These games are over. A row has one seat's view of the final position, its reward and its id."""
        for memory in self.memories():
            memory.forget(np.asarray(games))

    def learned(self) -> str | None:
        """What it has learned of its opponent, in words, if it can say."""
        return None

    @property
    def learned_arrays(self) -> Mapping[str, Array]:
        """The arrays that hold what it has learned. A run saves them, and restores them in place."""
        return {}

    @property
    def is_stateless(self) -> bool:
        """Whether its move depends only on the observation and on `rng`: no memory, learning or per-game noise."""
        return not (self.learns or self.needs_finish) and all(member.is_stateless for member in self.members)

    def for_matches(self, count: int, match_of: MatchOf) -> Agent:
        """An agent that plays `count` matches side by side, and carries nothing from one match to another.

        It is this agent exactly if this agent carries nothing between games. Otherwise this one is left as it is.
        """
        if self.learns or type(self).finish is not Agent.finish:
            return MatchCopies(self, count, match_of)
        return self

    def for_rules(self, game: Rules) -> Agent:
        """This agent, or a copy of it if a part was built for other options of its game. Raises if neither can play."""
        if any(member.for_rules(game) is not member for member in self.members):
            raise FantomesError("a network in it was built for other rules; pass load_agent the rules of this game")
        return self

    def spec_options(self) -> dict[str, float]:
        """The options that a spec can set, with the values that it plays by now."""
        return {}

    @property
    def class_name(self) -> str:
        """What results and errors call an agent that was given as an object."""
        return type(self).__name__

    def role_in(self, game: Rules) -> str | None:
        """Its `role`, if that is one of this game's."""
        return self.role if self.role in game.roles else None

    def walk(self) -> Iterator[Agent]:
        """This agent, then its members and theirs, depth first."""
        yield self
        for member in self.members:
            yield from member.walk()

    def memories(self) -> list[Memory]:
        """The distinct memories in it that keep something, in the order of `walk`."""
        memories = [agent.memory for agent in self.walk()]
        return list(dict.fromkeys(memory for memory in memories if isinstance(memory, Memory) and memory.size))


class AgentWrapper(Agent):
    """An agent that changes how another one acts. A subclass overrides `act`, and the rest is passed on.

    `probabilities` and `predict` are not passed on, since they describe the play of the inner agent.
    """

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.members = [agent]
        self.game = agent.game
        self.role = agent.role
        self.learns = agent.learns
        self.has_beliefs = agent.has_beliefs
        self.beliefs_are_pure = agent.beliefs_are_pure
        self.games_at_once = agent.games_at_once

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        return self.agent.act(observations, action_masks, rng, games=games)

    def beliefs(self, observations: Array) -> Array:
        return self.agent.beliefs(observations)

    @property
    def needs_finish(self) -> bool:
        return self.agent.needs_finish or type(self).finish is not AgentWrapper.finish

    def finish(self, observations: Array, rewards: Array, games: Array) -> None:
        self.agent.finish(observations, rewards, games)

    def learned(self) -> str | None:
        return self.agent.learned()

    def for_matches(self, count: int, match_of: MatchOf) -> Agent:
        has_own_state = type(self).finish is not AgentWrapper.finish or self.learns != self.agent.learns
        if has_own_state:
            return MatchCopies(self, count, match_of)
        inner = self.agent.for_matches(count, match_of)
        if inner is self.agent:
            return self
        wrapper = copy.copy(self)
        wrapper.agent = inner
        wrapper.members = [inner]
        return wrapper


class AgentGroup(Agent):
    """Several agents as one. Each row of a batch goes to the member that a subclass's `member_of` names."""

    def __init__(self, members: Sequence[Agent]) -> None:
        self.members = list(members)
        self.learns = any(member.learns for member in members)

    def member_of(self, observations: Array, games: Array | None) -> Array:
        """For each row, an index into `members`."""
        raise NotImplementedError

    def rows_by_member(self, observations: Array, games: Array | None) -> Iterator[tuple[Agent, Array]]:
        """Each member that has rows in this batch, with those rows."""
        choice = self.member_of(observations, games)
        for index, member in enumerate(self.members):
            rows = np.flatnonzero(choice == index)
            if len(rows):
                yield member, rows

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        actions = np.zeros(len(observations), np.int64)
        for member, rows in self.rows_by_member(observations, games):
            ids = None if games is None else games[rows]
            actions[rows] = member.act(observations[rows], action_masks[rows], rng, games=ids)
        return actions

    @property
    def needs_finish(self) -> bool:
        return any(member.needs_finish for member in self.members)

    def finish(self, observations: Array, rewards: Array, games: Array) -> None:
        for member, rows in self.rows_by_member(observations, games):
            member.finish(observations[rows], rewards[rows], games[rows])

    def for_matches(self, count: int, match_of: MatchOf) -> Agent:
        if all(member.for_matches(1, match_of) is member for member in self.members):
            return self
        return MatchCopies(self, count, match_of)


class MatchCopies(AgentGroup):
    """A deep copy of an agent for each of `count` matches."""

    def __init__(self, agent: Agent, count: int, match_of: MatchOf) -> None:
        super().__init__([copy_of(agent) for _ in range(count)])
        self._match_of = match_of

    def member_of(self, observations: Array, games: Array | None) -> Array:
        return self._match_of(np.asarray(games))


class RandomAgent(Agent):
    """Plays each legal action with the same probability."""

    spec_name = "random"

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        legal = pack_words(action_masks)
        if len(legal) == 1 and legal.any():
            return np.array([random_action(int.from_bytes(legal.tobytes(), "little"), rng)])
        return random_actions(legal.T, rng)

    def probabilities(self, observations: Array, action_masks: Array) -> Array:
        return action_masks / action_masks.sum(axis=1, keepdims=True)


def copy_of(agent: Agent) -> Agent:
    try:
        return copy.deepcopy(agent)
    except (TypeError, RuntimeError) as error:
        raise FantomesError(f"each match needs its own copy of {agent.class_name}: {error}") from None


def fit_to(agent: Agent, game: Rules, name: str) -> Agent:
    """The agent, ready for `game`. One that was made for another game is refused, and other options give a warning."""
    if agent.game is not None and agent.game.name != game.name:
        raise FantomesError(f"{name} plays {agent.game.name}, not {game.name}")
    with errors_of(name):
        fitted = agent.for_rules(game)
    if agent.game is not None:
        warn_of_other_rules(agent.game.settings(), game, name)
    return fitted


def changed_rules(made_for: Mapping[str, Any], game: Rules) -> dict[str, Any]:
    """The options of `made_for` that differ in `game`. `on_illegal` is left out, since no agent can observe it."""
    return {
        key: made_for[key]
        for key, value in game.settings().items()
        if key != "on_illegal" and made_for.get(key, value) != value
    }


def warn_of_other_rules(made_for: Mapping[str, Any], game: Rules, name: str) -> None:
    changed = ", ".join(f"{key}={value}" for key, value in changed_rules(made_for, game).items())
    if changed:
        warnings.warn(f"{name} was trained with {changed}; it may play badly under other rules", stacklevel=4)
