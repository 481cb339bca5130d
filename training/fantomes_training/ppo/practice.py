"""Practice: a rival starts again from nothing, against a learner that stands still. Old rivals get stuck in a trick."""

import numpy as np
from stable_baselines3.common.logger import Logger

from fantomes.versus import Versus
from fantomes_training.config import Config
from fantomes_training.network import Network
from fantomes_training.network_agent import NetworkAgent
from fantomes_training.networks import build_network
from fantomes_training.ppo.algorithm import SelfPlayPPO
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.pool import Pool
from fantomes_training.ppo.rewards import Payer


def practise_if_due(model: SelfPlayPPO, config: Config) -> None:
    """Each time that a past self is about to join the pool, it is one rival's turn."""
    pool, game = model.versus.opponent, model.versus.game
    if not (config.pool.practice and isinstance(pool, Pool) and model.num_timesteps >= pool.next_addition):
        return
    rival = pool.rivals[pool.turns % len(pool.rivals)]
    pool.turns += 1
    old = rival.learner
    assert isinstance(old.network, Network)
    network = build_network(game, old.network.config).to(model.device)
    frozen = NetworkAgent(model.policy.network.eval(), game, temperature=config.temperature)
    frozen.bf16 = model.policy.bf16
    versus = Versus(game, old.config.num_envs, frozen, None)
    versus.rng = model.versus.rng
    versus.reset()
    learner = Learner(network, game, old.config, old.bf16, old.ranks)
    run = SelfPlayPPO(learner, versus, Payer(game, 0.0, None), old.ranks)
    run.set_logger(Logger(None, []))
    no_callback = run._init_callback([])
    while run.num_timesteps < config.pool.practice:
        run.set_progress(run.num_timesteps / config.pool.practice)
        run.collect_rollouts(run.env, no_callback)
        run.train()
    rival.learner = Learner(network, game, old.config, old.bf16, old.ranks)  # back at the first rates
    if len(paid := np.concatenate([rewards for _, rewards in run.results])):
        model.logger.record("rivals/practice_score", float(1 - paid.mean()) / 2)
