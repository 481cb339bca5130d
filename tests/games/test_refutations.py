"""`ppo.refutation_coef` and `network.clock`."""

import numpy as np
import pytest

from fantomes import FantomesError
from fantomes_training import load_agent
from running import UPDATE, StopAt, metrics, train_tiny, weights

REFUTED = {
    "game": "ludicitude",
    "rules.max_rounds": 4,
    "ppo.refutation_coef": 20,
    "ppo.refutation_positions": 2048,
    "ppo.refutation_batch_size": 256,
    "ppo.learning_rate": 0.01,
}


@pytest.mark.parametrize("more", [{}, {"ppo.solver_coef": 5, "network.symmetry": False}], ids=str)
def test_a_run_learns_from_refutations_and_resumes_exactly(more, tmp_path):
    settings = REFUTED | more | {"total_steps": 12 * UPDATE}
    whole = train_tiny(tmp_path / "whole", settings)
    losses = [float(row["train/refutation_loss"]) for row in metrics(whole)]
    assert np.mean(losses[-3:]) < np.mean(losses[:3])
    assert sum(float(row["refutations/mistakes"]) for row in metrics(whole)) > 0
    train_tiny(tmp_path / "cut", settings, callbacks=[StopAt(5 * UPDATE)])
    assert weights(train_tiny(tmp_path / "cut", settings, resume=True)) == weights(whole)


def test_the_buffer_takes_every_searched_position_only_if_it_keeps_all(tmp_path):
    shares = []
    for keep in (0.001, 1):
        settings = REFUTED | {"total_steps": UPDATE, "ppo.refutation_keep": keep}
        (row,) = metrics(train_tiny(tmp_path / f"{keep}", settings))
        shares.append(float(row["refutations/added"]) / float(row["refutations/positions"]))
    assert 0 < shares[0] < shares[1] == 1


def test_refutations_are_refused_in_fog(tmp_path):
    with pytest.raises(FantomesError, match="refutation_coef needs everything visible"):
        train_tiny(tmp_path / "run", REFUTED | {"rules.view_radius": 2})


@pytest.mark.parametrize("clock", [True, False])
def test_only_a_network_with_a_clock_reads_the_round(clock, tmp_path):
    agent = load_agent(train_tiny(tmp_path / "run", {"game": "ludicitude", "network.clock": clock}))
    game = agent.game
    early = game.deal(4, np.random.default_rng(0))
    late = early.copy()
    late.round += 28
    policies = [agent.predict(game.observe(states), game.action_mask(states))[0] for states in (early, late)]
    assert np.array_equal(*policies) != clock
