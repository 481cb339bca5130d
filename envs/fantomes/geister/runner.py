"""A player who rushes one ghost after another at the exits. Which are blue cannot be told from their way there."""

import numpy as np

from fantomes.agents import best_actions, legal_pairs
from fantomes.geister.heuristic import IS_ESCAPE, ORIGIN, STEPS, TARGET
from fantomes.geister.observation import LAYOUT
from fantomes.geister.state import FIRST_SET_UP, LEFT_EXIT, RIGHT_EXIT
from fantomes.layout import Array

_TO_EXIT = np.minimum(STEPS[LEFT_EXIT], STEPS[RIGHT_EXIT])


class Runner:
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        parts, (rows, actions) = LAYOUT.unpack(observations), legal_pairs(action_masks)
        origin, target = ORIGIN[actions], TARGET[actions]
        nearer = _TO_EXIT[target] < _TO_EXIT[origin]
        last_red = parts["gone"][rows, 3, 2] * parts["enemy"].reshape(-1, 36)[rows, target]  # it might be
        guards = np.isin(target, (0, 5)) * parts["enemy"].reshape(-1, 36)[rows, target]
        score = nearer * (3 + 0.8 * (origin // 6)) - 9 * last_red + 30 * guards + 100 * IS_ESCAPE[actions]
        score = score * (actions < FIRST_SET_UP) + 1.5 * rng.random(len(rows))
        return best_actions(rows, actions, score, action_masks.shape)
