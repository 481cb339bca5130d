"""A player who sends a front row of reds at the exits, to be captured. Mostly one blue hides among them."""

import numpy as np

from fantomes.agents import best_actions, legal_pairs
from fantomes.geister.colourings import COLOURINGS
from fantomes.geister.heuristic import ORIGIN, TARGET
from fantomes.geister.observation import LAYOUT
from fantomes.geister.runner import NEARER, duties
from fantomes.geister.state import FIRST_SET_UP
from fantomes.layout import Array

# One set-up has four reds in front and 16 have three. At these odds, the ghost after three reds is an even guess.
_ODDS = np.array([0.2, 0.8 / 16, 0, 0, 0])[COLOURINGS[:, 4:].sum(axis=1)]


class Bluffer:
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        parts, (rows, actions) = LAYOUT.unpack(observations), legal_pairs(action_masks)
        origin, target = ORIGIN[actions], TARGET[actions]
        front_row = 6 * parts["own_row"][:, 4:] + parts["own_column"][:, 4:] - 7
        in_party = (front_row[rows] == origin[:, None]).any(axis=1)
        guarding = ~in_party * (np.isin(target, (0, 5)) * 4 - np.isin(origin, (0, 5)) * 4)
        score = NEARER[actions] * (1 + in_party * (2.5 + 0.2 * (origin // 6))) + guarding + duties(parts, rows, actions)
        set_ups = FIRST_SET_UP + rng.choice(len(_ODDS), len(observations), p=_ODDS)
        moves = best_actions(rows, actions, score + 1.5 * rng.random(len(rows)), action_masks.shape)
        return np.where(moves < FIRST_SET_UP, moves, set_ups)
