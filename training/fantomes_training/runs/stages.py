"""A run of stages: a folder with the whole config, and in it an ordinary run for each stage."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes_training.agents.checkpoint import STAGE, stage_folders, stage_number
from fantomes_training.agents.trained import carry_over
from fantomes_training.config import Config, stage_configs
from fantomes_training.games import profile_of
from fantomes_training.output import ProgressBar
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.runs.assembly import configured_agent, under_key
from fantomes_training.runs.folder import RunFolder
from fantomes_training.runs.machine import check_memory, explained_disk_errors
from fantomes_training.runs.origin import Given, named_agents


def run_stages(folder: RunFolder, run: Callable[..., bool], stage: int | None, resume: bool, progress: bool) -> None:
    """`run` trains one config in one folder, and says whether it reached the end."""
    ranks, stages = Ranks(), stage_configs(folder.config)
    with ExitStack() as stack:
        stack.enter_context(ranks.joined())
        start: tuple[int, int] = (1, 1)
        if ranks.leads:
            stack.enter_context(explained_disk_errors(folder.path))
            start = _first_and_next(folder, stage)
            stack.enter_context(folder.claim(resume, may_change=["stages"]))
            _check_begun_stages(folder)
            folder.write_config()
        first, current = ranks.gather(start)[0]
        for number in range(current, len(stages) + 1):
            ProgressBar(progress and ranks.leads).say(f"stage {number} of {len(stages)}")
            weights = folder.config.init_from if number == first else str(folder.path / f"{STAGE}{number - 1}")
            config = stages[number - 1].model_copy(update={"init_from": weights})
            # The run may have been moved since this stage began.
            if not run(config, folder.path / f"{STAGE}{number}", resume=True, may_change=["init_from"]):
                break


def check_stages(stages: list[Config], run: Path, given: Given) -> None:
    """What would stop a late stage shows before the first one trains."""
    with warnings.catch_warnings(action="ignore"):  # each stage gives its own when it begins
        for number, (last, stage) in enumerate(pairwise(stages), 2):
            with under_key(f"stage {number}"):
                game, profile = stage.make_game(), profile_of(stage.game)
                check_memory(stage, game, Ranks().on_this_machine)
                if given.network is None:
                    old, new = profile.network(last.make_game(), last.network), profile.network(game, stage.network)
                    carry_over(old.state_dict(), last.network, new, stage.network, f"stage {number - 1}")
                for spec in named_agents(stage, given):
                    if not user_path(spec).resolve().is_relative_to(run.resolve()):  # an earlier stage will make it
                        configured_agent("its opponents", spec, game)


def _first_and_next(folder: RunFolder, stage: int | None) -> tuple[int, int]:
    """The stage that this run began with, and the one to go on with."""
    begun = list(map(stage_number, stage_folders(folder.path)))
    if begun and stage not in (None, begun[0]):
        raise FantomesError(f"{folder.path} began with stage {begun[0]}; leave out --stage, or choose another --out")
    if not begun and (stage or 1) > 1 and folder.config.init_from is None:
        raise FantomesError(f"stage {stage} needs an earlier one's weights; name them with --set init_from=FOLDER")
    return (begun[0], begun[-1]) if begun else (stage or 1, stage or 1)


def _check_begun_stages(folder: RunFolder) -> None:
    """Stages that have not begun may still be changed, or added."""
    stages = stage_configs(folder.config)
    for path in stage_folders(folder.path):
        if stage_number(path) > len(stages):
            raise FantomesError(f"{folder.path} has begun {path.name}, and this config has {len(stages)} stages")
        RunFolder(path, stages[stage_number(path) - 1]).check_same_config(["init_from"])
