"""One run, from its start or its last checkpoint to the end of its budget."""

import time
import warnings
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from fantomes.errors import FantomesError
from fantomes.schema import flatten
from fantomes.traits import warn_of_other_rules
from fantomes_training import shipped
from fantomes_training.agents import checkpoint, specs
from fantomes_training.agents.own_networks import BUILT_IN, flag_for
from fantomes_training.agents.sources import Checkpoint
from fantomes_training.agents.trained import carry_over
from fantomes_training.config import Config
from fantomes_training.errors import Abandoned, Interrupted
from fantomes_training.evaluation.scores import measure
from fantomes_training.games import profile_of
from fantomes_training.networks.network import Network, load_weights
from fantomes_training.output import ProgressBar
from fantomes_training.ppo.loop import PPO
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.runs import assembly, snapshot
from fantomes_training.runs.callbacks import Callbacks
from fantomes_training.runs.folder import RunFolder
from fantomes_training.runs.logger import open_logger
from fantomes_training.runs.machine import deferred_signals, explained_disk_errors, prepare_heap, thread_count
from fantomes_training.runs.origin import Given, check_same_origin, describe_origin, read_origin, weights_behind


def run_config(
    config: Config,
    path: Path,
    given: Given,
    callbacks: Sequence[BaseCallback] = (),
    *,
    resume: bool,
    progress: bool,
    may_change: Collection[str] = (),
) -> bool:
    """Whether the budget is spent: a callback may have stopped the run. `may_change` names keys, for a resume."""
    ranks, folder = Ranks(), RunFolder(path, config)
    with ExitStack() as stack:
        signals = stack.enter_context(deferred_signals())

        def signal() -> int:
            """The number of a signal that any rank has had, or 0. Every rank must ask together."""
            return int(ranks.maximum(max(signals, default=0))[0])

        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(thread_count(config, ranks))
        ppo = assembly.assemble(config, given, ranks, lambda: bool(signal()))
        run = _Run(folder, ppo, given, ProgressBar(progress and ranks.leads))
        stack.enter_context(ranks.joined())
        stack.enter_context(explained_disk_errors(path))
        if ranks.leads:
            stack.enter_context(folder.claim(resume, may_change))
        run.begin()
        logger = open_logger(path, ppo.steps) if ranks.leads else Logger(None, [])
        stack.callback(logger.close)
        prepare_heap()
        with run.bar:
            run.learn(Callbacks(callbacks, ppo, logger, config, given), signal)
    return run.spent() >= 1


class _Run:
    def __init__(self, folder: RunFolder, ppo: PPO, given: Given, bar: ProgressBar) -> None:
        config = self.config = folder.config
        self.folder, self.ppo, self.given, self.bar = folder, ppo, given, bar
        self.game, self.network, self.ranks, self.seconds = (
            ppo.learner.game,
            ppo.learner.network,
            ppo.learner.ranks,
            0.0,
        )
        self.examiner = given.opponent or assembly.configured_agent(
            "evaluation.opponent", config.evaluation.opponent, self.game
        )
        self.side = specs.side_of(self.game, config.role, None, self.examiner)

    def begin(self) -> None:
        """Load the last checkpoint, or the first weights. Only rank 0 reads, so machines need share no disk."""
        ppo, saved = self.ppo, None
        if self.ranks.leads:
            self.folder.mend()
            origin = describe_origin(self.config, self.given, self.ranks.count)
            if (newest := self.folder.newest()) is not None:
                if (then := read_origin(self.folder.path)) is not None:
                    check_same_origin(self.folder.path, then, origin, self.given)
                saved = self._read(newest)
            elif self.config.init_from is not None:
                origin.checkpoints.update(self._take_weights(self.config.init_from))
            self.folder.write_config()
            if saved is None:
                origin.write(self.folder.path)
            self.folder.tidy()
        weights, saved = self.ranks.gather(({k: v.cpu() for k, v in self.network.state_dict().items()}, saved))[0]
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
        if differing := set(manifest.custom) ^ set(self.given.present()):
            name = min(differing)
            if name == "network":
                flag = flag_for(manifest.network_name if manifest.network is None else BUILT_IN)
                raise FantomesError(f"{self.folder.path} trains another network; resume it with {flag} first")
            started = "with" if name in manifest.custom else "without"
            raise FantomesError(f"{self.folder.path} was started {started} train({name}=...); resume it likewise")
        load_weights(self.network, checkpoint.read_tensors(newest, manifest), newest)
        state = checkpoint.read_file(newest, manifest, checkpoint.TRAINER)
        self.bar.say(f"resuming {self.folder.path} from step {manifest.steps:,}")
        return manifest.steps, manifest.seconds, state

    def _take_weights(self, spec: str) -> dict[str, str]:
        with assembly.under_key("init_from"):
            source = specs.open_checkpoint(spec, self.game.name)
            try:
                return self._carry_over(source)
            except FantomesError:  # a config that started from a shipped name's earlier weights must go on working
                if (earlier := shipped.earlier_weights(source.folder)) is None:
                    raise
                with suppress(FantomesError):
                    taken = self._carry_over(specs.open_checkpoint(earlier))
                    warnings.warn(f"init_from: {spec} has another network by now; taking {earlier}", stacklevel=2)
                    return taken
                raise

    def _carry_over(self, source: Checkpoint) -> dict[str, str]:
        spec = source.name
        weights, theirs = checkpoint.read_tensors(source.folder, source.manifest), source.manifest.network
        if not isinstance(self.network, Network):
            load_weights(self.network, weights, source.folder)
        elif theirs is None:
            flag = flag_for(source.manifest.network_name)
            raise FantomesError(f"{spec} was trained with a network of its own; train that, with {flag}")
        else:
            carry_over(weights, theirs, self.network, self.config.network, spec)
        warn_of_other_rules(source.manifest.options, self.game, spec)
        return weights_behind([spec])

    def spent(self) -> float:
        return self.config.spent(self.ppo.steps, self.seconds)

    def learn(self, callbacks: Callbacks, signal: Callable[[], int]) -> None:
        ppo, every, stop, received = self.ppo, self.config.checkpoint_every, 0.0, 0
        if self.spent() >= 1:
            self.bar.say("the budget is spent; raise total_steps or minutes to go on")
        origin, saved_at = time.monotonic() - self.seconds, ppo.steps
        callbacks.start(self.config.total_steps)
        while self.spent() < 1 and not stop and not received:
            steps_before, spent_before, started = ppo.steps, self.spent(), time.monotonic()
            callbacks.mirror(self.spent())
            try:
                ppo.play_and_learn(self.spent(), callbacks)
            except Abandoned:
                received = signal()
                if ppo.steps > saved_at:
                    self._save(None)
                break
            now = time.monotonic()
            (self.seconds, stop), received = self.ranks.maximum(now - origin, callbacks.want_to_stop), signal()
            speed = (ppo.steps - steps_before) / (now - started)
            callbacks.record({"time/seconds": self.seconds, "time/steps_per_second": speed})
            self.bar.update(self.spent(), f"{ppo.steps:,} steps, {speed:,.0f}/s")
            due = ppo.steps // every > steps_before // every or self.spent() >= 1 or stop
            evaluates = due or self._needs_a_point(spent_before)
            figures = self._evaluate() if evaluates and self.ranks.leads and self.config.evaluation.games else {}
            callbacks.record(figures)
            callbacks.logger.dump(ppo.steps)  # before the save: a resume drops later rows, but cannot add any
            if due or received:
                self._save(figures.get("eval/score"))
                saved_at = ppo.steps
        callbacks.end()
        if received and self.spent() < 1:
            raise Interrupted(received, f"saved at step {ppo.steps:,}; go on with --resume")

    def _needs_a_point(self, spent_before: float) -> bool:
        """A run too short for a checkpoint before its end is evaluated at each fifth, so that it has a curve."""
        is_short = round(self.ppo.steps / self.spent()) <= self.config.checkpoint_every
        return is_short and int(5 * self.spent() + 1e-9) > int(5 * spent_before + 1e-9)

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
            manifest = checkpoint.describe_training(
                self.config, list(self.given.present()), self.given.network_name, self.ppo.steps, self.seconds, score
            )
            files = {name: checkpoint.encode_tensors(content) for name, content in tensors.items()}
            self.folder.save(self.ppo.steps, checkpoint.encode(manifest, files))
