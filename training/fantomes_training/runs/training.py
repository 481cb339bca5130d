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

from fantomes.documents import user_path
from fantomes.errors import FantomesError, check_count
from fantomes_training.agents.own_networks import Networks
from fantomes_training.agents.random_state import keeping_random_state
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
    if check_count("ranks", ranks) > 1 or Ranks.from_environment().count > 1:
        for each in stages_of(settings):
            check_ranks_can_train(each.device)
            check_memory(each, each.make_game(), ranks)

    # `config` may be a run's folder or its config.yaml. A shipped name such as `geister` then keeps the weights
    # that it had for that run, even if a later release has given it others.
    config_run = run_of(config)
    its_experiment = Experiment.find(config_run)
    pins = its_experiment.shipped_weights() if its_experiment else {}
    default_path = config_run or Path("runs", default_name(config, settings))
    listed = callbacks if isinstance(callbacks, list | tuple) else [callbacks]
    request = Request(
        config=settings,
        path=default_path if out is None else user_path(out),
        code=UserCode.read(network, reward, loss),
        resume=resume,
        opponent=opponent,
        pins=pins,
        first_stage=stage,
        callbacks=[callback for callback in listed if callback],
        monitor=monitor,
        progress=progress,
    )
    on_other_ranks = partial(
        train,
        config,
        request.path,
        overrides=overrides,
        resume=resume,
        network=network,
        reward=reward,
        loss=loss,
        callbacks=callbacks,
        opponent=opponent,
        stage=stage,
    )
    with launched(ranks, on_other_ranks) as group:
        carry_out(request, group)
    return request.path


def carry_out(request: Request, ranks: Ranks) -> None:
    """Train the run, or its stages in turn. Every rank calls this."""
    bar = ProgressBar(request.progress and ranks.leads)
    with (
        deferred_signals(acknowledged=bar.shown) as received_signals,
        explained_disk_errors(request.path),
        keeping_random_state(),
        closing(remaining_stages(_completed(request, ranks), ranks, bar)) as stages,
    ):
        for stage in stages:
            with open_run(stage, ranks, received_signals, bar) as trainer:
                if not trainer.learn():
                    break


def _completed(request: Request, ranks: Ranks) -> Request:
    """The request with the parts that depend on the run that it resumes: pins, opponent and value bound.

    Only rank 0 can read that run, so it sends the others what they need.
    """
    resumed = Experiment.find(request.path) if request.resume and ranks.leads else None
    pins = ranks.from_leader(lambda: dict(resumed.weights if resumed else request.pins))
    code = request.code
    if request.opponent is not None:
        code = code.against(read_spec(request.opponent, code.networks, pins), request.config.game)
    if ranks.leads and not resumed:  # a resume compares the code itself
        code.check_is_given(request.config)
    for stage in stages_of(request.config):
        code.check_loss_options(stage.loss_options)
    warn_of_idle_keys(stages_of(request.config), code.fingerprints)

    config = request.config
    if code.reward and not code.network and "network.value_bound" not in config.set_keys():
        bound = ranks.from_leader(lambda: resumed.config.network.value_bound if resumed else None)
        config = _with_value_bound(config, bound)  # by default none, since a shaped return can be of any size
    return replace(request, config=code.named_in(config), code=code, pins=pins)


def _with_value_bound(config: Config, bound: float | None) -> Config:
    """Unlike an override, this leaves the bound of any stage that sets its own."""
    return config.model_copy(update={"network": config.network.model_copy(update={"value_bound": bound})})
