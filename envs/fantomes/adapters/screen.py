"""The render modes that every environment has."""

from typing import Any

from fantomes.errors import known_name
from fantomes.game import Game, States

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
            from fantomes.drawing import window

            window.show(self.game.draw_image(state, viewer), self.game.name, METADATA["render_fps"])
        return None

    def close(self) -> None:
        if self.mode == "human":
            from fantomes.drawing import window

            window.close()
