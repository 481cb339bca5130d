"""A saved Stable-Baselines3 model knows the game, the rules and the role that it was trained on."""

import gymnasium
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import fantomes

GHOSTS = {"game": "ludicitude", "options": fantomes.make_game("ludicitude", board="cross").settings(), "role": "ghosts"}


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make("fantomes/Ghosts-v0", board="cross"),
        lambda: VecNormalize(fantomes.sb3.make_vec_env("fantomes/Ghosts-v0", board="cross")),
        lambda: make_vec_env("fantomes:fantomes/Ghosts-v0", env_kwargs={"board": "cross"}, vec_env_cls=SubprocVecEnv),
    ],
)
def test_stamp_survives_saving_loading_and_saving_again(make, tmp_path):
    env = make()
    MaskablePPO("MultiInputPolicy", env).save(tmp_path / "first.zip")
    env.close()
    MaskablePPO.load(tmp_path / "first.zip").save(tmp_path / "second.zip")
    assert MaskablePPO.load(tmp_path / "second.zip").observation_space.made_for == GHOSTS


def test_stamp_does_not_make_spaces_differ():
    ghosts = gymnasium.make_vec("fantomes/Ghosts-v0", board="cross").single_observation_space
    assert ghosts.made_for == GHOSTS
    assert ghosts == gymnasium.make("fantomes/Pacman-v0").observation_space


def test_a_seat_is_no_role():
    assert gymnasium.make("fantomes/Geister-v0", seat=1).observation_space.made_for["role"] is None
