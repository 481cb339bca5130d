"""The one schema of a training config. Its docstrings are the manual's table of keys."""

import copy
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from fantomes.documents import parse_yaml, read_yaml
from fantomes.errors import FantomesError, brief, unknown
from fantomes.game import Game
from fantomes.registry import game_class, make_game
from fantomes.schema import Real, Schema, Whole, readable_up_to
from fantomes_training import shipped

CONFIG_FORMAT = 1


class NetworkConfig(Schema):
    width: Whole = Field(default=256, ge=8, le=8192)
    """Units in each layer."""
    blocks: Whole = Field(default=2, ge=1, le=64)
    """Residual blocks, of two layers each."""
    symmetry: bool = True
    """Turn each position to one standard orientation, so that mirror images are learned once."""
    history: bool = True
    """Geister: read how each ghost has behaved."""
    critic_sees_all: bool = False
    """Geister: in training, the value head also sees the enemy's colours."""
    move_kinds: bool = False
    """Geister: score each move also by its kind, such as a capture or a free run to an exit, wherever it is made."""
    value_bound: Real = Field(default=1.0, gt=0, le=1e6)
    """Values lie within plus and minus this. Raise it if a shaped reward can add up to more."""


class PPOConfig(Schema):
    num_envs: Whole = Field(default=1024, ge=1, le=2**24)
    """Games played at once, on each rank."""
    n_steps: Whole = Field(default=32, ge=1, le=2**20)
    """Decisions in each game between two updates."""
    batch_size: Whole = Field(default=2048, ge=2, le=2**24)
    """Decisions in a minibatch, on each rank."""
    n_epochs: Whole = Field(default=1, ge=1, le=1000)
    """Passes over each rollout."""
    keep: Real = Field(default=1.0, gt=0, le=1)
    """The share of decisions to learn from: those with the largest absolute advantage."""
    keep_by_lot: bool = False
    """Draw those decisions by lot instead, larger advantages likelier, and weight them so that nothing is biased."""
    learning_rate: Real = Field(default=1e-3, gt=0, le=10)
    """Adam's peak rate."""
    muon_learning_rate: Real = Field(default=0.01, ge=0, le=10)
    """Muon's peak rate, for the matrices of the built-in network's blocks. With 0, Adam trains those too."""
    weight_decay: Real = Field(default=0.03, ge=0, le=10)
    """Muon's weight decay."""
    decay_share: Real = Field(default=0.7, ge=0, le=1)
    """Both rates warm up over the first 2% of the budget, and fall linearly to zero over this last share of it."""
    gamma: Real = Field(default=0.997, gt=0, le=1)
    """The discount from one decision of a side to its next."""
    gae_lambda: Real = Field(default=0.8, ge=0, le=1)
    """The λ of generalised advantage estimation, over the same intervals."""
    clip_range: Real = Field(default=0.2, gt=0, le=10)
    """How far from 1 the probability ratio may go before it stops earning."""
    ent_coef: Real = Field(default=0.05, ge=0, le=100)
    """The entropy bonus at the start."""
    final_ent_coef: Real = Field(default=0.01, ge=0, le=100)
    """The entropy bonus at the end of the budget, reached linearly."""
    set_up_ent_coef: Real = Field(default=0.5, ge=0, le=100)
    """Geister: the entropy bonus of the set-up. It is high because a set-up that can be guessed is a weakness."""
    vf_coef: Real = Field(default=1.0, ge=0, le=1000)
    """The weight of the value loss."""
    belief_coef: Real = Field(default=0.1, ge=0, le=1000)
    """Geister: the weight of the loss for guessing the enemy's colours."""
    max_grad_norm: Real = Field(default=1.0, gt=0)
    """Gradients are scaled down to this norm."""


class PoolConfig(Schema):
    size: Whole = Field(default=8, ge=1, le=1000)
    """Past selves to keep. The oldest makes room."""
    every: Whole = Field(default=2_000_000, ge=1)
    """Steps between two additions."""
    share: Real = Field(default=0.5, gt=0, le=1)
    """The share of games against the pool; the others are self-play."""
    agents: tuple[str, ...] = Field(default=(), max_length=20)
    """Fixed agents in the pool, such as `[random, heuristic]`. Each gets as many games as all past selves together."""
    rivals: tuple[str, ...] = Field(default=(), max_length=20)
    """Checkpoints that go on learning to beat the learner. Together they get half of the pool's games."""
    practice: Whole = Field(default=0, ge=0, le=10**9)
    """With each addition, one rival in turn starts again from random weights and trains for so many steps."""
    whims: Real = Field(default=0.0, ge=0, le=100)
    """Geister: the size, in logits, of random leanings that give the pool's networks a new style in each game."""


class EvaluationConfig(Schema):
    opponent: str = "heuristic"
    """Whom each checkpoint plays. The highest score makes `best/`."""
    games: Whole = Field(default=1000, ge=0, le=1_000_000)
    """Games in each evaluation. With 0 there is none, and `best/` is the latest."""


class Config(Schema):
    format_version: Annotated[Whole, readable_up_to(CONFIG_FORMAT)] = CONFIG_FORMAT
    """The version of the config format."""
    game: str
    """`geister` or `ludicitude`."""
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
    opponent: str = "self"
    """`self`, `pool` (past selves), or a fixed agent: a scripted player, a shipped name or a folder."""
    role: str | None = None
    """Ludicitude: train only `pacman` or only `ghosts`, against a fixed opponent. By default, both."""
    draw_reward: Real = Field(default=0.0, ge=-1, le=1)
    """What a draw pays each side in training. Evaluation always counts the true result."""
    init_from: str | None = None
    """Start from this checkpoint, run or shipped name. `network` may add `blocks`, `move_kinds` or `history`."""
    temperature: Real = Field(default=1.0, ge=0, le=100)
    """How the checkpoint samples its moves when it plays: 1 as in training, 0 always its favourite. Set-ups keep 1."""
    hunch: Real = Field(default=0.0, ge=0, le=100)
    """Geister: how much the checkpoint varies its guesses and its manner, in secret, from game to game. Try 1.4."""
    device: str = "cpu"
    """A torch device. GPUs are untested."""
    threads: Whole | None = Field(default=None, ge=1, le=1024)
    """Torch threads on each rank. By default the ranks share the machine's cores, up to 8 each."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """`auto` is bf16 where the processor has instructions for it."""
    network: NetworkConfig = NetworkConfig()
    ppo: PPOConfig = PPOConfig()
    pool: PoolConfig = PoolConfig()
    evaluation: EvaluationConfig = EvaluationConfig()

    @model_validator(mode="before")
    @classmethod
    def _empty_sections(cls, data: Any) -> Any:
        """A section whose keys are all commented out reads as null."""
        sections = ("rules", "network", "ppo", "pool", "evaluation")
        return {k: v for k, v in data.items() if v is not None or k not in sections} if isinstance(data, dict) else data

    @model_validator(mode="after")
    def _check(self) -> Self:
        roles = game_class(self.game).roles
        if self.total_steps is None and self.minutes is None:
            raise ValueError("a budget is required: set total_steps, minutes or both")
        if self.role is not None and self.role not in roles:
            raise ValueError(unknown("role", self.role, roles) if roles else f"role: {self.game} has none; remove it")
        if self.role is not None and self.opponent in ("self", "pool"):
            raise ValueError(f"role: training {self.role} alone needs a fixed opponent, such as `opponent: heuristic`")
        if self.pool.whims and self.game != "geister":
            raise ValueError(f"pool.whims is for geister, not {self.game}; remove it")
        if self.hunch and not (self.game == "geister" and self.network.history):
            raise ValueError("hunch needs game: geister and network.history: true")
        if self.pool.practice and not self.pool.rivals:
            raise ValueError("pool.practice is for pool.rivals; name some, or remove it")
        try:
            object.__setattr__(self, "rules", self.make_game().settings())
        except FantomesError as error:
            raise ValueError(f"rules: {error}") from None
        return self

    def make_game(self) -> Game[Any]:
        return make_game(self.game, **self.rules)


ConfigSource: TypeAlias = str | PathLike[str] | Mapping[str, Any] | Config


def config_path(name: str | PathLike[str]) -> Path:
    """A shipped name, or a file."""
    configs = shipped.configs()
    if isinstance(name, str) and name in configs:
        return configs[name]
    path = Path(name)
    if path.is_dir() and (path / "config.yaml").exists():  # a run folder
        return path / "config.yaml"
    if not path.suffix and len(path.parts) == 1 and not path.exists():
        raise FantomesError(f"no such file, and {unknown('shipped config', str(name), configs)}")
    return path


def load_config(source: ConfigSource, overrides: Mapping[str, Any] | None = None) -> Config:
    """A config from a shipped name, a file or a mapping. `overrides` has dotted keys, such as `ppo.gamma`."""
    if isinstance(source, Config | Mapping):
        name, folder = "the config", Path()
        data = source.model_dump() if isinstance(source, Config) else copy.deepcopy(dict(source))
    else:
        path = config_path(source)
        name, folder, data = str(path), path.parent, read_yaml(path)
        if not isinstance(data, dict):
            raise FantomesError(f"{name}: a config is `key: value` lines, with at least `game` and a budget")
    if isinstance(rules := data.get("rules"), dict):
        data["rules"] = {key: _beside(folder, value) for key, value in rules.items()}
    for key, value in (overrides or {}).items():
        *sections, last = key.split(".")
        section = data
        for part in sections:
            if section.get(part) is None:
                section[part] = {}
            if not isinstance(section := section[part], dict):
                raise FantomesError(f"cannot set {brief(key)}: {part} has no keys of its own")
        section[last] = value
    return Config.parse(data, f"{name} with its overrides" if overrides else name)


def _beside(folder: Path, value: Any) -> Any:
    """The path of the file that `value` names in `folder`, if it names one."""
    named = isinstance(value, str) and "." in value and len(value) < 200
    return str(folder / value) if named and (folder / value).is_file() else value


def parse_assignments(assignments: Sequence[str] | None) -> dict[str, Any]:
    """`key=value` words from the command line. Values read as they do in a config."""
    values = {}
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise FantomesError(f"expected key=value, not {brief(assignment)}")
        values[key.strip()] = parse_yaml(text, key)
    return values
