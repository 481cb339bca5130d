"""A native Stable-Baselines3 `VecEnv`. Importing this module imports torch."""

from typing import Any

from fantomes.adapters.registration import ENVIRONMENTS
from fantomes.adapters.sb3 import VersusVecEnv
from fantomes.adapters.single import make_versus
from fantomes.errors import FantomesError, unknown

__all__ = ["make_vec_env"]


def make_vec_env(
    env_id: str, n_envs: int = 1, seed: int | None = None, render_mode: str | None = None, **options: Any
) -> VersusVecEnv:
    """`n_envs` games of a Gymnasium id such as `fantomes/Geister-v0`, with the options of `gymnasium.make`."""
    if env_id not in ENVIRONMENTS:
        raise FantomesError(unknown("environment", env_id, ENVIRONMENTS))
    env = VersusVecEnv(make_versus(n_envs, **ENVIRONMENTS[env_id], **options), render_mode)
    env.seed(seed)
    return env
