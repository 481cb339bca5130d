"""How much of each deal's value under best play an agent keeps."""

from typing import Any

import numpy as np

from fantomes.layout import Array
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.solver import WIN, solver_for
from fantomes.ludicitude.state import PACMAN_SIDE, PLACE_GHOST_0, LudicitudeStates
from fantomes.match import Match, Watcher


class ValueKept(Watcher):
    def __init__(self, game: Ludicitude) -> None:
        self._options = game.options
        self._values: list[Array] = []

    def watch(self, numbers: Array, states: LudicitudeStates, actions: Array, by_first: Array) -> None:
        if states.phase[0] == PLACE_GHOST_0:  # a batch of deals begins; solving it now serves `perfect` too
            self._values.append(solver_for(self._options).values(states))

    def figures(self, match: Match) -> dict[str, Any]:
        values = np.concatenate(self._values)
        in_time = WIN - abs(values).astype(np.int64) <= self._options.max_rounds
        due = np.sign(values) * in_time * np.where(match.sides == PACMAN_SIDE, 1, -1)
        kept = match.results >= due

        def share(deals: Array) -> float | None:
            return float(kept[deals].mean()) if deals.any() else None

        return {
            "value_kept": share(due >= 0),
            "won_deals": int((due > 0).sum()),
            "won_converted": share(due > 0),
            "drawn_deals": int((due == 0).sum()),
            "drawn_held": share(due == 0),
        }
