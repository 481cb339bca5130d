"""A trained network as an agent."""

from typing import Any

import numpy as np
import torch
from torch import nn

from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.geister.colourings import COLOURINGS
from fantomes.layout import Array
from fantomes_training.geister.hunches import hunches, manner
from fantomes_training.geister.network import GeisterNetwork
from fantomes_training.network import Assessment, assess, fast_bf16


class NetworkAgent:
    """`network` is a plain `torch.nn.Module`: observations in, unmasked logits and values out."""

    def __init__(
        self, network: nn.Module, game: Game[Any], role: str | None = None, temperature: float = 1.0, hunch: float = 0.0
    ) -> None:
        self.network, self.game, self.role, self.temperature, self.hunch = network, game, role, temperature, hunch
        self.bf16 = fast_bf16(next(network.parameters()).device)

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        leanings = self.hunch * hunches(self._checked(observations), games) if self.hunch else None
        choices = self._assess(observations, action_masks, leanings).choices
        if self.hunch:
            tilt = self.hunch * manner(np.asarray(observations), games, choices.rows, choices.actions)
            choices.logits = choices.logits + torch.from_numpy(tilt).to(choices.logits.device)
        temperature = np.where(choices.among(self.game.secret_actions), np.float32(1), self.temperature)
        actions: Array = choices.actions[choices.sample(rng, temperature)]
        return actions

    def predict(self, observations: Array, action_masks: Array) -> tuple[Array, Array]:
        """The policy at temperature 1 and without hunches, (batch, actions), and the mover's value, (batch,)."""
        choices, values, _ = self._assess(observations, action_masks)
        return choices.dense(choices.log_probs().exp(), 0).cpu().numpy(), values.cpu().numpy()

    @property
    def has_beliefs(self) -> bool:
        return isinstance(self.network, GeisterNetwork)

    def colourings(self, observations: Array) -> Array:
        """Geister: (batch, 70), the probability of each enemy set-up, in the order of actions 144 to 213."""
        if not isinstance(self.network, GeisterNetwork):
            raise FantomesError("only the built-in Geister network has beliefs")
        with torch.no_grad():
            return self.network.colourings(np.require(self._checked(observations), np.int8, ["C", "W"])).cpu().numpy()

    def beliefs(self, observations: Array) -> Array:
        """Geister: (batch, 8), the chance that each enemy ghost is blue. Each row sums to 4."""
        chances: Array = (self.colourings(observations) @ COLOURINGS).clip(0, 1)
        return chances

    def _assess(self, observations: Array, action_masks: Array, leanings: Array | None = None) -> Assessment:
        with torch.no_grad():
            return assess(self.network, self._checked(observations), action_masks, self.bf16, hunches=leanings)

    def _checked(self, observations: Array) -> Array:
        shape, size = np.shape(observations), self.game.layout.size
        if len(shape) != 2 or shape[1] != size:
            raise FantomesError(f"this agent takes {self.game.name} observations of shape (batch, {size}), not {shape}")
        return observations
