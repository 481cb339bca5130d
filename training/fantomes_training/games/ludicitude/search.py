"""`search:SPEC`: exact look-ahead, then minimax on the network's values over the lines that are still open."""

import numpy as np

from fantomes.agents import Agent
from fantomes.batch import check_count
from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.observation import rebuild
from fantomes.ludicitude.options import MOST_ROUNDS
from fantomes.ludicitude.state import JUMP
from fantomes.traits import role_of
from fantomes_training.games.ludicitude.lookahead import PROVEN, Lookahead, is_clear
from fantomes_training.networks.agent import NetworkAgent

DEFAULT_BUDGET = 40_000
_MOVES_PER_VALUE = 25  # the network's value of a position takes about as long as so many moves
_NOISE = 0.05  # a move this close to the best in value is as good


class Search:
    """Narrows the moves from which `agent` chooses. `budget` is the most moves that it tries for each of its own."""

    def __init__(self, agent: Agent, game: Ludicitude, budget: int = DEFAULT_BUDGET) -> None:
        if not game.options.fully_visible:
            raise FantomesError(
                "search needs every pawn and objective visible; leave out view_radius and hidden_objectives"
            )
        self.agent, self.game, self.budget = agent, game, check_count("budget", budget, least=0)
        self.role = role_of(agent, game)
        # Looking ahead under the longest limit serves any: the rounds left come from the observation.
        self._rules = Ludicitude(**game.settings() | {"max_rounds": MOST_ROUNDS})

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        if not self._rules.observer.made_here(observations):
            raise FantomesError("this search was made for another board or other rules; pass load_agent the game's")
        states, masks = rebuild(observations, MOST_ROUNDS), np.array(action_masks)
        for row in np.flatnonzero(np.count_nonzero(masks, axis=1) > 1):
            lookahead = Lookahead(self._rules, states.select(row), self.budget)
            proofs = lookahead.proofs()
            values = proofs[0]
            if isinstance(self.agent, NetworkAgent) and not is_clear(values):
                values = self._estimates(self.agent, lookahead, proofs)
            masks[row] = 0  # beside a win at once, the other moves are not even listed
            masks[row, lookahead.layers[0].actions] = values >= values.max() - _NOISE
        return self.agent.act(observations, masks, rng, games=games)

    def _estimates(self, agent: NetworkAgent, lookahead: Lookahead, proofs: list[Array]) -> Array:
        """The first moves' values, from the furthest of its own turns whose open positions the budget covers."""
        layers, reached, cut = lookahead.layers, np.zeros(1, np.int64), None
        for depth, layer in enumerate(layers[1:], 1):
            before = layers[depth - 1]
            followed = np.isin(before.rows, reached) & (abs(proofs[depth - 1]) < PROVEN) & (before.children >= 0)
            reached = np.unique(before.children[followed])
            if not 0 < len(reached) * _MOVES_PER_VALUE <= self.budget:
                break
            if layer.ours and layer.states.phase.min() != JUMP:
                cut = depth, reached
        if cut is None:
            return proofs[0]
        depth, reached = cut
        values, leaves = layers[depth].best(proofs[depth]), layers[depth].states.select(reached)
        values[reached] = agent.predict(self._rules.observe(leaves), self._rules.action_mask(leaves))[1]
        for layer in reversed(layers[1:depth]):
            values = layer.best(layer.move_values(values))
        return layers[0].move_values(values)
