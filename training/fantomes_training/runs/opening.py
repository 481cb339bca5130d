"""Opening a run: build its parts, take its folder, and load its last checkpoint or its first weights."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

import numpy as np
import torch

from fantomes.agents import warn_of_other_rules
from fantomes.errors import errors_of
from fantomes_training import migrations
from fantomes_training.agents.checkpoint import TRAINER
from fantomes_training.agents.specs import Source
from fantomes_training.agents.trained import fill, start_from
from fantomes_training.networks.network import load_weights
from fantomes_training.output import ProgressBar
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.state import Tensors, restore_state
from fantomes_training.runs.assembly import assemble, checkpoint_of
from fantomes_training.runs.experiment import MAY_CHANGE_ON_RESUME, Experiment
from fantomes_training.runs.folder import Checkpoints, claimed, newest_checkpoint
from fantomes_training.runs.machine import find_device, seeded, thread_count, torch_threads
from fantomes_training.runs.metrics import MetricsWriter
from fantomes_training.runs.request import Request
from fantomes_training.runs.trainer import Trainer


class Start(NamedTuple):
    """Where training starts. For a new run, that is at zero with no saved state."""

    steps: int
    seconds: float
    state: Tensors


@contextmanager
def open_run(request: Request, ranks: Ranks, received_signals: list[int], bar: ProgressBar) -> Iterator[Trainer]:
    """A trainer that is ready to `learn`. Only rank 0 touches the folder, and only once nothing more can be refused."""
    config = request.config
    with ExitStack() as stack:
        device = find_device(config.device, ranks)
        stack.enter_context(torch_threads(thread_count(config, ranks)))
        stack.enter_context(seeded(config.seed, device))
        agents = _read_agents(request, ranks)
        ppo, evaluation_opponent = assemble(config, request.code, agents, device, ranks)
        trainer = Trainer(request, ppo, evaluation_opponent, received_signals, bar)

        if not ranks.leads:
            _begin(trainer, Start(0, 0.0, {}), request, ranks)  # which gives it rank 0's start
        else:
            stack.enter_context(claimed(request.path, request.resume))
            experiment = _experiment(request, agents, ranks)
            sources = [agents[spec] for spec in config.starting_checkpoints() if spec in agents]
            start = _load_weights(ppo.learner, trainer.checkpoints, sources)
            trainer.checkpoints.tidy()
            _begin(trainer, start, request, ranks)
            if not trainer.is_finished:
                experiment.write(request.path)
                trainer.metrics = stack.enter_context(closing(MetricsWriter(request.path, ppo.steps)))
        yield trainer


def _read_agents(request: Request, ranks: Ranks) -> dict[str, Source]:
    """The agents that the config names, with the weights that they had when the run began."""
    resumed = Experiment.find(request.path) if ranks.leads and request.resume else None
    pins = {**request.pins, **ranks.from_leader(lambda: dict(resumed.weights) if resumed else {})}
    needs_first_weights = ranks.leads and not (resumed and newest_checkpoint(request.path))
    config = request.config if needs_first_weights else request.config.model_copy(update={"init_from": None})
    return request.code.read_agents(config, pins)


def _experiment(request: Request, agents: Mapping[str, Source], ranks: Ranks) -> Experiment:
    """The experiment to store. A folder that holds another one is refused."""
    asked = Experiment(request.config, request.code.fingerprints, request.code.weights_met(agents), ranks.count)
    resumed = Experiment.find(request.path)
    if resumed is None:
        return asked
    # A stage's `init_from` is the folder of the stage before it, and the run may have been moved.
    may_change = (*MAY_CHANGE_ON_RESUME, "init_from") if request.is_stage else MAY_CHANGE_ON_RESUME
    return resumed.resumed_as(asked, request.path, may_change, has_trained=bool(newest_checkpoint(request.path)))


def _load_weights(learner: Learner, checkpoints: Checkpoints, sources: list[Source]) -> Start:
    """Load the weights of the run's last checkpoint, or else the mean of those of `sources`, if there are any."""
    last = checkpoints.repair()
    if last:
        fill(learner.network, last)
        state = migrations.upgrade_trainer_state(last.tensors(TRAINER), last.manifest.format_version)
        return Start(last.manifest.steps, last.manifest.seconds, state)
    weights = []
    for source in sources:
        with errors_of("init_from"):
            start_from(checkpoint_of(source, learner.game), learner.network, source.name)
        warn_of_other_rules(source.rules, learner.game, source.name)
        weights.append(copy.deepcopy(learner.network.state_dict()))
    if len(weights) > 1:
        load_weights(learner.network, _mean(weights), "the mean of init_from_stages")
    return Start(0, 0.0, {})


def _mean(weights: list[Tensors]) -> Tensors:
    return {name: torch.stack([each[name] for each in weights]).float().mean(dim=0) for name in weights[0]}


def _begin(trainer: Trainer, start: Start, request: Request, ranks: Ranks) -> None:
    """Every rank takes rank 0's weights and `start`, deals its games, and restores each of its parts.

    The added losses are made here, because they may copy the network's first weights.
    """
    ppo = trainer.ppo
    network = ppo.learner.network
    load_weights(network, ranks.tensors_from(0, network.state_dict()), "rank 0")
    ppo.learner.add_losses(request.code.make_loss(network, request.config.loss_options))
    ppo.steps, trainer.seconds = ranks.from_leader(lambda: (start.steps, start.seconds))
    # The step count is part of the seed, for a rank that joins a resumed run.
    ppo.versus.rng = np.random.default_rng([request.config.seed, ranks.rank, ppo.steps])
    ppo.versus.reset()
    state = ranks.tensors_from(0, start.state)
    if state:
        restore_state(trainer.parts(), state, ranks.rank)
