"""Resident memory over 100 million steps of each game's batch.

python benchmarks/memory.py
"""

import numpy as np
import psutil

import fantomes
from fantomes.agents import RandomAgent

GAMES, READINGS, STEPS = 4096, 5, 100_000_000

for name in ("geister", "ludicitude"):
    batch, rng, readings = fantomes.make_batch(name, GAMES, seed=0), np.random.default_rng(0), []
    step = batch.reset()
    for _ in range(READINGS):
        for _ in range(-(-STEPS // (READINGS * GAMES))):
            step = batch.step(RandomAgent().act(step.observation, step.action_mask, rng))
        readings.append(f"{psutil.Process().memory_info().rss / 2**20:.1f}")
    print(f"{name}, MiB after each {STEPS // READINGS:,} steps: {', '.join(readings)}")
