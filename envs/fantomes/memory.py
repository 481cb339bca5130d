"""The state that an agent keeps between its turns, for each game in progress."""

from collections import OrderedDict

import numpy as np

from fantomes.errors import FantomesError
from fantomes.layout import Array

# It keeps at least this many ids, and this many times those of the largest call. Between two turns of one seat come
# the game's other seats, and the games that begin meanwhile.
_LEAST_KEPT = 2**15
_CALLS_KEPT = 8


class Memory:
    """A vector for each game id, until its game is over. Games may be abandoned, so the least recently used go too."""

    def __init__(self, size: int) -> None:
        """`size` is that of each vector. With 0, it keeps nothing."""
        self.size = size
        self._capacity = _LEAST_KEPT
        self._blank = np.zeros(size, np.float32).tobytes()
        self._states: OrderedDict[int, bytes] = OrderedDict()  # the least recently written first

    def __len__(self) -> int:
        return len(self._states)

    def read(self, ids: Array) -> Array:
        """(ids, size) float32. A new id has zeros."""
        states = [self._states.get(game_id, self._blank) for game_id in ids.tolist()] if self.size else []
        return np.ndarray((len(ids), self.size), np.float32, bytearray().join(states))

    def of_rows(self, games: Array | None, rows: int) -> Array:
        """`read`, after a check that the caller of `act` gave an id for each row."""
        if games is None or np.shape(games) != (rows,):
            raise FantomesError("this agent has memory, so it needs `games`: one id per row, for its game and seat")
        return self.read(np.asarray(games))

    def write(self, ids: Array, states: Array) -> None:
        if not self.size:
            return
        self.forget(ids)  # so that they move to the end
        as_bytes = map(np.ndarray.tobytes, states.astype(np.float32))
        self._states.update(zip(ids.tolist(), as_bytes, strict=True))
        self._capacity = max(self._capacity, _CALLS_KEPT * len(ids))
        while len(self._states) > self._capacity:
            self._states.popitem(last=False)

    def forget(self, ids: Array) -> None:
        for game_id in ids.tolist():
            self._states.pop(game_id, None)
