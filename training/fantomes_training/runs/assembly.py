"""From a config to a PPO loop that is ready to train."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from fantomes.agents import Agent
from fantomes.errors import FantomesError, brief
from fantomes.game import Game
from fantomes.traits import role_of
from fantomes.versus import Versus
from fantomes_training.agents import specs
from fantomes_training.agents.own_networks import BUILT_IN, NetworkNotNamed
from fantomes_training.agents.trained import build_network, network_maker
from fantomes_training.config import Config, PPOConfig
from fantomes_training.games import profile_of
from fantomes_training.games.profile import Opponent
from fantomes_training.networks.agent import NetworkAgent
from fantomes_training.networks.frozen import FrozenAgent
from fantomes_training.networks.network import fast_bf16
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.loop import PPO
from fantomes_training.ppo.pool import PastSelves, Pool, by_share, in_turn
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.rewards import TrainingRewards
from fantomes_training.ppo.rivals import Practice, Rival
from fantomes_training.runs.machine import check_memory, find_device
from fantomes_training.runs.origin import Given


def assemble(config: Config, given: Given, ranks: Ranks, must_stop: Callable[[], bool]) -> PPO:
    game, device, opponent = config.make_game(), find_device(config.device, ranks), given.opponent
    config.check(game.name, None if given.network else config.network)
    check_memory(config, game, ranks.on_this_machine)
    torch.manual_seed(config.seed)
    bf16 = fast_bf16(device) if config.precision == "auto" else config.precision == "bf16"
    network = build_network(game, config.network, given.network).to(device)
    tutor = profile_of(game.name).tutor(game, config.ppo, config.seed)
    learner, self_play = Learner(network, game, config.ppo, bf16, ranks, tutor), 0.0
    if opponent is None and config.opponent == "self":
        opponent, self_play = game.scripted("random"), 1.0  # never asked to move
    elif opponent is None and config.opponent == "pool":
        opponent, self_play = _pool(config, learner, must_stop), 1 - config.pool.share
    elif opponent is None:
        opponent = configured_agent("opponent", config.opponent, game)
    side = None if config.role is None else game.roles.index(config.role)
    if side is None and (role := role_of(opponent, game)):
        raise FantomesError(f"the opponent plays only {role}; set role to {game.roles[1 - game.roles.index(role)]}")
    versus = Versus(tutor.game, config.ppo.num_envs, opponent, side, self_play)
    return PPO(learner, versus, TrainingRewards(game, config.draw_reward, given.reward))


@contextmanager
def under_key(key: str) -> Iterator[None]:
    """Errors name the config key that they come from."""
    try:
        yield
    except NetworkNotNamed as error:
        order = f"The first --network is the one to train; ours is --network {BUILT_IN}"
        raise FantomesError(f"{key}: {error}. {order}") from None
    except FantomesError as error:
        raise FantomesError(f"{key}: {error}") from None


def configured_agent(key: str, spec: str, game: Game[Any]) -> Agent:
    with under_key(key):
        source = specs.read_spec(spec)
        if source.runs_code:
            raise FantomesError(f"{brief(spec)} would run code, which a config never does; use train(opponent=...)")
        return source.load(game)


def _pool(config: Config, learner: Learner, must_stop: Callable[[], bool]) -> Opponent:
    game, pool, profile = learner.game, config.pool, profile_of(config.game)
    twin = FrozenAgent(learner.network, game, learner.bf16)
    current = NetworkAgent(learner.network, game, temperature=config.temperature)
    current.bf16 = learner.bf16
    past_selves = PastSelves(learner.network, twin, profile.pool_member(twin, pool), pool)
    fixed = [profile.pool_member(configured_agent("pool.agents", spec, game), pool) for spec in pool.agents]
    rivals = [_rival(spec, learner, number) for number, spec in enumerate(pool.rivals)]
    practice = (
        [Practice(rivals, current, pool.practice, past_selves.addition_is_due, must_stop)] if pool.practice else []
    )
    members = Pool([past_selves, *fixed, *rivals, *practice], len(game.agents), in_turn(1 + len(fixed), len(rivals)))
    if (own := profile.own_opponent(game, current, pool)) is None:
        return members
    return Pool([members, own[0]], len(game.agents), by_share(own[1]))


def _rival(spec: str, learner: Learner, number: int) -> Rival:
    """Each rank has its own, which learns alone with the settings that it was trained with."""
    with under_key("pool.rivals"):
        source = specs.open_checkpoint(spec, learner.game.name)
        if source.manifest.role is not None:
            raise FantomesError(f"{spec} plays only {source.manifest.role}, and a rival must play both sides")
        agent, ppo = source.load(learner.game), PPOConfig.parse(source.manifest.config.get("ppo", {}), spec)
    assert isinstance(agent, NetworkAgent)
    device = next(learner.network.parameters()).device
    own = Learner(agent.network.to(device), learner.game, ppo, learner.bf16, Ranks({}))
    return Rival(own, number, network_maker(source.folder, source.manifest, learner.game))
