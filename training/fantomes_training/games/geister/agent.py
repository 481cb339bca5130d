"""A Geister network as an agent: with beliefs about the enemy's colours, and with hunches if it is given any."""

from typing import Any

import numpy as np
import torch
from torch import nn

from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.geister.observation import COLOURINGS
from fantomes.layout import Array
from fantomes_training.games.geister.network import GeisterNetwork
from fantomes_training.games.geister.noise import belief_noise, own_logit_noise
from fantomes_training.networks.agent import NetworkAgent
from fantomes_training.networks.legal_policy import LegalPolicy


class GeisterAgent(NetworkAgent):
    def __init__(self, network: nn.Module, game: Game[Any], temperature: float, hunch: float) -> None:
        super().__init__(network, game, None, temperature)
        self.hunch = hunch
        self.has_beliefs = isinstance(network, GeisterNetwork) and not self.memory.size  # from one observation alone

    @torch.no_grad()
    def colourings(self, observations: Array, games: Array | None = None) -> Array:
        """(batch, 70): the probability of each enemy set-up, in the order of actions 144 to 213.

        An agent with memory needs `games`, and is asked before it acts on these observations. Nothing is kept.
        """
        if not isinstance(self.network, GeisterNetwork):
            raise FantomesError("only the built-in Geister network has beliefs")
        seen = np.require(self._checked(observations), np.int8, ["C", "W"])
        return self.network.colourings(seen, self._recall(games, len(seen))).cpu().numpy()

    def beliefs(self, observations: Array, games: Array | None = None) -> Array:
        """(batch, 8): the chance that each enemy ghost is blue. Each row sums to 4."""
        return (self.colourings(observations, games) @ COLOURINGS).clip(0, 1)

    def _policy(self, observations: Array, action_masks: Array, games: Array | None) -> LegalPolicy:
        if not self.hunch:
            return super()._policy(observations, action_masks, games)
        policy = self._run(
            observations, action_masks, games, belief_noise=self.hunch * belief_noise(observations, games)
        ).policy
        tilt = self.hunch * own_logit_noise(observations, games, policy.rows, policy.actions)
        policy.logits = policy.logits + torch.from_numpy(tilt).to(policy.logits.device)
        return policy
