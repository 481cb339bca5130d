"""The one schema of a training config. Its docstrings are the manual's table of keys."""

import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fantomes.errors import FantomesError, brief, unknown
from fantomes.game import Game
from fantomes.registry import game_class, make_game, scripted_names
from fantomes.schema import Name, Real, Schema, Whole, flatten, readable_up_to
from fantomes_training import shipped

CONFIG_FORMAT = 2
STAGE = "stage-"  # with its number, the name of a stage's folder
IMPORT = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")  # module:attribute
# By argument of `train`, the key that names the user's code which a config is for.
CODE_KEYS = {"network": "network_name", "loss": "loss_name", "reward": "reward_name", "opponent": "opponent_name"}


def _spelt_our_way(name: str) -> str:
    """One of our own names in any letter case, unless a path has that name."""
    lower = name.lower()
    if lower == name or os.path.lexists(name):
        return name
    return lower if lower in ("self", "pool", *shipped.checkpoints(retired=True), *scripted_names()) else name


def _plain_data(value: Any) -> Any:
    """Numbers, text, lists and mappings, as JSON gives them back, so that a resumed run gets the same values."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Mapping):
        return {key: _plain_data(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain_data(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"should be a finite number, not {value}")
    if value is None or isinstance(value, str | int | float):
        return json.loads(json.dumps(value))
    raise ValueError(f"should be numbers, text, lists or mappings of those; not {brief(value)}")


AgentName = Annotated[Name, AfterValidator(_spelt_our_way)]
PlainData = Annotated[Any, BeforeValidator(_plain_data)]


@dataclass(frozen=True)
class OnlyIn:
    """Marks a key that one game alone reads. Every config stores it, whatever its game."""

    game: str
    refused_elsewhere: bool = False


class NetworkConfig(Schema):
    width: Whole = Field(default=256, ge=8, le=8192)
    """Units in each layer."""
    blocks: Whole = Field(default=2, ge=1, le=64)
    """Residual blocks, of two layers each."""
    memory: Whole = Field(default=0, ge=0, le=1024)
    """The size of a GRU's state, kept for each game and seat. 0 is no GRU. Try 64."""
    symmetry: bool = True
    """Turn each position to one standard orientation, so that mirror images are learned once."""
    value_bound: Real | None = Field(default=1.0, gt=0, le=1e6)
    """Values lie within plus and minus this. `null` is no bound, and is the default with a reward of your own."""
    history: Annotated[bool, OnlyIn("geister")] = True
    """Geister: read how each ghost has behaved."""
    critic_sees_all: Annotated[bool, OnlyIn("geister")] = False
    """Geister: in training, the value head also sees the enemy's colours."""
    move_kinds: Annotated[bool, OnlyIn("geister")] = False
    """Geister: score each move also by its kind, such as a capture or a free run to an exit, wherever it is made."""
    tactics: Annotated[bool, OnlyIn("ludicitude")] = False
    """Ludicitude: also read each card's threats, escapes and jumps, and rate each key by the position that it gives."""
    dice: Annotated[bool, OnlyIn("ludicitude")] = False
    """Ludicitude: also read where the placed dice lie. In the fog, they show the ghosts where Pacman has been."""
    clock: Annotated[bool, OnlyIn("ludicitude")] = True
    """Ludicitude: read how many rounds are left. Without it, a position gets the same move in every round."""


class PPOConfig(Schema):
    num_envs: Whole = Field(default=1024, ge=1, le=2**24)
    """The number of parallel games on each rank."""
    n_steps: Whole = Field(default=32, ge=1, le=2**20)
    """The rollout length: decisions in each game between two updates."""
    batch_size: Whole = Field(default=2048, ge=2, le=2**24)
    """The minibatch size on each rank, in decisions."""
    n_epochs: Whole = Field(default=1, ge=1, le=1000)
    """Epochs over each rollout."""
    keep: Real = Field(default=1.0, gt=0, le=1)
    """The share of decisions to learn from: those with the largest absolute advantage."""
    keep_by_lot: bool = False
    """Choose those decisions by priority sampling on the absolute advantage instead, with importance weights."""
    learning_rate: Real = Field(default=1e-3, gt=0, le=10)
    """Adam's peak learning rate."""
    muon_learning_rate: Real = Field(default=0.01, ge=0, le=10)
    """Muon's peak learning rate, for the matrices of the built-in network's blocks. With 0, Adam trains those."""
    weight_decay: Real = Field(default=0.03, ge=0, le=10)
    """Muon's weight decay."""
    decay_share: Real = Field(default=0.7, ge=0, le=1)
    """The last share of the budget, over which both rates decay linearly to 0. They warm up over the first 2%."""
    gamma: Real = Field(default=0.997, gt=0, le=1)
    """The discount factor, from one decision of a side to its next."""
    gae_lambda: Real = Field(default=0.8, ge=0, le=1)
    """The λ of generalised advantage estimation, over the same intervals."""
    clip_range: Real = Field(default=0.2, gt=0, le=10)
    """PPO's clip range ε."""
    ent_coef: Real = Field(default=0.05, ge=0, le=100)
    """The entropy coefficient at the start."""
    final_ent_coef: Real = Field(default=0.01, ge=0, le=100)
    """The entropy coefficient at the end of the budget, reached linearly."""
    set_up_ent_coef: Real = Field(default=0.5, ge=0, le=100)
    """The entropy coefficient for a secret set-up. It is high, since a predictable set-up can be exploited."""
    magnet_coef: Real = Field(default=0.0, ge=0, le=1000)
    """The weight of KL(policy ‖ magnet), where the magnet is a moving average of the weights. 0 turns it off."""
    magnet_memory: Real = Field(default=5.0, ge=1, le=1e9)
    """The span of that average, in updates. Its rate is 1 / `magnet_memory`."""
    vf_coef: Real = Field(default=1.0, ge=0, le=1000)
    """The weight of the value loss."""
    max_grad_norm: Real = Field(default=1.0, gt=0)
    """The gradient's norm is clipped to this."""
    belief_coef: Annotated[Real, OnlyIn("geister")] = Field(default=0.1, ge=0, le=1000)
    """Geister: the weight of the auxiliary loss for predicting the enemy's colours."""
    solver_coef: Annotated[Real, OnlyIn("ludicitude")] = Field(default=0.0, ge=0, le=1000)
    """Ludicitude with nothing hidden: the weight of the loss that distils the solver's moves and values. Try 5."""
    refutation_coef: Annotated[Real, OnlyIn("ludicitude")] = Field(default=0.0, ge=0, le=1e6)
    """Ludicitude with nothing hidden: the weight of the supervised loss on positions found by searching every move."""
    refutation_positions: Annotated[Whole, OnlyIn("ludicitude")] = Field(default=65536, ge=1, le=2**24)
    """How many such positions are searched for mistakes before each rollout, on each rank."""
    refutation_batch_size: Annotated[Whole, OnlyIn("ludicitude")] = Field(default=2048, ge=1, le=2**20)
    """How many of those positions join each minibatch."""
    refutation_keep: Annotated[Real, OnlyIn("ludicitude")] = Field(default=0.04, gt=0, le=1)
    """The chance that a position without a mistake joins their buffer. With less, mistakes stay in it for longer."""


class PoolConfig(Schema):
    size: Whole = Field(default=8, ge=1, le=1000)
    """The number of past copies of the learner to keep, and of strangers. A new one replaces the oldest."""
    every: Whole = Field(default=2_000_000, ge=1)
    """Steps between two such copies, and between two strangers."""
    share: Real = Field(default=0.5, gt=0, le=1)
    """The share of games against the pool; the others are self-play."""
    agents: tuple[AgentName, ...] = Field(default=(), max_length=20)
    """Fixed agents in the pool, such as `[random, heuristic]`. Each gets as many games as all past copies together."""
    rivals: tuple[AgentName, ...] = Field(default=(), max_length=20)
    """Checkpoints that go on learning to beat the learner, in half of the pool's games. `self` is a past copy."""
    practice: Whole = Field(default=0, ge=0, le=10**9)
    """With each new copy, one rival in turn is retrained from random weights for this many steps."""
    whims: Annotated[Real, OnlyIn("geister", refused_elsewhere=True)] = Field(default=0.0, ge=0, le=100)
    """Geister: the scale of the logit noise on the pool's networks. It is drawn once for each game."""
    styles: Annotated[Real, OnlyIn("geister", refused_elsewhere=True)] = Field(default=0.0, ge=0, le=1)
    """Geister: the share of the pool's games against scripted styles, which evolve to beat the learner."""
    strangers: Annotated[Real, OnlyIn("geister", refused_elsewhere=True)] = Field(default=0.0, ge=0, le=1)
    """Geister: the share of the pool's games against small networks that learned by self-play, apart from the run."""
    stranger_steps: Annotated[Whole, OnlyIn("geister")] = Field(default=5_000_000, ge=1, le=10**9)
    """Each stranger trains for a random number of steps, from a quarter of this to all of it."""


class EvaluationConfig(Schema):
    opponent: AgentName = "heuristic"
    """The opponent in evaluations. `best/` has the lowest exploitability if that is measured, else the best score."""
    games: Whole = Field(default=1000, ge=0, le=1_000_000)
    """Games in each evaluation. With 0 there is none, and `best/` is the latest."""
    solver_deals: Annotated[Whole, OnlyIn("ludicitude")] = Field(default=0, ge=0, le=1_000_000)
    """Ludicitude with nothing hidden: deals against the exact best response. The value kept there picks `best/`."""


class Play(Schema):
    """How a checkpoint picks its moves. The learner's own rollouts do not use it."""

    temperature: Real = Field(default=1.0, ge=0, le=100)
    """The trained agent's sampling temperature, also when rivals or styles practise against it. Set-ups keep 1."""
    hunch: Annotated[Real, OnlyIn("geister", refused_elsewhere=True)] = Field(default=0.0, ge=0, le=100)
    """Geister: the scale of the belief noise in play, which is secret and drawn once for each game. Try 1.4."""

    def check(self, game: str, network: NetworkConfig | None) -> None:
        """Refuse what the game or the network does not allow. `network` is None for a user's own."""
        values = flatten(self.model_dump())
        for key, mark in game_keys(type(self)).items():
            if mark.refused_elsewhere and mark.game != game and values[key]:
                raise FantomesError(f"{key} is for {mark.game}, not {game}; remove it")
        if self.hunch and not (network and network.history):
            raise FantomesError("hunch needs the built-in network, with network.history: true")


class Config(Play):
    format_version: Annotated[Whole, readable_up_to(CONFIG_FORMAT)] = CONFIG_FORMAT
    """The version of the config format."""
    game: Annotated[str, AfterValidator(lambda name: game_class(name).name)]
    """The game's name."""
    rules: dict[str, Any] = Field(default_factory=dict)
    """The game's options. A board file's path is taken from the config's folder, then from the working one."""
    seed: Whole = Field(default=0, ge=0, lt=2**32)
    """Seeds the weights, the games and the evaluations."""
    total_steps: Whole | None = Field(default=None, ge=1, le=10**15)
    """The budget in decisions of the learner, over all ranks."""
    minutes: Real | None = Field(default=None, gt=0, le=1e9)
    """The budget in minutes. With both budgets, the first to run out ends the run."""
    checkpoint_every: Whole = Field(default=2_000_000, ge=1)
    """Steps between two checkpoints, each with its evaluation."""
    keep_checkpoints: Whole = Field(default=5, ge=1)
    """Recent checkpoints to keep, besides the best."""
    opponent: AgentName = "self"
    """`self`, `pool`, or a fixed agent: a scripted player, shipped name or folder. Any `pool` key implies `pool`."""
    role: Annotated[str, AfterValidator(str.lower)] | None = None
    """Where the sides differ: the only role to train, against a fixed opponent or `pool.agents`. By default, both."""
    draw_reward: Real = Field(default=0.0, ge=-1, le=1)
    """Each side's reward for a draw in training. Evaluation always counts the true result."""
    init_from: AgentName | None = None
    """A checkpoint to start from. `network` may add `blocks`, `memory`, `move_kinds`, `history` or `dice`."""
    init_from_stages: tuple[Annotated[Whole, Field(ge=1)], ...] = Field(default=(), max_length=20)
    """In a stage: the numbers of earlier stages. It starts from the mean of their final weights."""
    device: Annotated[str, AfterValidator(str.lower)] = "cpu"
    """A torch device. GPUs are untested."""
    threads: Whole | None = Field(default=None, ge=1, le=1024)
    """Torch threads on each rank. By default `OMP_NUM_THREADS`, or the rank's share of the cores, up to 8."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """For the learner and its opponents. `auto` is bf16 where the processor has instructions for it."""
    network_name: str | None = Field(default=None, pattern=f"^{IMPORT.pattern}$")
    """The network of your own that this config is for. It is never imported: `train` then requires `--network`."""
    loss_name: str | None = None
    """The loss of your own that this config is for. `train` then requires `--loss`."""
    reward_name: str | None = None
    """The reward function that this config is for. `train` then requires `reward=`."""
    opponent_name: str | None = None
    """The opponent that was passed to `train` or `exploit` with this config. `train` then requires `opponent=`."""
    loss_options: dict[str, PlainData] = Field(default_factory=dict)
    """Keyword arguments for your own loss, as plain data. `--set` and `--grid` reach one as `loss_options.NAME`."""
    network: NetworkConfig = NetworkConfig()
    ppo: PPOConfig = PPOConfig()
    pool: PoolConfig = PoolConfig()
    evaluation: EvaluationConfig = EvaluationConfig()
    stages: tuple[dict[str, Any], ...] = Field(default=(), max_length=20)
    """Overrides of the keys above, trained in turn, each from the weights of the stage before."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        roles = game_class(self.game).roles
        if self.total_steps is None and self.minutes is None and not self.stages:
            raise ValueError("a budget is required: set total_steps, minutes or both")
        if self.role is not None and self.role not in roles:
            raise ValueError(unknown("role", self.role, roles) if roles else f"role: {self.game} has none; remove it")
        if self.role is not None and (self.opponent == "self" or (self.opponent == "pool" and not self.pool.agents)):
            raise ValueError(f"role: training {self.role} alone needs a fixed opponent, or pool.agents")
        self.check(self.game, self.network)
        if self.pool.practice and not self.pool.rivals:
            raise ValueError("pool.practice is for pool.rivals; name some, or remove it")
        if self.pool.styles + self.pool.strangers > 1:
            raise ValueError("pool.styles and pool.strangers are shares of the pool's games; keep their sum within 1")
        if "self" in self.pool.rivals and (self.role or self.pool.practice):
            raise ValueError("pool.rivals: self does not work with role or pool.practice; name a checkpoint instead")
        try:
            object.__setattr__(self, "rules", self.make_game().settings())
        except FantomesError as error:
            raise ValueError(f"rules: {error}") from None
        return self

    def dotted(self) -> dict[str, Any]:
        """Every value as plain data, by its dotted key."""
        return flatten(self.model_dump(mode="json"))

    def set_keys(self) -> list[str]:
        """The dotted keys that a file, a parent or an override has set, apart from the rules and the stages."""
        return list(flatten(self.model_dump(exclude_unset=True, exclude={"format_version", "rules", "stages"})))

    def spent(self, steps: int, seconds: float) -> float:
        """The share of the budget that so much training uses."""
        by_steps = steps / self.total_steps if self.total_steps else 0
        by_time = seconds / 60 / self.minutes if self.minutes else 0
        return min(1.0, max(by_steps, by_time))

    def make_game(self) -> Game[Any]:
        return make_game(self.game, **self.rules)

    def starting_checkpoints(self) -> list[str]:
        """The specs whose mean is a run's first weights. Earlier stages lie beside the one that `init_from` names."""
        if not self.init_from:
            return []
        if not self.init_from_stages:
            return [self.init_from]
        return [str(Path(self.init_from).parent / f"{STAGE}{number}") for number in self.init_from_stages]

    def named_agents(self) -> list[tuple[str, str]]:
        """The key and the spec of each agent that a run starts from or meets."""
        named = [("init_from", spec) for spec in self.starting_checkpoints()]
        if self.opponent == "pool":
            named += [("pool.agents", spec) for spec in self.pool.agents]
            named += [("pool.rivals", spec) for spec in self.pool.rivals if spec != "self"]
        elif self.opponent != "self":
            named.append(("opponent", self.opponent))
        return [*named, ("evaluation.opponent", self.evaluation.opponent)]


@cache
def default_values() -> dict[str, Any]:
    """By dotted key, as plain data."""
    return Config.model_construct().dotted()


def game_keys(schema: type[Schema] = Config) -> dict[str, OnlyIn]:
    """By dotted key, the marks of the keys that only one game reads."""
    marks = {}
    for name, field in schema.model_fields.items():
        for mark in field.metadata:
            if isinstance(mark, OnlyIn):
                marks[name] = mark
        if isinstance(field.default, Schema):
            marks |= {f"{name}.{key}": mark for key, mark in game_keys(type(field.default)).items()}
    return marks
