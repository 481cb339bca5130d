"""Geister's trained agent, with its beliefs about the hidden colours, and its noisy form for a pool of opponents."""

from typing import Any

import numpy as np
import torch
from torch import nn

from fantomes.actions import best_actions, legal_pairs
from fantomes.agents import AgentWrapper
from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.game_ids import game_numbers
from fantomes.geister.observation import COLOURINGS
from fantomes.geister.rules import FIRST_SET_UP
from fantomes.layout import Array
from fantomes_training.games.geister.network import GeisterNetwork
from fantomes_training.games.geister.noise import DRAWS, belief_noise, logit_noise, own_logit_noise
from fantomes_training.networks.arrays import padded, precision, to_numpy
from fantomes_training.networks.inference import LegalPolicy, NetworkAgent


class GeisterAgent(NetworkAgent):
    """`hunch` is the size of its per-game noise, on its beliefs and on its moves."""

    def __init__(self, network: nn.Module, game: Game[Any], temperature: float, hunch: float) -> None:
        super().__init__(network, game, None, temperature)
        self.hunch = hunch
        self.has_beliefs = isinstance(network, GeisterNetwork) and not self.memory.size  # from one observation alone
        self.beliefs_are_pure = type(self).beliefs is GeisterAgent.beliefs

    def spec_options(self) -> dict[str, float]:
        return super().spec_options() | {"hunch": self.hunch}

    def per_game_noise(self) -> list[str]:
        return ["hunch"] if self.hunch else []

    @torch.no_grad()
    def colourings(self, observations: Array, games: Array | None = None) -> Array:
        """(batch, 70): the probability of each enemy set-up, in the order of actions 144 to 213.

        An agent with memory needs `games`, and is asked before it acts on these observations. Nothing is kept.
        """
        network = self._built_in_network()
        seen = np.require(self._checked(observations), np.int8, ["C", "W"])
        if not len(seen):
            return np.zeros((0, len(COLOURINGS)), np.float32)
        return network.colourings(seen, self._recurrent_state(games, len(seen))).cpu().numpy()

    def beliefs(self, observations: Array, games: Array | None = None) -> Array:
        """(batch, 8): the probability that each enemy ghost is blue. Each row sums to 4."""
        return (self.colourings(observations, games) @ COLOURINGS).clip(0, 1)

    @torch.no_grad()
    def blue_logits(self, observations: Array) -> Array:
        """(batch, 8), for an agent that `has_beliefs`: the logits behind them, in the precision that it plays in."""
        network = self._built_in_network()
        seen = np.require(self._checked(observations), np.int8, ["C", "W"])
        with precision(network.embed.weight.device, self.bf16):
            logits = network.blue_logits(padded(seen) if self.bf16 else seen)
        return logits[: len(seen)].float().cpu().numpy()

    def hinted_policy(self, observations: Array, action_masks: Array, games: Array | None, hints: Any) -> LegalPolicy:
        """Its policy with `hints`, (batch, 8), added to its belief noise. Above 0, a ghost looks bluer."""
        noise = hints + self.hunch * belief_noise(observations, games)
        policy = self._run(observations, action_masks, games, belief_noise=noise).policy
        if self.hunch:
            tilt = self.hunch * own_logit_noise(observations, games, to_numpy(policy.rows), to_numpy(policy.actions))
            policy.logits = policy.logits + torch.from_numpy(tilt).to(policy.logits.device)
        return policy

    def _policy(self, observations: Array, action_masks: Array, games: Array | None) -> LegalPolicy:
        if not self.hunch:
            return super()._policy(observations, action_masks, games)
        return self.hinted_policy(observations, action_masks, games, 0)

    def _built_in_network(self) -> GeisterNetwork:
        network = self._module()
        if not isinstance(network, GeisterNetwork):
            raise FantomesError("only the built-in Geister network has beliefs")
        return network


class NoisyOpponent(AgentWrapper):
    """`agent`, with `strength` times each game's logit noise added to its logits."""

    agent: NetworkAgent
    is_stateless = False

    def __init__(self, agent: NetworkAgent, strength: float) -> None:
        super().__init__(agent)
        self.strength = strength

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        assert games is not None
        rows, actions = legal_pairs(action_masks)
        policy, _ = self.agent.predict(observations, action_masks, games)
        logits = np.log(policy[rows, actions] + 1e-30)
        gumbel = rng.gumbel(size=len(rows))
        draws = game_numbers(games, 2) % DRAWS
        for_moves = self.strength * logit_noise(observations, draws, rows, actions) + self.agent.temperature * gumbel
        noise = np.where(actions < FIRST_SET_UP, for_moves, gumbel)  # a set-up is always drawn at temperature 1
        return best_actions(rows, actions, logits + noise, action_masks.shape)
