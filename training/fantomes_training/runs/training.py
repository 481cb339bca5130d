"""`train`: one run from its start or its last checkpoint to the end of its budget."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.schema import flatten
from fantomes_training.agents import checkpoint, specs
from fantomes_training.agents.finding import CONFIG
from fantomes_training.config import Config, ConfigSource, config_path, load_config
from fantomes_training.errors import Interrupted
from fantomes_training.evaluation.scores import measure
from fantomes_training.games import profile_of
from fantomes_training.networks.building import load_weights
from fantomes_training.networks.network import Network, NetworkFactory
from fantomes_training.output.progress import ProgressBar
from fantomes_training.ppo.loop import PPO
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.rewards import Reward
from fantomes_training.runs import assembly, snapshot
from fantomes_training.runs.callbacks import Callbacks
from fantomes_training.runs.folder import RunFolder
from fantomes_training.runs.logger import open_logger
from fantomes_training.runs.machine import thread_count
from fantomes_training.runs.metrics import METRICS
from fantomes_training.runs.stopping import deferred_signals, explained_disk_errors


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
        signals = stack.enter_context(deferred_signals())
        stack.callback(torch.set_num_threads, threads)
        torch.set_num_threads(thread_count(settings, ranks))
        ppo = assembly.assemble(settings, ranks, network, reward, opponent)
        given = {"network": network, "reward": reward, "opponent": opponent}
        custom = [name for name, value in given.items() if value is not None]
        run = _Run(settings, folder, ppo, custom, opponent, ProgressBar(progress and ranks.leads))
        stack.enter_context(ranks.joined())
        stack.enter_context(explained_disk_errors(folder.path))
        if ranks.leads:
            stack.enter_context(folder.claim(resume))
        run.begin()
        logger = open_logger(folder.path, ppo.steps) if ranks.leads else Logger(None, [])
        stack.callback(logger.close)
        with run.bar:
            run.learn(Callbacks(callbacks, ppo, logger), signals)
    return folder.path


def _default_folder(source: ConfigSource, config: Config) -> Path:
    if isinstance(source, Config | Mapping):
        return Path("runs", config.game)
    path = config_path(source)
    return path.parent if path.name == CONFIG and (path.parent / METRICS).exists() else Path("runs", path.stem)


class _Run:
    def __init__(
        self, config: Config, folder: RunFolder, ppo: PPO, custom: list[str], opponent: Agent | None, bar: ProgressBar
    ) -> None:
        self.config, self.folder, self.ppo, self.custom, self.bar = config, folder, ppo, custom, bar
        self.game, self.network, self.ranks, self.seconds = ppo.versus.game, ppo.learner.network, ppo.learner.ranks, 0.0
        self.examiner = opponent or assembly.configured_agent(
            "evaluation.opponent", config.evaluation.opponent, self.game
        )
        self.side = specs.side_of(self.game, config.role, None, self.examiner)

    def begin(self) -> None:
        """Load the last checkpoint, or the first weights. Only rank 0 reads, so machines need share no disk."""
        ppo, saved = self.ppo, None
        if self.ranks.leads:
            if (newest := self.folder.newest()) is not None:
                saved = self._read(newest)
            elif self.config.init_from is not None:
                self._take_weights(self.config.init_from)
            self.folder.write_config()
            self.folder.tidy()
        weights, saved = self.ranks.gather((self.network.state_dict(), saved))[0]
        self.network.load_state_dict(weights)
        if saved is not None:
            ppo.steps, self.seconds = saved[:2]
        # The step count is part of the seed, for a rank that joins a resumed run.
        ppo.versus.rng = np.random.default_rng([self.config.seed, self.ranks.rank, ppo.steps])
        ppo.versus.reset()
        if saved is not None:
            snapshot.restore(ppo, checkpoint.decode_tensors(saved[2]))

    def _read(self, newest: Path) -> tuple[int, float, bytes]:
        """Load a checkpoint's weights, and return its steps, its seconds and its trainer's state."""
        manifest = checkpoint.read_manifest(newest)
        if differing := set(manifest.custom) ^ set(self.custom):
            name = differing.pop()
            started = "with" if name in manifest.custom else "without"
            raise FantomesError(f"{self.folder.path} was started {started} train({name}=...); resume it likewise")
        load_weights(self.network, checkpoint.read_tensors(newest, manifest), newest)
        state = checkpoint.read_file(newest, manifest, checkpoint.TRAINER)
        self.bar.say(f"resuming {self.folder.path} from step {manifest.steps:,}")
        return manifest.steps, manifest.seconds, state

    def _take_weights(self, spec: str) -> None:
        source = specs.open_checkpoint(spec, self.game.name)
        weights = checkpoint.read_tensors(source.folder, source.manifest)
        if isinstance(self.network, Network):
            weights = self.network.with_missing_parts(weights)
        load_weights(self.network, weights, f"init_from: {source.folder}")

    def spent(self) -> float:
        """The share of the budget that is used."""
        steps, minutes = self.config.total_steps, self.config.minutes
        return min(1.0, max(self.ppo.steps / steps if steps else 0, self.seconds / 60 / minutes if minutes else 0))

    def learn(self, callbacks: Callbacks, signals: list[int]) -> None:
        ppo, every, stop, received = self.ppo, self.config.checkpoint_every, 0.0, 0.0
        if self.spent() >= 1:
            self.bar.say("the budget is spent; raise total_steps or minutes to go on")
        origin = time.monotonic() - self.seconds
        callbacks.start(self.config.total_steps)
        while self.spent() < 1 and not stop and not received:
            steps_before, started = ppo.steps, time.monotonic()
            callbacks.mirror(self.spent())
            ppo.play_and_learn(self.spent(), callbacks)
            now = time.monotonic()
            self.seconds, stop, received = self.ranks.maximum(
                now - origin, callbacks.want_to_stop, max(signals, default=0)
            )
            speed = (ppo.steps - steps_before) / (now - started)
            callbacks.record({"time/seconds": self.seconds, "time/steps_per_second": speed})
            self.bar.update(self.spent(), f"{ppo.steps:,} steps, {speed:,.0f}/s")
            due = ppo.steps // every > steps_before // every or self.spent() >= 1 or stop
            figures = self._evaluate() if due and self.ranks.leads and self.config.evaluation.games else {}
            callbacks.record(figures)
            callbacks.logger.dump(ppo.steps)  # before the save: a resume drops later rows, but cannot add any
            if due or received:
                self._save(figures.get("eval/score"))
        callbacks.end()
        if received and self.spent() < 1:
            raise Interrupted(int(received), f"saved at step {ppo.steps:,}; go on with --resume")

    def _evaluate(self) -> dict[str, float]:
        config = self.config
        agent = profile_of(config.game).agent(self.network.eval(), self.game, config.role, config)
        agent.bf16 = self.ppo.learner.bf16
        result = measure(self.game, agent, self.examiner, self.side, config.evaluation.games, config.seed)
        self.bar.say(f"step {self.ppo.steps:>13,}  {self.seconds:7.0f} s  score {result['score']:.3f}")
        return {name: value for name, value in flatten({"eval": result}, "/").items() if isinstance(value, int | float)}

    def _save(self, score: float | None) -> None:
        state = snapshot.capture(self.ppo)
        if self.ranks.leads:
            tensors = {checkpoint.WEIGHTS: self.network.state_dict(), checkpoint.TRAINER: state}
            manifest = checkpoint.describe_training(self.config, self.custom, self.ppo.steps, self.seconds, score)
            files = {name: checkpoint.encode_tensors(content) for name, content in tensors.items()}
            self.folder.save(self.ppo.steps, checkpoint.encode(manifest, files))
