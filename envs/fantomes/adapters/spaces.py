"""A game's Gymnasium spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces

from fantomes.game import Game
from fantomes.versus import Versus


def observation_space(game: Game[Any]) -> spaces.Space[Any]:
    return spaces.Dict(
        observation=spaces.Box(0, game.layout.high, dtype=np.int8),
        action_mask=spaces.Box(0, 1, (game.num_actions,), np.int8),
    )


def learner_space(versus: Versus) -> spaces.Space[Any]:
    """The observation space, with what it is `made_for`. SB3 saves the space, so a saved model keeps that too."""
    game, space = versus.game, observation_space(versus.game)
    role = game.roles[versus.side] if game.roles and versus.side is not None and not versus.self_play else None
    vars(space)["made_for"] = {"game": game.name, "options": game.settings(), "role": role}
    return space


def action_space(game: Game[Any]) -> spaces.Space[Any]:
    return spaces.Discrete(game.num_actions)


def state_space(game: Game[Any]) -> spaces.Space[Any]:
    return spaces.Box(0, np.tile(game.layout.high, len(game.agents)), dtype=np.int8)
