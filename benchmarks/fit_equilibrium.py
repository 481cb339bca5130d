"""Fit a config's network to an endgame's CFR solution by supervised learning, and measure its exploitability.

    python benchmarks/fit_equilibrium.py [NAME] [--samples 6000000]

The figure is one that this network can reach, so it tells whether the network or the learner limits a PPO run.
"""

import argparse
import time

import numpy as np
import torch

from fantomes.agents import RandomAgent
from fantomes.geister.endgames import Endgame, Strategy
from fantomes_training.config import load_config
from fantomes_training.games import profile_of
from fantomes_training.networks.inference import NetworkAgent, run_network

BATCH_SIZE = 1024
LEARNING_RATE = 0.01


def sampling_weights(endgame: Endgame, equilibrium: Strategy) -> np.ndarray:
    """How often to show each information set. A best response seeks out rare lines, so the square root lifts those."""
    uniform = endgame.strategy(RandomAgent())
    learner = endgame.mix([equilibrium, uniform], [0.98, 0.02])
    opponent = endgame.mix([equilibrium, uniform])
    analysis = endgame.analyse(learner, opponent)
    weights = analysis.reach * np.sqrt(analysis.counterfactual_reach, dtype=np.float64)
    return weights / weights.sum()


def fit(agent: NetworkAgent, endgame: Endgame, equilibrium: Strategy, samples: np.ndarray) -> None:
    """Minimise the cross-entropy to the equilibrium. `samples` has the information sets of each batch."""
    sets = endgame.information_sets
    optimiser = torch.optim.Adam(agent.network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, len(samples), pct_start=0.05)
    for rows in samples:
        policy = run_network(agent.network, sets.observations[rows], sets.action_masks[rows], agent.bf16).policy
        targets = torch.from_numpy(equilibrium.array[rows][sets.legal[rows]])
        loss = -(targets * policy.log_probs()).sum() / len(rows)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", nargs="?", default="large", choices=["small", "medium", "large"])
    parser.add_argument("--samples", type=int, default=6_000_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(arguments.seed)

    endgame = Endgame(arguments.name)
    equilibrium = endgame.solve()
    print(f"the CFR solution: {endgame.exploitability(equilibrium):.4f}", flush=True)
    weights = sampling_weights(endgame, equilibrium)
    batches = max(1, arguments.samples // BATCH_SIZE)
    samples = np.random.default_rng(arguments.seed).choice(len(weights), (batches, BATCH_SIZE), p=weights)

    config = load_config(f"endgame-{arguments.name}")
    profile = profile_of("geister")
    agent = profile.agent(profile.network(endgame.game, config.network), endgame.game, None, config)
    start = time.process_time()
    fit(agent, endgame, equilibrium, samples)
    seconds = time.process_time() - start
    print(f"the network, after {samples.size:,} samples in {seconds:.0f} s: {endgame.exploitability(agent):.4f}")


if __name__ == "__main__":
    main()
