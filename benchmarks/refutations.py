"""The time of the exact best response to the default Ludicitude pair, on one core.

python benchmarks/refutations.py [--deals 500]
"""

import argparse
import time

import torch

from fantomes_training import exploit

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=500)
    deals = parser.parse_args().deals
    torch.set_num_threads(1)
    for name in ("pacman", "ghosts"):
        started = time.perf_counter()
        result = exploit(name, method="solver", games=deals, progress=False)
        seconds = time.perf_counter() - started
        print(f"{name:7}{deals:7,} deals {result['positions']:11,} positions {seconds:6.1f} s")
