"""A run folder for an algorithm that is not ours, so that its curves stand in a report beside those of `train`."""

import json
import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from fantomes.documents import read_text, user_path
from fantomes.errors import FantomesError, brief, check_count
from fantomes.registry import make_game
from fantomes.schema import Schema, Whole, flatten, lower_keys, readable_up_to
from fantomes_training.output import MAIN_FIGURES, write_atomically
from fantomes_training.runs import metrics

RECORD_FORMAT = 1
RECORD_FILE = "record.json"
_EVALUATION_FIGURES = ("score", *MAIN_FIGURES)  # `train` logs these under `eval/`


class RecordedRun(Schema):
    """What a recorded run is. Runs that differ only in `seed` are one line of a report."""

    format_version: Annotated[Whole, readable_up_to(RECORD_FORMAT)] = RECORD_FORMAT
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    seed: Whole = Field(default=0, ge=0)
    game: str | None = None
    rules: dict[str, Any] = Field(default_factory=dict)  # all of the game's options, as a run's config has them


class Recorder:
    """Appends to the metrics of the run in `path`. Each row is written at once, so there is nothing to close."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._steps = 0

    def __fspath__(self) -> str:
        return str(self.path)

    def log(self, steps: int, metrics: Mapping[str, Any]) -> None:
        """One row. `exploitability`, `score` and `value_kept` are stored under `eval/`, as `train` stores them."""
        steps = check_count("steps", steps, least=0)
        if steps < self._steps:
            raise FantomesError(f"steps must not go down, but {steps:,} comes after {self._steps:,}")
        if not isinstance(metrics, Mapping):
            raise FantomesError(f"metrics should be a mapping, such as {{'exploitability': 0.1}}; not {brief(metrics)}")
        row: dict[str, float | None] = {"steps": steps}
        for name, value in flatten(metrics, "/").items():
            if not isinstance(name, str) or name == "steps":
                raise FantomesError(f"a metric's name is any text but 'steps', not {brief(name)}")
            row[f"eval/{name}" if name in _EVALUATION_FIGURES else name] = _as_number(name, value)
        _append(self.path, row)
        self._steps = steps


def record(
    out: str | PathLike[str],
    *,
    name: str,
    seed: int = 0,
    game: str | None = None,
    rules: Mapping[str, Any] | None = None,
) -> Recorder:
    """Start a run folder for your own algorithm, and return what logs its metrics.

    A report calls it `name`, and draws the runs of one name as one line, with an interval over their seeds.
    `game` and `rules` say what its figures were measured on, so that it is compared only with runs on the same.
    """
    if game is None and rules:
        raise FantomesError("`rules=` are the options of a game; name it with `game=`")
    described: dict[str, Any] = {"name": name, "seed": seed}
    if game is not None:
        played = make_game(game, **lower_keys(rules or {}, "rules"))
        described |= {"game": played.name, "rules": played.settings()}
    content = RecordedRun.parse(described, "record").model_dump_json(indent=2)

    path = user_path(out).absolute()
    if path.exists() and (not path.is_dir() or any(path.glob("[!.]*"))):
        raise FantomesError(f"{out} already exists and is not an empty folder; choose another `out=`")
    path.mkdir(parents=True, exist_ok=True)
    write_atomically(path / RECORD_FILE, f"{content}\n".encode())
    return Recorder(path)


def read_record(folder: Path) -> RecordedRun | None:
    """None if `record` did not make this folder."""
    path = folder / RECORD_FILE
    if not path.is_file():
        return None
    try:
        stored = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise FantomesError(f"{path} is damaged: {error}") from None
    return RecordedRun.parse(stored, str(path))


def _as_number(name: str, value: Any) -> float | None:
    """From anything that holds one number, such as a tensor. None if it is not finite, which JSON cannot store."""
    try:
        is_finite = math.isfinite(value)
    except (TypeError, ValueError):
        raise FantomesError(f"the metric {brief(name)} should be one number, not {brief(value)}") from None
    return float(value) if is_finite else None


def _append(folder: Path, row: Mapping[str, float | None]) -> None:
    with (folder / metrics.RECORD).open("ab") as file:
        file.write(json.dumps(row).encode() + b"\n")
