"""Record a shipped agent's games as a Minari dataset, for offline RL. Needs `pip install "minari[create,hdf5]"`."""

import argparse

import gymnasium
import minari
import numpy as np

from fantomes_training import load_agent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=100)
    games = parser.parse_args().games

    agent = load_agent("pacman")
    rng = np.random.default_rng(0)
    env = minari.DataCollector(gymnasium.make("fantomes:fantomes/Pacman-v0", on_illegal="raise"))
    for game in range(games):
        seen = env.reset(seed=game)[0]
        over = False
        while not over:
            (action,) = agent.act(seen["observation"][None], seen["action_mask"][None], rng)
            seen, _, over, _, _ = env.step(action)
    dataset = env.create_dataset("fantomes/pacman-v0", algorithm_name="PPO", description="Against heuristic ghosts")
    print(f"games: {dataset.total_episodes}")
    print(f"return: {np.mean([episode.rewards.sum() for episode in dataset]):.3f}")


if __name__ == "__main__":
    main()
