"""Tabular magnetic mirror descent on an endgame, in numpy, with exact action values.

Each round takes a mirror ascent step on the action values, with a KL penalty toward a magnet policy. The magnet
follows the policy slowly, so the last policy itself approaches an equilibrium, with no averaging. The constants suit
`small`; on `medium` its exploitability keeps oscillating between 0 and 0.06.
"""

import argparse
from collections.abc import Iterator
from itertools import islice

import numpy as np

from fantomes.geister.endgames import Endgame

STEP_SIZE = 0.5
MAGNET_COEF = 0.1
MAGNET_RATE = 0.01


def mirror_descent(endgame: Endgame) -> Iterator[np.ndarray]:
    """The policy after each round: a row for each information set, and a column for each of its legal actions."""
    legal = endgame.information_sets.legal
    logits = np.zeros(legal.shape, np.float32)
    magnet = logits.copy()
    policy = legal / legal.sum(axis=1, keepdims=True)
    while True:
        analysis = endgame.analyse(policy)
        advantages = analysis.action_values - analysis.values[:, None]
        logits = (logits + STEP_SIZE * (advantages + MAGNET_COEF * magnet)) / (1 + STEP_SIZE * MAGNET_COEF)
        magnet += MAGNET_RATE * (logits - magnet)
        masked = np.where(legal, logits, -np.inf)
        weights = np.exp(masked - masked.max(axis=1, keepdims=True))
        policy = weights / weights.sum(axis=1, keepdims=True)
        yield policy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--endgame", default="small")
    parser.add_argument("--rounds", type=int, default=1000)
    args = parser.parse_args()

    endgame = Endgame(args.endgame)
    for number, policy in enumerate(islice(mirror_descent(endgame), args.rounds), start=1):
        if number % 100 == 0 or number == args.rounds:
            print(f"round {number}: {endgame.exploitability(policy):.4f}")


if __name__ == "__main__":
    main()
