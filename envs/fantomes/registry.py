"""The games by name. A new game is one folder and one entry here."""

from collections.abc import Iterator
from typing import Any

from fantomes.errors import known_name
from fantomes.game import Game
from fantomes.geister.game import Geister
from fantomes.ludicitude.game import Ludicitude

GAMES: dict[str, type[Game[Any]]] = {game.name: game for game in (Geister, Ludicitude)}


def scripted_names() -> Iterator[str]:
    """Those of each game in turn, so that a search for a name builds no more games than it needs."""
    return (name for game in GAMES.values() for name in game().scripted_players())


def game_class(name: str) -> type[Game[Any]]:
    return GAMES[known_name("game", name, GAMES)]


def make_game(name: str, /, **options: Any) -> Game[Any]:
    """The rules of a game under `options`, as functions over batches of states."""
    return game_class(name)(**options)
