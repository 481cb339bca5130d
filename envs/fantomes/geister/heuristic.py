"""A club player: runs for a free exit, guards its own, shelters its blues and is wary of a fourth red."""

import numpy as np

from fantomes.agents import best_actions, legal_pairs
from fantomes.geister import bitboards as bits
from fantomes.geister.observation import LAYOUT
from fantomes.geister.state import ESCAPES, FIRST_SET_UP, LEFT_EXIT, NUM_ACTIONS, RIGHT_EXIT, destination
from fantomes.layout import Array, pack_bits

_FAR = 12
ORIGIN = np.arange(NUM_ACTIONS) % 36
TARGET = np.array([t if a < FIRST_SET_UP and (t := destination(a)) is not None else a % 36 for a in range(214)])
IS_ESCAPE = np.isin(np.arange(NUM_ACTIONS), ESCAPES)
_ROW, _COLUMN = np.divmod(np.arange(36), 6)
STEPS = (abs(_ROW[:, None] - _ROW) + abs(_COLUMN[:, None] - _COLUMN)).astype(np.int8)  # between any two squares
# By enemy reds, then blues, already captured: what a capture is worth.
_APPETITE = np.array([[9, 10, 11, 12], [5, 5, 6, 8], [1, 0, 0, 2], [-30, -30, -30, -30]], np.float32)


class Heuristic:
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        parts, count = LAYOUT.unpack(observations), len(observations)
        blues, reds, enemies = (parts[name].reshape(count, 36) for name in ("own_blue", "own_red", "enemy"))
        gone = parts["gone"].sum(axis=2).clip(max=3)
        rows, actions = legal_pairs(action_masks)
        origin, target = ORIGIN[actions], TARGET[actions]
        blue, captures = blues[rows, origin] == 1, enemies[rows, target] == 1
        contact = bits.neighbours(pack_bits(enemies).view(np.uint64)).view(np.int64)[rows]
        exposure = ((contact >> target) & 1) - ((contact >> origin) & 1)

        score = rng.random(len(rows), np.float32) * 0.8
        impatience = np.minimum(parts["own_moves"].sum(axis=1) / 25, 1.5)[rows]  # grows as the game drags on
        score += (_ROW[target] - _ROW[origin]) * np.where(blue, 0.2 + 0.8 * impatience, 1.4)
        score += exposure * np.where(blue, -5 - 1.5 * gone[rows, 0], 3)
        score += captures * _APPETITE[gone[:, 3], gone[:, 2]][rows]
        for corner in (LEFT_EXIT, RIGHT_EXIT):
            steps, gain = STEPS[corner, target], STEPS[corner, origin] - STEPS[corner, target]
            free_run = blue & (gain > 0) & (steps + 1 < _nearest(enemies, corner)[rows])
            score += free_run * (60 - 4 * steps) + gain * (steps < 6) * 1.6
        for corner in (0, 5):
            danger, guard = _nearest(enemies, corner)[rows], _nearest(blues | reds, corner)[rows]
            before, after = STEPS[corner, origin], STEPS[corner, target]
            guard_after = np.where(before == guard, after, np.minimum(guard, after))
            score -= (danger < 5) * np.maximum(guard_after + 1 - danger, 0) * (14 - 2 * danger)
            score += captures * ((target == corner) * 200 + ((after == danger) & (danger < guard)) * 20)
        score += IS_ESCAPE[actions] * 1000
        score = np.where(actions < FIRST_SET_UP, score, rng.random(len(rows), np.float32))
        return best_actions(rows, actions, score, action_masks.shape)


def _nearest(ghosts: Array, square: int) -> Array:
    """The steps from `square` to the nearest of each game's ghosts."""
    steps: Array = _FAR - (ghosts * (_FAR - STEPS[square])).max(axis=1)
    return steps
