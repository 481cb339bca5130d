"""`adaptive:SPEC,RESERVE`: it learns its opponent's tells from game to game, and changes network if it still loses."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import logit

from fantomes.agents import Agent, MatchOf
from fantomes.errors import FantomesError
from fantomes.exported import empty_prediction
from fantomes.geister.observation import COLOURINGS, LAYOUT, possible_colourings
from fantomes.geister.rules import FIRST_SET_UP, NUM_ACTIONS, TARGET
from fantomes.layout import Array, pack_bits
from fantomes.memory import Memory
from fantomes_training.games.geister.agent import GeisterAgent
from fantomes_training.games.geister.tells import KEPT, SIGHT, Tells, chances, plain_logits, sights_of
from fantomes_training.networks.arrays import to_numpy

# A sight is what the model of tells reads in one turn. A game is cut into spans of plies, and the agent keeps the
# latest sight of each of the last few spans.
_SIGHTS = 8
_PLIES_PER_SPAN = 8
_SURE = 0.97  # beyond this probability, being surer of a colour changes nothing
# A network's policy is very sensitive to its belief noise, and a small hint is mostly the model's sampling error. So
# the network is given only what a hint has beyond this many logits.
_SLIGHT = 1.0
# Each game goes to the network with the higher mean reward. The first network has a prior of wins, so that its model
# of tells has time to work. The reserve has a prior of many draws, so that a few bad games do not end its turn.
_PRIOR_REWARD = 2.5  # of the first network, which also counts as that many games
_PRIOR_DRAWS = np.array([2.0, 20.0])  # of each network
_IS_MOVE = np.arange(NUM_ACTIONS) < FIRST_SET_UP


class AdaptiveAgent(Agent):
    """One object learns one opponent. Its first game is the first network's own. A second network is the reserve."""

    members: list[GeisterAgent]
    memory: Memory
    spec_name = "adaptive"
    learns = True
    has_beliefs = True

    def __init__(self, members: Sequence[Agent], matches: int = 1, match_of: MatchOf = np.zeros_like) -> None:
        """It can play several `matches` in one batch, and learns in each of them separately."""
        self.members = [member for member in members if isinstance(member, GeisterAgent) and member.has_beliefs]
        if len(self.members) < len(members):
            which = "its reserve" if members[0] in self.members else "its agent"
            raise FantomesError(
                "only the built-in Geister network, without memory, has beliefs that can adapt; "
                f"give adaptive: such a checkpoint as {which}"
            )
        self.reader = self.members[0]  # the network that predicts the colours
        self.game = self.reader.game
        self.tells = Tells(matches)
        self.memory = Memory(_SIGHTS * math.prod(SIGHT) + 1)  # a game's sights, then its network counted from 1
        self.records = np.zeros((matches, 2, len(members)))  # the total reward, then the games, of each network
        self.records[..., 0] = _PRIOR_REWARD
        self._match_of = match_of

    @property
    def learned_arrays(self) -> dict[str, Array]:
        return vars(self.tells) | {"records": self.records}

    def for_matches(self, count: int, match_of: MatchOf) -> "AdaptiveAgent":
        return type(self)(self.members, count, match_of)

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        """Without `games` it uses what it has learned, but cannot learn from these turns."""
        observations = np.asarray(observations)
        chosen = np.zeros(len(observations), np.int64)
        if not len(chosen):
            return chosen
        sights = self._sights(observations)
        networks = self._networks(games, len(observations))
        if games is not None:
            games = np.asarray(games)
            self._remember(games, observations, sights, networks)
        hints = self._hints(observations, sights, games)
        for network, own in self._rows_by_network(networks):
            ids = None if games is None else games[own]
            strong_hints = _strong_part(hints[own])
            policy = network.hinted_policy(observations[own], np.asarray(action_masks)[own], ids, strong_hints)
            temptations = _temptations(observations[own], hints[own])[to_numpy(policy.rows), to_numpy(policy.actions)]
            policy.logits = policy.logits + policy.logits.new_tensor(temptations)
            chosen[own] = network.draw(policy, rng)
        return chosen

    def finish(self, observations: Array, rewards: Array, games: Array) -> None:
        observations, rewards, games = map(np.asarray, (observations, rewards, games))
        kept = self._kept_sights(games)
        networks = self._networks(games, len(games))
        matches = self._match_of(games)
        self.memory.forget(games)
        for match in np.unique(matches):
            rows = matches == match
            self.tells.learn(kept[rows], observations[rows], rewards[rows], match)
        for match, network, reward in zip(matches, networks, rewards, strict=True):
            self.records[match] *= KEPT
            self.records[match, :, network] += reward, 1

    def learned(self) -> str:
        """The clearest habit of its opponent, in words."""
        return self.tells.describe(0)

    def colourings(self, observations: Array, games: Array | None = None) -> Array:
        """(batch, 70): the probability of each enemy set-up, given what it has learned."""
        if not len(observations):
            return self.reader.colourings(observations)
        return self._colourings(observations, self._sights(observations), games)

    def beliefs(self, observations: Array, games: Array | None = None) -> Array:
        return (self.colourings(observations, games) @ COLOURINGS).clip(0, 1)

    def predict(self, observations: Array, action_masks: Array, games: Array | None = None) -> tuple[Array, Array]:
        observations, action_masks = np.asarray(observations), np.asarray(action_masks)
        if not len(observations):
            return empty_prediction(self.reader.game)
        hints = self._hints(observations, self._sights(observations), games)
        policy = np.zeros(action_masks.shape, np.float32)
        values = np.zeros(len(observations), np.float32)
        for network, own in self._rows_by_network(self._networks(games, len(observations))):
            strong_hints = _strong_part(hints[own])
            policy[own], values[own] = network.predict(observations[own], action_masks[own], belief_noise=strong_hints)
        policy *= np.exp(_temptations(observations, hints))
        totals = policy.sum(axis=1, keepdims=True)
        return np.divide(policy, totals, out=policy, where=totals > 0), values  # a row may have no legal action

    def _remember(self, games: Array, observations: Array, sights: Array, networks: Array) -> None:
        kept = self._kept_sights(games)
        spans = pack_bits(observations[:, LAYOUT.slices["plies_left"]]) // _PLIES_PER_SPAN
        kept[np.arange(len(games)), spans % _SIGHTS] = sights
        self.memory.write(games, np.column_stack([kept.reshape(len(games), -1), np.float32(1 + networks)]))

    def _kept_sights(self, games: Array) -> Array:
        return self.memory.read(games)[:, :-1].reshape(len(games), _SIGHTS, *SIGHT)

    def _networks(self, games: Array | None, rows: int) -> Array:
        """For each row, an index into `members`: the network that began its game, or else the best one so far."""
        records = self.records[self._matches(games, rows)]
        mean_rewards = records[:, 0] / (records[:, 1] + _PRIOR_DRAWS[: len(self.members)])
        best = mean_rewards.argmax(axis=1)
        if games is None:
            return best
        begun_by = self.memory.read(np.asarray(games))[:, -1].astype(np.intp) - 1  # -1 in a new game
        return np.where(begun_by >= 0, begun_by, best)

    def _matches(self, games: Array | None, rows: int) -> Array:
        return np.zeros(rows, np.intp) if games is None else self._match_of(np.asarray(games))

    def _rows_by_network(self, networks: Array) -> Iterator[tuple[GeisterAgent, Array]]:
        for index in np.unique(networks):
            yield self.members[index], networks == index

    def _sights(self, observations: Array) -> Array:
        return sights_of(np.asarray(observations), self.reader.blue_logits(observations))

    def _colourings(self, observations: Array, sights: Array, games: Array | None) -> Array:
        logits = self.tells.logits(sights, self._matches(games, len(sights)))
        return chances(logits, possible_colourings(observations))

    def _hints(self, observations: Array, sights: Array, games: Array | None) -> Array:
        """(rows, 8): how much bluer each ghost looks for what it has learned, in logits that sum to 0."""
        before = _blue_logits(chances(plain_logits(sights), possible_colourings(observations)))
        after = _blue_logits(self._colourings(observations, sights, games))
        on_board = observations[:, LAYOUT.slices["enemy_row"]] > 0
        shift = (after - before) * on_board
        mean_shift = shift.sum(axis=1, keepdims=True) / on_board.sum(axis=1, keepdims=True).clip(1)
        return (shift - mean_shift) * on_board


def _strong_part(hints: Array) -> Array:
    return hints - hints.clip(-_SLIGHT, _SLIGHT)


def _blue_logits(colourings: Array) -> Array:
    return logit((colourings @ COLOURINGS).clip(1 - _SURE, _SURE))


def _temptations(observations: Array, hints: Array) -> Array:
    """(rows, actions): what is added to each action's logit. The bluer a ghost looks, the more tempting its capture."""
    return _on_squares(observations, hints)[:, TARGET] * _IS_MOVE


def _on_squares(observations: Array, by_ghost: Array) -> Array:
    """Each enemy ghost's number on its square, in our frame. Those off the board land beyond square 35."""
    rows = observations[:, LAYOUT.slices["enemy_row"]].astype(np.intp)
    columns = observations[:, LAYOUT.slices["enemy_column"]].astype(np.intp)
    board = np.zeros((len(observations), 43))
    np.put_along_axis(board, 42 - 6 * rows - columns, by_ghost, axis=1)
    return board
