"""`origin.json`: what makes a run the experiment that it is, besides its config."""

import hashlib
import inspect
import json
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from fantomes.documents import read_text
from fantomes.errors import FantomesError, errors_of
from fantomes.schema import Schema, Whole, readable_up_to
from fantomes.user_agents import original_of
from fantomes_training import migrations, shipped
from fantomes_training.agents.checkpoint import Checkpoint, stage_folders
from fantomes_training.agents.own_networks import BUILT_IN, OwnNetwork, flag_for
from fantomes_training.agents.specs import Source, read_spec
from fantomes_training.config import Config, stage_configs
from fantomes_training.output import write_atomically
from fantomes_training.ppo.rewards import Reward
from fantomes_training.runs.folder import ORIGIN, holds_a_run, newest_checkpoint, stored_config

ORIGIN_FORMAT = 2


class Ingredient(Schema):
    name: str | None  # None if it was not recorded
    fingerprint: str


class Origin(Schema):
    format_version: Annotated[Whole, readable_up_to(ORIGIN_FORMAT)] = ORIGIN_FORMAT
    ranks: Whole = 1  # at its start
    given: dict[str, Ingredient] = Field(default_factory=dict)  # by argument of `train`
    checkpoints: dict[str, str] = Field(default_factory=dict)  # the hash of the weights behind each name

    def write(self, run: Path) -> None:
        write_atomically(run / ORIGIN, self.model_dump_json(indent=1).encode() + b"\n")

    def shipped_weights(self) -> dict[str, str]:
        return {name: weights for name, weights in self.checkpoints.items() if name in shipped.checkpoints()}


@dataclass(frozen=True)
class Given:
    """What `train` got in code."""

    networks: list[OwnNetwork | None] = field(default_factory=lambda: [None])  # the first is trained
    reward: Reward | None = None
    opponent: Source | None = None
    loss: Any = None

    @property
    def network(self) -> OwnNetwork | None:
        return self.networks[0]

    def arguments(self) -> list[str]:
        return [name for name in ("network", "reward", "opponent", "loss") if getattr(self, name) is not None]

    def read_agents(self, config: Config, pins: Mapping[str, str]) -> dict[str, Source]:
        """By spec, the agents of the config that the run will use."""
        agents = {}
        for key, spec in config.named_agents():
            if key == "init_from" or not self.opponent:
                with errors_of(key):
                    agents[spec] = read_spec(spec, self.networks, pins, in_config=True)
        return agents

    def origin(self, agents: Mapping[str, Source], ranks: int) -> Origin:
        given = {name: _ingredient(getattr(self, name)) for name in self.arguments()}
        met = [*agents.values(), *filter(None, [self.opponent])]
        weights = {name: each for source in met if source.agent is None for name, each in source.weights.items()}
        return Origin(ranks=ranks, given=given, checkpoints=weights)


def read_origin(run: Path) -> Origin:
    """That of a run of any release. A folder that holds no run has an empty one."""
    if not holds_a_run(run):
        return Origin()
    config, path = stored_config(run), run / ORIGIN
    specs = [spec for stage in stage_configs(config) or [config] for _, spec in stage.named_agents()]
    if not path.exists() and (stages := stage_folders(run)):  # e35f9af kept it in each stage alone
        path = stages[0] / ORIGIN
    if not path.exists():
        keys = Checkpoint.open(last).manifest.model_dump() if (last := newest_checkpoint(run)) else {}
        return Origin.parse(migrations.missing_origin(keys, specs, run), str(run))
    try:
        return Origin.parse(migrations.upgrade_origin(json.loads(read_text(path)), specs), str(path))
    except (json.JSONDecodeError, RecursionError, LookupError, TypeError, AttributeError):
        raise FantomesError(f"{path} is damaged; delete it to go on without its checks") from None


def continued(run: Path, then: Origin, now: Origin, given: Given) -> Origin:
    """The origin of a resumed run. It refuses another reward, loss, opponent or network than it was started with."""
    for argument in sorted(then.given.keys() ^ now.given.keys()):
        if argument == "network":
            last = newest_checkpoint(run)
            name = Checkpoint.open(last).manifest.network_name if last else None
            flag = flag_for(name if "network" in then.given else BUILT_IN)
            raise FantomesError(f"{run} trains another network; resume it with {flag} first")
        started = "with" if argument in then.given else "without"
        way = "`loss=`" if argument == "loss" else f"train({argument}=...)"
        raise FantomesError(f"{run} was started {started} {way}; resume it likewise")
    for argument, old in then.given.items():
        new, was = now.given[argument], f"{run} was started with the {argument} {old.name}"
        differs = old.fingerprint != new.fingerprint and not old.fingerprint.startswith(migrations.UNKNOWN)
        has_weights = argument == "opponent" and given.opponent and given.opponent.weights
        if old.name not in (None, new.name) or (differs and has_weights):
            other = new.name if old.name != new.name else "one with other weights or settings"
            raise FantomesError(f"{was}, not {other}; resume it with the same one, or choose another `out=`")
        if differs:  # a user may have mended their code
            warnings.warn(f"{was}, and this one's code or state differs", stacklevel=2)
    known = {argument: old for argument, old in then.given.items() if old.name}
    return Origin(ranks=then.ranks, given=now.given | known, checkpoints=now.checkpoints | then.checkpoints)


def _ingredient(value: Any) -> Ingredient:
    if isinstance(value, Source):
        name, parts = (
            value.name,
            [*value.weights.values(), *(_code_and_settings(original_of(value.agent)) if value.agent else ())],
        )
    else:
        value = value.factory if isinstance(value, OwnNetwork) else value
        name, parts = getattr(value, "__name__", type(value).__name__), _code_and_settings(value)
    return Ingredient(name=name, fingerprint=hashlib.sha256(repr(parts).encode()).hexdigest()[:16])


def _code_and_settings(value: Any) -> list[Any]:
    """The source text of a user's function or class, and the plain values that it was made with."""
    if isinstance(value, partial):
        code, settings = value.func, dict[Any, Any](enumerate(value.args)) | value.keywords
    elif inspect.isfunction(value):
        code, settings = value, {**(names := inspect.getclosurevars(value)).globals, **names.nonlocals}
    else:
        code, settings = (value, {}) if isinstance(value, type) else (type(value), getattr(value, "__dict__", {}))
    plain = [item for item in settings.items() if isinstance(item[1], str | int | float) and item[0] != "bf16"]
    with suppress(OSError, TypeError):  # typed at a prompt, or built in
        if not code.__module__.startswith(("fantomes.", "fantomes_training.")):  # ours changes with each release
            return [inspect.getsource(code), *sorted(plain, key=str)]
    return sorted(plain, key=str)
