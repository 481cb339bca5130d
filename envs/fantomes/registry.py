"""The games by name. A new game is one folder and one entry here."""

from collections.abc import Iterator
from typing import Any

from fantomes.errors import FantomesError, known_name
from fantomes.game import Game
from fantomes.geister.game import Geister
from fantomes.ludicitude.game import Ludicitude

GAMES: dict[str, type[Game[Any]]] = {game.name: game for game in (Geister, Ludicitude)}


def scripted_names() -> Iterator[str]:
    """The names of every game's scripted players. A game is built only when the iterator reaches it."""
    return (name for game in GAMES.values() for name in game().scripted_players())


def game_class(name: str) -> type[Game[Any]]:
    """The game of this name, in any letter case."""
    return GAMES[known_name("game", name, GAMES)]


def game_of_position(text: str) -> str:
    """The name of the game that can read this position text, under its default rules."""
    complaints = []
    for name, game in GAMES.items():
        try:
            game().parse_position(text)
        except FantomesError as error:
            complaints.append(f"for {name}, {error}")
        else:
            return name
    raise FantomesError(f"no game can read this position: {'; '.join(complaints)}")


def make_game(name: str, /, **options: Any) -> Game[Any]:
    """The rules of a game under `options`, as functions over batches of states."""
    return game_class(name)(**options)
