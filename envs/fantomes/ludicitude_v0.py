"""Ludicitude as a PettingZoo AEC environment."""

from typing import Any

from fantomes.adapters.aec import GameEnv
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.team import GhostTeam

__all__ = ["GhostTeam", "env", "layout"]

layout = Ludicitude.layout


def env(*, render_mode: str | None = None, viewer: str | None = None, **options: Any) -> GameEnv:
    """Options: `board`, `target`, `teleport`, `capture`, `view_radius`, `hidden_objectives`, `max_rounds`,
    `on_illegal`. Drawings show what `viewer` sees, or everything."""
    return GameEnv(Ludicitude(**options), render_mode, viewer)
