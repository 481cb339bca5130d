"""The interfaces of other libraries, written once for any game. This module has what they all share."""

from typing import Any

import numpy as np
from gymnasium import spaces

from fantomes.errors import known_name
from fantomes.game import Game, States

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 4}


def observation_space(game: Game[Any]) -> spaces.Space[Any]:
    return spaces.Dict(
        observation=spaces.Box(0, game.layout.high, dtype=np.int8),
        action_mask=spaces.Box(0, 1, (game.num_actions,), np.int8),
    )


class Adapter:
    """The part of every environment that holds the game and renders it."""

    render_mode: str | None = None

    def __init__(self, game: Game[Any], render_mode: str | None) -> None:
        self.game = game
        self.layout = game.layout
        self.metadata = dict(METADATA)  # vector environments write in it
        if render_mode is not None:
            self.render_mode = known_name("render_mode", render_mode, METADATA["render_modes"])

    def _render(self, state: States, viewer: int | None) -> Any:
        """Text for `ansi`, pixels for `rgb_array`, and None once `human` has drawn in its window."""
        if self.render_mode == "ansi":
            return self.game.draw_text(state, viewer)
        if self.render_mode == "rgb_array":
            return self.game.draw_image(state, viewer)
        if self.render_mode == "human":
            from fantomes import drawing

            drawing.show(self.game.draw_image(state, viewer), self.game.name, METADATA["render_fps"])
        return None

    def close(self) -> None:
        if self.render_mode == "human":
            from fantomes import drawing

            drawing.close()
