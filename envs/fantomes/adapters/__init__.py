"""The interfaces of other libraries, written once for any game. They all share these spaces and render modes."""

from typing import Any

import numpy as np
from gymnasium import spaces

from fantomes.errors import known_name
from fantomes.game import Game, States
from fantomes.versus import Versus

# A game's Gymnasium spaces.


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


# The render modes that every environment has.

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 4}


class Screen:
    def __init__(self, game: Game[Any], mode: str | None) -> None:
        self.game = game
        self.mode = None if mode is None else known_name("render_mode", mode, METADATA["render_modes"])

    def show(self, state: States, viewer: int | None) -> Any:
        """Text for `ansi`, pixels for `rgb_array`, and None once `human` has drawn in its window."""
        if self.mode == "ansi":
            return self.game.draw_text(state, viewer)
        if self.mode == "rgb_array":
            return self.game.draw_image(state, viewer)
        if self.mode == "human":
            from fantomes import drawing as window

            window.show(self.game.draw_image(state, viewer), self.game.name, METADATA["render_fps"])
        return None

    def close(self) -> None:
        if self.mode == "human":
            from fantomes import drawing as window

            window.close()
