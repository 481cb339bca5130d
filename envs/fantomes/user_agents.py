"""A user's object as an `Agent`. This is the only module that asks an object which methods it has."""

import inspect
from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np

from fantomes.actions import check_probabilities
from fantomes.agents import Agent, MatchCopies, MatchOf, Policy
from fantomes.errors import FantomesError, brief
from fantomes.game import Game
from fantomes.layout import Array
from fantomes.memory import Memory


class Acts(Protocol):
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array: ...


class HasProbabilities(Protocol):
    def probabilities(self, observations: Array, action_masks: Array) -> Array: ...


AgentLike: TypeAlias = Acts | HasProbabilities | Policy


def as_agent(candidate: object) -> Agent:
    """An `Agent` as it is, and anything else that `is_agent_like` behind an adapter."""
    if isinstance(candidate, Agent):
        return candidate
    if isinstance(candidate, type):
        raise FantomesError(f"{candidate.__name__} is a class, and an agent is an instance: {candidate.__name__}()")
    if not is_agent_like(candidate):
        raise FantomesError(
            "an agent is a name, a path, an object with an `act` method or with `probabilities`, "
            f"or a function of observations and action masks; not {brief(candidate)}"
        )
    return UserAgent(candidate)


def original_of(agent: Agent) -> Any:
    """The object that `as_agent` was given."""
    return agent.original if isinstance(agent, UserAgent) else agent


def is_agent_like(candidate: object) -> bool:
    """Whether it has `act` or `probabilities`, or is a function from observations and masks to probabilities."""
    if isinstance(candidate, type):
        return False
    return bool(_method(candidate, "act") or _method(candidate, "probabilities")) or _is_policy(candidate)


class UserAgent(Agent):
    """Gives `original` the whole interface, with the default for whatever it lacks.

    Attributes are looked up on the instance, so a user's wrapper may pass them on through `__getattr__`.
    """

    def __init__(self, original: Any) -> None:
        self.original = original
        self._acts = _method(original, "act") is not None
        self._is_function = not self._acts and _method(original, "probabilities") is None
        self.members = _members_of(original)
        self.game = _attribute(original, "game", Game)
        self.role = _attribute(original, "role", str)
        self.memory = _attribute(original, "memory", Memory)
        self.weights_hash = _attribute(original, "weights_hash", str)
        self.games_at_once = getattr(original, "games_at_once", Agent.games_at_once)
        self.learns = bool(getattr(original, "learns", False)) or any(member.learns for member in self.members)
        self.has_beliefs = bool(getattr(original, "has_beliefs", False)) and hasattr(original, "beliefs")
        self.beliefs_are_pure = getattr(_owner(original, "beliefs"), "beliefs_are_pure", False)
        network = getattr(original, "network", None)
        self.network = network if hasattr(network, "state_dict") else None

    @property
    def class_name(self) -> str:
        return self.original.__name__ if inspect.isroutine(self.original) else type(self.original).__name__

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        if self._acts:
            return self.original.act(observations, action_masks, rng, games=games)
        return super().act(observations, action_masks, rng)

    @property
    def has_probabilities(self) -> bool:
        if not self._acts:
            return True
        policy = _method(self.original, "probabilities")
        if policy is None:
            return False
        # A wrapper that acts by itself may still pass this on to an agent that plays otherwise.
        source = getattr(policy, "__self__", self.original)
        if source is not getattr(self.original.act, "__self__", self.original):
            return False
        return source.has_probabilities if isinstance(source, Agent) else True

    def probabilities(self, observations: Array, action_masks: Array) -> Array:
        policy = self.original if self._is_function else self.original.probabilities
        return check_probabilities(policy(observations, action_masks), action_masks)

    @property
    def has_values(self) -> bool:
        owner = _owner(self.original, "predict")
        return owner.has_values if owner else _method(self.original, "predict") is not None

    def predict(self, observations: Array, action_masks: Array, games: Array | None = None) -> tuple[Array, Array]:
        ids = {"games": games} if self.memories() else {}  # a `predict` without memory need not take them
        return self.original.predict(observations, action_masks, **ids)

    def beliefs(self, observations: Array) -> Array:
        return self.original.beliefs(observations) if self.has_beliefs else super().beliefs(observations)

    @property
    def needs_finish(self) -> bool:
        owner = _owner(self.original, "finish")
        return owner.needs_finish if owner else _method(self.original, "finish") is not None

    def finish(self, observations: Array, rewards: Array, games: Array) -> None:
        if self.needs_finish:
            self.original.finish(observations, rewards, games)

    def learned(self) -> str | None:
        describe = _method(self.original, "learned")
        return describe() if describe and self.learns else None

    @property
    def learned_arrays(self) -> Mapping[str, Array]:
        return getattr(self.original, "learned_arrays", {})

    @property
    def is_stateless(self) -> bool:
        """An object is taken at its word: without `learns` or `finish`, it keeps no state."""
        actor = _owner(self.original, "act")
        if actor:
            return actor.is_stateless and not self.learns
        return not self.learns and (self.has_probabilities or super().is_stateless)

    def for_matches(self, count: int, match_of: MatchOf) -> Agent:
        # A `finish` that is only passed on may do no more than clear the memory of a network.
        owner = _owner(self.original, "finish")
        may_learn = owner.for_matches(1, match_of) is not owner if owner else self.needs_finish
        return MatchCopies(self, count, match_of) if self.learns or may_learn else self


def _method(original: object, name: str) -> Any:
    found = getattr(original, name, None)
    return found if callable(found) else None


def _attribute(original: object, name: str, kind: type) -> Any:
    """None if it has another type, since a user's attribute of the same name may mean anything."""
    found = getattr(original, name, None)
    return found if isinstance(found, kind) else None


def _owner(original: object, method: str) -> Agent | None:
    """The `Agent` that a method belongs to, if `original` only passes it on."""
    owner = getattr(_method(original, method), "__self__", None)
    return owner if isinstance(owner, Agent) else None


def _members_of(original: object) -> list[Agent]:
    """Its `members`, or else the `agent` that it wraps. They need not act: they may only hold a network."""
    members = getattr(original, "members", None)
    if not isinstance(members, list | tuple):
        members = [getattr(original, "agent", None)]
    return [member if isinstance(member, Agent) else UserAgent(member) for member in members if member is not None]


def _is_policy(candidate: Any) -> bool:
    """Whether it can be called with two arguments, and needs some: a function of none may make an agent."""
    if not callable(candidate):
        return False
    try:
        signature = inspect.signature(_method(candidate, "forward") or candidate)  # a torch module takes anything
        signature.bind("observations", "action_masks")
    except (TypeError, ValueError):
        return False
    parameters = signature.parameters.values()
    return any(parameter.default is parameter.empty for parameter in parameters)
