"""A run of stages: a folder with the whole config, and in it an ordinary run for each stage."""

import warnings
from collections.abc import Generator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fantomes.documents import user_path
from fantomes.errors import FantomesError, errors_of
from fantomes_training.agents.checkpoint import STAGE, Checkpoint, stage_folders, stage_number
from fantomes_training.agents.specs import Source, read_spec
from fantomes_training.agents.trained import carry_over
from fantomes_training.config import Config, stage_configs
from fantomes_training.games import profile_of
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.runs.folder import MAY_CHANGE_ON_RESUME, RunFolder, holds_a_run, newest_checkpoint, stored_config
from fantomes_training.runs.machine import check_memory
from fantomes_training.runs.origin import Given, continued, read_origin


def each_stage(
    whole: Config, path: Path, given: Given, pins: dict[str, str], first: int | None, resume: bool, ranks: Ranks
) -> Generator[tuple[int, Config, Path], None, None]:
    """The number, the config and the folder of each stage that is still to train. It adds their agents to `pins`."""
    stages = stage_configs(whole)
    pins |= _check_stages(stages, path, given, pins, ranks)
    with ExitStack() as stack:
        first, current = ranks.from_leader(lambda: _first_and_next(whole, path, first))
        if ranks.leads:
            is_new, origin = not holds_a_run(path), given.origin({}, ranks.count)
            stack.enter_context(RunFolder(path, whole).claim(resume, may_change=["stages"]))
            origin = origin if is_new else continued(path, read_origin(path), origin, given)
            truthful = _as_trained(whole, path, current)
            origin.model_copy(update={"checkpoints": origin.checkpoints | pins}).write(path)
            RunFolder(path, truthful).write_config()
        for number in range(current, len(stages) + 1):
            weights = whole.init_from if number == first else str(path / f"{STAGE}{number - 1}")
            yield number, stages[number - 1].model_copy(update={"init_from": weights}), path / f"{STAGE}{number}"


def _check_stages(
    stages: list[Config], run: Path, given: Given, pins: Mapping[str, str], ranks: Ranks
) -> dict[str, str]:
    """What would stop a late stage shows before the first one trains. Returns the shipped weights that they name."""
    agents: dict[str, Source] = {}
    network: Any = None
    with warnings.catch_warnings(action="ignore"):  # each stage gives its own when it begins
        for number, stage in enumerate(stages, 1):
            with errors_of(f"stage {number}"):
                check_memory(stage, game := stage.make_game(), ranks.on_this_machine)
                last, network = network, None if given.network else profile_of(stage.game).network(game, stage.network)
                if last and network:
                    carry_over(last.state_dict(), last.config, network, f"stage {number - 1}")
                for key, spec in [] if given.opponent else stage.named_agents():
                    if key != "init_from" and not user_path(spec).resolve().is_relative_to(run.resolve()):
                        with errors_of(key):  # one within the run is still to be made, by an earlier stage
                            agents[spec] = read_spec(spec, given.networks, pins, in_config=True)
                            agents[spec].load(game)
    return given.origin(agents, ranks.count).shipped_weights()


def _first_and_next(whole: Config, path: Path, stage: int | None) -> tuple[int, int]:
    """The stage that this run began with, and the one to go on with."""
    begun = list(map(stage_number, stage_folders(path)))
    if begun and stage not in (None, begun[0]):
        raise FantomesError(f"{path} began with stage {begun[0]}; leave out `stage=`, or choose another `out=`")
    if not begun and (stage or 1) > 1 and whole.init_from is None:
        raise FantomesError(f"stage {stage} needs an earlier one's weights; name them with the key init_from")
    return (begun[0], begun[-1]) if begun else (stage or 1, stage or 1)


def _as_trained(whole: Config, path: Path, current: int) -> Config:
    """The config to store: a stage that trains no more keeps its budget. Refuses any other change to a begun stage."""
    configs, stages = stage_configs(whole), list(whole.stages)
    for folder in stage_folders(path):
        if (number := stage_number(folder)) > len(stages):
            raise FantomesError(f"{path} has begun {folder.name}, and this config has {len(stages)} stages")
        now, then, last = configs[number - 1], stored_config(folder), newest_checkpoint(folder)
        RunFolder(folder, now).check_same_config(["init_from"])
        manifest = last and Checkpoint.open(last).manifest
        if number < current or (manifest and now.spent(manifest.steps, manifest.seconds) >= 1):
            kept = {key: getattr(then, key) for key in MAY_CHANGE_ON_RESUME if getattr(then, key) != getattr(now, key)}
            stages[number - 1] = stages[number - 1] | kept
    return whole.model_copy(update={"stages": tuple(stages)})
