"""`ppo.solver_coef` and `network.tactics`."""

import numpy as np
import pytest

from fantomes import FantomesError, make_batch, make_game
from fantomes.actions import legal_pairs
from fantomes.agents import RandomAgent
from fantomes.ludicitude.rules import PACMAN
from fantomes.ludicitude.solver import solver_for
from fantomes_training import load_agent
from fantomes_training.games.ludicitude.distillation import RollingDeals, move_values
from fantomes_training.games.ludicitude.tactics import CardTraits
from running import UPDATE, StopAt, metrics, train_tiny, weights

TAUGHT = {"game": "ludicitude", "network.tactics": True, "ppo.solver_coef": 5}


def played(count, steps, **rules):
    batch, rng = make_batch("ludicitude", count, seed=0, **rules), np.random.default_rng(0)
    step = batch.reset()
    for _ in range(steps):
        step = batch.step(RandomAgent().act(step.observation, step.action_mask, rng))
    return batch.game, batch.get_state()


def test_each_legal_move_gets_the_movers_exact_value():
    game, states = played(200, 20)
    rows, actions = legal_pairs(game.action_mask(states))
    after = solver_for(game.options).values(game.step(states.select(rows), actions))
    labels = move_values(game, game.observe(states))
    assert np.array_equal(np.sign(labels), np.sign(after) * np.where(states.player[rows] == PACMAN, 1, -1))
    assert set(np.sign(labels)) == {-1, 0, 1}


def test_the_deals_depend_on_the_seed_and_the_place_and_not_on_the_way_there():
    game = make_game("ludicitude", teleport=True)

    def deals(seed, *places):
        rolling = RollingDeals(game, 8, seed)
        for place in places:
            rolling.move_to(place)
        return {tuple(faces) for faces in rolling.deal(200, np.random.default_rng(0)).faces.T}

    assert deals(0, 3, 20, 21) == deals(0, 21)
    assert [len(deals(0) & other) for other in (deals(0), deals(0, 3), deals(1))] == [8, 5, 0]


def test_a_taught_run_nears_the_solver_and_resumes_exactly(tmp_path):
    settings = TAUGHT | {"total_steps": 16 * UPDATE, "ppo.learning_rate": 0.01}
    whole = train_tiny(tmp_path / "whole", settings)
    losses = [float(row["train/solver_loss"]) for row in metrics(whole)]
    assert np.mean(losses[-4:]) < 0.9 * np.mean(losses[:4])
    train_tiny(tmp_path / "cut", settings, callbacks=[StopAt(7 * UPDATE)])
    assert weights(train_tiny(tmp_path / "cut", settings, resume=True)) == weights(whole)


def test_the_solver_cannot_teach_in_fog(tmp_path):
    with pytest.raises(FantomesError, match="solver_coef needs everything visible"):
        train_tiny(tmp_path / "run", TAUGHT | {"rules.view_radius": 2})


def test_tactics_show_pacmans_moves_and_what_a_ghost_would_leave_him():
    game = make_game("ludicitude", teleport=True)
    pawns, no = np.array([[2], [22], [5]]), np.array([False])  # on the outer track, whose card 6 is linked to 16
    traits = CardTraits(game, 1).of_cards(pawns, np.array([1 << 7]), np.array([1 << 4 | 1 << 13]), no, no)[0]
    threats, moves, jumps, safe = (np.flatnonzero(trait).tolist() for trait in traits[:4])
    assert (threats, moves, jumps, safe) == ([1, 2, 3, 21, 22, 23], [3, 4, 6, 7, 16], [4, 13], [4, 6, 7, 13, 16])
    assert traits[-4, [1, 3, 4]].tolist() == [6, 4, 3]  # his safe cards, with the ghost on each of these


@pytest.mark.parametrize("rules", [{}, {"view_radius": 2, "hidden_objectives": True}], ids=str)
def test_a_network_with_tactics_rates_keys_by_their_own_cards(rules, tmp_path):
    settings = {"game": "ludicitude", "network.tactics": True, "rules": {"teleport": True, **rules}}
    agent = load_agent(train_tiny(tmp_path / "run", settings))
    game, states = played(1, 3, **settings["rules"])
    chances = agent.predict(game.observe(states), game.action_mask(states))[0][0, 24:]
    after = game.step(states.select([0] * 10), np.arange(24, 34))
    assert np.corrcoef(np.log(chances), agent.predict(game.observe(after), game.action_mask(after))[1])[0, 1] > 0.5
