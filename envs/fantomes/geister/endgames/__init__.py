"""Solving short Geister endgames exactly. `docs/endgames.md` works through one."""

from fantomes.geister.endgames.endgame import Endgame
from fantomes.geister.endgames.equilibrium import Equilibrium
from fantomes.geister.endgames.shipped import shipped_endgames

__all__ = ["Endgame", "Equilibrium", "shipped_endgames"]
