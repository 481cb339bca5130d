"""`origin.json`: what makes a run the experiment that it is, besides its config."""

import hashlib
import json
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from fantomes.agents import Agent
from fantomes.documents import read_text
from fantomes.errors import FantomesError
from fantomes.schema import Schema, Whole, readable_up_to
from fantomes_training.agents import specs
from fantomes_training.agents.checkpoint import WEIGHTS
from fantomes_training.agents.sources import Checkpoint
from fantomes_training.config import Config
from fantomes_training.output import write_atomically
from fantomes_training.ppo.rewards import Reward

if TYPE_CHECKING:
    from fantomes_training.networks.network import NetworkFactory

ORIGIN, ORIGIN_FORMAT = "origin.json", 1
_DEPTH = 5  # of attributes within attributes, in a fingerprint


@dataclass(frozen=True)
class Given:
    """What `train` got in code."""

    network: "NetworkFactory | None" = None
    reward: Reward | None = None
    opponent: Agent | None = None
    opponent_name: str | None = None  # the spec that it was loaded from, if any
    network_name: str | None = None

    def present(self) -> dict[str, Any]:
        values = {"network": self.network, "reward": self.reward, "opponent": self.opponent}
        return {argument: value for argument, value in values.items() if value is not None}


class Ingredient(Schema):
    name: str
    fingerprint: str


class Origin(Schema):
    format_version: Annotated[Whole, readable_up_to(ORIGIN_FORMAT)] = ORIGIN_FORMAT
    ranks: Whole = 1  # at its start
    given: dict[str, Ingredient] = Field(default_factory=dict)  # by argument of `train`
    checkpoints: dict[str, str] = Field(default_factory=dict)  # the weights behind each name in the config

    def write(self, run: Path) -> None:
        write_atomically(run / ORIGIN, self.model_dump_json(indent=1).encode() + b"\n")


def read_origin(run: Path) -> Origin | None:
    """None for a run of release 0.1.0."""
    if not (path := run / ORIGIN).exists():
        return None
    try:
        return Origin.parse(json.loads(read_text(path)), str(path))
    except (json.JSONDecodeError, RecursionError):
        raise FantomesError(f"{path} is not valid JSON; delete it to go on without its checks") from None


def describe_origin(config: Config, given: Given, ranks: int) -> Origin:
    """It leaves out `init_from`, which a resumed run no longer needs."""
    ingredients = {
        argument: Ingredient(
            name=(given.opponent_name if argument == "opponent" else None) or _kind(value),
            fingerprint=hashlib.sha256(repr(_essence(value, _DEPTH)).encode()).hexdigest()[:16],
        )
        for argument, value in given.present().items()
    }
    return Origin(ranks=ranks, given=ingredients, checkpoints=weights_behind(named_agents(config, given)))


def named_agents(config: Config, given: Given) -> list[str]:
    """The specs in the config that the learner will meet."""
    pool = [*config.pool.agents, *config.pool.rivals]
    playing = pool if config.opponent == "pool" else [] if config.opponent == "self" else [config.opponent]
    return [] if given.opponent is not None else [*playing, config.evaluation.opponent]


def weights_behind(names: list[str]) -> dict[str, str]:
    sources = (source for source in map(specs.read_spec, names) if isinstance(source, Checkpoint))
    return {source.name: source.manifest.files[WEIGHTS].sha256[:16] for source in sources}


def check_same_origin(run: Path, then: Origin, now: Origin, given: Given) -> None:
    """Refuse another opponent. A user's own code may have changed for good reasons, so that only gets a warning."""
    for argument in then.given.keys() & now.given.keys():
        old, new = then.given[argument], now.given[argument]
        if old.fingerprint == new.fingerprint:
            continue
        was = f"{run} was started with the {argument} {old.name}"
        is_ours = type(given.opponent).__module__.startswith(("fantomes.", "fantomes_training."))
        if argument == "opponent" and (is_ours or old.name != new.name):
            other = new.name if old.name != new.name else "one with other weights or settings"
            raise FantomesError(f"{was}, not {other}; resume it against the same one, or choose another --out")
        warnings.warn(f"{was}, and this one's code or state differs", stacklevel=2)
    for name, weights in now.checkpoints.items():
        if then.checkpoints.get(name, weights) != weights:
            warnings.warn(f"{name} has other weights than when {run} was started", stacklevel=2)


def _kind(value: Any) -> str:
    return str(getattr(value, "__name__", type(value).__name__))


def _essence(value: Any, depth: int) -> Any:
    """Plain data that is the same, in any process, for the same code, settings and weights."""
    from torch import nn

    if isinstance(value, str | int | float | bytes | None):
        return value
    if isinstance(value, nn.Module):
        weights = hashlib.sha256()
        for tensor in value.state_dict().values():
            weights.update(tensor.detach().cpu().double().numpy().tobytes())
        return weights.hexdigest()
    return [_kind(value), *(_essence(part, depth - 1) for part in (_parts(value) if depth else ()))]


def _parts(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value[:100])
    if isinstance(value, partial):
        return [value.func, value.args, sorted(value.keywords.items())]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, FunctionType):
        return [value.__code__, value.__defaults__, [cell.cell_contents for cell in value.__closure__ or ()]]
    if isinstance(value, CodeType):
        return [value.co_names, value.co_consts]  # not its bytecode, which differs between versions of Python
    if isinstance(value, type):
        return [member for member in vars(value).values() if isinstance(member, FunctionType)]
    if isinstance(value, Agent) or callable(value):  # `bf16` depends on the machine
        public = {k: v for k, v in getattr(value, "__dict__", {}).items() if not k.startswith("_") and k != "bf16"}
        return [public[name] for name in sorted(public)]
    return []
