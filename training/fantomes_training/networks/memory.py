"""What a player remembers between its turns. This module does not load torch."""

from collections import OrderedDict

import numpy as np

from fantomes.layout import Array

_LEAST_KEPT = 2**15  # ids
_CALLS_KEPT = 8  # times the largest call: a game's other seats, and the games that begin, come between two turns


class Memory:
    """A recurrent state for each id of `games`. Nobody says when a game is over, so the longest unused make room."""

    def __init__(self, size: int) -> None:
        """With a `size` of 0 it keeps nothing."""
        self.size, self._capacity = size, _LEAST_KEPT
        self._rows: OrderedDict[int, int] = OrderedDict()  # by id, the longest unused first
        self._states = np.zeros((1, size), np.float32)  # row 0 stays blank

    def __len__(self) -> int:
        return len(self._rows)

    def read(self, ids: Array) -> Array:
        """(ids, size). An id that is new has zeros."""
        if not self.size:
            return np.zeros((len(ids), 0), np.float32)
        return self._states.take([self._rows.get(each, 0) for each in ids.tolist()], axis=0)

    def write(self, ids: Array, states: Array) -> None:
        if not self.size:
            return
        self._capacity = max(self._capacity, _CALLS_KEPT * len(ids))
        rows = [self._row_for(each) for each in ids.tolist()]
        if len(self._rows) >= len(self._states):
            length = min(2 * len(self._rows), self._capacity) + 1
            self._states = np.pad(self._states, ((0, length - len(self._states)), (0, 0)))
        self._states[rows] = states

    def _row_for(self, each: int) -> int:
        rows = self._rows
        if each in rows:
            rows.move_to_end(each)
        else:
            rows[each] = len(rows) + 1 if len(rows) < self._capacity else rows.popitem(last=False)[1]
        return rows[each]


def agents_in(player: object) -> list[object]:
    """It, then its `members` or the `agent` that it wraps, and so on, always in the same order."""
    members = getattr(player, "members", None)
    inner = members if isinstance(members, list | tuple) else [getattr(player, "agent", None)]
    return [player, *(each for member in inner if member is not None for each in agents_in(member))]


def memories_in(player: object) -> list[Memory]:
    memories = (getattr(each, "memory", None) for each in agents_in(player))
    return list(dict.fromkeys(memory for memory in memories if isinstance(memory, Memory) and memory.size))
