"""The games that can be solved. A solver's keyword arguments are the choices that its game offers."""

from collections.abc import Callable
from typing import Any

from fantomes_training.games.geister import solving
from fantomes_training.games.ludicitude import census

SOLVERS: dict[str, Callable[..., dict[str, Any]]] = {"ludicitude": census.solve, "geister": solving.solve}
DEFAULT_GAME = "ludicitude"
