"""Resident memory over 100 million steps of each game's batch, or of `fantomes train geister-plain`.

python benchmarks/memory.py [--training] [--steps N]
"""

import argparse
import math
import tempfile

import numpy as np
import psutil

import fantomes
from fantomes.agents import RandomAgent

GAMES = 4096
READINGS = 10


def report(name: str, steps: int) -> None:
    print(f"{name:11}{steps:12,} steps {psutil.Process().memory_info().rss / 2**20:6.1f} MiB", flush=True)


def stepping(name: str, steps: int) -> None:
    batch = fantomes.make_batch(name, GAMES, seed=0)
    rng = np.random.default_rng(0)
    step = batch.reset()
    length = math.ceil(steps / (READINGS * GAMES))
    for reading in range(1, READINGS + 1):
        for _ in range(length):
            step = batch.step(RandomAgent().act(step.observation, step.action_mask, rng))
        report(name, reading * length * GAMES)


def training(steps: int) -> None:
    from stable_baselines3.common.callbacks import BaseCallback, EveryNTimesteps  # loads torch

    from fantomes_training import train

    class Report(BaseCallback):
        def _on_step(self) -> bool:
            report("training", self.num_timesteps)
            return True

    readings = EveryNTimesteps(steps // READINGS, Report())
    with tempfile.TemporaryDirectory() as folder:
        train("geister-plain", folder, overrides={"total_steps": steps}, callbacks=[readings], progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--training", action="store_true")
    parser.add_argument("--steps", type=int, default=100_000_000)
    arguments = parser.parse_args()
    if arguments.training:
        training(arguments.steps)
    else:
        stepping("geister", arguments.steps)
        stepping("ludicitude", arguments.steps)
