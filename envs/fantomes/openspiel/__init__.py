"""Both games in OpenSpiel. Importing this registers `fantomes_geister` and `fantomes_ludicitude` with `pyspiel`."""

try:
    import pyspiel  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'fantomes.openspiel needs OpenSpiel, which is the extra "openspiel": pip install open_spiel', name="pyspiel"
    ) from error

from fantomes.openspiel.bots import AgentBot, BotAgent
from fantomes.openspiel.chance import GeisterChance, LudicitudeChance
from fantomes.openspiel.game import register

__all__ = ["AgentBot", "BotAgent"]

register(GeisterChance)
register(LudicitudeChance)
