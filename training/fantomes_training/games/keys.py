"""The games' own config keys, by section. Each class has one base per game that adds keys there.

Every config and checkpoint stores them all, whatever its game.
"""

from fantomes_training.games.geister import keys as geister
from fantomes_training.games.ludicitude import keys as ludicitude


class PlayKeys(geister.PlayKeys):
    """At the top of a config: how its checkpoints play."""


class NetworkKeys(ludicitude.NetworkKeys, geister.NetworkKeys):
    pass


class PPOKeys(ludicitude.PPOKeys, geister.PPOKeys):
    pass


class PoolKeys(geister.PoolKeys):
    pass
