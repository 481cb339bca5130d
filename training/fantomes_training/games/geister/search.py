"""`search:SPEC`: exact tactics, then look-ahead over the colourings that the network believes in."""

from typing import Any

import numpy as np

from fantomes.actions import legal_pairs
from fantomes.agents import Agent, AgentWrapper
from fantomes.errors import check_count
from fantomes.game import Game
from fantomes.geister.game import MOST_PLIES, Geister
from fantomes.geister.observation import possible_colourings, sample_states
from fantomes.geister.rules import FIRST_SET_UP, GeisterStates
from fantomes.geister.tactics import sound_moves
from fantomes.layout import Array
from fantomes_training.games.geister.adaptive import AdaptiveAgent
from fantomes_training.games.geister.agent import GeisterAgent

DEFAULT_BUDGET = 720
_CANDIDATES = 6
_PLIES = 4  # in each rollout, the candidate included; even, so that it ends on the searcher's turn
_UNLIKELY = 0.002  # a move with less probability than this is no candidate
_NOISE = 0.2  # a move this close to the best in value is as good: so few rollouts cannot tell them apart
_TRUST = 0.05  # each further loss of this much makes a move e times less likely
_STATES_AT_ONCE = 4096
_DOUBT = 0.15  # the share of the worlds drawn evenly: a stranger's tells are not the network's own
_STRANGER = 1.0  # the temperature of the imagined opponent, whose habits are not the network's either


def draw_worlds(
    agent: Any, game: Geister, observations: Array, count: int, rng: np.random.Generator, games: Array | None = None
) -> GeisterStates:
    """`count` states for each observation, at even steps through the belief, so that each colouring gets its share."""
    possible = possible_colourings(observations)
    weights = possible / possible.sum(axis=1, keepdims=True)
    if agent.has_beliefs:
        weights = _DOUBT * weights + (1 - _DOUBT) * agent.colourings(observations, games)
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

    Each side sees only its own observation. Rollouts in one world share their luck, which sharpens comparisons.
    """
    states, live = worlds.select(starts), np.arange(len(starts))
    searcher, values = states.player, np.zeros(len(starts), np.float32)
    for ply in range(plies):
        states = game.step(states, actions)
        values[live] = game.rewards(states)[np.arange(len(live)), searcher[live]]
        live, states = live[states.ending == 0], states.select(states.ending == 0)
        if not len(live):
            break
        observations = game.observe(states)
        whole_rows = np.ascontiguousarray(observations).view(f"V{observations.shape[1]}")[:, 0]  # quicker than axis=0
        _, distinct, copies = np.unique(whole_rows, return_index=True, return_inverse=True)
        policy, estimates = agent.predict(observations[distinct], game.action_mask(states.select(distinct)))
        if ply == plies - 1:
            values[live] = estimates[copies]
            break
        temperature = np.float32(agent.temperature if ply % 2 else _STRANGER)
        with np.errstate(divide="ignore"):
            logits = np.log(policy[:, :FIRST_SET_UP])
        luck = -np.log(rng.standard_exponential((len(worlds), FIRST_SET_UP), np.float32) + 1e-30)
        actions = (logits[copies] + temperature * luck[starts[live]]).argmax(axis=1)
    return values


class GeisterSearch(AgentWrapper):
    """`budget` is the most positions that the network looks at for each move.

    It is tactics alone without a network, or with one that has memory, since the opponent's cannot be known.
    """

    def __init__(self, agent: Agent, game: Game[Any], budget: int = DEFAULT_BUDGET) -> None:
        super().__init__(agent)
        self.game = game
        self.budget = check_count("budget", budget, least=0)
        # Looking ahead under the longest limit serves any: the plies left come from the observation.
        self._rules = Geister(**game.settings() | {"max_plies": MOST_PLIES})

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        masks, undecided = np.array(action_masks), np.zeros(len(observations), bool)
        for row in np.flatnonzero(masks[:, FIRST_SET_UP] == 0):
            actions, wins = sound_moves(self._rules, observations[row], masks[row])
            masks[row] = 0
            masks[row, actions] = 1
            undecided[row] = not wins and len(actions) > 1
        chosen = np.array(self.agent.act(observations, masks, rng, games=games))
        worlds = self.budget // (_CANDIDATES * _PLIES)
        plain = self.agent.agent if isinstance(self.agent, AdaptiveAgent) else self.agent
        if isinstance(plain, GeisterAgent) and not plain.memory.size and worlds and undecided.any():
            sections = -(-int(undecided.sum()) // max(1, _STATES_AT_ONCE // (worlds * _CANDIDATES)))
            for rows in np.array_split(np.flatnonzero(undecided), sections):
                ids = None if games is None else np.asarray(games)[rows]
                chosen[rows] = self._look_ahead(self.agent, plain, observations[rows], masks[rows], ids, worlds, rng)
        return chosen

    def _look_ahead(
        self,
        agent: Any,
        plain: GeisterAgent,
        observations: Array,
        masks: Array,
        games: Array | None,
        worlds: int,
        rng: np.random.Generator,
    ) -> Array:
        """The policy, less the moves that the rollouts show to be clearly worse than another.

        What `agent` has learned of its opponent shapes the policy and the worlds. `plain` plays the rollouts.
        """
        policy = agent.predict(observations, masks, games)[0]
        likely = policy >= np.maximum(np.sort(policy, axis=1)[:, -_CANDIDATES, None], _UNLIKELY)
        rows, actions = legal_pairs(likely & (likely.sum(axis=1, keepdims=True) > 1))
        scores = np.log(policy, where=likely, out=np.full_like(policy, -np.inf))
        if len(rows):
            sampled = draw_worlds(agent, self._rules, observations, worlds, rng, games)
            starts = (rows[:, None] * worlds + np.arange(worlds)).ravel()  # the same worlds for every move
            values = roll_out(plain, self._rules, sampled, starts, actions.repeat(worlds), _PLIES, rng)
            worth = np.full_like(scores, -np.inf)
            worth[rows, actions] = values.reshape(-1, worlds).mean(axis=1)
            shortfall = worth.max(axis=1)[rows] - worth[rows, actions]
            scores[rows, actions] -= np.maximum(shortfall - _NOISE, 0) / _TRUST
        return (scores + plain.temperature * rng.gumbel(size=scores.shape)).argmax(axis=1)
