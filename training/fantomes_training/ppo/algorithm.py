"""PPO for games of two sides: MaskablePPO with its rollout and its update replaced."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import explained_variance
from torch import Tensor, nn

from fantomes.adapters.sb3 import VersusVecEnv
from fantomes.layout import Array
from fantomes.versus import Versus
from fantomes_training.config import PPOConfig
from fantomes_training.errors import TrainingError
from fantomes_training.ppo.optimiser import Optimiser
from fantomes_training.ppo.policy import NetworkPolicy
from fantomes_training.ppo.pool import Pool
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.returns import advantages_per_side
from fantomes_training.ppo.rewards import Payer


@dataclass
class Rollout:
    """Each field is (steps, games, ...)."""

    observations: Array
    full_observations: Array | None
    masks: Array
    actions: Array
    log_probs: Array
    advantages: Array
    returns: Array

    def take(self, rows: Array) -> "Rollout":
        """The decisions at `rows`, counted over steps and games."""
        fields: Any = (f if f is None else f.reshape(-1, *f.shape[2:]).take(rows, axis=0) for f in vars(self).values())
        return Rollout(*fields)


class SelfPlayPPO(MaskablePPO):
    policy: NetworkPolicy

    def __init__(
        self, network: nn.Module, versus: Versus, config: PPOConfig, payer: Payer, ranks: Ranks, bf16: bool
    ) -> None:
        shared = ("learning_rate", "n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "ent_coef", "vf_coef")
        device, env = next(network.parameters()).device, VersusVecEnv(versus)
        settings = {name: getattr(config, name) for name in (*shared, "max_grad_norm")}
        super().__init__(NetworkPolicy, env, device=device, _init_setup_model=False, **settings)
        self.config, self.versus, self.payer, self.ranks = config, versus, payer, ranks
        self.policy = NetworkPolicy(self.observation_space, self.action_space, network, bf16)
        self.optimiser = Optimiser(network, config, bf16)
        game, shape = versus.game, (self.n_steps, self.n_envs)
        observations = np.zeros((*shape, game.layout.size), np.int8)
        full = np.zeros_like(observations) if getattr(network, "reads_full_observations", False) else None
        masks, actions = np.zeros((*shape, game.num_actions), np.int8), np.zeros(shape, np.int64)
        self.rollout = Rollout(observations, full, masks, actions, *np.zeros((3, *shape), np.float32))

    def set_progress(self, progress: float) -> None:
        """Move the schedules to a share of the budget spent."""
        self._current_progress_remaining = 1 - progress
        self.ent_coef = self.config.ent_coef + progress * (self.config.final_ent_coef - self.config.ent_coef)
        self.logger.record("train/learning_rate", self.optimiser.schedule(progress))
        self.logger.record("train/ent_coef", self.ent_coef)

    @torch.no_grad()
    def collect_rollouts(self, env: Any, callback: BaseCallback, *_: Any, **__: Any) -> bool:
        """Fill `rollout`. A callback's request to stop is returned, but the rollout is always finished."""
        versus, game, rollout, go_on = self.versus, self.versus.game, self.rollout, True
        if isinstance(versus.opponent, Pool):
            versus.opponent.prepare_rollout(self.policy.network, self.num_timesteps, versus.rng)
        self.policy.set_training_mode(False)
        callback.on_rollout_start()
        values, sides = (np.zeros((self.n_steps + 1, self.n_envs), kind) for kind in (np.float32, np.int64))
        payments, endings = (
            np.zeros((self.n_steps, self.n_envs, 2), np.float32),
            np.zeros(rollout.actions.shape, np.int8),
        )
        for step in range(self.n_steps + 1):
            states = versus.states
            observations, masks = game.observe(states), versus.action_masks()
            full = None if rollout.full_observations is None else game.observe(states, reveal=True)
            choices, estimates = self.policy.assess(observations, masks, full)[:2]
            values[step], sides[step] = estimates.cpu().numpy(), game.sides[states.player]
            if step == self.n_steps:
                break
            chosen = choices.sample(versus.rng)
            actions = rollout.actions[step] = choices.actions[chosen]
            rollout.log_probs[step] = choices.log_probs().cpu().numpy()[chosen]
            rollout.observations[step], rollout.masks[step] = observations, masks
            if rollout.full_observations is not None:
                rollout.full_observations[step] = full

            versus.play(actions)
            rewards = payments[step] = self.payer.pay(states.player, observations, actions, versus.states)
            endings[step] = versus.states.ending
            dones = endings[step] != 0
            versus.restart(np.flatnonzero(dones))
            self.num_timesteps += self.n_envs * self.ranks.count
            callback.update_locals(
                {"observations": observations, "actions": actions, "rewards": rewards, "dones": dones}
            )
            go_on &= callback.on_step() is not False

        rollout.advantages = advantages_per_side(values, sides, payments, endings != 0, self.gamma, self.gae_lambda)
        rollout.returns = rollout.advantages + values[:-1]
        self.logger.record("train/explained_variance", explained_variance(values[:-1].ravel(), rollout.returns.ravel()))
        self._record_endings(endings)
        callback.on_rollout_end()
        return go_on

    def _record_endings(self, endings: Array) -> None:
        names = self.versus.game.endings
        counts = np.bincount(endings.ravel(), minlength=len(names))[1:]
        if counts.any():
            self.logger.record("games/finished", int(counts.sum()))
            for name, count in zip(names[1:], counts, strict=True):
                self.logger.record(f"games/{name}", float(count / counts.sum()))

    def train(self) -> None:
        self.policy.set_training_mode(True)
        advantages, figures = self.rollout.advantages.ravel(), defaultdict(list)
        dropped = len(advantages) - max(1, round(len(advantages) * self.config.keep))
        rows = np.argpartition(abs(advantages), dropped)[dropped:] if dropped else np.arange(len(advantages))
        advantages[:] = (advantages - advantages[rows].mean()) / (advantages[rows].std() + 1e-8)
        parameters = list(self.policy.parameters())
        for _ in range(self.n_epochs):
            for batch in np.array_split(self.versus.rng.permutation(rows), -(-len(rows) // self.config.batch_size)):
                loss, terms = self._loss(self.rollout.take(batch))
                loss.backward()  # type: ignore[no-untyped-call]
                self.ranks.average_gradients(parameters)
                terms["grad_norm"] = nn.utils.clip_grad_norm_(parameters, self.max_grad_norm, foreach=True)
                self._check_finite(terms["grad_norm"].item(), "the loss or its gradient")
                self.optimiser.step()
                for name, value in terms.items():
                    figures[name].append(value.item())
            self._n_updates += 1
        self._check_finite(sum(parameter.detach().sum().item() for parameter in parameters), "a weight")
        for name, values in figures.items():
            self.logger.record(f"train/{name}", float(np.mean(values)))

    def _loss(self, batch: Rollout) -> tuple[Tensor, dict[str, Tensor]]:
        old_log_probs, advantages, returns = (
            torch.from_numpy(array).to(self.device) for array in (batch.log_probs, batch.advantages, batch.returns)
        )
        choices, values, belief_loss = self.policy.assess(batch.observations, batch.masks, batch.full_observations)
        log_probs = choices.log_probs()
        log_ratio = log_probs[choices.entries(batch.actions)] - old_log_probs
        ratio, clip = log_ratio.exp(), self.config.clip_range

        policy_loss = -torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip)).mean()
        value_loss = nn.functional.mse_loss(values, returns)
        surprise = -log_probs.exp() * log_probs / len(returns)  # sums to the mean entropy
        secret = choices.among(self.versus.game.secret_actions)
        bonus = np.where(secret, np.float32(self.config.set_up_ent_coef), self.ent_coef)
        loss = policy_loss + self.vf_coef * value_loss - surprise @ torch.from_numpy(bonus).to(self.device)

        terms = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": surprise.sum()}
        if belief_loss is not None:
            loss = loss + self.config.belief_coef * belief_loss
            terms["belief_loss"] = belief_loss
        terms["approx_kl"] = (ratio - 1 - log_ratio).mean()
        terms["clip_fraction"] = ((ratio - 1).abs() > clip).float().mean()
        return loss, terms

    def _check_finite(self, value: float, what: str) -> None:
        if not np.isfinite(value):
            raise TrainingError(
                f"{what} is not finite at step {self.num_timesteps:,}; the last checkpoint is intact. "
                "Check any custom reward or network, or start from it with init_from and lower learning rates"
            )
