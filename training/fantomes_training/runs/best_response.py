"""`exploit`: how badly a fresh agent, trained against a frozen one, can beat it."""

import tempfile
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from os import PathLike
from typing import Any

from fantomes.batch import check_count
from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes.schema import lower_keys
from fantomes_training import shipped
from fantomes_training.agents import specs
from fantomes_training.config import load_config
from fantomes_training.config.idle import warn_of_idle_keys
from fantomes_training.evaluation.scores import measure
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
) -> dict[str, Any]:
    """The best response's score against `agent`, which plays `role`: a lower bound on how exploitable it is.

    It is trained with the shipped config `exploit-GAME`, if there is one, and `overrides`, in `out` or a temporary
    folder. The score comes from other deals than those that picked its best checkpoint. `curve` has its evaluations
    during training.
    """
    source, changes = specs.read_spec(agent), lower_keys({} if overrides is None else overrides, "overrides")
    played = specs.choose_game([source], game, rules)
    if fixed := [key for key in ("game", "role", "stages") if key in changes]:
        raise FantomesError(f"{fixed[0]} is not a setting of a best response; --game and --role are the agent's")
    if resume and out is None:
        warnings.warn("resume has no effect without --out", stacklevel=2)
    budget = {"minutes": minutes, "total_steps": None if minutes is not None or "minutes" in changes else DEFAULT_STEPS}
    recipe = shipped.configs().get(f"exploit-{played.name}", {"game": played.name, "opponent": "random", "threads": 1})
    config = load_config(recipe, {"rules": played.settings(), "seed": seed, **budget, **changes})
    warn_of_idle_keys([config], changes, ["opponent"])
    played = config.make_game()
    frozen = source.load(played)
    side = specs.side_of(played, role, frozen, None)
    if played.roles and side is None:
        raise FantomesError(f"{source.name} plays both sides; choose one with --role {'|'.join(played.roles)}")
    side = None if side is None else 1 - side
    config = load_config(config, {"role": None if side is None else played.roles[side]})
    check_count("games", games)
    with ExitStack() as stack:
        folder = user_path(out or stack.enter_context(tempfile.TemporaryDirectory()))
        run_config(config, folder, Given(opponent=frozen, opponent_name=source.name), resume=resume, progress=progress)
        result = measure(played, specs.load_for(folder / "best", played), frozen, side, games, config.seed + 1)
        rows = read_metrics(folder).numbers()
    curve = [
        {"steps": int(row["steps"]), "seconds": row["time/seconds"], "score": row["eval/score"]}
        for row in rows
        if "eval/score" in row
    ]
    return {"agent": source.name, "opponent": source.name, **provenance(played, config.seed), **result, "curve": curve}
