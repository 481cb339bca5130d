"""Noise that lasts for a game and that no opponent can see: logit noise (whims) and belief noise (hunches).

Logit noise makes many different opponents out of one network. Belief noise does a job that sampling does not: a capture
that is offered for ten turns is taken sooner or later, so an opponent that knows the network knows what it will guess.
"""

from typing import Any

import numpy as np
import torch
from torch import nn

from fantomes.actions import best_actions, legal_pairs
from fantomes.agents import AgentWrapper
from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.game_ids import game_numbers
from fantomes.geister import bitboards as bits
from fantomes.geister.observation import COLOURINGS, LAYOUT
from fantomes.geister.rules import FIRST_SET_UP, ORIGIN, TARGET
from fantomes.layout import Array, pack_bits
from fantomes_training.games.geister.network import GeisterNetwork
from fantomes_training.networks.arrays import padded, precision, to_numpy
from fantomes_training.networks.inference import LegalPolicy, NetworkAgent

# The noise is drawn once, so that a resumed run finds it again. Shipped agents play by these very numbers, and numpy
# does not promise its streams, so `tests/games/test_belief_noise.py` pins them.
_DRAWS = 4099  # a prime, so that it shares no rhythm with the pool's choice of opponent
_RNG = np.random.default_rng(0)
_ADVANCE = _RNG.standard_normal((_DRAWS, 2, 1)) - 0.5  # mostly patient, since quickly trained networks all rush
_SQUARES = _ADVANCE * (np.arange(36) // 6) + 0.5 * _RNG.standard_normal((_DRAWS, 2, 36))
_CONTACT, _CAPTURE = _RNG.standard_normal((2, _DRAWS, 2))  # like the squares, by draw and colour
_LEANINGS, _EAGERNESS = np.random.default_rng(1).standard_normal((2, _DRAWS, 8), np.float32)  # by draw and ghost

_BY_REDS_TAKEN = np.array([1.3, 1.1, 0.5, 0.3, 0], np.float32)  # a wrong guess costs more with each red
_OWN_NOISE, _EAGER = 0.25, 0.35  # in logits: enough to tip only the moves that are nearly as good as the best


class NoisyOpponent(AgentWrapper):
    """`agent`, with `strength` times each game's logit noise added to its logits."""

    agent: NetworkAgent
    is_stateless = False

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
        picks = game_numbers(games, 2) % _DRAWS
        moves = self.strength * logit_noise(observations, picks, rows, actions) + self.agent.temperature * noise
        return best_actions(rows, actions, logits + np.where(actions < FIRST_SET_UP, moves, noise), action_masks.shape)


def logit_noise(observations: Array, picks: Array, rows: Array, actions: Array) -> Array:
    """Logit noise, from one draw per observation: each mover's liking for the square, for contact and for capturing."""
    parts, count = LAYOUT.unpack(observations), len(observations)
    enemies, origin, target = parts["enemy"].reshape(count, 36), ORIGIN[actions], TARGET[actions]
    game, blue = picks[rows], parts["own_blue"].reshape(count, 36)[rows, origin]
    contact = bits.neighbours(pack_bits(enemies).view(np.uint64)).view(np.int64)[rows]
    liking = _SQUARES[game, blue, target] - _SQUARES[game, blue, origin]
    liking += _CONTACT[game, blue] * (((contact >> target) & 1) - ((contact >> origin) & 1))
    liking += _CAPTURE[game, blue] * enemies[rows, target]
    return liking


def belief_noise(observations: Array, games: Array | None) -> Array:
    """Belief noise, (games, 8): a guess at each enemy ghost's colour, above 0 for blue."""
    in_doubt = observations[:, LAYOUT.slices["enemy_lingers"]] == 0  # a ghost that stayed on an exit is red
    reds_taken = np.count_nonzero(observations[:, LAYOUT.slices["gone"]][:, -4:], axis=1)
    return _LEANINGS[_picks(observations, games)] * in_doubt * _BY_REDS_TAKEN[reds_taken, None]


def own_logit_noise(observations: Array, games: Array | None, rows: Array, actions: Array) -> Array:
    """For each move, a logit that blurs the agent's own tells: logit noise, and its ghost's eagerness to advance."""
    picks, origin = _picks(observations, games), ORIGIN[actions]
    squares = 6 * observations[:, LAYOUT.slices["own_row"]] + observations[:, LAYOUT.slices["own_column"]]
    eagerness = np.zeros((len(observations), 7 + 36), np.float32)  # rows and columns count from 1, so square 0 is at 7
    np.put_along_axis(eagerness, squares.astype(np.intp), _EAGERNESS[picks], axis=1)
    advance = eagerness[rows, 7 + origin] * (TARGET[actions] // 6 - origin // 6)
    logits = _OWN_NOISE * logit_noise(observations, picks, rows, actions) + _EAGER * advance
    return np.where(actions < FIRST_SET_UP, logits, 0).astype(np.float32)


def _picks(observations: Array, games: Array | None) -> Array:
    """The game's id and the player's own set-up pick the draw, so it needs no memory.

    The set-up makes it secret, and the id gives far more draws than there are set-ups.
    """
    set_ups = pack_bits(np.asarray(observations[:, LAYOUT.slices["own_is_blue"]], np.int8)).astype(np.int64)
    return (256 * (0 if games is None else game_numbers(games, 1)) + set_ups) % _DRAWS


class GeisterAgent(NetworkAgent):
    def __init__(self, network: nn.Module, game: Game[Any], temperature: float, hunch: float) -> None:
        super().__init__(network, game, None, temperature)
        self.hunch = hunch
        self.has_beliefs = isinstance(network, GeisterNetwork) and not self.memory.size  # from one observation alone
        self.beliefs_are_pure = type(self).beliefs is GeisterAgent.beliefs

    def options(self) -> dict[str, float]:
        return super().options() | {"hunch": self.hunch}

    def per_game_noise(self) -> list[str]:
        return ["hunch"] if self.hunch else []

    @torch.no_grad()
    def colourings(self, observations: Array, games: Array | None = None) -> Array:
        """(batch, 70): the probability of each enemy set-up, in the order of actions 144 to 213.

        An agent with memory needs `games`, and is asked before it acts on these observations. Nothing is kept.
        """
        if not isinstance(self.network, GeisterNetwork):
            raise FantomesError("only the built-in Geister network has beliefs")
        seen = np.require(self._checked(observations), np.int8, ["C", "W"])
        return self.network.colourings(seen, self._recall(games, len(seen))).cpu().numpy()

    def beliefs(self, observations: Array, games: Array | None = None) -> Array:
        """(batch, 8): the chance that each enemy ghost is blue. Each row sums to 4."""
        return (self.colourings(observations, games) @ COLOURINGS).clip(0, 1)

    @torch.no_grad()
    def blue_logits(self, observations: Array) -> Array:
        """(batch, 8), for an agent that `has_beliefs`: the logits behind them, in the precision that it plays in."""
        assert isinstance(self.network, GeisterNetwork)
        seen = np.require(self._checked(observations), np.int8, ["C", "W"])
        with precision(self.network.embed.weight.device, self.bf16):
            return self.network.blue_logits(padded(seen) if self.bf16 else seen)[: len(seen)].float().cpu().numpy()

    def _policy(self, observations: Array, action_masks: Array, games: Array | None) -> LegalPolicy:
        if not self.hunch:
            return super()._policy(observations, action_masks, games)
        return self.hinted_policy(observations, action_masks, games, 0)

    def hinted_policy(self, observations: Array, action_masks: Array, games: Array | None, hints: Any) -> LegalPolicy:
        """With `hints`, (batch, 8), added to any hunch: above 0, a ghost looks bluer."""
        noise = hints + self.hunch * belief_noise(observations, games)
        policy = self._run(observations, action_masks, games, belief_noise=noise).policy
        if self.hunch:
            tilt = self.hunch * own_logit_noise(observations, games, to_numpy(policy.rows), to_numpy(policy.actions))
            policy.logits = policy.logits + torch.from_numpy(tilt).to(policy.logits.device)
        return policy
