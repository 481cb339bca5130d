"""What an agent may offer besides `act`. Each is optional, and an agent has it by having the attributes."""

import warnings
from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

from fantomes.errors import FantomesError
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
