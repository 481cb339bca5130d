"""The one schema of a training config. Its docstrings are the manual's table of keys."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from fantomes.errors import FantomesError, unknown
from fantomes.game import Game
from fantomes.registry import GAMES, game_class, make_game
from fantomes.schema import Name, Real, Schema, Whole, flatten, readable_up_to
from fantomes_training import shipped
from fantomes_training.games import PROFILES, keys, profile_of
from fantomes_training.networks.shape import NetworkShape

CONFIG_FORMAT = 1


def _spelt_our_way(name: str) -> str:
    """One of our own names in any letter case, unless a path has that name."""
    if (lower := name.lower()) == name or os.path.lexists(name):
        return name
    scripted = (player for game in GAMES.values() for player in game().scripted_players())
    return lower if lower in ("self", "pool", *shipped.checkpoints(), *scripted) else name


AgentName = Annotated[Name, AfterValidator(_spelt_our_way)]


def _refuse_other_games_keys(game: str, values: Mapping[str, Any]) -> None:
    for owner, profile in PROFILES.items():
        for key in profile.exclusive_keys:
            if owner != game and values.get(key):
                raise FantomesError(f"{key} is for {owner}, not {game}; remove it")


class NetworkConfig(keys.NetworkKeys, NetworkShape):
    pass


class PPOConfig(keys.PPOKeys):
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
    """The entropy bonus of a secret set-up. It is high because a set-up that can be guessed is a weakness."""
    vf_coef: Real = Field(default=1.0, ge=0, le=1000)
    """The weight of the value loss."""
    max_grad_norm: Real = Field(default=1.0, gt=0)
    """Gradients are scaled down to this norm."""


class PoolConfig(keys.PoolKeys):
    size: Whole = Field(default=8, ge=1, le=1000)
    """Past selves to keep. The oldest makes room."""
    every: Whole = Field(default=2_000_000, ge=1)
    """Steps between two additions."""
    share: Real = Field(default=0.5, gt=0, le=1)
    """The share of games against the pool; the others are self-play."""
    agents: tuple[AgentName, ...] = Field(default=(), max_length=20)
    """Fixed agents in the pool, such as `[random, heuristic]`. Each gets as many games as all past selves together."""
    rivals: tuple[AgentName, ...] = Field(default=(), max_length=20)
    """Checkpoints that go on learning to beat the learner. Together they get half of the pool's games."""
    practice: Whole = Field(default=0, ge=0, le=10**9)
    """With each addition, one rival in turn starts again from random weights and trains for so many steps."""


class EvaluationConfig(Schema):
    opponent: AgentName = "heuristic"
    """Whom each checkpoint plays. The highest score makes `best/`."""
    games: Whole = Field(default=1000, ge=0, le=1_000_000)
    """Games in each evaluation. With 0 there is none, and `best/` is the latest."""


class Play(keys.PlayKeys):
    """How a checkpoint picks its moves. It plays no part in training."""

    temperature: Real = Field(default=1.0, ge=0, le=100)
    """How the checkpoint samples its moves when it plays: 1 as in training, 0 always its favourite. Set-ups keep 1."""

    def check(self, game: str, network: NetworkConfig | None) -> None:
        """Refuse a way to play that the game or the network does not allow. `network` is None for a user's own."""
        _refuse_other_games_keys(game, self.model_dump(include=set(Play.model_fields)))
        profile_of(game).check_play(self, network)


class _Basics(Schema):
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
    """`self`, `pool` (past selves), or a fixed agent: a scripted player, a shipped name or a folder."""
    role: Annotated[str, AfterValidator(str.lower)] | None = None
    """Where the sides differ: the only one to train, such as `pacman`, against a fixed opponent. By default, both."""
    draw_reward: Real = Field(default=0.0, ge=-1, le=1)
    """What a draw pays each side in training. Evaluation always counts the true result."""
    init_from: AgentName | None = None
    """Start from this folder or shipped name. `network` may add `blocks`, `memory`, `move_kinds` or `history`."""


class Config(Play, _Basics):
    device: Annotated[str, AfterValidator(str.lower)] = "cpu"
    """A torch device. GPUs are untested."""
    threads: Whole | None = Field(default=None, ge=1, le=1024)
    """Torch threads on each rank. By default the ranks share the machine's cores, up to 8 each."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """`auto` is bf16 where the processor has instructions for it."""
    network: NetworkConfig = NetworkConfig()
    ppo: PPOConfig = PPOConfig()
    pool: PoolConfig = PoolConfig()
    evaluation: EvaluationConfig = EvaluationConfig()
    stages: tuple[dict[str, Any], ...] = Field(default=(), max_length=20)
    """Overrides of the keys above, trained in turn, each from the weights of the last."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        roles = game_class(self.game).roles
        if self.total_steps is None and self.minutes is None and not self.stages:
            raise ValueError("a budget is required: set total_steps, minutes or both")
        if self.role is not None and self.role not in roles:
            raise ValueError(unknown("role", self.role, roles) if roles else f"role: {self.game} has none; remove it")
        if self.role is not None and self.opponent in ("self", "pool"):
            raise ValueError(f"role: training {self.role} alone needs a fixed opponent, such as `opponent: heuristic`")
        _refuse_other_games_keys(self.game, self.dotted())
        self.check(self.game, self.network)
        if self.pool.practice and not self.pool.rivals:
            raise ValueError("pool.practice is for pool.rivals; name some, or remove it")
        try:
            object.__setattr__(self, "rules", self.make_game().settings())
        except FantomesError as error:
            raise ValueError(f"rules: {error}") from None
        return self

    def dotted(self) -> dict[str, Any]:
        """Every value as plain data, by its dotted key."""
        return flatten(self.model_dump(mode="json"))

    def spent(self, steps: int, seconds: float) -> float:
        """The share of the budget that so much training uses."""
        by_steps = steps / self.total_steps if self.total_steps else 0
        return min(1.0, max(by_steps, seconds / 60 / self.minutes if self.minutes else 0))

    def make_game(self) -> Game[Any]:
        return make_game(self.game, **self.rules)
