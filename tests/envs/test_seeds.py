"""A seed repeats a game, even against an agent whose hunches follow the game's number."""

import gymnasium
import numpy as np
import pytest

from fantomes.sb3 import make_vec_env
from fantomes_training import load_agent

GEISTER = "fantomes/Geister-v0"


class Recorder:
    def __init__(self):
        self.agent, self.moves, self.ids = load_agent("geister-wary"), [], set()

    def act(self, observations, action_masks, rng, games=None):
        actions = self.agent.act(observations, action_masks, rng, games)
        self.moves += actions.tolist()
        self.ids |= set(games.tolist())
        return actions


def play(env, seed):
    if hasattr(env, "env_method"):
        env.seed(seed)
        env.reset()
    else:
        env.reset(seed=seed)
    for _ in range(30):
        if env.step(env.action_masks().argmax(axis=-1))[2] is True:
            env.reset()


@pytest.mark.parametrize(
    "make",
    [
        lambda opponent: gymnasium.make(GEISTER, opponent=opponent, max_plies=30).unwrapped,
        lambda opponent: gymnasium.make_vec(GEISTER, 4, opponent=opponent, max_plies=30),
        lambda opponent: make_vec_env(GEISTER, 4, opponent=opponent, max_plies=30),
    ],
)
def test_seed_repeats_the_games_under_new_ids(make):
    opponent, moves, ids = Recorder(), [], []
    used = make(opponent)
    for env, seed in ((used, 3), (used, 4), (used, 3), (make(opponent), 3)):
        opponent.moves, opponent.ids = [], set()
        play(env, seed)
        moves.append(opponent.moves)
        ids += opponent.ids
    assert moves[0] == moves[2] == moves[3] != moves[1]
    assert len(np.unique(ids)) == len(ids)
