"""`adaptive:SPEC`: a Geister network that learns its opponent's tells from one game to the next."""

import math

import numpy as np
from scipy.special import logit

from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.geister.observation import COLOURINGS, LAYOUT, possible_colourings
from fantomes.geister.rules import FIRST_SET_UP, TARGET
from fantomes.layout import Array, pack_bits
from fantomes.match import MatchOf
from fantomes.memory import Memory
from fantomes_training.games.geister.agent import GeisterAgent
from fantomes_training.games.geister.tells import SIGHT, Tells, chances, plain_logits, sights_of
from fantomes_training.networks.arrays import to_numpy

_SIGHTS, _PLIES_APART = 8, 8  # of each game it keeps the latest turn in each of the last spans of so many plies
_SURE = 0.97  # beyond this, being surer of a colour changes nothing


class AdaptiveAgent:
    """One object learns one opponent. Its first game is `agent`'s own."""

    learns = has_beliefs = True

    def __init__(self, agent: Agent, matches: int = 1, match_of: MatchOf = np.zeros_like) -> None:
        if not (isinstance(agent, GeisterAgent) and agent.has_beliefs):
            raise FantomesError("only the built-in Geister network, without memory, has beliefs that can adapt")
        self.agent, self.game, self._match_of = agent, agent.game, match_of
        self.memory, self.tells = Memory(_SIGHTS * math.prod(SIGHT)), Tells(matches)

    @property
    def learned_arrays(self) -> dict[str, Array]:
        return vars(self.tells)

    def for_matches(self, count: int, match_of: MatchOf) -> "AdaptiveAgent":
        return type(self)(self.agent, count, match_of)

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        """Without `games` it uses what it has learned, but cannot learn from these turns."""
        observations, sights = np.asarray(observations), self._sights(observations)
        if games is not None:
            games = np.asarray(games)
            kept, span = self._kept(games), pack_bits(observations[:, LAYOUT.slices["plies_left"]]) // _PLIES_APART
            kept[np.arange(len(games)), span % _SIGHTS] = sights
            self.memory.write(games, kept.reshape(len(games), -1))
        hints = self._hints(observations, sights, games)
        policy = self.agent.hinted_policy(observations, action_masks, games, hints)
        rows, actions = to_numpy(policy.rows), to_numpy(policy.actions)
        victims = _on_squares(observations, hints)[rows, TARGET[actions]]  # the bluer, the more tempting
        policy.logits = policy.logits + policy.logits.new_tensor(victims * (actions < FIRST_SET_UP))
        return self.agent.draw(policy, rng)

    def finish(self, observations: Array, rewards: Array, games: Array) -> None:
        observations, rewards, games = np.asarray(observations), np.asarray(rewards), np.asarray(games)
        kept, matches = self._kept(games), self._match_of(games)
        self.memory.forget(games)
        for match in np.unique(matches):
            rows = matches == match
            self.tells.learn(kept[rows], observations[rows], rewards[rows], match)

    def learned(self) -> str:
        """In words, such as "ghosts that approach are red 9 times in 10"."""
        return self.tells.describe(0)

    def colourings(self, observations: Array, games: Array | None = None) -> Array:
        return self._colourings(observations, self._sights(observations), games)

    def beliefs(self, observations: Array, games: Array | None = None) -> Array:
        return (self.colourings(observations, games) @ COLOURINGS).clip(0, 1)

    def predict(self, observations: Array, action_masks: Array, games: Array | None = None) -> tuple[Array, Array]:
        hints = self._hints(observations, self._sights(observations), games)
        return self.agent.predict(observations, action_masks, belief_noise=hints)

    def _kept(self, games: Array) -> Array:
        return self.memory.read(games).reshape(len(games), _SIGHTS, *SIGHT)

    def _sights(self, observations: Array) -> Array:
        return sights_of(np.asarray(observations), self.agent.blue_logits(observations))

    def _colourings(self, observations: Array, sights: Array, games: Array | None) -> Array:
        matches = np.zeros(len(sights), np.intp) if games is None else self._match_of(games)
        return chances(self.tells.logits(sights, matches), possible_colourings(observations))

    def _hints(self, observations: Array, sights: Array, games: Array | None) -> Array:
        """(rows, 8): how much bluer each ghost looks for what it has learned, in logits that sum to 0."""
        plain = chances(plain_logits(sights), possible_colourings(observations))
        learned = self._colourings(observations, sights, games)
        before, after = (logit((each @ COLOURINGS).clip(1 - _SURE, _SURE)) for each in (plain, learned))
        on_board = observations[:, LAYOUT.slices["enemy_row"]] > 0
        shift = (after - before) * on_board
        return (shift - shift.sum(axis=1, keepdims=True) / on_board.sum(axis=1, keepdims=True).clip(1)) * on_board


def _on_squares(observations: Array, by_ghost: Array) -> Array:
    """Each enemy ghost's number on its square, in our frame. Those off the board land beyond square 35."""
    rows, columns = (observations[:, LAYOUT.slices[f"enemy_{part}"]].astype(np.intp) for part in ("row", "column"))
    board = np.zeros((len(observations), 43))
    np.put_along_axis(board, 42 - 6 * rows - columns, by_ghost, axis=1)
    return board
