"""What every result records of how it was made."""

from importlib.metadata import version
from typing import Any

from fantomes.game import Game


def provenance(game: Game[Any], seed: int) -> dict[str, Any]:
    return {"game": game.name, "rules": game.settings(), "seed": int(seed), "version": version("fantomes")}
