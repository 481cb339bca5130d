"""Earlier weights of the learner, as an opponent."""

import copy
from collections import deque

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.agents import Agent
from fantomes_training.config import PoolConfig
from fantomes_training.games.opponent import Figures, Opponent, Saved, from_under, under
from fantomes_training.networks.frozen import FrozenAgent


class PastSelves(Opponent):
    """One of them, drawn evenly, plays for a whole rollout: a single batch is much faster than several.

    A game that outlasts the rollout goes on with the next one, which inherits any memory of it.
    """

    def __init__(self, learner: nn.Module, twin: FrozenAgent, agent: Agent, config: PoolConfig) -> None:
        """`agent` plays through `twin`, into which each past self is loaded."""
        super().__init__(agent)
        self._learner, self._twin, self._config = learner, twin, config
        self._weights: deque[dict[str, Tensor]] = deque(maxlen=config.size)
        self._next_addition = 0

    def addition_is_due(self, steps: int) -> bool:
        return steps >= self._next_addition

    def before_rollout(self, steps: int, rng: np.random.Generator) -> Figures:
        if self.addition_is_due(steps):
            self._weights.append(copy.deepcopy(self._learner.state_dict()))
            self._next_addition = steps + self._config.every
        self._twin.load(self._weights[int(rng.integers(len(self._weights)))])
        return {}

    def save(self, saved: Saved) -> None:
        saved.shared["next_addition"] = torch.tensor(self._next_addition)
        for number, weights in enumerate(self._weights):
            saved.shared.update(under(f"pool{number}", weights))

    def restore(self, saved: Saved) -> None:
        self._next_addition = int(saved.shared["next_addition"])
        self._weights.extend(filter(None, (from_under(f"pool{n}", saved.shared) for n in range(self._config.size))))
