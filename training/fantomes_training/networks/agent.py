"""A trained network as an agent."""

from typing import Any

import numpy as np
import torch
from torch import nn

from fantomes.agents import Policy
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
        self.bf16, self.memory = fast_bf16(next(network.parameters()).device), Memory(memory_size(network))

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        policy = self._policy(self._checked(observations), action_masks, games)
        temperature = np.where(policy.among(self.game.secret_actions), np.float32(1), self.temperature)
        return policy.actions[policy.sample(rng, temperature)]

    def predict(self, observations: Array, action_masks: Array, games: Array | None = None) -> tuple[Array, Array]:
        """The network's own policy at temperature 1, (batch, actions), and the mover's value, (batch,).

        A memory needs `games`, and takes this for a turn, as in `act`.
        """
        policy, values, _ = self._run(self._checked(observations), action_masks, games)
        return policy.dense(policy.log_probs().exp(), 0).cpu().numpy(), values.cpu().numpy()

    @property
    def probabilities(self) -> Policy | None:
        """What gives the chances that `act` draws from. None if they depend on which game it is playing."""
        is_plain = type(self).act is NetworkAgent.act and not self.memory.size and not getattr(self, "hunch", 0)
        return self._probabilities if is_plain else None

    def _probabilities(self, observations: Array, action_masks: Array) -> Array:
        policy = self._run(self._checked(observations), action_masks, None).policy
        logits = policy.dense(policy.logits, -np.inf).double().cpu()
        in_secret = torch.from_numpy(action_masks[:, self.game.secret_actions].any(axis=1, keepdims=True))
        favourite = nn.functional.one_hot(logits.argmax(dim=1), logits.shape[1])
        tempered = (logits / self.temperature).softmax(dim=1) if self.temperature else favourite
        return torch.where(in_secret, logits.softmax(dim=1), tempered).numpy()

    def _policy(self, observations: Array, action_masks: Array, games: Array | None) -> LegalPolicy:
        """What `act` samples from."""
        return self._run(observations, action_masks, games).policy

    @torch.no_grad()
    def _run(self, observations: Array, action_masks: Array, games: Array | None, **per_row: Array) -> Prediction:
        recall = self._recall(games, len(observations))
        prediction = run_network(self.network, observations, action_masks, self.bf16, None, recall, **per_row)
        if prediction.policy.logits.isnan().any():
            raise FantomesError("this agent's network outputs NaN, so it has no policy to play")
        if recall is not None:
            self.memory.write(np.asarray(games), recall.after)
        return prediction

    def _recall(self, games: Array | None, rows: int) -> Recall | None:
        if not self.memory.size:
            return None
        if np.shape(games) != (rows,):  # type: ignore[arg-type]
            raise FantomesError("this agent has memory, so it needs `games`: one id per row, for its game and seat")
        return Recall(self.memory.read(np.asarray(games)))

    def _checked(self, observations: Array) -> Array:
        shape, size = np.shape(observations), self.game.layout.size
        if len(shape) != 2 or shape[1] != size:
            raise FantomesError(f"this agent takes {self.game.name} observations of shape (batch, {size}), not {shape}")
        return np.asarray(observations)
