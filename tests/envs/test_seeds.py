"""A seed repeats a game, even against an agent whose noise follows the game's id. With no seed, nothing repeats."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest

from fantomes import ludicitude_v0, make_batch
from fantomes.sb3 import make_vec_env
from fantomes_training import load_agent

GEISTER, PACMAN = "fantomes/Geister-v0", "fantomes/Pacman-v0"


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


def reset_aec(env, seed):
    env.reset(seed=seed)
    return env.state()


def reset_sb3(env, seed):
    if seed is not None:
        env.seed(seed)
    return env.reset()["observation"]


KINDS = {
    "aec": (ludicitude_v0.env, reset_aec),
    "parallel": (ludicitude_v0.parallel_env, reset_aec),
    "single": (lambda: gymnasium.make(PACMAN), lambda env, seed: env.reset(seed=seed)[0]["observation"]),
    "vector": (lambda: gymnasium.make_vec(PACMAN, 2), lambda env, seed: env.reset(seed=seed)[0]["observation"]),
    "sb3": (lambda: make_vec_env(PACMAN, 2), reset_sb3),
    "batch": (lambda: make_batch("ludicitude", 2), lambda batch, seed: batch.reset(seed).observation),
}


@pytest.mark.parametrize(("make", "reset"), KINDS.values(), ids=KINDS)
@pytest.mark.parametrize(("seeds", "different"), [([], 3), ([None], 3), ([0], 1), ([0, None], 1)])
def test_copies_deal_the_same_games_only_after_a_seed(make, reset, seeds, different):
    env = make()
    for seed in seeds:
        reset(env, seed)
    copies = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    assert len({reset(each, None).tobytes() for each in copies}) == different


def test_an_unseeded_copy_goes_on_identically_until_it_is_reset():
    env = gymnasium.make_vec(PACMAN, 4, opponent="random")
    env.reset()
    other = copy.deepcopy(env)
    for _ in range(20):
        actions = env.action_masks().argmax(axis=1)
        assert np.array_equal(env.step(actions)[0]["observation"], other.step(actions)[0]["observation"])


def test_a_generator_that_the_user_assigns_counts_as_a_seed():
    env = gymnasium.make(PACMAN)
    env.np_random = np.random.default_rng(0)
    assert np.array_equal(copy.deepcopy(env).reset()[0]["observation"], env.reset()[0]["observation"])
