"""`train`: from what a user gives to one run, or to a run of stages."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from fantomes.agents import Agent
from fantomes.batch import check_count
from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes_training.agents.checkpoint import CONFIG, MANIFEST, saved_checkpoints
from fantomes_training.agents.own_networks import Networks, offering
from fantomes_training.config import Config, ConfigSource, config_path, load_config, stage_configs
from fantomes_training.config.idle import warn_of_idle_keys
from fantomes_training.config.reading import read_keys
from fantomes_training.ppo.rewards import Reward
from fantomes_training.runs.folder import LOCK, RunFolder
from fantomes_training.runs.metrics import METRICS
from fantomes_training.runs.origin import Given
from fantomes_training.runs.run import run_config
from fantomes_training.runs.stages import check_stages, run_stages


def train(
    config: ConfigSource,
    out: str | PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    network: Networks = None,
    reward: Reward | None = None,
    callbacks: Sequence[BaseCallback] = (),
    opponent: Agent | None = None,
    progress: bool = True,
    stage: int | None = None,
) -> Path:
    """Train by PPO and return the run folder.

    `config` is a shipped name, a YAML file or a mapping, and `overrides` has dotted keys. An `opponent` object takes
    the place of the config's opponent, in training and in evaluation. Ctrl-C and SIGTERM save the run, then raise
    `KeyboardInterrupt`. `stage` starts a config's `stages` at that one, from the weights of `init_from`.

    `network` is a class or function, its `module:attribute`, or a list of these. The first is trained, and may be
    "builtin". All serve to load the checkpoints that the config names.
    """
    if isinstance(callbacks, BaseCallback):
        callbacks = [callbacks]
    settings = load_config(config, overrides)
    stages, path = stage_configs(settings), user_path(out) if out is not None else _default_folder(config, settings)
    if stage is not None and check_count("stage", stage) > len(stages):
        raise FantomesError(f"there is no stage {stage}: this config has {len(stages) or 'no'} stages")
    with offering(network) as own:
        given = Given(own.factory, reward, opponent, network_name=own.name) if own else Given(None, reward, opponent)
        warn_of_idle_keys(stages or [settings], read_keys(config, overrides)[1], given.present())
        run = partial(run_config, given=given, callbacks=callbacks, progress=progress)
        if stages:
            check_stages(stages, path, given)
            run_stages(RunFolder(path, settings), run, stage, resume, progress)
        else:
            run(settings, path, resume=resume)
    return path


def _default_folder(source: ConfigSource, config: Config) -> Path:
    """A run's own config stands for the run. A user's may be named `config.yaml` too."""
    if isinstance(source, Config | Mapping):
        return Path("runs", config.game)
    path = config_path(source)
    is_run = any((path.parent / name).exists() for name in (METRICS, LOCK, f"latest/{MANIFEST}"))
    is_run = is_run or bool(saved_checkpoints(path.parent))
    return path.parent if path.name == CONFIG and is_run else Path("runs", path.stem)
