"""What a sweep is to train. It is stored as `sweep.json`."""

import hashlib
import itertools
import re
from typing import Annotated, Any

from fantomes.schema import Schema, Whole, readable_up_to
from fantomes_training.config import Config, as_assignments, load_config

SWEEP_FORMAT = 1
TRIAL = "trial-"

Settings = dict[str, Any]  # by dotted key


class Plan(Schema):
    format_version: Annotated[Whole, readable_up_to(SWEEP_FORMAT)] = SWEEP_FORMAT
    config: dict[str, Any]  # the keys that all runs share
    seeds: list[Whole]
    grid: dict[str, list[Any]]
    search: dict[str, tuple[int, int] | tuple[float, float]]
    trials: Whole | None
    network: str | None  # compared and shown, never imported

    def combinations(self) -> list[Settings]:
        return [dict(zip(self.grid, values, strict=True)) for values in itertools.product(*self.grid.values())]

    def extremes(self) -> list[Settings]:
        """Each combination of the grid, at the low and at the high ends of the ranges."""
        ends = [{key: ends[side] for key, ends in self.search.items()} for side in (0, 1)] if self.search else [{}]
        return [combination | end for combination in self.combinations() for end in ends]

    def config_of(self, settings: Settings, seed: int) -> Config:
        return load_config(self.config, settings | {"seed": seed})


def run_name(settings: Settings, seed: int, trial: int | None = None) -> str:
    """The run's folder. A name that some file systems would refuse is cut, and told from others by a hash."""
    name = "+".join(as_assignments(settings)) if trial is None else f"{TRIAL}{trial:03}"
    if (safe := re.sub(r"[^a-z0-9_.=+-]+", "_", name.lower())[:100]) != name:
        name = f"{safe}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"
    return f"{name}+seed={seed}" if name else f"seed={seed}"
