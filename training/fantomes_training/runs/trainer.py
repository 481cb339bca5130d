"""The training loop of one run or stage: update, evaluate, log, save."""

import time
from importlib.metadata import version
from typing import TYPE_CHECKING

from fantomes.agents import Agent
from fantomes.schema import flatten
from fantomes_training.agents.checkpoint import TRAINER, WEIGHTS, Manifest, encode, encode_tensors
from fantomes_training.agents.specs import side_of
from fantomes_training.config import Play, as_stored
from fantomes_training.evaluation.scores import measure
from fantomes_training.evaluation.seeds import EXPLOITABILITY, SCORE, headline
from fantomes_training.games import profile_of
from fantomes_training.games.profile import Figures
from fantomes_training.networks.network import module_versions
from fantomes_training.output import Interrupted, ProgressBar, TrainingError
from fantomes_training.ppo.loop import PPO
from fantomes_training.ppo.pool import Pool
from fantomes_training.ppo.practice import PracticeAbandoned
from fantomes_training.ppo.state import Stateful, gather_state
from fantomes_training.runs.folder import Checkpoints
from fantomes_training.runs.metrics import MetricsWriter
from fantomes_training.runs.request import Request

if TYPE_CHECKING:
    from fantomes_training.runs.callbacks import Callbacks

_LIBRARIES = ("fantomes", "numpy", "torch", "stable-baselines3", "sb3-contrib", "safetensors")
_EVALUATIONS_IN_A_SHORT_RUN = 5


class Trainer:
    """One rank's side of a run. All ranks go through the loop together, and rank 0 alone evaluates and writes."""

    def __init__(
        self, request: Request, ppo: PPO, evaluation_opponent: Agent, received_signals: list[int], bar: ProgressBar
    ) -> None:
        """A signal handler appends to `received_signals` while the trainer runs."""
        self.ppo = ppo
        self.checkpoints = Checkpoints(request.path, request.config.keep_checkpoints)
        self.metrics: MetricsWriter | None = None  # on rank 0
        self.seconds = 0.0  # of training so far, across resumes
        self._request = request
        self._config = request.config
        self._ranks = ppo.learner.ranks
        self._pool = ppo.versus.opponent if isinstance(ppo.versus.opponent, Pool) else None
        self._evaluation_opponent = evaluation_opponent
        self._received_signals = received_signals
        self._bar = bar
        self._callbacks: Callbacks | None = None
        self._started_at = 0.0  # when training would have started, had it never been stopped
        self._saved_steps = 0

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        return self._config.spent(self.ppo.steps, self.seconds)

    @property
    def is_finished(self) -> bool:
        return self.progress >= 1

    def parts(self) -> dict[str, Stateful]:
        """All that a checkpoint saves besides the weights, so that a resumed run equals an unbroken one."""
        return self.ppo.parts() | (self._pool.parts() if self._pool else {})

    def learn(self) -> bool:
        """Train until the budget is spent, and return True, or until a callback stops the run, and return False.

        A signal saves the run and raises `Interrupted`.
        """
        if self.is_finished:
            self._bar.say("the budget is spent; raise total_steps or minutes to go on")
            return True
        self._start()
        signal = 0
        is_stopped = False
        with self._bar:
            while not (self.is_finished or is_stopped or signal):
                steps_before = self.ppo.steps
                progress_before = self.progress
                try:
                    row = self._update()
                except PracticeAbandoned:  # a signal came while an opponent was being trained, which can take minutes
                    signal = self._signal()
                    self._save({})
                    break
                is_stopped = self._callback_stops()
                signal = self._signal()
                is_checkpoint = self.is_finished or is_stopped or self._passed_checkpoint(steps_before)
                if is_checkpoint or self._passed_extra_evaluation(progress_before):
                    row |= self._evaluate()
                self._log(row)  # before the save: a resume drops later rows, but cannot add any
                if is_checkpoint or signal:
                    self._save(row)
                if self._request.monitor:
                    self._request.monitor(self.progress, {"steps": self.ppo.steps} | row)
        if self._callbacks:
            self._callbacks.end()
        if signal and not self.is_finished:
            raise Interrupted(signal, f"saved at step {self.ppo.steps:,}; go on with `resume=True`")
        return self.is_finished

    def _start(self) -> None:
        config = self._config
        steps = self.ppo.steps
        if steps:
            self._bar.say(f"resuming {self._request.path} from step {steps:,}")
        rollout = config.ppo.num_envs * config.ppo.n_steps * self._ranks.count
        if config.total_steps and (config.total_steps - steps) % rollout:
            rounded = config.total_steps + (steps - config.total_steps) % rollout
            self._bar.say(f"total_steps is rounded up to {rounded:,}: a rollout has {rollout:,}")
        if self._request.callbacks:
            from fantomes_training.runs.callbacks import Callbacks  # it loads Stable-Baselines3

            self._callbacks = Callbacks(self._request, self.ppo, self.progress, self.metrics)
        self._saved_steps = steps
        self._started_at = time.monotonic() - self.seconds

    def _update(self) -> Figures:
        """One rollout and one update. Returns their row of the metrics."""
        ppo = self.ppo
        pool = self._pool
        steps_before = ppo.steps
        started_at = time.monotonic()
        try:
            pool_before = pool.before_rollout(ppo.steps, ppo.versus.rng, lambda: bool(self._signal())) if pool else {}
            figures, results = ppo.play_and_learn(self.progress)
            pool_after = pool.after_update(results, ppo.versus.rng) if pool else {}
        except FloatingPointError as error:
            raise TrainingError(
                f"{error} at step {ppo.steps:,}; the last checkpoint is intact. "
                "Check any custom reward or network, or start from it with init_from and lower learning rates"
            ) from None
        speed = (ppo.steps - steps_before) / (time.monotonic() - started_at)
        (self.seconds,) = self._ranks.maximum(time.monotonic() - self._started_at)
        self._bar.update(self.progress, f"{ppo.steps:,} steps, {speed:,.0f}/s")
        return figures | pool_before | pool_after | {"time/seconds": self.seconds, "time/steps_per_second": speed}

    def _signal(self) -> int:
        """The number of a signal that any rank has received, or 0."""
        (number,) = self._ranks.maximum(max(self._received_signals, default=0))
        return int(number)

    def _callback_stops(self) -> bool:
        """Whether a callback on any rank has asked to stop."""
        return self._callbacks is not None and any(self._ranks.maximum(self._callbacks.want_to_stop))

    def _passed_checkpoint(self, steps_before: int) -> bool:
        every = self._config.checkpoint_every
        return self.ppo.steps // every > steps_before // every

    def _passed_extra_evaluation(self, progress_before: float) -> bool:
        """A run that ends before its first checkpoint is evaluated at each fifth, so that it has a curve."""
        is_short = round(self.ppo.steps / self.progress) <= self._config.checkpoint_every
        before, now = (int(_EVALUATIONS_IN_A_SHORT_RUN * share + 1e-9) for share in (progress_before, self.progress))
        return is_short and now > before

    def _evaluate(self) -> Figures:
        config = self._config
        learner = self.ppo.learner
        opponent = self._evaluation_opponent
        if not self._ranks.leads or not config.evaluation.games:
            return {}
        profile = profile_of(config.game)
        agent = profile.agent(learner.network.eval(), learner.game, config.role, config)
        agent.bf16 = learner.bf16
        side = side_of(learner.game, config.role, None, opponent)
        result = measure(learner.game, agent, opponent, side, config.evaluation.games, config.seed)
        result |= profile.run_exploitability(learner.game, agent, config)
        row = {name: value for name, value in flatten({"eval": result}, "/").items() if isinstance(value, int | float)}
        self._bar.say(f"step {self.ppo.steps:>13,}  {self.seconds:7.0f} s  {headline(row)}")
        return row

    def _log(self, row: Figures) -> None:
        if self._callbacks:
            self._callbacks.log(row, self.progress)  # with whatever they have recorded
        elif self.metrics:
            self.metrics.write(self.ppo.steps, row)

    def _save(self, row: Figures) -> None:
        """Save a checkpoint, unless this step has one."""
        if self.ppo.steps == self._saved_steps:
            return
        self._saved_steps = self.ppo.steps
        state = gather_state(self.parts(), self._ranks)
        if self._ranks.leads:
            files = {WEIGHTS: encode_tensors(self.ppo.learner.network.state_dict()), TRAINER: encode_tensors(state)}
            self.checkpoints.save(self.ppo.steps, encode(self._manifest(row), files))

    def _manifest(self, row: Figures) -> Manifest:
        config = self._config
        code = self._request.code
        learner = self.ppo.learner
        return Manifest(
            game=learner.game.name,
            rules_version=learner.game.rules_version,
            options=config.rules,
            role=config.role,
            layout=learner.game.layout.signature(),
            network=None if code.network else config.network,
            network_name=code.network.name if code.network else None,
            module_versions=module_versions(learner.network) if code.network else {},
            steps=self.ppo.steps,
            seconds=self.seconds,
            seed=config.seed,
            score=row.get(SCORE),
            exploitability=None if code.opponent else row.get(EXPLOITABILITY),  # a best response seeks the score
            config=as_stored(config),
            custom=list(code.fingerprints),
            versions={name: version(name) for name in _LIBRARIES},
            files={},
            **config.model_dump(include=set(Play.model_fields)),
        )
