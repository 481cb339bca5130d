"""An endgame's strategies in `evaluate` and in `train`, and an agent's illegal moves in its exploitability."""

import numpy as np
import pytest

from fantomes import FantomesError
from fantomes.agents import RandomAgent
from fantomes.geister.endgames import Endgame
from fantomes_training import evaluate, read_metrics
from running import UPDATE, train_tiny


def test_a_best_response_scores_what_the_exploitability_says():
    small = Endgame("small")
    (result,) = evaluate(small.best_response(RandomAgent()), "random", games=4000, progress=False)
    assert 2 * result["score"] - 1 == pytest.approx(small.exploitability(RandomAgent()), abs=0.04)
    assert result["forfeits"] == 0


def test_the_equilibrium_is_read_exactly_and_holds_its_best_response_to_a_draw():
    small = Endgame("small")
    best = small.solve()
    (result,) = evaluate(best, small.best_response(best), rules={"endgame": "small"}, games=4000, progress=False)
    assert result["score"] == pytest.approx(0.5, abs=0.025)
    assert result["sampled_games"] is None
    assert result["exploitability"] == pytest.approx(best.gap / 2, abs=1e-5)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_run_against_a_strategy_knows_it_by_its_array(tmp_path):
    small = Endgame("small")
    settings = {"rules.endgame": "small", "evaluation.games": 20}
    train_tiny(tmp_path, settings | {"total_steps": UPDATE}, opponent=small.solve())
    train_tiny(tmp_path, settings | {"total_steps": 2 * UPDATE}, opponent=small.solve(), resume=True)
    assert read_metrics(tmp_path)[-1]["steps"] == 2 * UPDATE
    with pytest.raises(FantomesError, match="was started with the opponent equilibrium"):
        train_tiny(tmp_path, settings | {"total_steps": 3 * UPDATE}, opponent=small.solve(gap=0.1), resume=True)


def test_an_illegal_move_is_a_forfeit_in_the_score_and_in_the_exploitability():
    class AlwaysIllegal:
        def act(self, observations, action_masks, rng, games=None):
            return np.argmin(action_masks, axis=1)

    (result,) = evaluate(AlwaysIllegal(), "random", rules={"endgame": "small"}, games=20, progress=False)
    assert result["forfeits"] >= 10
    assert result["exploitability"] == 1
