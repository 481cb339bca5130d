"""The three-player game: a different agent for each ghost."""

import numpy as np

from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes.ludicitude.observation import LAYOUT
from fantomes.ludicitude.state import PACMAN


class GhostTeam:
    """Two agents as one: each is shown only the turns of its own ghost."""

    role = "ghosts"

    def __init__(self, ghost_0: Agent, ghost_1: Agent) -> None:
        self.members = (ghost_0, ghost_1)

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        is_pawn = observations[:, LAYOUT.slices["agent"]].T
        if is_pawn[PACMAN].any():
            raise FantomesError("a ghost team cannot play Pacman")
        actions = np.zeros(len(observations), np.int64)
        for ghost, member in enumerate(self.members):
            if len(rows := np.flatnonzero(is_pawn[ghost])):
                ids = None if games is None else games[rows]
                actions[rows] = member.act(observations[rows], action_masks[rows], rng, games=ids)
        return actions
