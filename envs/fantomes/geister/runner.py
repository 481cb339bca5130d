"""A player who rushes one ghost after another at the exits. Which are blue cannot be told from their way there."""

import numpy as np

from fantomes.agents import best_actions, legal_pairs
from fantomes.geister.heuristic import IS_ESCAPE, ORIGIN, STEPS, TARGET
from fantomes.geister.observation import LAYOUT
from fantomes.geister.state import FIRST_SET_UP, LEFT_EXIT, RIGHT_EXIT
from fantomes.layout import Array

_TO_EXIT = np.minimum(STEPS[LEFT_EXIT], STEPS[RIGHT_EXIT])
NEARER = _TO_EXIT[TARGET] < _TO_EXIT[ORIGIN]  # by action


def duties(parts: dict[str, Array], rows: Array, actions: Array) -> Array:
    """A score for each move: leave if you can, capture on your own corners, and spare what may be the last red."""
    captures = parts["enemy"].reshape(-1, 36)[rows, TARGET[actions]]
    worth = 30 * np.isin(TARGET[actions], (0, 5)) - 9 * parts["gone"][rows, 3, 2]
    score: Array = captures * worth + 100 * IS_ESCAPE[actions]
    return score


class Runner:
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        parts, (rows, actions) = LAYOUT.unpack(observations), legal_pairs(action_masks)
        score = NEARER[actions] * (3 + 0.8 * (ORIGIN[actions] // 6)) + duties(parts, rows, actions)
        score = score * (actions < FIRST_SET_UP) + 1.5 * rng.random(len(rows))
        return best_actions(rows, actions, score, action_masks.shape)
