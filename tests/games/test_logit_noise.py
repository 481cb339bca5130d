import numpy as np
import pytest

from fantomes import make_game
from fantomes.game_ids import BLOCK
from fantomes_training import load_agent
from fantomes_training.games.geister.agent import NoisyOpponent

GAME = make_game("geister")
POSITION = ".rb.b./.b..r./..r.br/.RB.../.R..B./.BRBR. 0"


def moves(agent, states, games, seed=0):
    masks = GAME.action_mask(states)
    actions = agent.act(GAME.observe(states), masks, np.random.default_rng(seed), games=games)
    assert masks[np.arange(len(masks)), actions].all()
    return actions


@pytest.fixture(scope="module")
def greedy():
    return load_agent("geister", temperature=0)


def test_whims_differ_between_games_and_last_within_one(greedy):
    states, games = GAME.parse_position(POSITION).select(np.zeros(200, int)), 2 * np.arange(200)
    plain, noisy = moves(greedy, states, games), moves(NoisyOpponent(greedy, 3), states, games)
    assert np.array_equal(moves(NoisyOpponent(greedy, 0), states, games), plain)
    assert len(set(plain)) == 1
    assert len(set(noisy)) > 5
    renumbered = games[::-1] + 2 * 7 * BLOCK  # as after a resume
    assert np.array_equal(moves(NoisyOpponent(greedy, 3), states, renumbered, seed=1)[::-1], noisy)


def test_whims_leave_the_set_up_to_chance(greedy):
    states, games = GAME.deal(300, None), np.zeros(300, int)
    set_ups = moves(NoisyOpponent(greedy, 50), states, games)
    assert np.array_equal(set_ups, moves(NoisyOpponent(greedy, 0), states, games))
    assert len(set(set_ups)) > 40
