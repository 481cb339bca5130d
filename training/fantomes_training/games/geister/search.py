"""`search:SPEC`: exact tactics, then rollouts in the colourings that the network believes in."""

import math
from typing import Any

import numpy as np

from fantomes.actions import legal_pairs
from fantomes.agents import Agent, AgentWrapper
from fantomes.errors import check_count
from fantomes.game import PLAYING, Game
from fantomes.geister.game import MOST_PLIES, Geister
from fantomes.geister.observation import possible_colourings, sample_states
from fantomes.geister.rules import FIRST_SET_UP, GeisterStates
from fantomes.geister.tactics import sound_moves
from fantomes.layout import Array
from fantomes_training.games.geister.adaptive import AdaptiveAgent
from fantomes_training.games.geister.agent import GeisterAgent

_CANDIDATES = 6
_PLIES = 4  # in each rollout, the candidate included; even, so that it ends on the searcher's turn
_UNLIKELY = 0.002  # a move with less probability than this is no candidate
_VALUE_MARGIN = 0.2  # a move this close to the best in value is as good, since few rollouts cannot tell them apart
_VALUE_PER_LOGIT = 0.05  # each further loss of this much makes a move e times less likely
_STATES_AT_ONCE = 4096
# A real opponent does not have the network's own tells and habits. So this share of the colourings is drawn uniformly,
# and the opponent in a rollout plays at this temperature.
_UNIFORM_SHARE = 0.15
_OPPONENT_TEMPERATURE = 1.0


def draw_worlds(
    agent: GeisterAgent | AdaptiveAgent,
    game: Geister,
    observations: Array,
    count: int,
    rng: np.random.Generator,
    games: Array | None = None,
) -> GeisterStates:
    """`count` determinisations of each observation, drawn from the agent's belief by systematic sampling."""
    possible = possible_colourings(observations)
    weights = possible / possible.sum(axis=1, keepdims=True)
    if agent.has_beliefs:
        weights = _UNIFORM_SHARE * weights + (1 - _UNIFORM_SHARE) * agent.colourings(observations, games)
    totals = np.cumsum(weights * possible, axis=1)
    steps = (np.arange(count) + rng.random((len(totals), 1))) / count * totals[:, -1:]
    picks = (totals[:, None] <= steps[..., None]).sum(axis=2).ravel()
    colourings = np.eye(totals.shape[1])[picks]
    return sample_states(observations.repeat(count, axis=0), rng, colourings, game.options.max_plies)


def roll_out(
    agent: GeisterAgent,
    game: Geister,
    worlds: GeisterStates,
    starts: Array,
    actions: Array,
    plies: int,
    rng: np.random.Generator,
) -> Array:
    """The value to the mover of playing `actions` in the `worlds` at `starts`, after an even number of `plies`.

    Each side sees only its own observation. Rollouts in one world use common random numbers, to sharpen comparisons.
    """
    states = worlds.select(starts)
    searcher = states.player
    values = np.zeros(len(starts), np.float32)
    live = np.arange(len(starts))
    for ply in range(plies):
        states = game.step(states, actions)
        values[live] = game.rewards(states)[np.arange(len(live)), searcher[live]]
        playing = states.ending == PLAYING
        live = live[playing]
        states = states.select(playing)
        if not len(live):
            break
        observations = game.observe(states)
        distinct, copies = _distinct_rows(observations)
        policy, estimates = agent.predict(observations[distinct], game.action_mask(states.select(distinct)))
        if ply == plies - 1:
            values[live] = estimates[copies]
            break
        temperature = np.float32(agent.temperature if ply % 2 else _OPPONENT_TEMPERATURE)
        with np.errstate(divide="ignore"):
            logits = np.log(policy[:, :FIRST_SET_UP])
        gumbel = -np.log(rng.standard_exponential((len(worlds), FIRST_SET_UP), np.float32) + 1e-30)
        actions = (logits[copies] + temperature * gumbel[starts[live]]).argmax(axis=1)
    return values


def _distinct_rows(observations: Array) -> tuple[Array, Array]:
    """One row of each kind, and for every row its kind. Rows are compared as bytes, which is quicker than `axis=0`."""
    as_bytes = np.ascontiguousarray(observations).view(f"V{observations.shape[1]}")[:, 0]
    _, distinct, copies = np.unique(as_bytes, return_index=True, return_inverse=True)
    return distinct, copies


class GeisterSearch(AgentWrapper):
    """`budget` is the most positions that the network looks at for each move.

    It is tactics alone without a network, or with one that has memory, since the opponent's cannot be known.
    """

    spec_name = "search"

    def __init__(self, agent: Agent, game: Game[Any], budget: int) -> None:
        super().__init__(agent)
        self.game = game
        self.budget = check_count("budget", budget, least=0)
        # Looking ahead under the longest limit serves any: the plies left come from the observation.
        self._rules = Geister(**game.settings() | {"max_plies": MOST_PLIES})

    def spec_options(self) -> dict[str, float]:
        return {"budget": self.budget}

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        masks, undecided = self._narrow(observations, action_masks)
        chosen = np.array(self.agent.act(observations, masks, rng, games=games))
        worlds = self.budget // (_CANDIDATES * _PLIES)
        if not (isinstance(self.agent, GeisterAgent | AdaptiveAgent) and worlds and len(undecided)):
            return chosen
        if _rollout_player(self.agent).memory.size:
            return chosen
        rows_at_once = max(1, _STATES_AT_ONCE // (worlds * _CANDIDATES))
        for rows in np.array_split(undecided, math.ceil(len(undecided) / rows_at_once)):
            ids = None if games is None else np.asarray(games)[rows]
            chosen[rows] = self._look_ahead(self.agent, observations[rows], masks[rows], ids, worlds, rng)
        return chosen

    def _narrow(self, observations: Array, action_masks: Array) -> tuple[Array, Array]:
        """The masks of the moves that exact tactics leave, and the rows in which a real choice remains."""
        masks = np.array(action_masks)
        undecided = []
        for row in np.flatnonzero(masks[:, FIRST_SET_UP] == 0):
            actions, wins = sound_moves(self._rules, observations[row], masks[row])
            masks[row] = 0
            masks[row, actions] = 1
            if not wins and len(actions) > 1:
                undecided.append(row)
        return masks, np.array(undecided, np.intp)

    def _look_ahead(
        self,
        agent: GeisterAgent | AdaptiveAgent,
        observations: Array,
        masks: Array,
        games: Array | None,
        worlds: int,
        rng: np.random.Generator,
    ) -> Array:
        """Draw from the policy, less the moves that the rollouts show to be clearly worse than another.

        What an adaptive agent has learned of its opponent shapes the policy and the worlds, but not the rollouts.
        """
        player = _rollout_player(agent)
        policy, _ = agent.predict(observations, masks, games)
        likely = policy >= np.maximum(np.sort(policy, axis=1)[:, -_CANDIDATES, None], _UNLIKELY)
        scores = np.log(policy, where=likely, out=np.full_like(policy, -np.inf))
        rows, actions = legal_pairs(likely & (likely.sum(axis=1, keepdims=True) > 1))
        if len(rows):
            sampled = draw_worlds(agent, self._rules, observations, worlds, rng, games)
            starts = (rows[:, None] * worlds + np.arange(worlds)).ravel()  # the same worlds for every move
            values = roll_out(player, self._rules, sampled, starts, actions.repeat(worlds), _PLIES, rng)
            means = np.full_like(scores, -np.inf)
            means[rows, actions] = values.reshape(-1, worlds).mean(axis=1)
            shortfall = means.max(axis=1)[rows] - means[rows, actions]
            scores[rows, actions] -= np.maximum(shortfall - _VALUE_MARGIN, 0) / _VALUE_PER_LOGIT
        return (scores + player.temperature * rng.gumbel(size=scores.shape)).argmax(axis=1)


def _rollout_player(agent: GeisterAgent | AdaptiveAgent) -> GeisterAgent:
    return agent.reader if isinstance(agent, AdaptiveAgent) else agent
