"""What a sweep is to train, which is stored as `sweep.json`. Whatever can be refused is, before anything trains."""

import itertools
import math
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import Field
from pydantic_core import to_jsonable_python

from fantomes.errors import FantomesError, brief, check_count, errors_of
from fantomes.schema import Schema, Whole, flatten, lower_keys, readable_up_to
from fantomes_training.agents import locations, specs
from fantomes_training.agents.spec_tree import parse_spec
from fantomes_training.config import CODE_KEYS, Config, ConfigSource, as_word, load_config, read_keys, stages_of
from fantomes_training.config.idle import warn_of_idle_keys
from fantomes_training.evaluation.seeds import conditions, weights_in
from fantomes_training.runs.experiment import Experiment
from fantomes_training.runs.fingerprints import Fingerprint
from fantomes_training.runs.folder import run_of
from fantomes_training.runs.user_code import UserCode

SWEEP_FORMAT = 2
DEFAULT_TRIALS = 20
MAX_RUNS = 10_000
_AGENT_KEYS = ("opponent", "init_from", "agents", "rivals")  # in whatever section

Settings: TypeAlias = dict[str, Any]  # the values that set one run apart from the others, by dotted key


class Plan(Schema):
    """One experiment for each setting and seed."""

    format_version: Annotated[Whole, readable_up_to(SWEEP_FORMAT)] = SWEEP_FORMAT
    config: dict[str, Any]  # the keys that all runs share
    seeds: list[Whole]
    grid: dict[str, list[Any]]
    search: dict[str, tuple[int, int] | tuple[float, float]]
    trials: Whole | None
    code: dict[str, Fingerprint] = Field(default_factory=dict)  # the user's network and loss
    weights: dict[str, str] = Field(default_factory=dict)  # the hash behind each name, when the sweep first met it
    rules: list[dict[str, Any]] = Field(default_factory=list)  # all that are played, with each board file's content

    @property
    def size(self) -> int:
        """The number of runs in a grid, or of trials in a search. A search never tries a setting twice."""
        combinations = math.prod(map(len, self.grid.values()))
        if self.trials is None:
            return combinations * len(self.seeds)
        if any(isinstance(low, float) for low, _ in self.search.values()):
            return self.trials
        return min(self.trials, combinations * math.prod(int(high - low) + 1 for low, high in self.search.values()))

    def combinations(self) -> list[Settings]:
        """Those of the grid."""
        return [dict(zip(self.grid, values, strict=True)) for values in itertools.product(*self.grid.values())]

    def first_setting(self) -> Settings:
        """One valid setting, for whatever all settings have in common."""
        return self.extremes()[0]

    def extremes(self) -> list[Settings]:
        """Each combination of the grid, at the low and at the high ends of the search's ranges."""
        if not self.search:
            return self.combinations()
        lows = {key: low for key, (low, _) in self.search.items()}
        highs = {key: high for key, (_, high) in self.search.items()}
        return [combination | ends for combination in self.combinations() for ends in (lows, highs)]

    @cached_property
    def configs(self) -> dict[str, Config]:
        """By the grid's values. Board files are read here, once, so that an edit during the sweep changes no run."""
        return {self._grid_values(settings): load_config(self.config, settings) for settings in self.extremes()}

    def _grid_values(self, settings: Settings) -> str:
        return as_word([settings[key] for key in self.grid])

    def config_of(self, settings: Settings, seed: int) -> Config:
        searched = {key: settings[key] for key in self.search}
        return load_config(self.configs[self._grid_values(settings)], searched | {"seed": seed})

    def weights_of(self, config: Config) -> dict[str, str]:
        """The hashes of the checkpoints that this config names."""
        return weights_in((spec for stage in stages_of(config) for _, spec in stage.named_agents()), self.weights)

    def test_of(self, config: Config) -> str:
        """Settings are compared only where this is equal: how their last stage is evaluated, and their budget."""
        stages = stages_of(config)
        budget = [sum(stage.total_steps or 0 for stage in stages), sum(stage.minutes or 0 for stage in stages)]
        return as_word([conditions(stages[-1], self.weights), budget])

    def fixed_rules(self, config: Config) -> dict[str, Any]:
        """Its rules, without those that the search varies."""
        return {key: value for key, value in config.rules.items() if f"rules.{key}" not in self.search}

    def resumed_as(self, asked: Self, folder: Path, has_trained: bool) -> Self:
        """The plan to store when this one is resumed as `asked`. It may add trials, or seeds and values to a grid."""
        self._check_same_axes(asked, folder)
        if has_trained:  # until then, a user may mend code that made every run fail
            self._check_same_code(asked, folder)
        settings = self.first_setting() | {"seed": 0}
        then = Experiment(load_config(self.config, settings), self.code, self.weights)
        now = Experiment(load_config(asked.config, settings), asked.code, asked.weights)
        resumed = then.resumed_as(now, folder, may_change=(), has_trained=has_trained)
        if any(rules not in asked.rules for rules in self.rules):
            raise FantomesError(
                f"{folder} was started on another board than its board file has now. "
                "Restore the file from a run's config.yaml, or choose another `out=`"
            )
        weights = {name: resumed.weights[name] for name in asked.weights}
        for name, digest in weights.items():
            locations.pinned(name, digest)  # raises if they are gone
        return asked.model_copy(update={"code": resumed.code, "weights": weights})

    def _check_same_axes(self, asked: Self, folder: Path) -> None:
        def check(what: str, old: Any, new: Any) -> None:
            if old != new:
                change = f"{what} {as_word(old)}, not {as_word(new)}"
                raise FantomesError(f"{folder} was started with {change}; repeat that, or choose another `out=`")

        check("the search", self.search, asked.search)
        check("a grid of", list(self.grid), list(asked.grid))
        axes = [(key, values, asked.grid[key]) for key, values in self.grid.items()]
        for what, old, new in (*axes, ("the seeds", self.seeds, asked.seeds)):
            only_grows = not self.search and all(value in new for value in old)
            if not only_grows:
                check(what, old, new)

    def _check_same_code(self, asked: Self, folder: Path) -> None:
        """A single run may go on with edited code. A sweep may not, since it would compare runs of two versions."""
        for argument, old in self.code.items():
            new = asked.code.get(argument)
            if new and old.has_name_of(new) and not old.changed_argument(new) and not old.has_code_of(new):
                raise FantomesError(
                    f"{folder} was started with another version of the {argument} {new.name}: its code or its inputs "
                    "differ. Resume it with that version, or choose another `out=`"
                )


def with_pinned_names(config: Config, weights: Mapping[str, str]) -> Config:
    """The config with each name in `weights` replaced by one that still means those weights."""

    def pin(spec: str) -> str:
        tree = parse_spec(spec)
        names = {name: locations.pinned(name, weights[name]) for name in tree.names() if name in weights}
        renamed = tree.renamed(names)
        return spec if renamed == tree else str(renamed)

    def visit(key: str, value: Any) -> Any:
        if isinstance(value, dict) and key != "loss_options":
            return {inner: visit(inner, each) for inner, each in value.items()}
        if isinstance(value, list | tuple):
            return [visit(key, each) for each in value]
        if isinstance(value, str) and key in _AGENT_KEYS:
            return pin(value)
        return value

    return load_config(visit("", config.model_dump(exclude_unset=True)))


def make_plan(
    config: ConfigSource,
    overrides: Mapping[str, Any] | None,
    seeds: Iterable[int] | None,
    grid: Mapping[str, Iterable[Any]] | None,
    search: Mapping[str, Iterable[float]] | None,
    trials: int | None,
    code: UserCode,
) -> Plan:
    """The plan for the arguments of `sweep`."""
    choices = {key: _listed(key, values) for key, values in lower_keys(grid or {}, "grid").items()}
    ranges = {key: _range(key, ends) for key, ends in lower_keys(search or {}, "search").items()}
    _check_given_once(overrides, choices, ranges, seeds)
    if trials is not None and not ranges:
        raise FantomesError("`trials=` is for a search; add a range with `search=`, or repeat a run with `seeds=`")
    trials = check_count("trials", DEFAULT_TRIALS if trials is None else trials) if ranges else None
    seeds = choices.pop("seed", None) if seeds is None else _listed("seeds", seeds)
    if max(trials or 0, math.prod(map(len, choices.values()))) * len(seeds or [0]) > MAX_RUNS:
        raise FantomesError(f"this sweep has more than the limit of {MAX_RUNS:,} runs")

    _, keys = read_keys(config, overrides)
    first = {key: values[0] for key, values in (choices | ranges).items()}
    first_config = load_config(keys, first)
    code.check_is_given(first_config)

    def as_read(key: str, values: Iterable[Any]) -> list[Any]:
        """As a config holds them, so that `1e-3` and `0.001` are one value."""
        return [load_config(keys, first | {key: value}).dotted().get(key, _plain(value)) for value in values]

    names = code.named_in(first_config).model_dump(include=set(CODE_KEYS.values()), exclude_none=True)
    plan = Plan(
        # By default one thread, however many jobs there are, because the weights depend on the number of threads.
        config=_plain(keys) | names | {"threads": keys.get("threads") or 1},
        seeds=_distinct("seeds", as_read("seed", seeds)) if seeds else [first_config.seed],
        grid={key: _distinct(key, as_read(key, values)) for key, values in choices.items()},
        search={key: _range(key, as_read(key, ends)) for key, ends in ranges.items()},
        trials=trials,
        code=code.fingerprints,
    )
    return _checked(plan, code, Experiment.find(run_of(config)))


def _check_given_once(
    overrides: Mapping[str, Any] | None, choices: Settings, ranges: Settings, seeds: Iterable[int] | None
) -> None:
    fixed = flatten(lower_keys(overrides or {}, "overrides"))
    twice = (choices.keys() & ranges.keys()) | (fixed.keys() & {*choices, *ranges})
    if twice:
        raise FantomesError(f"{min(twice)} is given twice; keep it in one of `overrides=`, `grid=` and `search=`")
    if "seed" in ranges or (seeds is not None and ("seed" in choices or "seed" in fixed)):
        raise FantomesError("seeds are neither searched nor given twice; list them with `seeds=`")


def _checked(plan: Plan, code: UserCode, config_run: Experiment | None) -> Plan:
    """The plan with the weights and the rules that its runs will meet.

    If the config is that of a run, `config_run` is that run's experiment, and shipped names keep its weights.
    """
    configs = [plan.config_of(settings, plan.seeds[0]) for settings in plan.extremes()]
    if plan.search and not all(stages_of(config)[-1].evaluation.games for config in configs):
        raise FantomesError("a search needs scores; set evaluation.games above 0")
    stages = [stage for config in configs for stage in stages_of(config)]
    for stage in stages:
        code.check_loss_options(stage.loss_options)
    warn_of_idle_keys(stages, code.fingerprints)

    pins = config_run.shipped_weights() if config_run else {}
    weights: dict[str, str] = {}
    for key, spec in dict.fromkeys(named for stage in stages for named in stage.named_agents()):
        with errors_of(key):
            weights |= specs.read_spec(spec, pins=pins, in_config=True).weights
    distinct_rules = {as_word(rules): rules for rules in map(plan.fixed_rules, stages)}
    return plan.model_copy(update={"weights": weights, "rules": list(distinct_rules.values())})


def _listed(name: str, values: Any) -> list[Any]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    listed = list(values) if is_list else []
    if not listed:
        raise FantomesError(f"{name}: expected a list of one value or more, not {brief(values)}")
    return [value.item() if isinstance(value, np.generic) else value for value in listed]


def _range(key: str, ends: Any) -> Any:
    """`(low, high)`. It is of whole numbers only if both ends are."""
    ends = _listed(key, ends)
    if len(ends) != 2 or not all(isinstance(end, Real) and not isinstance(end, bool) for end in ends):
        raise FantomesError(f"{key}: a range is two numbers, low:high, not {brief(ends)}; `grid=` takes other values")
    low, high = ends
    if not low < high:
        raise FantomesError(f"{key}: a range goes from low to high, not from {low} to {high}")
    return (low, high) if isinstance(low, int) and isinstance(high, int) else (float(low), float(high))


def _distinct(name: str, values: list[Any]) -> list[Any]:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise FantomesError(f"{name} has {as_word(value)} twice; keep one")
    return values


def _plain(value: Any) -> Any:
    """As JSON would hold it."""
    return to_jsonable_python(
        value, fallback=lambda each: each.tolist() if hasattr(each, "tolist") else os.fspath(each)
    )
