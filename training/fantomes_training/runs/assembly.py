"""From a config to a PPO loop that is ready to train."""

from collections.abc import Mapping
from typing import Any

import torch

from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.traits import role_of
from fantomes.versus import Versus
from fantomes_training.agents.checkpoint import Checkpoint
from fantomes_training.agents.specs import Source, side_of
from fantomes_training.agents.trained import build_network, fill, network_maker
from fantomes_training.config import Config, PPOConfig
from fantomes_training.errors import prefixed
from fantomes_training.games import profile_of
from fantomes_training.networks.network import fast_bf16
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.loop import PPO
from fantomes_training.ppo.pool import Pool
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.rivals import Rival
from fantomes_training.runs.machine import check_memory, find_device
from fantomes_training.runs.origin import Given


def assemble(config: Config, given: Given, agents: Mapping[str, Source], ranks: Ranks) -> tuple[PPO, Agent]:
    """The loop, and the opponent of its evaluations. `agents` has the specs that the config names."""
    game, device = config.make_game(), find_device(config.device, ranks)
    config.check(game.name, None if given.network else config.network)
    check_memory(config, game, ranks.on_this_machine)
    torch.manual_seed(config.seed)
    bf16 = fast_bf16(device) if config.precision == "auto" else config.precision == "bf16"
    network = build_network(game, config.network, given.network.factory if given.network else None).to(device)
    teacher = profile_of(game.name).teacher(game, config.ppo, config.seed)
    learner = Learner(network, game, config.ppo, bf16, ranks, teacher)

    def load(key: str, spec: str) -> Agent:
        with prefixed(key):
            return agents[spec].load(game)

    opponent: Any = "random"
    self_play = 0.0
    if given.opponent:
        opponent = given.opponent.load(game)
    elif config.opponent == "self":
        self_play = 1.0
    elif config.opponent == "pool":
        members = [load("pool.agents", spec) for spec in config.pool.agents]
        rivals = [_rival(agents[spec], learner, given) for spec in config.pool.rivals]
        opponent, self_play = Pool(config, learner, members, rivals), 1 - config.pool.share
    else:
        opponent = load("opponent", config.opponent)
    if config.role is None and (role := role_of(opponent, game)):
        raise FantomesError(f"the opponent plays only {role}; set role to {game.roles[1 - game.roles.index(role)]}")
    side = None if config.role is None else game.roles.index(config.role)
    versus = Versus(teacher.game if teacher else game, config.ppo.num_envs, opponent, side, self_play)
    evaluator = opponent if given.opponent else load("evaluation.opponent", config.evaluation.opponent)
    side_of(game, config.role, None, evaluator)  # refuses one that plays only the learner's role
    return PPO(learner, versus, config.draw_reward, given.reward), evaluator


def checkpoint_of(source: Source, game: Game[Any]) -> Checkpoint:
    if source.checkpoint is None:
        raise FantomesError(f"{source.name} is not a checkpoint, a run or a shipped name")
    source.check_game(game.name)
    return source.checkpoint


def _rival(source: Source, learner: Learner, given: Given) -> Rival:
    """Each rank has its own, which learns alone with the settings that it was trained with."""
    with prefixed("pool.rivals"):
        checkpoint = checkpoint_of(source, learner.game)
        if (role := checkpoint.manifest.role) is not None:
            raise FantomesError(f"{source.name} plays only {role}, and a rival must play both sides")
        config = PPOConfig.parse(checkpoint.manifest.config.get("ppo", {}), source.name)
        fresh_network = network_maker(checkpoint, learner.game, given.networks)
        network = fill(fresh_network(), checkpoint).eval().to(next(learner.network.parameters()).device)
    return Rival(Learner(network, learner.game, config, learner.bf16, Ranks({})), fresh_network)
