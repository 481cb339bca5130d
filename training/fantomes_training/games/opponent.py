"""The one interface between the PPO loop and whatever the learner plays against."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from fantomes.agents import Agent
from fantomes.layout import Array

if TYPE_CHECKING:
    from torch import Tensor

Figures: TypeAlias = dict[str, float]  # for the run's metrics, by column


class Results(NamedTuple):
    """The games that ended in a rollout."""

    numbers: Array
    rewards: Array  # the opponent's


class Saved(NamedTuple):
    """A run's state, as named tensors. The names are stored keys."""

    shared: dict[str, Tensor]  # the same on every rank
    own: dict[str, Tensor]  # this rank's; on resume, empty for a rank that the run did not have before


class Opponent:
    """As it stands, an agent that never changes."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        return self.agent.act(observations, action_masks, rng, games=games)

    def before_rollout(self, steps: int, rng: np.random.Generator) -> Figures:
        return {}

    def after_update(self, results: Results, rng: np.random.Generator) -> Figures:
        return {}

    def save(self, saved: Saved) -> None:
        """Add all that `restore` needs for the run to go on exactly."""

    def restore(self, saved: Saved) -> None:
        pass


def under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def from_under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name.removeprefix(f"{prefix}/"): tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}/")
    }
