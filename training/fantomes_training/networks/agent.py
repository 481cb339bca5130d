"""A trained network as an agent."""

from typing import Any

import numpy as np
import torch
from torch import nn

from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.layout import Array
from fantomes_training.networks.inference import Prediction, fast_bf16, run_network
from fantomes_training.networks.legal_policy import LegalPolicy


class NetworkAgent:
    """`network` is a plain `torch.nn.Module`: observations in, unmasked logits and values out."""

    has_beliefs = False

    def __init__(self, network: nn.Module, game: Game[Any], role: str | None = None, temperature: float = 1.0) -> None:
        self.network, self.game, self.role, self.temperature = network, game, role, temperature
        self.bf16 = fast_bf16(next(network.parameters()).device)

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        policy = self._policy(self._checked(observations), action_masks, games)
        temperature = np.where(policy.among(self.game.secret_actions), np.float32(1), self.temperature)
        actions: Array = policy.actions[policy.sample(rng, temperature)]
        return actions

    def predict(self, observations: Array, action_masks: Array) -> tuple[Array, Array]:
        """The network's own policy at temperature 1, (batch, actions), and the mover's value, (batch,)."""
        policy, values, _ = self._run(self._checked(observations), action_masks)
        return policy.dense(policy.log_probs().exp(), 0).cpu().numpy(), values.cpu().numpy()

    def _policy(self, observations: Array, action_masks: Array, games: Array | None) -> LegalPolicy:
        """What `act` samples from."""
        return self._run(observations, action_masks).policy

    def _run(self, observations: Array, action_masks: Array, **per_row: Array) -> Prediction:
        with torch.no_grad():
            return run_network(self.network, observations, action_masks, self.bf16, None, **per_row)

    def _checked(self, observations: Array) -> Array:
        shape, size = np.shape(observations), self.game.layout.size
        if len(shape) != 2 or shape[1] != size:
            raise FantomesError(f"this agent takes {self.game.name} observations of shape (batch, {size}), not {shape}")
        return np.asarray(observations)
