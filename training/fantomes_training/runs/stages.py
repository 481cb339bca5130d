"""A run of stages: a folder with the whole experiment, and in it an ordinary run for each stage."""

import warnings
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from fantomes.documents import user_path
from fantomes.errors import FantomesError, errors_of
from fantomes_training.agents.checkpoint import Checkpoint
from fantomes_training.agents.locations import stage_folders, stage_number
from fantomes_training.agents.specs import Source, read_spec
from fantomes_training.agents.trained import carry_over
from fantomes_training.config import STAGE, Config, stage_configs
from fantomes_training.games import profile_of
from fantomes_training.networks.network import Network
from fantomes_training.output import ProgressBar
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.runs.experiment import MAY_CHANGE_ON_RESUME, Experiment
from fantomes_training.runs.folder import claimed, newest_checkpoint
from fantomes_training.runs.machine import check_memory
from fantomes_training.runs.request import Monitor, Request


def remaining_stages(request: Request, ranks: Ranks, bar: ProgressBar) -> Generator[Request, None, None]:
    """A request for each stage that is still to train. For a config without stages, that is `request` itself."""
    stages = stage_configs(request.config)
    if not stages:
        yield request
        return
    weights = request.code.weights_met(_check_stages(stages, request, ranks))
    asked = Experiment(request.config, request.code.fingerprints, weights, ranks.count)
    pins = {**request.pins, **asked.shipped_weights()}  # a later stage meets what these names mean today
    first, current = ranks.from_leader(lambda: _first_and_current(request))
    _check_none_is_skipped(stages, first)
    with ExitStack() as stack:
        if ranks.leads:
            stack.enter_context(claimed(request.path, request.resume))
            _store(replace(asked, weights=pins), request.path, current)
        for number in range(current, len(stages) + 1):
            bar.say(f"stage {number} of {len(stages)}")
            init_from = request.config.init_from if number == first else str(request.path / f"{STAGE}{number - 1}")
            yield replace(
                request,
                config=stages[number - 1].model_copy(update={"init_from": init_from}),
                path=request.path / f"{STAGE}{number}",
                resume=True,
                pins=pins,
                is_stage=True,
                monitor=_monitor_of_stage(request.monitor, number, len(stages)),
            )


def _check_stages(stages: list[Config], request: Request, ranks: Ranks) -> dict[str, Source]:
    """Raise now whatever would stop a late stage. Returns the agents that the stages meet."""
    agents: dict[str, Source] = {}
    previous: Network | None = None
    with warnings.catch_warnings(action="ignore"):  # each stage gives its own when it begins
        for number, stage in enumerate(stages, 1):
            with errors_of(f"stage {number}"):
                game = stage.make_game()
                profile_of(stage.game).check_config(game, stage)
                check_memory(stage, game, ranks.on_this_machine)
                if not request.code.network:
                    network = profile_of(stage.game).network(game, stage.network)
                    if previous is not None:
                        carry_over(previous.state_dict(), previous.config, network, f"stage {number - 1}")
                    previous = network
                if not request.code.opponent:
                    agents |= _load_opponents(stage, request)
    return agents


def _load_opponents(stage: Config, request: Request) -> dict[str, Source]:
    """Without those in the run's own folder, which an earlier stage has yet to train."""
    agents = {}
    for key, spec in stage.named_agents():
        if key != "init_from" and not user_path(spec).resolve().is_relative_to(request.path.resolve()):
            with errors_of(key):
                agents[spec] = read_spec(spec, request.code.networks, request.pins, in_config=True)
                agents[spec].load(stage.make_game())
    return agents


def _first_and_current(request: Request) -> tuple[int, int]:
    """The stage that this run began with, and the one to go on with."""
    begun = [stage_number(folder) for folder in stage_folders(request.path)]
    if begun:
        if request.first_stage not in (None, begun[0]):
            raise FantomesError(
                f"{request.path} began with stage {begun[0]}; leave out `stage=`, or choose another `out=`"
            )
        return begun[0], begun[-1]
    first = request.first_stage or 1
    if first > 1 and request.config.init_from is None:
        raise FantomesError(f"stage {first} needs an earlier one's weights; name them with the key init_from")
    return first, first


def _check_none_is_skipped(stages: list[Config], first: int) -> None:
    """After the run's first stage, a stage can start only from those in the run's own folder."""
    for number, stage in enumerate(stages[first:], first + 1):
        earliest = min(stage.init_from_stages, default=first)
        if earliest < first:
            raise FantomesError(
                f"stage {number} starts from stage {earliest}, which this run skips; "
                f"set `stage=` to {earliest} or less, or to {number}"
            )


def _store(asked: Experiment, path: Path, current: int) -> None:
    """Write the whole experiment, unless the folder holds another."""
    resumed = Experiment.find(path)
    if resumed:
        may_change = (*MAY_CHANGE_ON_RESUME, "stages")
        asked = resumed.resumed_as(asked, path, may_change, has_trained=bool(newest_checkpoint(path)))
    replace(asked, config=_as_trained(asked.config, path, current)).write(path)


def _as_trained(whole: Config, path: Path, current: int) -> Config:
    """The config to store, in which a stage that trains no more keeps its budget. Refuses a changed begun stage."""
    configs = stage_configs(whole)
    stages = list(whole.stages)
    for folder in stage_folders(path):
        number = stage_number(folder)
        if number > len(stages):
            raise FantomesError(f"{path} has begun {folder.name}, and this config has {len(stages)} stages")
        asked = configs[number - 1]
        begun = Experiment.read(folder)
        begun.check_same_config(asked, folder, (*MAY_CHANGE_ON_RESUME, "init_from"))
        if number < current or _has_spent_budget(folder, asked):
            trained = {key: getattr(begun.config, key) for key in MAY_CHANGE_ON_RESUME}
            stages[number - 1] = stages[number - 1] | {
                key: value for key, value in trained.items() if value != getattr(asked, key)
            }
    return whole.model_copy(update={"stages": tuple(stages)})


def _has_spent_budget(run: Path, config: Config) -> bool:
    last = newest_checkpoint(run)
    if last is None:
        return False
    manifest = Checkpoint.open(last).manifest
    return config.spent(manifest.steps, manifest.seconds) >= 1


def _monitor_of_stage(monitor: Monitor | None, number: int, count: int) -> Monitor | None:
    """Tells `monitor` the share of the whole run, in which each stage counts the same."""
    if monitor is None:
        return None
    return lambda share, row: monitor((number - 1 + share) / count, row)
