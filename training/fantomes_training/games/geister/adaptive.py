"""`adaptive:SPEC,RESERVE`: it learns its opponent's tells from game to game, and changes network if it still loses."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from fantomes.agents import Agent, MatchOf
from fantomes.errors import FantomesError
from fantomes.geister.observation import COLOURINGS, LAYOUT, possible_colourings
from fantomes.geister.rules import FIRST_SET_UP, TARGET
from fantomes.layout import Array, pack_bits
from fantomes.memory import Memory
from fantomes_training.games.geister.agent import GeisterAgent
from fantomes_training.games.geister.tells import KEPT, SIGHT, Tells, chances, plain_logits, sights_of
from fantomes_training.networks.arrays import to_numpy

_SIGHTS, _PLIES_APART = 8, 8  # of each game it keeps the latest turn in each of the last spans of so many plies
_SURE = 0.97  # beyond this, being surer of a colour changes nothing
# A network's form is its mean reward, with some games imagined. The first begins with wins, so that its reading
# has time to work. The reserve begins with many draws, so that a few bad games do not send it back.
_HEAD_START, _DRAWS = 2.5, np.array([2.0, 20.0])


class AdaptiveAgent(Agent):
    """One object learns one opponent. Its first game is the first network's own. A second one is the reserve."""

    members: list[GeisterAgent]
    memory: Memory
    learns = True
    has_beliefs = True

    def __init__(self, members: Sequence[Agent], matches: int = 1, match_of: MatchOf = np.zeros_like) -> None:
        self.members = [each for each in members if isinstance(each, GeisterAgent) and each.has_beliefs]
        if len(self.members) < len(members):
            raise FantomesError("only the built-in Geister network, without memory, has beliefs that can adapt")
        self.agent, self.game, self._match_of = self.members[0], self.members[0].game, match_of
        self.memory, self.tells = Memory(_SIGHTS * math.prod(SIGHT) + 1), Tells(matches)
        self.records = np.zeros((matches, 2, len(members)))  # the rewards, then the games, of each network
        self.records[..., 0] = _HEAD_START

    @property
    def learned_arrays(self) -> dict[str, Array]:
        return vars(self.tells) | {"records": self.records}

    def for_matches(self, count: int, match_of: MatchOf) -> "AdaptiveAgent":
        return type(self)(self.members, count, match_of)

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        """Without `games` it uses what it has learned, but cannot learn from these turns."""
        observations, sights = np.asarray(observations), self._sights(observations)
        games, (kept, players) = None if games is None else np.asarray(games), self._recall(games, len(sights))
        if games is not None:
            span = pack_bits(observations[:, LAYOUT.slices["plies_left"]]) // _PLIES_APART
            kept[np.arange(len(games)), span % _SIGHTS] = sights
            self.memory.write(games, np.column_stack([kept.reshape(len(games), -1), np.float32(1 + players)]))
        hints, chosen = self._hints(observations, sights, games), np.zeros(len(sights), np.int64)
        for network, own in self._turns(players):
            seen, ids = observations[own], None if games is None else games[own]
            policy = network.hinted_policy(seen, np.asarray(action_masks)[own], ids, hints[own])
            rows, actions = to_numpy(policy.rows), to_numpy(policy.actions)
            victims = _on_squares(seen, hints[own])[rows, TARGET[actions]]  # the bluer, the more tempting
            policy.logits = policy.logits + policy.logits.new_tensor(victims * (actions < FIRST_SET_UP))
            chosen[own] = network.draw(policy, rng)
        return chosen

    def finish(self, observations: Array, rewards: Array, games: Array) -> None:
        observations, rewards, games = np.asarray(observations), np.asarray(rewards), np.asarray(games)
        (kept, players), matches = self._recall(games, len(games)), self._match_of(games)
        self.memory.forget(games)
        for match in np.unique(matches):
            rows = matches == match
            self.tells.learn(kept[rows], observations[rows], rewards[rows], match)
        for match, player, reward in zip(matches, players, rewards, strict=True):
            self.records[match] *= KEPT
            self.records[match, :, player] += reward, 1

    def learned(self) -> str:
        """In words, such as "ghosts that approach are red 9 times in 10"."""
        return self.tells.describe(0)

    def colourings(self, observations: Array, games: Array | None = None) -> Array:
        return self._colourings(observations, self._sights(observations), games)

    def beliefs(self, observations: Array, games: Array | None = None) -> Array:
        return (self.colourings(observations, games) @ COLOURINGS).clip(0, 1)

    def predict(self, observations: Array, action_masks: Array, games: Array | None = None) -> tuple[Array, Array]:
        hints = self._hints(observations, self._sights(observations), games)
        policy, values = np.zeros(np.shape(action_masks), np.float32), np.zeros(len(hints), np.float32)
        for network, own in self._turns(self._recall(games, len(hints))[1]):
            seen, masks = np.asarray(observations)[own], np.asarray(action_masks)[own]
            policy[own], values[own] = network.predict(seen, masks, belief_noise=hints[own])
        return policy, values

    def _recall(self, games: Array | None, rows: int) -> tuple[Array, Array]:
        """Each game's sights, and its network: the one that began it, or else the one in the best form."""
        ids = np.full(rows, -1) if games is None else np.asarray(games)
        states, records = self.memory.read(ids), self.records[0 if games is None else self._match_of(ids)]
        form = records[..., 0, :] / (records[..., 1, :] + _DRAWS[: len(self.members)])
        begun = states[:, -1].astype(np.intp)  # counts from 1, since a new game's memory is 0
        return states[:, :-1].reshape(rows, _SIGHTS, *SIGHT), np.where(begun, begun - 1, form.argmax(axis=-1))

    def _turns(self, players: Array) -> list[tuple[GeisterAgent, Array]]:
        return [(self.members[each], players == each) for each in np.unique(players)]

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
