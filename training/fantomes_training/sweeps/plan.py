"""What a sweep is to train. It is stored as `sweep.json`."""

import hashlib
import itertools
import math
import os
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic_core import to_jsonable_python

from fantomes.batch import check_count
from fantomes.errors import FantomesError, brief
from fantomes.schema import Schema, Whole, lower_keys, readable_up_to
from fantomes_training.agents import specs
from fantomes_training.agents.own_networks import BUILT_IN, flag_for
from fantomes_training.config import Config, ConfigSource, as_assignments, as_word, load_config, stage_configs
from fantomes_training.config.idle import warn_of_idle_keys
from fantomes_training.config.reading import read_keys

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


# From what a user gives to a plan. Whatever can be refused is refused here, before anything trains.

DEFAULT_TRIALS = 20
MAX_RUNS = 10_000


def make_plan(
    config: ConfigSource,
    overrides: Mapping[str, Any] | None,
    seeds: Iterable[int] | None,
    grid: Mapping[str, Iterable[Any]] | None,
    search: Mapping[str, Iterable[float]] | None,
    trials: int | None,
    network: str | None,
) -> Plan:
    choices = {key: _listed(key, values) for key, values in lower_keys(grid or {}, "grid").items()}
    ranges = {key: _range(key, ends) for key, ends in lower_keys(search or {}, "search").items()}
    fixed = lower_keys(overrides or {}, "overrides")
    if twice := (choices.keys() & ranges.keys()) | (fixed.keys() & {*choices, *ranges}):
        raise FantomesError(f"{min(twice)} is given twice; keep it in one of --set, --grid and --search")
    if "seed" in ranges or ("seed" in choices and seeds is not None):
        raise FantomesError("seeds are neither searched nor given twice; list them with --seeds 0,1,2")
    if trials is not None and not ranges:
        raise FantomesError("--trials is for a search; add --search key=low:high, or repeat a run with --seeds 0,1,2")
    trials = check_count("trials", DEFAULT_TRIALS if trials is None else trials) if ranges else None
    seeds = choices.pop("seed", None) if seeds is None else _listed("seeds", seeds)
    if max(trials or 0, math.prod(map(len, choices.values()))) * len(seeds or [0]) > MAX_RUNS:
        raise FantomesError(f"this sweep has more than the limit of {MAX_RUNS:,} runs")

    keys = read_keys(config, overrides)[1]
    first = {key: values[0] for key, values in (choices | ranges).items()}

    def as_read(key: str, values: Iterable[Any]) -> list[Any]:
        """As a config holds them, so that `1e-3` and `0.001` are one value."""
        return [load_config(keys, first | {key: value}).dotted().get(key, _plain(value)) for value in values]

    choices = {key: _distinct(key, as_read(key, values)) for key, values in choices.items()}
    return Plan(
        # One thread, however many jobs there are, because the weights depend on the number of threads.
        config=_plain(keys) | {"threads": keys.get("threads") or 1},
        seeds=_distinct("seeds", as_read("seed", seeds)) if seeds else [load_config(keys, first).seed],
        grid=choices,
        search={key: _range(key, as_read(key, ends)) for key, ends in ranges.items()},
        trials=trials,
        network=network,
    )


def checked_configs(plan: Plan) -> list[Config]:
    """Every stage of the plan's extremes."""
    runs = [plan.config_of(settings, plan.seeds[0]) for settings in plan.extremes()]
    stages = [stage_configs(run) or [run] for run in runs]
    if plan.search and not all(each[-1].evaluation.games for each in stages):
        raise FantomesError("a search needs scores; set evaluation.games above 0")
    configs = [stage for each in stages for stage in each]
    for key, name in dict.fromkeys(named for config in configs for named in _named_agents(config)):
        try:
            specs.read_spec(name)
        except FantomesError as error:
            raise FantomesError(f"{key}: {error}") from None
    written = {key: value for key, value in plan.config.items() if key != "threads"}
    warn_of_idle_keys(configs, written | dict.fromkeys([*plan.grid, *plan.search]), ["network"] if plan.network else [])
    return configs


def check_continues(folder: Path, then: Plan, now: Plan) -> None:
    """A resume may add trials to a search, or seeds and values to a grid."""

    def refuse(what: str, old: Any, new: Any) -> None:
        change = f"{what} {as_word(old)}, not {as_word(new)}"
        raise FantomesError(f"{folder} was started with {change}; repeat that, or choose another --out")

    if then.network != now.network:
        raise FantomesError(f"{folder} trains another network; resume it with {flag_for(then.network or BUILT_IN)}")
    if then.search != now.search:
        refuse("the search", then.search, now.search)
    if list(then.grid) != list(now.grid):
        refuse("a grid of", list(then.grid), list(now.grid))
    for key, old in (then.grid | {"the seeds": then.seeds}).items():
        new = now.grid.get(key, now.seeds)
        if old != new and (now.search or any(value not in new for value in old)):
            refuse(key, old, new)
    before, after = (plan.config_of(then.extremes()[0], 0).dotted() for plan in (then, now))
    for key in before | after:
        if before.get(key) != after.get(key):
            refuse(key, before.get(key), after.get(key))


def _named_agents(config: Config) -> list[tuple[str, str]]:
    names = {
        "opponent": [] if config.opponent in ("self", "pool") else [config.opponent],
        "evaluation.opponent": [config.evaluation.opponent],
        "init_from": [config.init_from] if config.init_from else [],
        "pool": [*config.pool.agents, *config.pool.rivals] if config.opponent == "pool" else [],
    }
    return [(key, name) for key in names for name in names[key]]


def _listed(name: str, values: Any) -> list[Any]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    if not (listed := list(values) if is_list else []):
        raise FantomesError(f"{name}: expected a list of one value or more, not {brief(values)}")
    return [value.item() if isinstance(value, np.generic) else value for value in listed]


def _range(key: str, ends: Any) -> Any:
    ends = _listed(key, ends)
    if len(ends) != 2 or not all(isinstance(end, Real) and not isinstance(end, bool) for end in ends):
        raise FantomesError(f"{key}: a range is two numbers, low:high, not {brief(ends)}; --grid takes other values")
    if not ends[0] < ends[1]:
        raise FantomesError(f"{key}: a range goes from low to high, not from {ends[0]} to {ends[1]}")
    return tuple(ends)


def _distinct(name: str, values: list[Any]) -> list[Any]:
    if repeated := [value for place, value in enumerate(values) if value in values[:place]]:
        raise FantomesError(f"{name} has {as_word(repeated[0])} twice; keep one")
    return values


def _plain(value: Any) -> Any:
    return to_jsonable_python(value, fallback=lambda v: v.tolist() if hasattr(v, "tolist") else os.fspath(v))
