"""A game's Gymnasium spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces

from fantomes.game import Game


def observation_space(game: Game[Any]) -> spaces.Space[Any]:
    return spaces.Dict(
        observation=spaces.Box(0, game.layout.high, dtype=np.int8),
        action_mask=spaces.Box(0, 1, (game.num_actions,), np.int8),
    )


def action_space(game: Game[Any]) -> spaces.Space[Any]:
    return spaces.Discrete(game.num_actions)
