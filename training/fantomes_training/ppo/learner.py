"""A network with its optimiser, and the PPO update."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.game import Game
from fantomes.layout import Array
from fantomes_training.config import PPOConfig
from fantomes_training.games import profile_of
from fantomes_training.games.profile import Teacher
from fantomes_training.networks.network import Prediction, run_network
from fantomes_training.networks.recurrence import Recall
from fantomes_training.ppo.optimiser import Optimiser, rate_share
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.rollout import Rollout, minibatches, sample_by_priority, take_largest

_CHECKED = 64  # decisions


class Learner:
    def __init__(
        self,
        network: nn.Module,
        game: Game[Any],
        config: PPOConfig,
        bf16: bool,
        ranks: Ranks,
        teacher: Teacher | None = None,
    ) -> None:
        self.network, self.game, self.config, self.bf16, self.ranks = network, game, config, bf16, ranks
        self.optimiser, self.ent_coef, self.rate_share = Optimiser(network, config, bf16), config.ent_coef, 1.0
        self.teacher, self._loss_weights = teacher, profile_of(game.name).loss_weights(config)

    def set_progress(self, progress: float) -> None:
        """Move the schedules to a share of the budget spent."""
        self.ent_coef = self.config.ent_coef + progress * (self.config.final_ent_coef - self.config.ent_coef)
        self.rate_share = rate_share(self.config, progress)

    def predict(self, observations: Array, masks: Array, privileged: Array | None, recall: Recall | None) -> Prediction:
        return run_network(self.network, observations, masks, self.bf16, privileged, recall)

    def update(self, rollout: Rollout, rng: np.random.Generator) -> dict[str, float]:
        """Learn from the kept decisions of the rollout, and return the mean of each term of the loss."""
        config, advantages, figures = self.config, rollout.advantages.ravel(), defaultdict(list)
        rows, weights = (sample_by_priority if config.keep_by_lot else take_largest)(advantages, config.keep, rng)
        mean = np.average(advantages[rows], weights=weights)
        spread = np.average((advantages[rows] - mean) ** 2, weights=weights) ** 0.5
        advantages[rows] = (advantages[rows] - mean) / (spread + 1e-8)
        batches = -(-len(rows) // config.batch_size)
        parameters = list(self.network.parameters())
        for _ in range(config.n_epochs):
            for batch, recall in minibatches(rollout, rows, batches, rng):
                loss, terms = self._loss(rollout.take(rows[batch]), weights[batch], recall)
                loss.backward()  # type: ignore[no-untyped-call]
                self.ranks.average_gradients(parameters)
                terms["grad_norm"] = nn.utils.clip_grad_norm_(parameters, config.max_grad_norm)
                _check_finite(terms["grad_norm"].item(), "the loss or its gradient")
                self.optimiser.step(self.rate_share)
                for name, value in terms.items():
                    figures[name].append(value.item())
        _check_finite(sum(parameter.detach().sum().item() for parameter in parameters), "a weight")
        self._check_outputs(rollout.take(rows[:_CHECKED]))
        scheduled = {"learning_rate": config.learning_rate * self.rate_share, "ent_coef": self.ent_coef}
        return scheduled | {name: float(np.mean(values)) for name, values in figures.items()}

    @torch.no_grad()
    def _check_outputs(self, batch: Rollout) -> None:
        """Finite weights can still overflow, and after a run's last update nothing else would show it."""
        self.network.eval()
        policy, values, _ = self.predict(batch.observations, batch.masks, None, Recall(batch.memories))
        _check_finite(policy.log_probs().exp().sum().item() + values.sum().item(), "the network's output")

    def _loss(self, batch: Rollout, weights: Array, recall: Recall | None) -> tuple[Tensor, dict[str, Tensor]]:
        policy, values, own_losses = self.predict(batch.observations, batch.masks, batch.privileged, recall)
        old_log_probs, advantages, returns, shares = (
            torch.from_numpy(array).to(values.device)
            for array in (batch.log_probs, batch.advantages, batch.returns, weights / len(weights))
        )
        log_probs = policy.log_probs()
        log_ratio = log_probs[policy.entries(batch.actions)] - old_log_probs
        ratio, clip = log_ratio.exp(), self.config.clip_range

        policy_loss = -torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip)) @ shares
        value_loss = (values - returns).square() @ shares
        entropies = -log_probs.exp() * log_probs * shares[policy.rows]  # sums to the mean entropy
        secret = policy.among(self.game.secret_actions)
        bonus = np.where(secret, self.config.set_up_ent_coef, self.ent_coef).astype(np.float32)
        loss = policy_loss + self.config.vf_coef * value_loss - entropies @ torch.from_numpy(bonus).to(values.device)

        terms = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropies.sum()}
        distilled = self.teacher.losses(batch.observations, policy, values) if self.teacher else {}
        for name, own_loss in {**own_losses, **distilled}.items():
            loss, terms[name] = loss + self._loss_weights[name] * own_loss, own_loss
        terms["approx_kl"] = (ratio - 1 - log_ratio).mean()
        terms["clip_fraction"] = ((ratio - 1).abs() > clip).float().mean()
        return loss, terms


def _check_finite(value: float, what: str) -> None:
    if not np.isfinite(value):
        raise FloatingPointError(f"{what} is not finite")
