"""A best response that is trained by PPO, for `exploit`."""

import re
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from os import PathLike
from typing import Any

from fantomes.agents import Agent
from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.schema import flatten
from fantomes_training import shipped
from fantomes_training.agents.own_networks import Networks, OwnNetwork, read_networks
from fantomes_training.agents.specs import Source, load_for, read_spec
from fantomes_training.config import Config, ConfigSource, load_config
from fantomes_training.config.idle import IdleKeyWarning, warn_of_idle_keys
from fantomes_training.evaluation.seeds import SCORE
from fantomes_training.runs.assembly import checkpoint_of
from fantomes_training.runs.experiment import Experiment
from fantomes_training.runs.metrics import read_metrics
from fantomes_training.runs.training import train
from fantomes_training.runs.user_code import UNNAMED

DEFAULT_STEPS = 9_000_000
LEAST_STEPS = 2_000_000  # a response that fails sooner has shown nothing


def response_config(
    game: Game[Any],
    changes: Mapping[str, Any],
    minutes: float | None,
    seed: int,
    resumed: Experiment | None,
    networks: Networks,
) -> Config:
    """The game's recipe, or the config of the run to resume, under the arguments of `exploit`."""
    for key in ("game", "role", "stages"):
        if key in changes:
            raise FantomesError(f"{key} is not a setting of a best response; `game=` and `role=` are the agent's")
    for key, argument in {"minutes": minutes, "seed": seed}.items():
        if argument and changes.get(key, argument) != argument:
            raise FantomesError(f"{key} is given twice; keep it in `{key}=` or in `overrides=`")
    minutes = changes.get("minutes", minutes)
    budget = {"minutes": minutes, "total_steps": DEFAULT_STEPS if minutes is None else None}
    recipe = resumed.config if resumed else _recipe(game, changes, networks)
    config = load_config(load_config(recipe, {"rules": game.settings(), "seed": seed, **budget}), changes)
    warn_of_idle_keys([config], ["opponent", "network"] if config.network_name else ["opponent"], flatten(changes))
    return config


def train_response(
    config: Config, target: Source, networks: Networks, out: str | PathLike[str] | None, resume: bool, progress: bool
) -> tuple[Agent, dict[str, Any]]:
    """The run's best checkpoint, and what the result says of its training."""
    if resume and out is None:
        warnings.warn("resume has no effect without `out=`", stacklevel=3)
    with ExitStack() as stack:
        folder = user_path(out or stack.enter_context(tempfile.TemporaryDirectory()))
        # `response_config` has warned of the caller's own keys, and the first weights go on to learn these rules.
        stack.enter_context(warnings.catch_warnings(action="ignore", category=IdleKeyWarning))
        warnings.filterwarnings("ignore", f"{re.escape(str(config.init_from))} was trained with")
        trained_first = _trained_first(networks, config.network_name)
        train(config, folder, opponent=target, network=trained_first, resume=resume, progress=progress)
        rows = read_metrics(folder)
        curve = [
            {"steps": int(row["steps"]), "seconds": row["time/seconds"], "score": row[SCORE]}
            for row in rows
            if SCORE in row
        ]
        account = {"curve": curve, "too_short": rows[-1]["steps"] < LEAST_STEPS}
        return load_for(folder / "best", config.make_game(), networks), account


def _recipe(game: Game[Any], changes: Mapping[str, Any], networks: Networks) -> ConfigSource:
    """`exploit-GAME-warm` starts from trained weights. Without them, or for another network, `exploit-GAME` serves."""
    recipes = shipped.configs()
    name = f"exploit-{game.name}"
    cold = recipes.get(name, {"game": game.name, "opponent": "random", "threads": 1, "minutes": 1})
    warm = load_config(recipes.get(f"{name}-warm", cold))
    asked = load_config(warm, {"total_steps": DEFAULT_STEPS, **changes})
    if asked.init_from not in (None, warm.init_from):  # other weights bring their own network
        manifest = checkpoint_of(read_spec(asked.init_from, networks), game).manifest
        if manifest.network is None:
            return load_config(warm, {"network_name": manifest.network_name or UNNAMED})
        return load_config(warm, {"network": manifest.network.model_dump()})
    fits_warm_weights = asked.network == warm.network and not asked.network_name
    return warm if asked.init_from and fits_warm_weights else cold


def _trained_first(networks: Networks, name: str | None) -> list[OwnNetwork | None]:
    """`exploit`'s networks as `train` takes them. The response has the one of this name, or else the built-in one."""
    own = [network for network in read_networks(networks) if network]
    if name is None:
        return [None, *own]
    return [*sorted(own, key=lambda network: network.name != name)]
