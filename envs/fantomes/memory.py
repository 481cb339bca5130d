"""The state that an agent keeps between its turns, for each game in progress."""

import importlib
from collections import OrderedDict
from typing import Any

import numpy as np

from fantomes.errors import FantomesError
from fantomes.layout import Array

_LEAST_KEPT = 2**15  # ids
_CALLS_KEPT = 8  # times the largest call: a game's other seats, and the games that begin, come between two turns


class Memory:
    """A state for each id of `games`, until its game is over. Games may be abandoned, so the longest unused go too."""

    def __init__(self, size: int) -> None:
        """With a `size` of 0 it keeps nothing."""
        self.size, self._capacity, self._blank = size, _LEAST_KEPT, bytes(4 * size)
        self._states: OrderedDict[int, bytes] = OrderedDict()  # the longest unused first

    def __len__(self) -> int:
        return len(self._states)

    def read(self, ids: Array) -> Array:
        """(ids, size) float32. An id that is new has zeros."""
        states = [self._states.get(each, self._blank) for each in ids.tolist()] if self.size else []
        return np.ndarray((len(ids), self.size), np.float32, bytearray().join(states))

    def of_rows(self, games: Array | None, rows: int) -> Array:
        """`read`, for the `games` that `act` was given."""
        if np.shape(games) != (rows,):  # type: ignore[arg-type]
            raise FantomesError("this agent has memory, so it needs `games`: one id per row, for its game and seat")
        return self.read(np.asarray(games))

    def write(self, ids: Array, states: Array) -> None:
        if self.size:
            self.forget(ids)
            self._states.update(zip(ids.tolist(), map(np.ndarray.tobytes, states.astype(np.float32)), strict=True))
            self._capacity = max(self._capacity, _CALLS_KEPT * len(ids))
            while len(self._states) > self._capacity:
                self._states.popitem(last=False)

    def forget(self, ids: Array) -> None:
        for each in ids.tolist():
            self._states.pop(each, None)


# SHIMS: to be deleted when their last callers have moved to the methods of `Agent`.
def _adapted(player: object) -> Any:
    return importlib.import_module("fantomes.agents")._adapted(player)


def agents_in(player: object) -> list[object]:
    return list(_adapted(player).walk())


def memories_in(player: object) -> list[Memory]:
    return list(_adapted(player).memories())
