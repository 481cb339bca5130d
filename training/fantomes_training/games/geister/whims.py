"""Whims: random leanings that a network keeps for one game, which make many different opponents out of one."""

import numpy as np

from fantomes.agents import BLOCK, best_actions, legal_pairs
from fantomes.geister import bitboards as bits
from fantomes.geister.heuristic import ORIGIN, TARGET
from fantomes.geister.observation import LAYOUT
from fantomes.geister.state import FIRST_SET_UP
from fantomes.layout import Array, pack_bits
from fantomes_training.games.opponent import Opponent
from fantomes_training.networks.agent import NetworkAgent

# By a game's number and a colour. They are drawn once, so that a resumed run finds them again.
GAMES = 4099  # a prime, so that it shares no rhythm with the pool's choice of opponent
_RNG = np.random.default_rng(0)
_ADVANCE = _RNG.standard_normal((GAMES, 2, 1)) - 0.5  # mostly patient, since quickly trained networks all rush
_SQUARES = _ADVANCE * (np.arange(36) // 6) + 0.5 * _RNG.standard_normal((GAMES, 2, 36))
_CONTACT, _CAPTURE = _RNG.standard_normal((2, GAMES, 2))


class Whimsical(Opponent):
    """`agent`, with `strength` times the whims of each game added to its logits."""

    agent: NetworkAgent

    def __init__(self, agent: NetworkAgent, strength: float) -> None:
        super().__init__(agent)
        self.strength = strength

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        assert games is not None
        rows, actions = legal_pairs(action_masks)
        logits = np.log(self.agent.predict(observations, action_masks, games)[0][rows, actions] + 1e-30)
        noise = rng.gumbel(size=len(rows))
        picks = games // 2 % BLOCK % GAMES
        moves = self.strength * whims(observations, picks, rows, actions) + self.agent.temperature * noise
        return best_actions(rows, actions, logits + np.where(actions < FIRST_SET_UP, moves, noise), action_masks.shape)


def whims(observations: Array, picks: Array, rows: Array, actions: Array) -> Array:
    """For each move, its ghost's liking for the square, for standing next to an enemy and for capturing.

    `picks` has a number below `GAMES` for each observation.
    """
    parts, count = LAYOUT.unpack(observations), len(observations)
    enemies, origin, target = parts["enemy"].reshape(count, 36), ORIGIN[actions], TARGET[actions]
    game, blue = picks[rows], parts["own_blue"].reshape(count, 36)[rows, origin]
    contact = bits.neighbours(pack_bits(enemies).view(np.uint64)).view(np.int64)[rows]
    liking: Array = _SQUARES[game, blue, target] - _SQUARES[game, blue, origin]
    liking += _CONTACT[game, blue] * (((contact >> target) & 1) - ((contact >> origin) & 1))
    liking += _CAPTURE[game, blue] * enemies[rows, target]
    return liking
