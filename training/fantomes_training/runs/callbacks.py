"""Stable-Baselines3's callbacks on our loop. A run without callbacks uses nothing of SB3."""

import time
from collections import deque
from numbers import Real
from typing import Any, cast

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback, ProgressBarCallback
from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat
from stable_baselines3.common.utils import FloatSchedule

from fantomes.errors import FantomesError, brief
from fantomes.layout import Array
from fantomes.sb3 import VersusVecEnv
from fantomes.versus import BOTH
from fantomes_training.agents.sb3_policy import NetworkPolicy
from fantomes_training.config import PPOConfig
from fantomes_training.networks.arrays import to_numpy
from fantomes_training.ppo.loop import PPO, Hooks
from fantomes_training.runs.metrics import MetricsWriter, Row
from fantomes_training.runs.request import Request

# The model's attributes: those that are keys of `PPOConfig`, those that have a schedule, and those that cannot change.
_SETTINGS = ("batch_size", "n_epochs", "gamma", "gae_lambda", "vf_coef", "max_grad_norm", "clip_range")
_SCHEDULED = ("ent_coef", "learning_rate", "lr_schedule")
_FIXED = ("n_steps", "n_envs", "target_kl", "clip_range_vf", "normalize_advantage")


class Callbacks(Hooks):
    """Calls a user's callbacks as SB3's `learn` would.

    Their `model` is a MaskablePPO that shares the learner's network and mirrors its counters, and never trains.
    A setting that a callback changes on the model holds for the learner from then on, in place of any schedule.
    """

    def __init__(self, request: Request, ppo: PPO, progress: float, metrics: MetricsWriter | None) -> None:
        self.want_to_stop = False
        self._ppo = ppo
        self._config = request.config
        self._callbacks = CallbackList([_as_callback(callback) for callback in request.callbacks])
        self._model = model = _mirror(ppo, request)
        formats = [_MetricsFormat(metrics), _TensorBoardFormat(metrics)] if metrics else []
        model.set_logger(Logger(str(request.path) if metrics else None, formats))
        self._shown = {name: getattr(model, name) for name in (*_SETTINGS, *_SCHEDULED, *_FIXED)}
        self._changed: dict[str, Any] = {}  # by a callback: a number, or a schedule
        self._infos: list[dict[str, Any]] = []
        self._locals: Row = {
            "self": model,
            "env": model.env,
            "callback": self._callbacks,
            "rollout_buffer": ppo.rollout,
            "n_rollout_steps": model.n_steps,
            "iteration": 0,
            "log_interval": 1,
            "reset_num_timesteps": not ppo.steps,
            "use_masking": True,
        }
        self._set_progress(progress)
        ppo.hooks = self
        ppo.keeps_bf16_weights = False
        self._callbacks.init_callback(model)
        self._callbacks.on_training_start(self._locals, {})

    def log(self, figures: Row, progress: float) -> None:
        """Write an update's row. As in SB3, its `train/` figures can be read from the logger in the next rollout."""
        model = self._model
        model._n_updates = self._ppo.epochs
        self._locals["iteration"] += 1
        self._set_progress(progress)
        if self._config.minutes:
            self._resize_progress_bars(self._callbacks)
        for name, value in figures.items():
            model.logger.record(name, value)
        model.logger.dump(self._ppo.steps)
        for name, value in figures.items():
            if name.startswith("train/"):
                model.logger.record(name, value, exclude=("csv", "tensorboard"))

    def end(self) -> None:
        self._callbacks.on_training_end()

    def before_rollout(self) -> None:
        self._apply(self._changed_settings())
        self._callbacks.on_rollout_start()

    def before_restart(self, finished: Array) -> None:
        """An episode's return is the learner's true result; in self-play, that of the first side."""
        winners = self._ppo.versus.states.winner
        sides = self._ppo.versus.sides % BOTH
        returns = np.where(winners < 0, 0.0, np.where(winners == sides, 1.0, -1.0))
        self._infos = cast(VersusVecEnv, self._model.env).infos_of_step(returns, finished)

    def after_step(self, step: int, rewards: Array, dones: Array) -> None:
        """A request to stop is noted, but the rollout is always finished."""
        model, rollout = self._model, self._ppo.rollout
        fields = (rollout.observations, rollout.masks, rollout.actions, rollout.values, rollout.log_probs)
        observations, masks, actions, values, log_probs = (to_numpy(field[step]).copy() for field in fields)
        last_obs = {"observation": observations, "action_mask": masks}
        new_obs = self._ppo.versus.observe()
        model.num_timesteps = self._ppo.steps
        model._last_obs = last_obs
        variables = {
            "n_steps": step,
            "observations": observations,
            "obs_tensor": {name: torch.from_numpy(array) for name, array in last_obs.items()},
            "action_masks": masks != 0,
            "actions": actions,
            "values": torch.from_numpy(values[:, None]),
            "log_probs": torch.from_numpy(log_probs),
            "new_obs": new_obs,
            "rewards": rewards,
            "dones": dones,
            "infos": self._infos,
        }
        self._callbacks.update_locals(variables)
        self.want_to_stop |= not self._callbacks.on_step()
        model._update_info_buffer(self._infos, dones)
        model._last_obs = new_obs
        model._last_episode_starts = dones
        self._apply(self._changed_settings())

    def after_rollout(self) -> None:
        """All ranks update with rank 0's settings. Otherwise their weights, or their numbers of steps, would differ."""
        self._callbacks.on_rollout_end()
        settings = self._changed_settings()
        learner = self._ppo.learner
        if learner.ranks.count > 1:
            self._apply(settings)
            in_force = learner.config.model_dump(include=set(_SETTINGS)), learner.ent_coef, learner.rate_share
            settings, learner.ent_coef, learner.rate_share = learner.ranks.from_leader(lambda: in_force)
        self._apply(settings)

    def _set_progress(self, progress: float) -> None:
        """SB3 always has a total in steps. For a budget in minutes, it is estimated from the speed so far."""
        ppo = self._ppo
        total = self._config.total_steps or 0
        if self._config.minutes:
            one_rollout = ppo.rollout.ids.size * ppo.learner.ranks.count
            total = round(ppo.steps / progress) if progress else total or one_rollout
        self._model._current_progress_remaining = 1 - progress
        self._model._total_timesteps = self._locals["total_timesteps"] = total

    def _resize_progress_bars(self, callback: BaseCallback) -> None:
        """SB3's bar reads the total only once."""
        if isinstance(callback, CallbackList):
            for member in callback.callbacks:
                self._resize_progress_bars(member)
        elif isinstance(callback, ProgressBarCallback):
            bar = callback.pbar
            bar.total = self._model._total_timesteps - self._model._num_timesteps_at_start
            bar.n = self._ppo.steps - self._model._num_timesteps_at_start
            bar._prog.update(bar._task_id, total=bar.total)  # tqdm's own `reset` raises on a rich bar

    def _changed_settings(self) -> dict[str, Any]:
        """The present value of each setting that a callback has ever changed."""
        for name, shown in self._shown.items():
            value = getattr(self._model, name)
            if value is shown:
                continue
            if name in _FIXED:
                raise FantomesError(f"a callback set model.{name}, which this trainer cannot change during a run")
            self._shown[name] = value
            self._changed["learning_rate" if name == "lr_schedule" else name] = value
        remaining = self._model._current_progress_remaining
        return {name: value(remaining) if callable(value) else value for name, value in self._changed.items()}

    def _apply(self, settings: dict[str, Any]) -> None:
        learner = self._ppo.learner
        if "ent_coef" in settings:
            learner.ent_coef = float(settings["ent_coef"])
        if "learning_rate" in settings:  # Muon's rate follows Adam's
            learner.rate_share = float(settings["learning_rate"]) / learner.config.learning_rate
        keys = {name: value for name, value in settings.items() if name in _SETTINGS}
        if keys:
            learner.config = PPOConfig.parse(learner.config.model_dump() | keys, "a callback's model")
        if "ent_coef" not in self._changed:  # the model shows our schedule
            self._model.ent_coef = self._shown["ent_coef"] = learner.ent_coef


def _as_callback(callback: Any) -> BaseCallback:
    if isinstance(callback, BaseCallback):
        return callback
    if isinstance(callback, type) or not callable(callback):
        raise FantomesError(f"a callback is a BaseCallback object or a function, not {brief(callback)}")
    return ConvertCallback(callback)


def _mirror(ppo: PPO, request: Request) -> MaskablePPO:
    """A MaskablePPO around the learner's network, in the state that `learn` would have given it."""
    learner = ppo.learner
    env = VersusVecEnv(ppo.versus)
    own_network = request.code.network
    policy_kwargs: Any = {
        "config": request.config.model_dump(mode="json"),
        "factory": own_network.factory if own_network else None,
    }
    settings = learner.config.model_dump(include={*_SETTINGS, *_SCHEDULED, "n_steps"})
    model = MaskablePPO(
        NetworkPolicy, env, policy_kwargs=policy_kwargs, device=learner.device, _init_setup_model=False, **settings
    )
    model._setup_lr_schedule()
    policy = NetworkPolicy(
        env.observation_space, env.action_space, model.lr_schedule, network=learner.network, **policy_kwargs
    )
    policy.bf16 = learner.bf16
    model.policy = policy
    model.clip_range = FloatSchedule(model.clip_range)
    model.ep_info_buffer = deque(maxlen=model._stats_window_size)
    model.ep_success_buffer = deque(maxlen=model._stats_window_size)
    model.rollout_buffer = cast(Any, ppo.rollout)
    model.start_time = time.time_ns()
    model.num_timesteps = model._num_timesteps_at_start = ppo.steps
    model._n_updates = ppo.epochs
    model._last_obs = ppo.versus.observe()
    return model


class _MetricsFormat(KVWriter):
    """Sends what SB3's logger dumps to the run's metrics."""

    def __init__(self, metrics: MetricsWriter) -> None:
        self._metrics = metrics

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        row = {}
        for name, value in key_values.items():
            if name != "steps" and "csv" not in (key_excluded.get(name) or ()):
                row[name] = np.asarray(value).item() if isinstance(value, Real | np.generic) else str(value)
        self._metrics.append(step, row)


class _TensorBoardFormat(TensorBoardOutputFormat):
    """SB3's own format, on the run's writer."""

    def __init__(self, metrics: MetricsWriter) -> None:
        self.writer = metrics.tensorboard
        self._is_closed = False
