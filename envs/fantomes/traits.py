"""What an agent may offer besides `act`. Each is optional, and an agent has it by having the attributes."""

from typing import Any, Protocol, runtime_checkable

from fantomes.game import Game
from fantomes.layout import Array


@runtime_checkable
class MadeForGame(Protocol):
    game: Game[Any]  # with the options that it was made for


@runtime_checkable
class PlaysOneRole(Protocol):
    role: str | None  # one of `Game.roles`; None if it plays both


@runtime_checkable
class LimitsBatch(Protocol):
    games_at_once: int  # the most games that a match should play side by side


@runtime_checkable
class Believer(Protocol):
    @property
    def has_beliefs(self) -> bool: ...

    def beliefs(self, observations: Array) -> Array:
        """For each observation, its probabilities for what is hidden."""


def game_of(agent: object) -> Game[Any] | None:
    return agent.game if isinstance(agent, MadeForGame) and isinstance(agent.game, Game) else None


def role_of(agent: object, game: Game[Any]) -> str | None:
    return agent.role if isinstance(agent, PlaysOneRole) and agent.role in game.roles else None


def as_believer(agent: object) -> Believer | None:
    return agent if isinstance(agent, Believer) and agent.has_beliefs else None
