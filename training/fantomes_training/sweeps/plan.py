"""What a sweep is to train, which is stored as `sweep.json`. Whatever can be refused is, before anything trains."""

import itertools
import math
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from pydantic_core import to_jsonable_python

from fantomes.errors import FantomesError, brief, check_count, errors_of
from fantomes.schema import Schema, Whole, flatten, lower_keys, readable_up_to
from fantomes_training.agents import checkpoint, specs
from fantomes_training.agents.own_networks import BUILT_IN, flag_for
from fantomes_training.config import Config, ConfigSource, as_word, load_config, read_keys, stage_configs
from fantomes_training.config.idle import warn_of_idle_keys
from fantomes_training.evaluation.seeds import SPEC_PART, conditions, weights_in
from fantomes_training.runs.folder import run_of
from fantomes_training.runs.origin import read_origin

SWEEP_FORMAT = 1
DEFAULT_TRIALS = 20
MAX_RUNS = 10_000
_AGENT_KEYS = ("opponent", "init_from", "agents", "rivals")  # in whatever section

Settings = dict[str, Any]  # by dotted key


class Plan(Schema):
    format_version: Annotated[Whole, readable_up_to(SWEEP_FORMAT)] = SWEEP_FORMAT
    config: dict[str, Any]  # the keys that all runs share
    seeds: list[Whole]
    grid: dict[str, list[Any]]
    search: dict[str, tuple[int, int] | tuple[float, float]]
    trials: Whole | None
    network: str | None  # compared and shown, never imported
    loss: str | None = None  # likewise
    weights: dict[str, str] = Field(default_factory=dict)  # the hash behind each name, when the sweep first met it
    rules: list[dict[str, Any]] = Field(default_factory=list)  # all that are played, with each board file's content

    @property
    def size(self) -> int:
        """The number of trials in a search, or of runs."""
        return self.trials or math.prod(map(len, self.grid.values())) * len(self.seeds)

    def combinations(self) -> list[Settings]:
        return [dict(zip(self.grid, values, strict=True)) for values in itertools.product(*self.grid.values())]

    def extremes(self) -> list[Settings]:
        """Each combination of the grid, at the low and at the high ends of the ranges."""
        ends = [{key: ends[side] for key, ends in self.search.items()} for side in (0, 1)] if self.search else [{}]
        return [combination | end for combination in self.combinations() for end in ends]

    def config_of(self, settings: Settings, seed: int) -> Config:
        config = self.configs[as_word([settings[key] for key in self.grid])]
        return load_config(config, {key: settings[key] for key in self.search} | {"seed": seed})

    def weights_of(self, config: Config) -> dict[str, str]:
        return weights_in((spec for stage in stages_of(config) for _, spec in stage.named_agents()), self.weights)

    def test_of(self, config: Config) -> str:
        """Settings are compared only where this is equal: how their last stage is evaluated, and their budget."""
        stages = stages_of(config)
        budget = [sum(stage.total_steps or 0 for stage in stages), sum(stage.minutes or 0 for stage in stages)]
        return as_word([conditions(stages[-1], self.weights), budget])

    def rules_of(self, stages: Iterable[Config]) -> list[dict[str, Any]]:
        fixed = ({key: v for key, v in stage.rules.items() if f"rules.{key}" not in self.search} for stage in stages)
        return list({as_word(rules): rules for rules in fixed}.values())

    @cached_property
    def configs(self) -> dict[str, Config]:
        """By the grid's values. Board files are read here, once, so that an edit during the sweep changes no run."""
        return {as_word([each[key] for key in self.grid]): load_config(self.config, each) for each in self.extremes()}


def stages_of(config: Config) -> list[Config]:
    return stage_configs(config) or [config]


def pinned(config: Config, weights: Mapping[str, str]) -> Config:
    """With each name in `weights` replaced by one that still means those weights."""

    def pin(name: str) -> str:
        return checkpoint.pinned(name, weights[name]) if name in weights else name

    def visit(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {inner: visit(inner, each) for inner, each in value.items()}
        if isinstance(value, list | tuple):
            return [visit(key, each) for each in value]
        if isinstance(value, str) and key.rpartition(".")[2] in _AGENT_KEYS:
            return pin(value) if value in weights else SPEC_PART.sub(lambda part: pin(part[0]), value)
        return value

    return load_config(visit("", config.model_dump()))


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
    fixed = flatten(lower_keys(overrides or {}, "overrides"))
    if twice := (choices.keys() & ranges.keys()) | (fixed.keys() & {*choices, *ranges}):
        raise FantomesError(f"{min(twice)} is given twice; keep it in one of `overrides=`, `grid=` and `search=`")
    if "seed" in ranges or ("seed" in choices and seeds is not None):
        raise FantomesError("seeds are neither searched nor given twice; list them with `seeds=`")
    if trials is not None and not ranges:
        raise FantomesError("`trials=` is for a search; add a range with `search=`, or repeat a run with `seeds=`")
    trials = check_count("trials", DEFAULT_TRIALS if trials is None else trials) if ranges else None
    seeds = choices.pop("seed", None) if seeds is None else _listed("seeds", seeds)
    if max(trials or 0, math.prod(map(len, choices.values()))) * len(seeds or [0]) > MAX_RUNS:
        raise FantomesError(f"this sweep has more than the limit of {MAX_RUNS:,} runs")

    keys = read_keys(config, overrides)[1]
    first = {key: values[0] for key, values in (choices | ranges).items()}

    def as_read(key: str, values: Iterable[Any]) -> list[Any]:
        """As a config holds them, so that `1e-3` and `0.001` are one value."""
        return [load_config(keys, first | {key: value}).dotted().get(key, _plain(value)) for value in values]

    plan = Plan(
        # One thread, however many jobs there are, because the weights depend on the number of threads.
        config=_plain(keys) | {"threads": keys.get("threads") or 1},
        seeds=_distinct("seeds", as_read("seed", seeds)) if seeds else [load_config(keys, first).seed],
        grid={key: _distinct(key, as_read(key, values)) for key, values in choices.items()},
        search={key: _range(key, as_read(key, ends)) for key, ends in ranges.items()},
        trials=trials,
        network=network,
    )
    configs = [plan.config_of(settings, plan.seeds[0]) for settings in plan.extremes()]
    if ranges and not all(stages_of(each)[-1].evaluation.games for each in configs):
        raise FantomesError("a search needs scores; set evaluation.games above 0")
    if configs[0].network_name and not network:
        raise FantomesError(f"this config is for a network of your own; add {flag_for(configs[0].network_name)}")
    stages = [stage for each in configs for stage in stages_of(each)]
    warn_of_idle_keys(stages, keys | dict.fromkeys(first), ["network"] if network else [])
    pins, weights = read_origin(run).shipped_weights() if (run := run_of(config)) else {}, dict[str, str]()
    for key, spec in dict.fromkeys(named for stage in stages for named in stage.named_agents()):
        with errors_of(key):
            weights |= specs.read_spec(spec, pins=pins, in_config=True).weights
    return plan.model_copy(update={"weights": weights, "rules": plan.rules_of(stages)})


def continued(folder: Path, then: Plan, now: Plan) -> Plan:
    """`now`, against the weights that `then` met. It may add trials to a search, or seeds and values to a grid."""

    def check_same(old: Settings, new: Settings) -> None:
        if key := next((key for key in old | new if old.get(key) != new.get(key)), None):
            change = f"{key} {as_word(old.get(key))}, not {as_word(new.get(key))}"
            raise FantomesError(f"{folder} was started with {change}; repeat that, or choose another `out=`")

    if then.network != now.network:
        raise FantomesError(f"{folder} trains another network; resume it with {flag_for(then.network or BUILT_IN)}")
    check_same(
        *({"the loss": plan.loss, "the search": plan.search, "a grid of": list(plan.grid)} for plan in (then, now))
    )
    for key, old in (then.grid | {"the seeds": then.seeds}).items():
        new = now.grid.get(key, now.seeds)
        if now.search or any(value not in new for value in old):
            check_same({key: old}, {key: new})
    check_same(*(load_config(plan.config, then.extremes()[0] | {"seed": 0}).dotted() for plan in (then, now)))
    if any(rules not in now.rules for rules in then.rules):
        raise FantomesError(
            f"{folder} was started on another board than its board file has now. "
            "Restore the file from a run's config.yaml, or choose another `out=`"
        )
    weights = {name: then.weights.get(name, digest) for name, digest in now.weights.items()}
    for name, digest in weights.items():
        checkpoint.pinned(name, digest)  # raises if they are gone
    return now.model_copy(update={"weights": weights})


def _listed(name: str, values: Any) -> list[Any]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    if not (listed := list(values) if is_list else []):
        raise FantomesError(f"{name}: expected a list of one value or more, not {brief(values)}")
    return [value.item() if isinstance(value, np.generic) else value for value in listed]


def _range(key: str, ends: Any) -> Any:
    ends = _listed(key, ends)
    if len(ends) != 2 or not all(isinstance(end, Real) and not isinstance(end, bool) for end in ends):
        raise FantomesError(f"{key}: a range is two numbers, low:high, not {brief(ends)}; `grid=` takes other values")
    if not ends[0] < ends[1]:
        raise FantomesError(f"{key}: a range goes from low to high, not from {ends[0]} to {ends[1]}")
    return tuple(ends)


def _distinct(name: str, values: list[Any]) -> list[Any]:
    if repeated := [value for place, value in enumerate(values) if value in values[:place]]:
        raise FantomesError(f"{name} has {as_word(repeated[0])} twice; keep one")
    return values


def _plain(value: Any) -> Any:
    return to_jsonable_python(value, fallback=lambda v: v.tolist() if hasattr(v, "tolist") else os.fspath(v))
