"""`train`: one run from its start or its last checkpoint to the end of its budget."""

import errno
import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes_training import checkpoint, specs
from fantomes_training.config import Config, ConfigSource, config_path, load_config
from fantomes_training.errors import Interrupted, TrainingError
from fantomes_training.evaluation import measure
from fantomes_training.metrics import open_logger
from fantomes_training.network import NetworkFactory
from fantomes_training.network_agent import NetworkAgent
from fantomes_training.networks import fitted, load_weights
from fantomes_training.ppo import assembly, snapshot
from fantomes_training.ppo.algorithm import SelfPlayPPO
from fantomes_training.ppo.practice import practise_if_due
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.rewards import Reward
from fantomes_training.progress import ProgressBar
from fantomes_training.run_folder import CONFIG, RunFolder


def train(
    config: ConfigSource,
    out: str | PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    network: NetworkFactory | None = None,
    reward: Reward | None = None,
    callbacks: Sequence[BaseCallback] = (),
    opponent: Agent | None = None,
    progress: bool = True,
) -> Path:
    """Train by PPO and return the run folder.

    `config` is a shipped name, a YAML file or a mapping, and `overrides` has dotted keys. An `opponent` object takes
    the place of the config's opponent, in training and in evaluation. Ctrl-C and SIGTERM save the run, then raise
    `KeyboardInterrupt`.
    """
    settings, ranks, threads = load_config(config, overrides), Ranks(), torch.get_num_threads()
    folder = RunFolder(Path(out) if out is not None else _default_folder(config, settings), settings)
    with ExitStack() as stack:
        signals = stack.enter_context(_deferred_signals())
        stack.callback(torch.set_num_threads, threads)
        torch.set_num_threads(assembly.thread_count(settings, ranks))
        model = assembly.assemble(settings, ranks, network, reward, opponent)
        given = {"network": network, "reward": reward, "opponent": opponent}
        custom = [name for name, value in given.items() if value is not None]
        run = _Run(settings, folder, model, custom, opponent, ProgressBar(progress and ranks.leads))
        stack.enter_context(ranks.joined())
        stack.enter_context(_explained_disk_errors(folder.path))
        if ranks.leads:
            stack.enter_context(folder.claim(resume))
        run.begin()
        model.set_logger(open_logger(folder.path, model.num_timesteps) if ranks.leads else Logger(None, []))
        stack.callback(model.logger.close)
        with run.bar:
            run.learn(model._init_callback(list(callbacks)), signals)
    return folder.path


def _default_folder(source: ConfigSource, config: Config) -> Path:
    if isinstance(source, Config | Mapping):
        return Path("runs", config.game)
    path = config_path(source)
    return path.parent if path.name == CONFIG and (path.parent / "metrics.csv").exists() else Path("runs", path.stem)


class _Run:
    def __init__(
        self,
        config: Config,
        folder: RunFolder,
        model: SelfPlayPPO,
        custom: list[str],
        opponent: Agent | None,
        bar: ProgressBar,
    ) -> None:
        self.config, self.folder, self.model, self.custom, self.bar = config, folder, model, custom, bar
        self.game, self.ranks, self.seconds = model.versus.game, model.ranks, 0.0
        self.rival = opponent or assembly.configured_agent("evaluation.opponent", config.evaluation.opponent, self.game)
        self.side = specs.side_of(self.game, config.role, None, self.rival)

    def begin(self) -> None:
        """Load the last checkpoint, or the first weights. Only rank 0 reads, so machines need share no disk."""
        model, saved = self.model, None
        if self.ranks.leads:
            if (newest := self.folder.newest()) is not None:
                manifest = checkpoint.read_manifest(newest)
                if differing := set(manifest.custom) ^ set(self.custom):
                    name = differing.pop()
                    started = "with" if name in manifest.custom else "without"
                    raise FantomesError(
                        f"{self.folder.path} was started {started} train({name}=...); resume it likewise"
                    )
                load_weights(model.policy.network, checkpoint.read_tensors(newest, manifest), newest)
                saved = manifest.steps, manifest.seconds, checkpoint.read_file(newest, manifest, checkpoint.TRAINER)
                self.bar.say(f"resuming {self.folder.path} from step {manifest.steps:,}")
            elif self.config.init_from is not None:
                source, manifest = specs.open_checkpoint(self.config.init_from, self.game.name)
                first = fitted(model.policy.network, checkpoint.read_tensors(source, manifest))
                load_weights(model.policy.network, first, f"init_from: {source}")
            self.folder.write_config()
            self.folder.tidy()
        weights, saved = self.ranks.gather((model.policy.network.state_dict(), saved))[0]
        model.policy.network.load_state_dict(weights)
        if saved is not None:
            model.num_timesteps, self.seconds = saved[:2]
        assembly.deal_games(model, self.config.seed)
        if saved is not None:
            snapshot.restore(model, checkpoint.decode_tensors(saved[2]))

    def spent(self) -> float:
        """The share of the budget that is used."""
        steps, minutes = self.config.total_steps, self.config.minutes
        shares = (self.model.num_timesteps / steps if steps else 0, self.seconds / 60 / minutes if minutes else 0)
        return min(1.0, max(shares))

    def learn(self, callback: BaseCallback, signals: list[int]) -> None:
        model, every, stop, received = self.model, self.config.checkpoint_every, 0.0, 0.0
        if self.spent() >= 1:
            self.bar.say("the budget is spent; raise total_steps or minutes to go on")
        origin = time.monotonic() - self.seconds
        callback.on_training_start({"total_timesteps": self.config.total_steps}, {})
        while self.spent() < 1 and not stop and not received:
            steps_before, started = model.num_timesteps, time.monotonic()
            model.set_progress(self.spent())
            practise_if_due(model, self.config)
            go_on = model.collect_rollouts(model.env, callback)
            model.train()
            now = time.monotonic()
            self.seconds, stop, received = self.ranks.maximum(now - origin, not go_on, max(signals, default=0))
            speed = (model.num_timesteps - steps_before) / (now - started)
            model.logger.record("time/seconds", self.seconds)
            model.logger.record("time/steps_per_second", speed)
            self.bar.update(self.spent(), f"{model.num_timesteps:,} steps, {speed:,.0f}/s")
            due = model.num_timesteps // every > steps_before // every or self.spent() >= 1 or stop
            score = self._evaluate() if due and self.ranks.leads else None
            model.logger.dump(model.num_timesteps)  # before the save: a resume drops later rows, but cannot add any
            if due or received:
                self._save(score)
        callback.on_training_end()
        if received and self.spent() < 1:
            raise Interrupted(int(received), f"saved at step {model.num_timesteps:,}; go on with --resume")

    def _evaluate(self) -> float | None:
        config, model = self.config, self.model
        if not config.evaluation.games:
            return None
        model.policy.set_training_mode(False)
        agent = NetworkAgent(model.policy.network, self.game, config.role, config.temperature, config.hunch)
        agent.bf16 = model.policy.bf16
        result = measure(self.game, agent, self.rival, self.side, config.evaluation.games, config.seed)
        for name, value in _numbers(result, "eval"):
            model.logger.record(name, value)
        self.bar.say(f"step {model.num_timesteps:>13,}  {self.seconds:7.0f} s  score {result['score']:.3f}")
        return float(result["score"])

    def _save(self, score: float | None) -> None:
        model, state = self.model, snapshot.capture(self.model)
        if self.ranks.leads:
            tensors = {checkpoint.WEIGHTS: model.policy.network.state_dict(), checkpoint.TRAINER: state}
            manifest = checkpoint.describe_training(self.config, self.custom, model.num_timesteps, self.seconds, score)
            files = {name: checkpoint.encode_tensors(content) for name, content in tensors.items()}
            self.folder.save(model.num_timesteps, checkpoint.encode(manifest, files))


def _numbers(figures: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, float]]:
    for name, value in figures.items():
        if isinstance(value, Mapping):
            yield from _numbers(value, f"{prefix}/{name}")
        elif isinstance(value, int | float):
            yield f"{prefix}/{name}", value


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM in a list, to be acted on between two updates."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def _explained_disk_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise TrainingError(
                f"cannot write to {folder}: the disk is full ({error.strerror}). "
                "The last checkpoint is intact; free some space and go on with --resume"
            ) from error
        if error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
            raise FantomesError(f"cannot write to {folder}: {error.strerror}; choose another --out") from error
        raise
