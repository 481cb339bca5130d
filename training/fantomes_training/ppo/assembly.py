"""From a config to a model that is ready to train."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch

from fantomes.agents import Agent
from fantomes.errors import FantomesError, brief
from fantomes.game import Game
from fantomes.versus import Versus
from fantomes_training import specs
from fantomes_training.config import Config, PPOConfig
from fantomes_training.network import NetworkFactory, fast_bf16
from fantomes_training.network_agent import NetworkAgent
from fantomes_training.networks import build_network
from fantomes_training.ppo.algorithm import SelfPlayPPO
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.pool import Pool
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.rewards import Payer, Reward
from fantomes_training.ppo.rival import Rival

_BASE_MEMORY = 500 * 2**20  # Python and torch
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_needed(config: Config, game: Game[Any]) -> int:
    """An estimate in bytes for one rank: the rollout, the games, the weights and their copies, and a minibatch."""
    ppo, network = config.ppo, config.network
    decisions, row = ppo.num_envs * ppo.n_steps, game.layout.size + game.num_actions
    weights = network.width * (2 * network.blocks * network.width + row)
    copies = 12 + 4 * config.pool.size * (config.opponent == "pool")
    activations = 4 * (network.width * (4 * network.blocks + 4) + 8 * row)
    batch = max(min(ppo.batch_size, decisions), ppo.num_envs // 2)
    return _BASE_MEMORY + decisions * (game.layout.size + row + 80) + 4 * weights * copies + batch * activations


def check_memory(config: Config, game: Game[Any], ranks: int) -> None:
    needed, installed = memory_needed(config, game) * ranks, psutil.virtual_memory().total
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        installed = min(installed, int(limit))
    if needed > 0.8 * installed:
        raise FantomesError(
            f"this config needs about {needed / 2**30:,.1f} GiB of memory, over the limit of 80% of this machine's "
            f"{installed / 2**30:.1f} GiB; lower ppo.num_envs, ppo.n_steps, ppo.batch_size or network.width"
        )


def thread_count(config: Config, ranks: Ranks) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return config.threads or min(8, max(1, cores // ranks.on_this_machine))


def _device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).add(1).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError):
        raise FantomesError(f"device: {brief(name)} is not available to this torch; use cpu") from None


def configured_agent(key: str, spec: str, game: Game[Any]) -> Agent:
    """An agent that a config names under `key`."""
    try:
        if specs.runs_code(spec):
            raise FantomesError(f"{brief(spec)} would run code, which a config never does; use train(opponent=...)")
        return specs.load_for(spec, game)
    except FantomesError as error:
        raise FantomesError(f"{key}: {error}") from None


def _rival(spec: str, game: Game[Any], device: torch.device, bf16: bool) -> Rival:
    """Each rank has its own, which learns alone with the settings that it was trained with."""
    try:
        manifest = specs.open_checkpoint(spec, game.name)[1]
        if manifest.role is not None:
            raise FantomesError(f"{spec} plays only {manifest.role}, and a rival must play both sides")
        agent, ppo = specs.load_for(spec, game), PPOConfig.parse(manifest.config.get("ppo", {}), spec)
    except FantomesError as error:
        raise FantomesError(f"pool.rivals: {error}") from None
    assert isinstance(agent, NetworkAgent)
    return Rival(Learner(agent.network.to(device), game, ppo, bf16, Ranks({})))


def assemble(
    config: Config, ranks: Ranks, factory: NetworkFactory | None, reward: Reward | None, opponent: Agent | None
) -> SelfPlayPPO:
    if config.hunch and factory is not None:
        raise FantomesError("hunch needs the built-in network; remove it to train your own")
    game, device = config.make_game(), _device(config.device)
    check_memory(config, game, ranks.on_this_machine)
    # Once glibc has freed one large block it keeps smaller ones for reuse, which saves page faults at every minibatch.
    np.empty(31 * 2**20, np.uint8)
    torch.manual_seed(config.seed)
    network = build_network(game, config.network, factory).to(device)
    bf16 = fast_bf16(device) if config.precision == "auto" else config.precision == "bf16"
    self_play = 0.0
    if opponent is None and config.opponent == "self":
        opponent, self_play = game.scripted("random"), 1.0  # never asked to move
    elif opponent is None and config.opponent == "pool":
        agents = [configured_agent("pool.agents", spec, game) for spec in config.pool.agents]
        rivals = [_rival(spec, game, device, bf16) for spec in config.pool.rivals]
        opponent, self_play = Pool(network, game, config.pool, agents, rivals), 1 - config.pool.share
        opponent.bf16 = bf16
    elif opponent is None:
        opponent = configured_agent("opponent", config.opponent, game)
    side = None if config.role is None else game.roles.index(config.role)
    if side is None and (role := getattr(opponent, "role", None)):
        raise FantomesError(f"the opponent plays only {role}; set role to {game.roles[1 - game.roles.index(role)]}")
    versus = Versus(game, config.ppo.num_envs, opponent, side, self_play)
    learner = Learner(network, game, config.ppo, bf16, ranks)
    return SelfPlayPPO(learner, versus, Payer(game, config.draw_reward, reward), ranks)


def deal_games(model: SelfPlayPPO, seed: int) -> None:
    """Start this rank's own games. The step count is part of the seed, for a rank that joins a resumed run."""
    model.versus.rng = np.random.default_rng([seed, model.ranks.rank, model.num_timesteps])
    model.versus.reset()
