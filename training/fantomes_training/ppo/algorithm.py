"""PPO for games of two sides: MaskablePPO with its rollout and its update replaced."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import explained_variance

from fantomes.adapters.sb3 import VersusVecEnv
from fantomes.layout import Array
from fantomes.versus import Versus
from fantomes_training.errors import TrainingError
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.policy import NetworkPolicy
from fantomes_training.ppo.pool import Pool
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.returns import advantages_per_side
from fantomes_training.ppo.rewards import Payer
from fantomes_training.ppo.rollout import Rollout


class SelfPlayPPO(MaskablePPO):
    policy: NetworkPolicy

    def __init__(self, learner: Learner, versus: Versus, payer: Payer, ranks: Ranks) -> None:
        shared = ("learning_rate", "n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "ent_coef", "vf_coef")
        network, game = learner.network, versus.game
        device, env = next(network.parameters()).device, VersusVecEnv(versus)
        settings = {name: getattr(learner.config, name) for name in (*shared, "max_grad_norm")}
        super().__init__(NetworkPolicy, env, device=device, _init_setup_model=False, **settings)
        self.learner, self.versus, self.payer, self.ranks = learner, versus, payer, ranks
        self.rivals = versus.opponent.rivals if isinstance(versus.opponent, Pool) else ()
        self.results: list[tuple[Array, Array]] = []  # of this rollout: games' numbers, and what they paid the opponent
        self.policy = NetworkPolicy(self.observation_space, self.action_space, network, learner.bf16)
        shape = (self.n_steps, self.n_envs)
        observations, masks = (np.zeros((*shape, size), np.int8) for size in (game.layout.size, game.num_actions))
        full = np.zeros_like(observations) if getattr(network, "reads_full_observations", False) else None
        self.rollout = Rollout(observations, full, masks, np.zeros(shape, np.int64), *np.zeros((3, *shape), np.float32))

    def set_progress(self, progress: float) -> None:
        """Move the schedules to a share of the budget spent."""
        self._current_progress_remaining = 1 - progress
        self.logger.record("train/learning_rate", self.learner.set_progress(progress))
        self.ent_coef = self.learner.ent_coef
        self.logger.record("train/ent_coef", self.ent_coef)

    @torch.no_grad()
    def collect_rollouts(self, env: Any, callback: BaseCallback, *_: Any, **__: Any) -> bool:
        """Fill `rollout`. A callback's request to stop is returned, but the rollout is always finished."""
        versus, game, rollout, go_on = self.versus, self.versus.game, self.rollout, True
        if isinstance(versus.opponent, Pool):
            versus.opponent.prepare_rollout(self.policy.network, self.num_timesteps, versus.rng)
        self.results.clear()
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
            choices, estimates, _belief_loss = self.learner.assess(observations, masks, full)
            sides[step], values[step] = game.sides[states.player], estimates.cpu().numpy()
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
            self.results.append((versus.numbers[dones], -versus.rewards()[dones]))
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
        try:
            figures = self.learner.update(self.rollout, self.versus.rng)
            finished, rewards = map(np.concatenate, zip(*self.results, strict=True))
            for number, rival in enumerate(self.rivals):
                if (score := rival.learn(finished, rewards, self.versus.rng)) is not None:
                    self.logger.record(f"rivals/score_{number}", score)
        except FloatingPointError as error:
            raise TrainingError(
                f"{error} at step {self.num_timesteps:,}; the last checkpoint is intact. "
                "Check any custom reward or network, or start from it with init_from and lower learning rates"
            ) from None
        self._n_updates += self.n_epochs
        for name, value in figures.items():
            self.logger.record(f"train/{name}", value)
