"""From a config to what it trains: the network, the learner and the opponents."""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch

from fantomes.agents import Agent
from fantomes.errors import FantomesError, errors_of
from fantomes.game import Game
from fantomes.versus import Versus
from fantomes_training.agents.checkpoint import Checkpoint
from fantomes_training.agents.specs import Source, side_of
from fantomes_training.agents.trained import build_network, fill, network_maker
from fantomes_training.config import Config, PPOConfig
from fantomes_training.games import profile_of
from fantomes_training.networks.inference import NetworkAgent, fast_bf16, run_network
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.loop import PPO
from fantomes_training.ppo.pool import Pool
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.rivals import Rival
from fantomes_training.runs.machine import check_memory
from fantomes_training.runs.user_code import UserCode


def assemble(
    config: Config, code: UserCode, agents: Mapping[str, Source], device: torch.device, ranks: Ranks
) -> tuple[PPO, Agent]:
    """PPO with fresh weights, and the opponent of its evaluations. `agents` has the specs that the config names."""
    game = config.make_game()
    config.check(game.name, None if code.network else config.network)
    profile_of(game.name).check_config(game, config)
    check_memory(config, game, ranks.on_this_machine)
    ranks.use(device)
    bf16 = fast_bf16(device) if config.precision == "auto" else config.precision == "bf16"
    network = build_network(game, config.network, code.network.factory if code.network else None).to(device)
    teacher = profile_of(game.name).teacher(game, config, partial(run_network, network, bf16=bf16))
    learner = Learner(network, game, config.ppo, bf16, ranks, teacher)

    opponent, self_play = _opponent(config, code, agents, learner)
    role = None if opponent is None else opponent.role_in(game)
    if role and config.role is None:
        raise FantomesError(f"the opponent plays only {role}; set role to {game.roles[1 - game.roles.index(role)]}")
    side = None if config.role is None else game.roles.index(config.role)
    versus = Versus(teacher.game if teacher else game, config.ppo.num_envs, opponent, side, self_play)
    ppo = PPO(learner, versus, config.draw_reward, code.reward)
    ppo.keeps_bf16_weights = code.reward is None and code.opponent is None

    if code.opponent and opponent:
        evaluation_opponent = opponent
    else:
        evaluation_opponent = _load("evaluation.opponent", agents[config.evaluation.opponent], config, learner)
    side_of(game, config.role, None, evaluation_opponent)  # refuses one that plays only the learner's role
    return ppo, evaluation_opponent


def checkpoint_of(source: Source, game: Game[Any]) -> Checkpoint:
    """Refuses any other kind of agent, and a checkpoint for another game."""
    if source.checkpoint is None:
        raise FantomesError(f"{source.name} is not a checkpoint, a run or a shipped name")
    source.check_game(game.name)
    return source.checkpoint


def _opponent(
    config: Config, code: UserCode, agents: Mapping[str, Source], learner: Learner
) -> tuple[Agent | None, float]:
    """The opponent in training, and the share of games that are self-play."""
    if code.opponent:
        return code.opponent.load(learner.game), 0.0
    if config.opponent == "self":
        return None, 1.0
    if config.opponent != "pool":
        return _load("opponent", agents[config.opponent], config, learner), 0.0
    members = [_load("pool.agents", agents[spec], config, learner) for spec in config.pool.agents]
    rivals = [
        _past_self_as_rival(learner) if spec == "self" else _rival(agents[spec], learner, code)
        for spec in config.pool.rivals
    ]
    self_play = 0.0 if config.role else 1 - config.pool.share
    return Pool(config, learner, members, rivals), self_play


def _load(key: str, source: Source, config: Config, learner: Learner) -> Agent:
    """The agent of a config key. A `precision` that is not `auto` holds for its networks too."""
    with errors_of(key):
        agent = source.load(learner.game)
    for member in agent.walk():
        if isinstance(member, NetworkAgent) and config.precision != "auto":
            member.bf16 = learner.bf16
    return agent


def _past_self_as_rival(learner: Learner) -> Rival:
    """It has the run's PPO settings, and never practises. The pool gives it its weights."""
    network = copy.deepcopy(learner.network).eval()
    return Rival(Learner(network, learner.game, learner.config, learner.bf16, Ranks.alone()), lambda: network)


def _rival(source: Source, learner: Learner, code: UserCode) -> Rival:
    """A rival learns on its own rank alone, with the PPO settings that it was trained with."""
    with errors_of("pool.rivals"):
        checkpoint = checkpoint_of(source, learner.game)
        if checkpoint.manifest.role is not None:
            raise FantomesError(
                f"{source.name} plays only {checkpoint.manifest.role}, and a rival must play both sides"
            )
        config = PPOConfig.parse(checkpoint.manifest.config.get("ppo", {}), source.name)
        fresh_network = network_maker(checkpoint, learner.game, code.networks)
        network = fill(fresh_network(), checkpoint).eval().to(learner.device)
    return Rival(Learner(network, learner.game, config, learner.bf16, Ranks.alone()), fresh_network)
