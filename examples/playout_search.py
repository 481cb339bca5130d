"""A Geister search that never sees the true state: it guesses the hidden colours, then plays each move out."""

import argparse

import numpy as np

from fantomes import geister_v0, make_batch
from fantomes.agents import RandomAgent
from fantomes.layout import Array
from fantomes_training import evaluate


class PlayoutSearch:
    games_at_once = 50  # bounds the rows that `evaluate` passes, and so the memory

    def __init__(self, guesses: int = 8, depth: int = 20) -> None:
        self.guesses = guesses
        self.depth = depth
        self.batch = make_batch("geister")

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        worlds = geister_v0.sample_states(observations.repeat(self.guesses, axis=0), rng)
        world, first_move = action_masks.repeat(self.guesses, axis=0).nonzero()  # one playout for each pair
        searcher = self.batch.set_state(worlds.select(world)).player

        totals = np.where(action_masks, rng.random(action_masks.shape) / 100, -np.inf)  # the noise breaks ties
        playouts = np.arange(len(world))
        actions = first_move
        for ply in range(self.depth):
            step = self.batch.step(actions)
            over = playouts[step.terminated]
            going = ~step.terminated
            results = step.rewards[step.terminated, searcher[over]] * 0.9**ply
            np.add.at(totals, (world[over] // self.guesses, first_move[over]), results)
            if not going.any():
                break
            self.batch.set_state(self.batch.get_state().select(going))  # finished games have restarted: drop them
            playouts = playouts[going]
            actions = RandomAgent().act(step.observation[going], step.action_mask[going], rng)
        return totals.argmax(axis=1)


def show_information_state() -> None:
    """The key of a node for a search that keeps a tree: it is the same in all games that an agent cannot tell apart."""
    env = geister_v0.env()
    env.reset(seed=0)
    for action in (144, 213, 7, 8):  # two set-ups, then a step forward each
        env.step(action)
    print(env.unwrapped.information_state("player_0"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=100)
    args = parser.parse_args()

    show_information_state()
    print(f"score: {evaluate(PlayoutSearch(), 'random', game='geister', games=args.games)[0]['score']:.3f}")


if __name__ == "__main__":
    main()
