"""An endgame's best responses, values and mixtures, against OpenSpiel's on the same game."""

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy
from open_spiel.python.algorithms import best_response, expected_game_score, exploitability, policy_aggregator

import fantomes.openspiel  # noqa: F401
from fantomes.geister.endgames import Endgame

REVEALING = "BrR.../R...../b...../b..r../....../...... 0"
SECOND_SEAT = "....br/.....R/B...../.....R/....../...... 1"


class FromArray(policy.Policy):
    def __init__(self, game, endgame, array):
        super().__init__(game, [0, 1])
        self.sets = endgame.information_sets
        self.array = array
        self.known = {}

    def action_probabilities(self, state, player_id=None):
        key = state.information_state_string()
        if key not in self.known:
            self.known[key] = self.look_up(state)
        return self.known[key]

    def look_up(self, state):
        history = state.history()
        deal = str(self.game.state_after(history[:2]))
        number = self.sets.find(deal, history[2:])
        legal = state.legal_actions()
        weights = np.ones(len(legal)) if number is None else self.array[number, : len(legal)].astype(float)
        return dict(zip(legal, weights / weights.sum(), strict=True))


def random_array(endgame, seed):
    legal = endgame.information_sets.legal
    weights = legal * np.random.default_rng(seed).random(legal.shape) ** 4
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("position", [REVEALING, SECOND_SEAT])
def test_best_responses_values_and_mixtures_are_openspiels(position):
    endgame = Endgame(position, 3)
    game = pyspiel.load_game("fantomes_geister", {"endgame": position, "max_plies": 3})
    seat = int(position[-1])  # the first mover's

    def their_value(first, second):
        policies = [second, first] if seat else [first, second]
        return expected_game_score.policy_value(game.new_initial_state(), policies)[seat]

    one = random_array(endgame, 0)
    other = random_array(endgame, 1)
    response = endgame.best_response(one)
    their_one, their_other, our_response = (FromArray(game, endgame, a) for a in (one, other, response.array))
    assert endgame.value(one, other) == pytest.approx(their_value(their_one, their_other), abs=1e-5)

    best = [best_response.BestResponsePolicy(game, p, their_one).value(game.new_initial_state()) for p in range(2)]
    assert endgame.value(response, one) == pytest.approx(best[seat], abs=1e-5)
    assert endgame.value(one, response) == pytest.approx(-best[1 - seat], abs=1e-5)
    assert their_value(our_response, their_one) == pytest.approx(best[seat], abs=1e-5)

    weights = [0.5, 0.2, 0.3]
    members = [their_one, their_other, our_response]
    their_mixture = policy_aggregator.PolicyAggregator(game).aggregate([0, 1], [members] * 2, [weights] * 2)
    mixture = endgame.mix([one, other, response], weights)
    nash_conv = exploitability.nash_conv(game, their_mixture, use_cpp_br=False)
    assert endgame.exploitability(mixture) == pytest.approx(nash_conv / 2, abs=1e-5)
