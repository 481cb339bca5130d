"""`exploit`: how badly a fresh agent, trained against a frozen one, can beat it."""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

from fantomes.errors import FantomesError
from fantomes_training import shipped
from fantomes_training.agents import specs
from fantomes_training.config import load_config
from fantomes_training.evaluation.scores import measure
from fantomes_training.runs.metrics import read_metrics
from fantomes_training.runs.training import train

DEFAULT_MINUTES = 20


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
    source = specs.read_spec(agent)
    played = specs.choose_game([source], game, rules)
    frozen = source.load(played)
    side = specs.side_of(played, role, frozen, None)
    if played.roles and side is None:
        raise FantomesError(f"{source.name} plays both sides; choose one with --role {'|'.join(played.roles)}")
    settings: dict[str, Any] = {"rules": played.settings(), "seed": seed}
    if side is not None:
        side = 1 - side
        settings["role"] = played.roles[side]
    if minutes is not None or "total_steps" not in (overrides or {}):
        settings["minutes"] = DEFAULT_MINUTES if minutes is None else minutes
    recipe = shipped.configs().get(f"exploit-{played.name}", {"game": played.name, "opponent": "random", "threads": 1})
    config = load_config(recipe, {"minutes": None, **settings, **(overrides or {})})
    with ExitStack() as stack:
        folder = Path(out or stack.enter_context(tempfile.TemporaryDirectory()))
        train(config, folder, opponent=frozen, resume=resume, progress=progress)
        result = measure(played, specs.load_for(folder / "best", played), frozen, side, games, seed + 1)
        rows = read_metrics(folder).numbers()
    curve = [
        {"steps": int(row["steps"]), "seconds": row["time/seconds"], "score": row["eval/score"]}
        for row in rows
        if "eval/score" in row
    ]
    return {"opponent": source.name, **result, "curve": curve}
