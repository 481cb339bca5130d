"""What moves are worth, by letting a network play on for both sides in the worlds that it believes in."""

import numpy as np

from fantomes.geister.colourings import possible_colourings, sample_states
from fantomes.geister.game import Geister
from fantomes.geister.state import FIRST_SET_UP, GeisterStates
from fantomes.layout import Array
from fantomes_training.games.geister.agent import GeisterAgent

_DOUBT = 0.15  # the share of the worlds drawn evenly: a stranger's tells are not the network's own
_STRANGER = 1.0  # the temperature of the imagined opponent, whose habits are not the network's either


def draw_worlds(
    agent: GeisterAgent, game: Geister, observations: Array, count: int, rng: np.random.Generator
) -> GeisterStates:
    """`count` states for each observation, at even steps through the belief, so that each colouring gets its share."""
    possible = possible_colourings(observations)
    weights = possible / possible.sum(axis=1, keepdims=True)
    if agent.has_beliefs:
        weights = _DOUBT * weights + (1 - _DOUBT) * agent.colourings(observations)
    totals = np.cumsum(weights * possible, axis=1)
    steps = (np.arange(count) + rng.random((len(totals), 1))) / count * totals[:, -1:]
    picks = (totals[:, None] <= steps[..., None]).sum(axis=2).ravel()
    return sample_states(
        observations.repeat(count, axis=0), rng, np.eye(totals.shape[1])[picks], game.options.max_plies
    )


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
        distinct, copies = _distinct(observations)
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


def _distinct(observations: Array) -> tuple[Array, Array]:
    """The first row of each different observation, and for every row its place among those."""
    rows = np.ascontiguousarray(observations).view(np.dtype((np.void, observations.shape[1])))[:, 0]
    return np.unique(rows, return_index=True, return_inverse=True)[1:]
