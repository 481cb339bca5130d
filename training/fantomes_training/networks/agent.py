"""A trained network as an agent."""

from typing import Any

import numpy as np
import torch
from torch import nn

from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.layout import Array
from fantomes_training.networks.legal_policy import LegalPolicy
from fantomes_training.networks.memory import Memory
from fantomes_training.networks.network import Prediction, fast_bf16, run_network
from fantomes_training.networks.recurrence import Recall, memory_size


class NetworkAgent:
    """`network` is a plain `torch.nn.Module`: observations in, unmasked logits and values out."""

    has_beliefs = False

    def __init__(self, network: nn.Module, game: Game[Any], role: str | None = None, temperature: float = 1.0) -> None:
        self.network, self.game, self.role, self.temperature = network, game, role, temperature
        self.bf16, self._memory = fast_bf16(next(network.parameters()).device), Memory(memory_size(network))

    @property
    def memory(self) -> Memory:
        return self._memory

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        if games is None and self._memory.size:
            raise FantomesError("this agent has memory, so it needs `games`: one id per row, for its game and seat")
        policy = self._policy(self._checked(observations), action_masks, games)
        temperature = np.where(policy.among(self.game.secret_actions), np.float32(1), self.temperature)
        return policy.actions[policy.sample(rng, temperature)]

    def predict(self, observations: Array, action_masks: Array, games: Array | None = None) -> tuple[Array, Array]:
        """The network's own policy at temperature 1, (batch, actions), and the mover's value, (batch,).

        With `games`, a memory takes this for a turn, as in `act`. Without, it starts blank and nothing is kept.
        """
        policy, values, _ = self._run(self._checked(observations), action_masks, games)
        return policy.dense(policy.log_probs().exp(), 0).cpu().numpy(), values.cpu().numpy()

    def _policy(self, observations: Array, action_masks: Array, games: Array | None) -> LegalPolicy:
        """What `act` samples from."""
        return self._run(observations, action_masks, games).policy

    @torch.no_grad()
    def _run(self, observations: Array, action_masks: Array, games: Array | None, **per_row: Array) -> Prediction:
        if games is None or not self._memory.size:
            return run_network(self.network, observations, action_masks, self.bf16, None, None, **per_row)
        if (ids := np.asarray(games)).shape != (len(observations),):
            raise FantomesError(f"`games` has one id per row, so its shape is ({len(observations)},), not {ids.shape}")
        recall = Recall(self._memory.read(ids))
        prediction = run_network(self.network, observations, action_masks, self.bf16, None, recall, **per_row)
        self._memory.write(ids, recall.after)
        return prediction

    def _checked(self, observations: Array) -> Array:
        shape, size = np.shape(observations), self.game.layout.size
        if len(shape) != 2 or shape[1] != size:
            raise FantomesError(f"this agent takes {self.game.name} observations of shape (batch, {size}), not {shape}")
        return np.asarray(observations)
