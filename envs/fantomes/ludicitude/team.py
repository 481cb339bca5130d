"""The three-player game: a different agent for each ghost."""

import numpy as np

from fantomes.agents import Agent, act_by_row
from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes.ludicitude.observation import LAYOUT
from fantomes.ludicitude.state import PACMAN
from fantomes.traits import game_of


class GhostTeam:
    """Two agents as one: each is shown only the turns of its own ghost."""

    role = "ghosts"

    def __init__(self, ghost_0: Agent, ghost_1: Agent) -> None:
        self.members = (ghost_0, ghost_1)
        self.game = game_of(ghost_0) or game_of(ghost_1)

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        pawn = observations[:, LAYOUT.slices["agent"]].argmax(axis=1)
        if (pawn == PACMAN).any():
            raise FantomesError("a ghost team cannot play Pacman")
        return act_by_row(self.members, pawn, observations, action_masks, rng, games)
