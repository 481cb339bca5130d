"""`train`, from top to bottom."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from fantomes.agents import Agent
from fantomes.documents import user_path
from fantomes.errors import FantomesError, brief, check_count
from fantomes.schema import flatten
from fantomes_training.agents.own_networks import Networks, flag_for, read_loss, read_networks
from fantomes_training.agents.specs import Spec, read_spec, side_of
from fantomes_training.config import Config, ConfigSource, load_config, read_keys, stage_configs
from fantomes_training.config.idle import chosen_keys, warn_of_idle_keys
from fantomes_training.evaluation.scores import measure
from fantomes_training.evaluation.seeds import headline
from fantomes_training.games import profile_of
from fantomes_training.output import Interrupted, ProgressBar, TrainingError
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.pool import Abandoned, Pool
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.rewards import Reward
from fantomes_training.runs import state
from fantomes_training.runs.folder import RunFolder, default_name, holds_a_run, newest_checkpoint, run_of, stored_config
from fantomes_training.runs.launcher import launched
from fantomes_training.runs.machine import check_memory, deferred_signals, explained_disk_errors, thread_count
from fantomes_training.runs.metrics import MetricsWriter
from fantomes_training.runs.origin import Given, continued, read_origin
from fantomes_training.runs.stages import each_stage

Monitor = Callable[[float, dict[str, float]], None]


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
    settings, written = load_config(config, overrides), read_keys(config, overrides)[1]
    source_run = run_of(config)
    path = (source_run or Path("runs", default_name(config, settings))) if out is None else user_path(out)
    networks, stages = read_networks(network), stage_configs(settings)
    callbacks = [each for each in (callbacks if isinstance(callbacks, list | tuple) else [callbacks]) if each]
    if stage is not None and check_count("stage", stage) > len(stages):
        raise FantomesError(f"there is no stage {stage}: this config has {len(stages) or 'no'} stages")
    if settings.network_name and not networks[0]:
        raise FantomesError(f"this config is for a network of your own; add {flag_for(settings.network_name)}")
    if reward is not None and not callable(reward):
        raise FantomesError(f"reward is a function of a Transition, not {brief(reward)}")
    if check_count("ranks", ranks) > 1:
        check_memory(settings, settings.make_game(), ranks)
    code: Any = {"network": network, "reward": reward, "loss": loss, "callbacks": callbacks, "opponent": opponent}
    again = partial(train, config, path, overrides=overrides, resume=resume, stage=stage, **code)

    noting = deferred_signals(acknowledged=progress and Ranks().leads)
    with launched(ranks, again) as group, noting as signals, explained_disk_errors(path):
        then = stored_config(path) if group.leads and resume and holds_a_run(path) else None
        if reward and not networks[0] and "network.value_bound" not in chosen_keys(stages or [settings], written):
            bound = group.from_leader(lambda: then and then.network.value_bound)
            settings = load_config(settings, {"network.value_bound": bound})  # a shaped return can be of any size
        # A name means the weights that it had for this run, or for the run whose config this is.
        pins = group.from_leader(
            lambda: read_origin(path).checkpoints if then else read_origin(source_run or path).shipped_weights()
        )
        rival = None if opponent is None else read_spec(opponent, networks, pins)
        given = Given(networks, reward, rival, read_loss(loss))
        warn_of_idle_keys(stage_configs(settings) or [settings], written, given.arguments())
        bar = ProgressBar(progress and group.leads)
        run = partial(_run, given=given, pins=pins, callbacks=callbacks, ranks=group, signals=signals, bar=bar)
        if not stages:
            run(settings, path, resume, monitor)
            return path
        with closing(each_stage(settings, path, given, pins, stage, resume, group)) as remaining:
            for number, stage_config, folder in remaining:
                bar.say(f"stage {number} of {len(stages)}")
                within = monitor and partial(_monitor_stage, monitor, number - 1, len(stages))
                if not run(stage_config, folder, True, within, may_change=["init_from"]):  # the run may have moved
                    break
    return path


def _run(
    config: Config,
    path: Path,
    resume: bool,
    monitor: Monitor | None,
    *,
    given: Given,
    pins: dict[str, str],
    callbacks: list[Any],
    ranks: Ranks,
    signals: list[int],
    bar: ProgressBar,
    may_change: list[str] | None = None,
) -> bool:
    """One run or stage, from its start or its last checkpoint. Returns False if a callback stopped it early."""

    def signal() -> int:
        """The number of a signal that any rank has had, or 0. Every rank must ask together."""
        return int(ranks.maximum(max(signals, default=0))[0])

    with ExitStack() as stack:
        # Build all that could be refused before anything is written. Only rank 0 touches the folder.
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(thread_count(config, ranks))
        folder = RunFolder(path, config)
        then = read_origin(path) if ranks.leads and resume and holds_a_run(path) else None
        has_weights = not ranks.leads or (then and newest_checkpoint(path))
        needed = config.model_copy(update={"init_from": None}) if has_weights else config
        agents = given.read_agents(needed, pins | ranks.from_leader(lambda: then.checkpoints if then else {}))
        ppo, evaluator = state.assemble(config, given, agents, ranks)
        pool = ppo.versus.opponent if isinstance(ppo.versus.opponent, Pool) else None

        # Take the folder, and go on from its last checkpoint or start from the first weights.
        start, metrics = None, None
        if ranks.leads:
            stack.enter_context(folder.claim(resume, may_change or ()))
            origin = given.origin(agents, ranks.count)
            origin = continued(path, then, origin, given) if then else origin
            start = state.read_start(ppo, folder.repair(), agents.get(needed.init_from or ""))
            origin.write(path)
            folder.tidy()
        seconds = state.begin(ppo, config.seed, start, given.loss)
        if (spent := config.spent(ppo.steps, seconds)) >= 1:
            bar.say("the budget is spent; raise total_steps or minutes to go on")
            return True
        if ppo.steps:
            bar.say(f"resuming {path} from step {ppo.steps:,}")
        rollout = config.ppo.num_envs * config.ppo.n_steps * ranks.count
        if config.total_steps and (extra := (ppo.steps - config.total_steps) % rollout):
            bar.say(f"total_steps is rounded up to {config.total_steps + extra:,}: a rollout has {rollout:,}")
        if ranks.leads:
            folder.write_config()
            metrics = MetricsWriter(path, ppo.steps)
            stack.callback(metrics.tensorboard.close)
        hooks = None
        if callbacks:
            from fantomes_training.runs.callbacks import Callbacks

            hooks = Callbacks(callbacks, ppo, config, given, path, metrics)

        # Play and learn until the budget is spent, a callback says stop, or a signal comes.
        stack.enter_context(bar)
        began, saved_at, stop, received = time.monotonic() - seconds, ppo.steps, False, 0
        while spent < 1 and not stop and not received:
            steps_before, spent_before, started = ppo.steps, spent, time.monotonic()
            try:
                row = pool.before_rollout(ppo.steps, ppo.versus.rng, lambda: bool(signal())) if pool else {}
                figures, results = ppo.play_and_learn(spent, hooks)
                row = figures | row | (pool.after_update(results, ppo.versus.rng) if pool else {})
            except Abandoned:
                received = signal()
                if ppo.steps > saved_at:
                    state.save(ppo, folder, given, seconds, {})
                break
            except FloatingPointError as error:
                raise TrainingError(
                    f"{error} at step {ppo.steps:,}; the last checkpoint is intact. "
                    "Check any custom reward or network, or start from it with init_from and lower learning rates"
                ) from None
            speed = (ppo.steps - steps_before) / (time.monotonic() - started)
            seconds, wish = ranks.maximum(time.monotonic() - began, bool(hooks and hooks.want_to_stop))
            spent, stop, received = config.spent(ppo.steps, seconds), bool(wish), signal()
            row |= {"time/seconds": seconds, "time/steps_per_second": speed}
            bar.update(spent, f"{ppo.steps:,} steps, {speed:,.0f}/s")

            due = ppo.steps // config.checkpoint_every > steps_before // config.checkpoint_every or spent >= 1 or stop
            # A run too short for a checkpoint before its end is evaluated at each fifth, so that it has a curve.
            is_short = round(ppo.steps / spent) <= config.checkpoint_every
            at_a_fifth = is_short and int(5 * spent + 1e-9) > int(5 * spent_before + 1e-9)
            if (due or at_a_fifth) and ranks.leads and config.evaluation.games:
                row |= _evaluate(config, ppo.learner, evaluator)
                bar.say(f"step {ppo.steps:>13,}  {seconds:7.0f} s  {headline(row)}")
            if hooks:  # log before the save: a resume drops later rows, but cannot add any
                hooks.log(row, spent)
            elif metrics:
                metrics.write(ppo.steps, row)
            if due or received:
                state.save(ppo, folder, given, seconds, row)
                saved_at = ppo.steps
            if monitor:
                monitor(spent, {"steps": ppo.steps} | row)
        if hooks:
            hooks.end()
    if received and spent < 1:
        raise Interrupted(received, f"saved at step {ppo.steps:,}; go on with `resume=True`")
    return spent >= 1


def _evaluate(config: Config, learner: Learner, opponent: Agent) -> dict[str, float]:
    agent = profile_of(config.game).agent(learner.network.eval(), learner.game, config.role, config)
    agent.bf16, side = learner.bf16, side_of(learner.game, config.role, None, opponent)
    result = measure(learner.game, agent, opponent, side, config.evaluation.games, config.seed)
    result |= profile_of(config.game).run_exploitability(learner.game, agent, config)
    return {name: value for name, value in flatten({"eval": result}, "/").items() if isinstance(value, int | float)}


def _monitor_stage(monitor: Monitor, done: int, stages: int, share: float, row: dict[str, float]) -> None:
    monitor((done + share) / stages, row)
