"""Geister's chance, one draw at a time: none in a whole game, and each side's colouring in an endgame."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from fantomes.geister.endgames.deals import Deals
from fantomes.geister.game import Geister
from fantomes.geister.state import GeisterStates, new_games
from fantomes.layout import Array


class GeisterChance:
    parameters: ClassVar[dict[str, Any]] = {"endgame": ""}  # a position text

    def __init__(self, /, endgame: str = "", **options: Any) -> None:
        self.game = Geister(**options)
        self._deals = Deals(self.game, endgame) if endgame else None
        self._counts = self._deals.counts if self._deals else ()
        self.draws, self.most_outcomes = len(self._counts), max(self._counts, default=0)
        self.most_decisions = self.game.options.max_plies + (0 if endgame else 2)

    def outcomes(self, drawn: Sequence[int]) -> list[int]:
        return list(range(self._counts[len(drawn)]))

    def describe(self, draw: int, outcome: int) -> str:
        return f"colouring {outcome}"

    def states(self, deals: Array) -> GeisterStates:
        return self._deals.states(*deals.T) if self._deals else new_games(len(deals))

    def candidates(self, observation: Array) -> Array:
        return np.array(list(np.ndindex(*self._counts)), np.intp)
