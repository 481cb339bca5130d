"""What an agent may offer besides `act`. Each is optional, and an agent has it by having the attributes."""

import warnings
from collections.abc import Mapping
from typing import Any, Protocol, cast

from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.layout import Array


class Believer(Protocol):
    @property
    def has_beliefs(self) -> bool: ...

    def beliefs(self, observations: Array) -> Array:
        """For each observation, its probabilities for what is hidden."""


def game_of(agent: object) -> Game[Any] | None:
    """Its `game`: the one that it was made for, with those options."""
    game = getattr(agent, "game", None)
    return game if isinstance(game, Game) else None


def role_of(agent: object, game: Game[Any]) -> str | None:
    """Its `role`, if it plays only one of `game.roles`."""
    role = getattr(agent, "role", None)
    return role if role in game.roles else None


def as_believer(agent: object) -> Believer | None:
    return cast(Believer, agent) if getattr(agent, "has_beliefs", False) and hasattr(agent, "beliefs") else None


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
