"""`train`: read the arguments, start the ranks, and train the run or each of its stages.

Read on in `opening.py`, which opens a run, and `trainer.py`, which has the loop and saves.
"""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from fantomes.documents import user_path
from fantomes.errors import FantomesError, check_count
from fantomes_training.agents.own_networks import Networks
from fantomes_training.agents.specs import Spec, read_spec
from fantomes_training.config import Config, ConfigSource, load_config, stages_of
from fantomes_training.config.idle import warn_of_idle_keys
from fantomes_training.output import ProgressBar
from fantomes_training.ppo.ranks import Ranks, check_ranks_can_train
from fantomes_training.ppo.rewards import Reward
from fantomes_training.runs.experiment import Experiment
from fantomes_training.runs.folder import default_name, run_of
from fantomes_training.runs.launcher import launched
from fantomes_training.runs.machine import check_memory, deferred_signals, explained_disk_errors
from fantomes_training.runs.opening import open_run
from fantomes_training.runs.request import Monitor, Request
from fantomes_training.runs.stages import remaining_stages
from fantomes_training.runs.user_code import UserCode


def train(
    config: ConfigSource,
    out: str | PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    network: Networks = None,
    reward: Reward | None = None,
    loss: Any = None,
    callbacks: Any = None,
    opponent: Spec | None = None,
    progress: bool = True,
    stage: int | None = None,
    monitor: Monitor | None = None,
    ranks: int = 1,
) -> Path:
    """Train by PPO and return the run folder.

    `config` is a shipped name, a YAML file or a mapping, and `overrides` has keys as a config does. An `opponent`
    takes the place of the config's, in training and in evaluation. Ctrl-C and SIGTERM save the run, then raise
    `KeyboardInterrupt`. `stage` starts a config's `stages` at that one, from the weights of `init_from`.

    `network` is a class or function, its `module:attribute`, or a list of these. The first is trained, and may be
    "builtin". All serve to load the checkpoints that the config names. `callbacks` is what SB3's `learn` takes.
    `loss` adds a term to PPO's: a function of a `Minibatch` and `Outputs`, a class, or its `module:attribute`.
    `monitor` is told the share of the budget spent and the metrics, after each update is logged and saved.
    `ranks` is the number of processes. This one is rank 0, and each of the others starts with a copy of the arguments.
    """
    settings = load_config(config, overrides)
    if stage is not None and check_count("stage", stage) > len(settings.stages):
        raise FantomesError(f"there is no stage {stage}: this config has {len(settings.stages) or 'no'} stages")
    if check_count("ranks", ranks) > 1 or Ranks().count > 1:
        for each in stages_of(settings):
            check_ranks_can_train(each.device)
            check_memory(each, each.make_game(), ranks)

    source_run = run_of(config)
    default_path = source_run or Path("runs", default_name(config, settings))
    source = Experiment.find(source_run)
    listed = callbacks if isinstance(callbacks, list | tuple) else [callbacks]
    request = Request(
        config=settings,
        path=default_path if out is None else user_path(out),
        code=UserCode.read(network, reward, loss),
        resume=resume,
        opponent=opponent,
        pins=source.shipped_weights() if source else {},  # in a run's config, a name means what it did for that run
        first_stage=stage,
        callbacks=[callback for callback in listed if callback],
        monitor=monitor,
        progress=progress,
    )
    code: Any = {"network": network, "reward": reward, "loss": loss, "callbacks": callbacks, "opponent": opponent}
    on_other_ranks = partial(train, config, request.path, overrides=overrides, resume=resume, stage=stage, **code)
    with launched(ranks, on_other_ranks) as group:
        carry_out(request, group)
    return request.path


def carry_out(request: Request, ranks: Ranks) -> None:
    """Train the run, or its stages in turn. Every rank calls this."""
    bar = ProgressBar(request.progress and ranks.leads)
    with (
        deferred_signals(acknowledged=bar.shown) as signals,
        explained_disk_errors(request.path),
        torch.random.fork_rng(devices=[]),  # the caller's generator is left as it was
        closing(remaining_stages(_completed(request, ranks), ranks, bar)) as stages,
    ):
        for stage in stages:
            with open_run(stage, ranks, signals, bar) as trainer:
                if not trainer.learn():
                    break


def _completed(request: Request, ranks: Ranks) -> Request:
    """The request with what it takes over from the run that it resumes, which only rank 0 can read."""
    resumed = Experiment.find(request.path) if request.resume and ranks.leads else None
    pins = ranks.from_leader(lambda: dict(resumed.weights if resumed else request.pins))
    code = request.code
    if request.opponent is not None:
        code = code.against(read_spec(request.opponent, code.networks, pins), request.config.game)

    config = request.config
    if code.reward and not code.network and "network.value_bound" not in config.set_keys():
        bound = ranks.from_leader(lambda: resumed.config.network.value_bound if resumed else None)
        config = _with_value_bound(config, bound)  # by default none, since a shaped return can be of any size
    if ranks.leads and not resumed:  # a resume compares the code itself
        code.check_is_given(config)
    for stage in stages_of(config):
        code.check_loss_options(stage.loss_options)
    warn_of_idle_keys(stages_of(request.config), code.fingerprints)
    return replace(request, config=code.named_in(config), code=code, pins=pins)


def _with_value_bound(config: Config, bound: float | None) -> Config:
    """Unlike an override, this leaves the bound of any stage that sets its own."""
    return config.model_copy(update={"network": config.network.model_copy(update={"value_bound": bound})})
