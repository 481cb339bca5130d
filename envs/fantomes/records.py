"""What happened in the games between two agents. Every score, interval and rating is computed from these records."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fantomes.game import NOBODY
from fantomes.layout import Array


@dataclass(frozen=True)
class Records:
    """One record for each game, as arrays over the games. Results are those of the first agent.

    A game's index, deal and sides do not depend on how the games are grouped into matches.
    """

    deals: Any  # `States`: where each game began
    matches: Array  # the match that it belongs to, from 0
    numbers: Array  # its number in that match, from 0
    sides: Array  # the first agent's side, 0 or 1
    final: Any  # `States`: where it ended
    match_length: int | None  # the games in a match, of which the last may have fewer; None if each game stands alone
    independent: bool  # False if an agent could carry anything from one game of a match to the next

    def __len__(self) -> int:
        return len(self.sides)

    @property
    def results(self) -> Array:
        """+1 for a win, 0 for a draw and -1 for a loss."""
        won_or_lost = np.where(self.final.winner == self.sides, 1, -1)
        return np.where(self.final.winner == NOBODY, 0, won_or_lost)

    @property
    def points(self) -> Array:
        """1 for a win, 0.5 for a draw and 0 for a loss."""
        return (self.results + 1) / 2

    @property
    def clusters(self) -> Array:
        """A label for each game. Games are independent of each other if their labels differ."""
        return np.arange(len(self)) if self.independent else self.matches

    def for_second(self) -> Self:
        """The same games, with the results of the second agent."""
        return replace(self, sides=1 - self.sides)
