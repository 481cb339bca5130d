"""`solve` solves the game and the rules that were asked for."""

import numpy as np
import pytest

from fantomes import FantomesError, make_game
from fantomes_training import evaluate, solve
from fantomes_training.intervals import wilson_interval
from running import in_process

SHORT = "....b./.B...R/..r.../....../....../...... 0"


def test_a_sample_of_deals_has_the_round_limit_and_an_interval():
    limited, unlimited = solve(deals=60, rules={"max_rounds": 3}), solve(deals=60)
    assert limited["longest"] == 3 < unlimited["longest"]
    assert limited["draw"] > unlimited["draw"]
    assert limited["intervals"]["pacman"] == wilson_interval(limited["pacman"] / 60, 60)
    assert "95% interval" in in_process("solve", "--deals", 3)


@pytest.mark.parametrize("rules", [{"max_rounds": 6}, {"max_rounds": 3, "capture": "trap"}])
def test_every_position_of_a_perfect_game_has_that_games_result(rules):
    game = make_game("ludicitude", **rules)
    perfect, rng = game.scripted("perfect"), np.random.default_rng(0)
    winners = set()
    for _ in range(8):
        state, results = game.deal(1, rng), set()
        while not state.ending[0]:
            action = perfect.act(game.observe(state), game.action_mask(state), rng)
            solved = solve(position=game.position(state), rules=rules)
            results |= {solved["winner"], *(move["winner"] for move in solved["moves"] if move["action"] == action[0])}
            state = game.play(state, action)
        assert results == {(*game.roles, "draw")[state.winner[0]]}
        winners |= results
    assert len(winners) > 1


def test_an_endgame_is_named_as_every_other_command_names_it():
    by_flags = solve(position=SHORT, plies=3)
    assert solve(rules={"Endgame": SHORT, "max_plies": 3}) == by_flags
    assert (
        solve(rules=evaluate("random", "random", rules={"endgame": SHORT, "max_plies": 3}, games=1)[0]["rules"])
        == by_flags
    )
    assert solve(rules={"endgame": "small"}, gap=0.1) == solve(position="Small", gap=0.1)


def test_a_geister_position_with_fields_is_geisters():
    assert solve(position=f"{SHORT} ply=2", plies=3)["value"] == solve(position=SHORT, plies=3)["value"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"deals": 3, "rules": {"endgame": "small"}}, "the rule endgame does not apply to ludicitude"),
        ({"position": SHORT, "plies": 3, "rules": {"board": "cross"}}, "the rule board does not apply to geister"),
        ({"position": SHORT, "rules": {"endgame": "small"}}, "keep one"),
        ({"position": "....b./.B...R 0 ply=2"}, "for geister, .*; for ludicitude, "),
        ({"position": SHORT, "plies": 3, "rules": {"observability": "full"}}, "colours hidden"),
    ],
)
def test_arguments_that_contradict_each_other_are_refused(arguments, message):
    with pytest.raises(FantomesError, match=message):
        solve(**arguments)
