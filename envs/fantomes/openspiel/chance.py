"""What OpenSpiel needs of a game besides its rules: the deal as a row of draws, each among equally likely outcomes."""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

from fantomes.game import Game, States
from fantomes.layout import Array


class Chance(Protocol):
    parameters: ClassVar[dict[str, Any]]  # defaults that add to, or replace, those of the game's options
    draws: int
    most_outcomes: int  # of any draw
    most_decisions: int  # in any game

    def __init__(self, /, **parameters: Any) -> None: ...

    @property
    def game(self) -> Game[Any]: ...

    def outcomes(self, drawn: Sequence[int]) -> list[int]:
        """Those of the next draw, in order."""

    def describe(self, draw: int, outcome: int) -> str:
        """An outcome in words."""

    def states(self, deals: Array) -> States:
        """New games, from outcomes of shape (games, draws)."""

    def candidates(self, observation: Array) -> Array:
        """Deals of shape (deals, draws), among which is every one that could lead to `observation`."""
