"""Each game's ids in Gymnasium's and PettingZoo's registries."""

from typing import Any

import gymnasium
import pettingzoo

from fantomes.registry import GAMES

ENVIRONMENTS: dict[str, dict[str, Any]] = {
    f"fantomes/{(role or name).title()}-v0": {"game": name, "role": role}
    for name, game in GAMES.items()
    for role in game.roles or [None]
}


def register_environments() -> None:
    for env_id, arguments in ENVIRONMENTS.items():
        gymnasium.register(
            env_id,
            entry_point="fantomes.adapters.single:VersusEnv",
            vector_entry_point="fantomes.adapters.vector:VersusVectorEnv",
            kwargs=arguments,
        )
    if hasattr(pettingzoo, "register"):  # older versions have no registry
        for name in GAMES:
            pettingzoo.register("aec", f"fantomes/{name}-v0", entry_point=f"fantomes.{name}_v0:env")
