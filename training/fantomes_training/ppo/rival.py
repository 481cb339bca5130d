"""A rival: an opponent that goes on learning, from the very games that it plays against the learner."""

import numpy as np
import torch

from fantomes.layout import Array
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.returns import advantages_per_game
from fantomes_training.ppo.rollout import Rollout


class Rival:
    """It keeps its decisions for one rollout only, so a checkpoint needs just its weights and its optimiser."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self.decisions: list[tuple[Array, ...]] = []

    @torch.no_grad()
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        assert games is not None
        choices, values, _ = self.learner.assess(observations, action_masks, None)
        chosen = choices.sample(rng)
        actions: Array = choices.actions[chosen]
        log_probs, numbers = choices.log_probs().cpu().numpy()[chosen], games // len(self.learner.game.agents)
        self.decisions.append((numbers, observations, action_masks, actions, log_probs, values.cpu().numpy()))
        return actions

    def learn(self, finished: Array, rewards: Array, rng: np.random.Generator) -> float | None:
        """One update, given the numbers of finished games and what each paid the opponent. Returns its own score."""
        if not self.decisions:
            return None
        numbers, observations, masks, actions, log_probs, values = map(
            np.concatenate, zip(*self.decisions, strict=True)
        )
        config = self.learner.config
        rows, advantages = advantages_per_game(numbers, values, finished, rewards, config.gamma, config.gae_lambda)
        if len(rows) > 1:
            kept, returns = (None, rows), advantages[None] + values[rows]  # as one step of many games
            rollout = Rollout(
                observations[kept], None, masks[kept], actions[kept], log_probs[kept], advantages[None], returns
            )
            self.learner.update(rollout, rng)
        own = np.isin(finished, numbers)
        return float(rewards[own].mean() + 1) / 2 if own.any() else None
