"""`exploit`: how badly an opponent that is made for one agent can beat it."""

import tempfile
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from os import PathLike
from typing import Any

from fantomes.agents import Agent
from fantomes.batch import check_count, make_rng
from fantomes.documents import user_path
from fantomes.errors import FantomesError, known_name
from fantomes.game import Game
from fantomes.schema import lower_keys
from fantomes_training import shipped
from fantomes_training.agents import specs
from fantomes_training.config import Config, load_config
from fantomes_training.config.idle import warn_of_idle_keys
from fantomes_training.evaluation.recording import Recording
from fantomes_training.evaluation.scores import measure
from fantomes_training.games import profile_of
from fantomes_training.output.progress import ProgressBar
from fantomes_training.output.provenance import provenance
from fantomes_training.runs.metrics import read_metrics
from fantomes_training.runs.origin import Given
from fantomes_training.runs.run import run_config

DEFAULT_STEPS = 9_000_000


def exploit(
    agent: specs.Spec,
    *,
    game: str | None = None,
    role: str | None = None,
    rules: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    overrides: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    resume: bool = False,
    games: int = 2000,
    seed: int = 0,
    progress: bool = True,
    method: str = "ppo",
    replays: str | PathLike[str] | None = None,
) -> dict[str, Any]:
    """The score of the best opponent that `method` finds for `agent`: a lower bound on how exploitable it is.

    The score comes from other deals than those that picked the opponent, and `replays` names a file to save them in.
    `ppo` trains one with the shipped config `exploit-GAME`, if there is one, and `overrides`, in `out` or a temporary
    folder; `curve` has its evaluations during training. A game's own method searches scripts, and adds a `description`.
    """
    source, changes = specs.read_spec(agent), lower_keys({} if overrides is None else overrides, "overrides")
    played, games = specs.choose_game([source], game, rules), check_count("games", games)
    searches = profile_of(played.name).exploits
    method = known_name(f"way to exploit {played.name}", method, ["ppo", *searches])
    recording = None if replays is None else Recording(replays, games)
    if method == "ppo":
        config = _config(played, changes, minutes, seed)
        played, seed = config.make_game(), config.seed
    frozen = source.load(played)
    side = specs.side_of(played, role, frozen, None)
    if played.roles and side is None:
        raise FantomesError(f"{source.name} plays both sides; choose one with --role {'|'.join(played.roles)}")
    side = None if side is None else 1 - side
    if method == "ppo":
        config = load_config(config, {"role": None if side is None else played.roles[side]})
        found, account = _train(config, Given(opponent=frozen, opponent_name=source.name), out, resume, progress)
    else:
        settings = {"--minutes": minutes, "--set": changes, "--out": out, "--resume": resume}
        if idle := [flag for flag, value in settings.items() if value]:
            warnings.warn(f"{', '.join(idle)} has no effect with {method}", stacklevel=2)
        with ProgressBar(progress) as bar:
            found, words = searches[method](played, frozen, make_rng(seed), lambda done: bar.update(done, "searching"))
        account = {"description": words}
    watchers = [recording.watcher(played, f"found by {method}", source.name)] if recording else []
    result = measure(played, found, frozen, side, games, seed + 1, watchers)
    if recording:
        recording.save()
    names = {"agent": source.name, "opponent": source.name, "method": method}
    return {**names, **provenance(played, seed), **result, **account}


def _config(game: Game[Any], changes: Mapping[str, Any], minutes: float | None, seed: int) -> Config:
    if fixed := [key for key in ("game", "role", "stages") if key in changes]:
        raise FantomesError(f"{fixed[0]} is not a setting of a best response; --game and --role are the agent's")
    budget = {"minutes": minutes, "total_steps": None if minutes is not None or "minutes" in changes else DEFAULT_STEPS}
    recipe = shipped.configs().get(f"exploit-{game.name}", {"game": game.name, "opponent": "random", "threads": 1})
    config = load_config(recipe, {"rules": game.settings(), "seed": seed, **budget, **changes})
    warn_of_idle_keys([config], changes, ["opponent"])
    return config


def _train(
    config: Config, given: Given, out: str | PathLike[str] | None, resume: bool, progress: bool
) -> tuple[Agent, dict[str, Any]]:
    """The run's best checkpoint, and its learning curve."""
    if resume and out is None:
        warnings.warn("resume has no effect without --out", stacklevel=3)
    with ExitStack() as stack:
        folder = user_path(out or stack.enter_context(tempfile.TemporaryDirectory()))
        run_config(config, folder, given, resume=resume, progress=progress)
        curve = [
            {"steps": int(row["steps"]), "seconds": row["time/seconds"], "score": row["eval/score"]}
            for row in read_metrics(folder).numbers()
            if "eval/score" in row
        ]
        return specs.load_for(folder / "best", config.make_game()), {"curve": curve}
