"""The scripted Geister player that looks ahead."""

import gymnasium
import numpy as np
import pytest

from fantomes import geister_v0, make_batch, make_game
from fantomes.game import ILLEGAL_MOVE
from fantomes.geister.bitboards import Side
from fantomes.geister.rules import VICTIM
from fantomes.geister.searcher import make_red
from fantomes.match import play_match

GAME = make_game("geister")


def moves_played(state, game=GAME):
    """The moves that it makes in 20 tries, by name."""
    copies = state.select([0] * 20)
    actions = game.scripted("searcher").act(game.observe(copies), game.action_mask(copies), np.random.default_rng(0))
    return {game.name_move(state, action) for action in actions.tolist()}


def after(position, *moves):
    state = GAME.parse_position(position)
    for move in moves:
        by_name = {GAME.name_move(state, action): action for action in np.flatnonzero(GAME.action_mask(state)[0])}
        state = GAME.step(state, np.array([by_name[move]]))
    return state


def test_it_leaves_when_it_can():
    state = after("B...../....../....../...rb./....../.....R 0")
    assert moves_played(state) == {GAME.name_move(state, 138)}


def test_it_starts_a_race_that_it_wins_by_one_move():
    assert moves_played(after("....../....../....rb/B...../....../R..... 0")) == {"a3 to a4"}


@pytest.mark.parametrize("colours", ["rb", "br"])
def test_it_takes_a_ghost_that_may_leave_even_if_that_may_be_the_last_red(colours):
    on_exit, other = colours
    assert moves_played(after(f"..{other}.../....../....../...B../R...../{on_exit}..... 0")) == {"a2 to a1"}


def test_it_spares_what_may_be_the_last_red_otherwise():
    assert "c3 to c4" not in moves_played(after("b....b/....../..r.../..R.../....../B....R 0"))


def test_it_takes_a_ghost_that_stayed_on_an_exit_for_red():
    state = after("..bb../....../....../...B../R...../r....R 1", "c6 to b6")
    assert "a2 to a1" not in moves_played(state)


def test_it_keeps_its_last_blue_out_of_reach():
    moves = moves_played(after("r....r/....../..b.../..Bb../....../R....R 0"))
    assert moves <= {"c3 to b3", "c3 to c2", "c3 to c4", "c3 to d3"}


def test_it_uses_the_colours_when_they_are_shown():
    game = make_game("geister", observability="full")
    assert moves_played(game.parse_position("r....r/....../..b.../..R.../....../B....R 0"), game) == {"c3 to c4"}
    assert "c3 to c4" not in moves_played(game.parse_position("b....b/....../..r.../..R.../....../B....R 0"), game)


def test_its_moves_do_not_depend_on_hidden_colours():
    batch, twins = make_batch("geister", 30, seed=0), make_batch("geister")
    searcher, rng = batch.game.scripted("searcher"), np.random.default_rng(0)
    step, differed = batch.reset(), False
    for seed in range(40):
        twin = twins.set_state(geister_v0.sample_states(step.observation, rng, max_plies=300))
        actions = searcher.act(step.observation, step.action_mask, np.random.default_rng(seed))
        twin_actions = twins.game.scripted("searcher").act(
            twin.observation, twin.action_mask, np.random.default_rng(seed)
        )
        assert np.array_equal(actions, twin_actions)
        differed |= not np.array_equal(batch.get_state().waiter, twins.get_state().waiter)
        step = batch.step(actions)
    assert differed


def test_it_beats_the_heuristic():
    match = play_match(GAME, GAME.scripted("searcher"), GAME.scripted("heuristic"), None, 200, seed=0)
    assert not (match.final.ending == ILLEGAL_MOVE).any()
    assert match.results.mean() > 0.4  # a score of 0.7


@pytest.mark.parametrize("rules", [{}, {"max_plies": 3}, {"endgame": "small"}, {"observability": "full"}], ids=str)
def test_it_is_an_opponent_under_any_rules(rules):
    env = gymnasium.make("fantomes/Geister-v0", opponent="searcher", on_illegal="raise", **rules)
    env.action_space.seed(0)
    seen, over = env.reset(seed=0)[0], False
    while not over:
        seen, _, over, _, info = env.step(env.action_space.sample(seen["action_mask"]))
    assert info["ending"] and not info["illegal_move"]


def test_a_ghost_keeps_the_colour_that_a_search_gave_it_when_it_moves():
    state = after("..r.b./....../..b.../..R.../....../B..... 0")
    make_red(Side(*state.waiter), VICTIM[[14]])  # the blue on c4 and the red on c6 swap
    for action in (14, 3):  # c3 takes c4, and c6 steps forward
        state = GAME.step(state, np.array([action]))
    assert GAME.position(state).startswith("....b./..b.../..R.../")
