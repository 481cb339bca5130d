"""Fictitious play on an endgame: each round adds a best response to the average strategy."""

import argparse
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from fantomes.geister.endgames import Endgame, Strategy


def uniform(observations: np.ndarray, action_masks: np.ndarray) -> np.ndarray:
    return action_masks / action_masks.sum(axis=1, keepdims=True)


def fictitious_play(endgame: Endgame) -> Iterator[Strategy]:
    """The average strategy after each round."""
    average = endgame.strategy(uniform)
    for players in count(2):
        response = endgame.best_response(average)
        average = endgame.mix([average, response], [1 - 1 / players, 1 / players])
        yield average


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--endgame", default="small")
    parser.add_argument("--rounds", type=int, default=1000)
    args = parser.parse_args()

    endgame = Endgame(args.endgame)
    for number, average in enumerate(islice(fictitious_play(endgame), args.rounds), start=1):
        if number % 100 == 0 or number == args.rounds:
            print(f"round {number}: {endgame.exploitability(average):.4f}")


if __name__ == "__main__":
    main()
