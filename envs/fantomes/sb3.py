"""A native Stable-Baselines3 `VecEnv`. Importing this module imports torch."""

from typing import Any

from fantomes.adapters.registration import ENVIRONMENTS
from fantomes.adapters.sb3 import VersusVecEnv
from fantomes.adapters.single import make_versus
from fantomes.errors import FantomesError, known_name

__all__ = ["make_vec_env"]

_ONLY_IN_SB3 = {"start_index", "monitor_dir", "monitor_kwargs", "wrapper_class", "wrapper_kwargs", "vec_env_cls"}


def make_vec_env(
    env_id: str, n_envs: int = 1, seed: int | None = None, render_mode: str | None = None, **options: Any
) -> VersusVecEnv:
    """`n_envs` games of a Gymnasium id such as `fantomes/Geister-v0`, with the options of `gymnasium.make`."""
    env_id = known_name("environment", str(env_id).removeprefix("fantomes:"), ENVIRONMENTS)
    options = (options.pop("env_kwargs", None) or {}) | options
    if refused := sorted(_ONLY_IN_SB3 & options.keys()):
        raise FantomesError(
            f"{refused[0]} needs separate environments, and these games are one batch; "
            "wrap it in VecMonitor or another VecEnvWrapper, or use Stable-Baselines3's own make_vec_env"
        )
    env = VersusVecEnv(make_versus(n_envs, **ENVIRONMENTS[env_id], **options), render_mode)
    env.seed(seed)
    return env
