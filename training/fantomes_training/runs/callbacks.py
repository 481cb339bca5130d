"""Stable-Baselines3's callbacks and logger on our loop. This is all that training takes from SB3."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.logger import Logger

from fantomes.layout import Array
from fantomes.sb3 import VersusVecEnv
from fantomes_training.agents.sb3_policy import NetworkPolicy
from fantomes_training.config import Config
from fantomes_training.games.profile import Figures
from fantomes_training.ppo.loop import PPO, Hooks
from fantomes_training.runs.origin import Given

_SHOWN = {"learning_rate", "n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "vf_coef", "max_grad_norm"}


class Callbacks(Hooks):
    """Their `model` is a MaskablePPO that shares the learner's network and mirrors its counters, and never trains."""

    def __init__(
        self, callbacks: Sequence[BaseCallback], ppo: PPO, logger: Logger, config: Config, given: Given
    ) -> None:
        learner, env = ppo.learner, VersusVecEnv(ppo.versus)
        device, settings = next(learner.network.parameters()).device, learner.config.model_dump(include=_SHOWN)
        arguments: dict[str, Any] = {"config": config.model_dump(mode="json"), "factory": given.network}
        self._model = model = MaskablePPO(
            NetworkPolicy, env, policy_kwargs=arguments, device=device, _init_setup_model=False, **settings
        )
        model._setup_lr_schedule()
        policy = NetworkPolicy(
            env.observation_space, env.action_space, model.lr_schedule, network=learner.network, **arguments
        )
        model.policy, policy.bf16 = policy, learner.bf16
        model.ep_info_buffer, model.ep_success_buffer = deque(), deque()
        self._model.set_logger(logger)
        self._ppo, self._all, self.logger, self.want_to_stop = ppo, CallbackList(list(callbacks)), logger, False

    def start(self, total_steps: int | None) -> None:
        self.mirror(0)
        self._model.start_time, self._model._num_timesteps_at_start = time.time_ns(), self._ppo.steps
        self._model._total_timesteps = total_steps or 0
        self._all.init_callback(self._model)
        self._all.on_training_start({"total_timesteps": total_steps}, {})

    def mirror(self, progress: float) -> None:
        self._model.num_timesteps, self._model._n_updates = self._ppo.steps, self._ppo.epochs
        self._model._current_progress_remaining = 1 - progress

    def record(self, figures: Figures) -> None:
        for name, value in figures.items():
            self.logger.record(name, value)

    def before_rollout(self) -> None:
        self._model.ent_coef = self._ppo.learner.ent_coef
        self._all.on_rollout_start()

    def after_step(self, steps: int, played: dict[str, Array]) -> None:
        """A request to stop is noted, but the rollout is always finished."""
        self._model.num_timesteps = steps
        self._all.update_locals(played)
        self.want_to_stop |= not self._all.on_step()

    def after_rollout(self) -> None:
        self._all.on_rollout_end()

    def end(self) -> None:
        self._all.on_training_end()
