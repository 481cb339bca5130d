"""Stable-Baselines3's callbacks on our loop. A run without callbacks uses nothing of SB3."""

import time
from collections import deque
from numbers import Real
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat
from stable_baselines3.common.utils import FloatSchedule

from fantomes.errors import FantomesError, brief
from fantomes.layout import Array
from fantomes.sb3 import VersusVecEnv
from fantomes.versus import BOTH
from fantomes_training.agents.sb3_policy import NetworkPolicy
from fantomes_training.config import Config, PPOConfig
from fantomes_training.networks.arrays import to_numpy
from fantomes_training.ppo.loop import PPO
from fantomes_training.runs.metrics import MetricsWriter, Row
from fantomes_training.runs.origin import Given

_SETTINGS = ("batch_size", "n_epochs", "gamma", "gae_lambda", "vf_coef", "max_grad_norm", "clip_range")
_SCHEDULED = ("ent_coef", "learning_rate", "lr_schedule")
_FIXED = ("n_steps", "n_envs", "target_kl", "clip_range_vf", "normalize_advantage")


class Callbacks:
    """Their `model` is a MaskablePPO that shares the learner's network and mirrors its counters, and never trains.

    A setting that a callback changes on the model holds for the learner from then on, in place of any schedule.
    """

    def __init__(
        self, callbacks: list[Any], ppo: PPO, config: Config, given: Given, run: Path, metrics: MetricsWriter | None
    ) -> None:
        self._ppo, self._config, self.want_to_stop = ppo, config, False
        self._all = CallbackList([_as_callback(each) for each in callbacks])
        model = self._model = _mirror(ppo, config, given)
        model.set_logger(Logger(str(run), [_Record(metrics), _TensorBoard(metrics)]) if metrics else Logger(None, []))
        self._shown = {name: getattr(model, name) for name in (*_SETTINGS, *_SCHEDULED, *_FIXED)}
        self._changed: dict[str, Any] = {}
        self._infos: list[dict[str, Any]] = []
        self._locals: Row = {"self": model, "env": model.env, "callback": self._all, "rollout_buffer": ppo.rollout}
        self._locals |= {"total_timesteps": config.total_steps, "n_rollout_steps": model.n_steps, "iteration": 0}
        self._locals |= {"log_interval": 1, "reset_num_timesteps": not ppo.steps, "use_masking": True}
        self._all.init_callback(model)
        self._all.on_training_start(self._locals, {})

    def log(self, figures: Row, progress: float) -> None:
        """An update's row. As in SB3, its `train/` figures can be read from the logger during the next rollout."""
        model = self._model
        model._n_updates, model._current_progress_remaining = self._ppo.epochs, 1 - progress
        self._locals["iteration"] += 1
        for name, value in figures.items():
            model.logger.record(name, value)
        model.logger.dump(self._ppo.steps)
        for name in (name for name in figures if name.startswith("train/")):
            model.logger.record(name, figures[name], exclude=("csv", "tensorboard"))

    def end(self) -> None:
        self._all.on_training_end()

    def before_rollout(self) -> None:
        self._exchange_settings()
        self._all.on_rollout_start()

    def before_restart(self, finished: Array) -> None:
        """An episode's return is the learner's true result; in self-play, that of the first side."""
        winners, sides = self._ppo.versus.states.winner, self._ppo.versus.sides % BOTH
        returns = np.where(winners < 0, 0.0, np.where(winners == sides, 1.0, -1.0))
        self._infos = cast(VersusVecEnv, self._model.env).infos_of_step(returns, finished)

    def after_step(self, step: int, rewards: Array, dones: Array) -> None:
        """A request to stop is noted, but the rollout is always finished."""
        model, rollout, seen = self._model, self._ppo.rollout, self._ppo.versus.observe()
        fields = (rollout.observations, rollout.masks, rollout.actions, rollout.values, rollout.log_probs)
        observations, masks, actions, values, log_probs = (to_numpy(field[step]).copy() for field in fields)
        model.num_timesteps, model._last_obs = self._ppo.steps, {"observation": observations, "action_mask": masks}
        played = {"n_steps": step, "observations": observations, "action_masks": masks != 0, "new_obs": seen}
        played |= {"actions": actions, "rewards": rewards, "dones": dones, "infos": self._infos}
        played |= {"values": torch.from_numpy(values[:, None]), "log_probs": torch.from_numpy(log_probs)}
        self._all.update_locals(played | {"obs_tensor": {k: torch.from_numpy(v) for k, v in model._last_obs.items()}})
        self.want_to_stop |= not self._all.on_step()
        model._update_info_buffer(self._infos, dones)
        model._last_obs, model._last_episode_starts = seen, dones
        self._exchange_settings()

    def after_rollout(self) -> None:
        self._all.on_rollout_end()
        self._exchange_settings()

    def _exchange_settings(self) -> None:
        model, learner = self._model, self._ppo.learner
        for name, shown in self._shown.items():
            if (value := getattr(model, name)) is not shown:
                if name in _FIXED:
                    raise FantomesError(f"a callback set model.{name}, which this trainer cannot change during a run")
                self._shown[name] = self._changed[name.replace("lr_schedule", "learning_rate")] = value
        now = {k: v(model._current_progress_remaining) if callable(v) else v for k, v in self._changed.items()}
        learner.ent_coef = float(now.pop("ent_coef", learner.ent_coef))
        if "learning_rate" in now:  # Muon's rate follows Adam's
            learner.rate_share = float(now.pop("learning_rate")) / learner.config.learning_rate
        if now:
            learner.config = PPOConfig.parse(learner.config.model_dump() | now, "a callback's model")
        if "ent_coef" not in self._changed:
            model.ent_coef = self._shown["ent_coef"] = learner.ent_coef


def _as_callback(callback: Any) -> BaseCallback:
    if not isinstance(callback, BaseCallback) and (isinstance(callback, type) or not callable(callback)):
        raise FantomesError(f"a callback is a BaseCallback object or a function, not {brief(callback)}")
    return callback if isinstance(callback, BaseCallback) else ConvertCallback(callback)


def _mirror(ppo: PPO, config: Config, given: Given) -> MaskablePPO:
    learner, env = ppo.learner, VersusVecEnv(ppo.versus)
    arguments: Any = {"config": config.model_dump(mode="json"), "factory": given.network and given.network.factory}
    settings = learner.config.model_dump(include={*_SETTINGS, *_SCHEDULED, "n_steps"})
    device = next(learner.network.parameters()).device
    model = MaskablePPO(NetworkPolicy, env, policy_kwargs=arguments, device=device, _init_setup_model=False, **settings)
    model._setup_lr_schedule()
    policy = NetworkPolicy(
        env.observation_space, env.action_space, model.lr_schedule, network=learner.network, **arguments
    )
    model.policy, policy.bf16, model.clip_range = policy, learner.bf16, FloatSchedule(model.clip_range)
    model.ep_info_buffer, model.ep_success_buffer = (deque(maxlen=model._stats_window_size) for _ in range(2))
    model.rollout_buffer, model._last_obs = cast(Any, ppo.rollout), ppo.versus.observe()
    model.start_time, model._total_timesteps, model._n_updates = time.time_ns(), config.total_steps or 0, ppo.epochs
    model.num_timesteps = model._num_timesteps_at_start = ppo.steps
    model._current_progress_remaining = 1 - config.spent(ppo.steps, 0)
    return model


class _Record(KVWriter):
    def __init__(self, metrics: MetricsWriter) -> None:
        self._metrics = metrics

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        kept = {name: value for name, value in key_values.items() if "csv" not in (key_excluded.get(name) or ())}
        plain = {name: np.asarray(v).item() if isinstance(v, Real | np.generic) else str(v) for name, v in kept.items()}
        self._metrics.append(step, {name: value for name, value in plain.items() if name != "steps"})


class _TensorBoard(TensorBoardOutputFormat):
    def __init__(self, metrics: MetricsWriter) -> None:
        self.writer, self._is_closed = metrics.tensorboard, False
