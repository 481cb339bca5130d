"""`fantomes solve` on Geister endgames, and what every result records."""

import json
import re

import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize
from typer.testing import CliRunner

from fantomes import FantomesError, __version__, make_game
from fantomes.geister.endgames import Endgame
from fantomes.sb3 import make_vec_env
from fantomes_training import load_agent, solve
from fantomes_training.cli import app
from fantomes_training.cli.options import with_flags

RUN = "...R../....../....Bb/....../...r../...... 0"  # docs/endgames.md works its figures out
SHORT = {"game": "geister", "position": "....b./.B...R/..r.../....../....../...... 0", "plies": 3}


def command(*words):
    result = CliRunner().invoke(app, ["solve", *map(str, words)], catch_exceptions=False)
    return result.stdout


def favourites(result):
    return {colouring["blues"][0]: colouring["moves"][0] for colouring in result["strategy"]}


def test_a_blue_always_runs_and_a_red_two_times_in_three():
    result = json.loads(command("--position", RUN, "--plies", 5, "--json"))
    assert result["value"] == pytest.approx(1 / 6, abs=0.001)
    assert result["gap"] <= 0.001
    assert favourites(result) == {
        "d6": {"move": "d6 to e6", "action": 69, "probability": pytest.approx(1, abs=0.01)},
        "e4": {"move": "d6 to e6", "action": 69, "probability": pytest.approx(2 / 3, abs=0.01)},
    }
    assert result == solve(game="geister", position=RUN, plies=np.int64(5))


def test_the_second_players_moves_are_named_from_the_first_players_seat():
    result = solve(game="geister", position="....../.B.R../....../....../....../b..r.. 1", plies=1)
    assert result["value"] == pytest.approx(0.5, abs=0.001)
    assert favourites(result)["a1"]["action"] == 71
    assert {move["move"] for move in result["strategy"][0]["moves"]} >= {"leave by a1", "a1 to a2", "d1 to e1"}


@pytest.mark.parametrize(
    ("arguments", "rule"), [({**SHORT, "agent": "random"}, {"max_plies": 3}), ({"rules": {"target": 3}}, {"target": 3})]
)
def test_a_result_records_how_it_was_made(arguments, rule):
    result, game = solve(**arguments, seed=7), arguments.get("game", "ludicitude")
    assert (result["game"], result["seed"], result["version"]) == (game, 7, __version__)
    assert (result["rules"], result["agent"]) == (make_game(game, **rule).settings(), arguments.get("agent"))


@pytest.mark.parametrize("temperature", [0, 0.5, 2])
def test_a_networks_loss_is_exact_and_is_that_of_the_moves_it_really_draws(temperature):
    agent = load_agent("geister", temperature=temperature, hunch=0)
    agent.bf16 = False
    result = solve(**SHORT, agent=agent)
    assert result["sampled_games"] is None
    assert result["agent_loss"] == pytest.approx(max(0, result["value"] - result["agent_value"]), abs=1e-5)
    sampled = Endgame(SHORT["position"], 3).sampled_guarantee(agent, games=8000)
    assert result["agent_value"] == pytest.approx(sampled, abs=0.04)


def test_a_stock_models_probabilities_are_those_that_it_draws_from_behind_its_normaliser(tmp_path):
    env = VecNormalize(make_vec_env("fantomes/Geister-v0", 4, seed=0))
    model = MaskablePPO("MultiInputPolicy", env, n_steps=16, n_epochs=1, seed=0).learn(64)
    model.policy.action_net.weight.data *= 300  # a new policy is nearly even, whatever it sees
    model.save(tmp_path / "new.zip")
    env.save(tmp_path / "new.pkl")
    agent, game = load_agent(tmp_path / "new.zip"), make_game("geister")
    states = game.parse_position(RUN).select(np.zeros(2000, np.intp))
    seen = game.observe(states), game.action_mask(states)
    drawn = np.bincount(agent.act(*seen, np.random.default_rng(0)), minlength=game.num_actions) / 2000
    assert agent.probabilities(*seen)[0] == pytest.approx(drawn, abs=0.04)


def test_an_agent_with_hunches_or_only_moves_is_sampled_and_the_command_says_so():
    assert not load_agent("geister-wary").has_probabilities
    text = command("--position", RUN, "--plies", 3, "--agent", "heuristic", "--games", 500)
    assert "sampled, in 500 games" in text
    assert "sampled" not in command("--position", RUN, "--plies", 3, "--agent", "random")


def test_any_agent_with_probabilities_is_scored_exactly():
    class Even:
        def act(self, observations, action_masks, rng, games=None):
            raise AssertionError("it was sampled")

        def probabilities(self, observations, action_masks):
            return action_masks / action_masks.sum(axis=1, keepdims=True)

    assert solve(**SHORT, agent=Even()) == solve(**SHORT, agent="random") | {"agent": "Even"}


@pytest.mark.parametrize("cards", ["[1, 5, 10, 22]", "(1, 5, 10, 22)", "{1,5,10,22}", "1 5 10 22,"])
def test_objectives_are_read_as_people_type_them(cards):
    assert json.loads(command("--objectives", cards, "--json")) == solve(objectives=[1, 5, 10, 22])


def test_one_call_scores_an_agent_on_every_shipped_endgame():
    shares = []
    result = solve(shipped=True, agent="random", gap=0.01, report=shares.append)
    losses = [endgame["agent_loss"] for endgame in result["endgames"]]
    assert len(losses) == 12
    assert min(losses) > 0.1
    assert result["agent_loss"] == pytest.approx(np.mean(losses), abs=1e-5)
    assert 0 <= min(shares) < 0.05 and max(shares) == shares[-1] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"game": "Ludicitude", "plies": 0}, "--plies does not apply to ludicitude, only to geister"),
        ({"position": "pawns=0,20,16 open=1,5,10,22", "agent": "random"}, "--agent does not apply to ludicitude"),
        ({"game": "ludicitude", "position": RUN}, "only to geister"),
        ({**SHORT, "gap": 0}, "gap"),
        ({**SHORT, "every_deal": True}, "--all does not apply to geister"),
        ({"position": RUN}, "--position and --plies"),
        ({**SHORT, "shipped": True}, "--shipped alone"),
        ({**SHORT, "rules": {"max_plies": 4}}, "--plies gives 3"),
        ({**SHORT, "games": 10}, "name one with --agent"),
        ({**SHORT, "agent": "heuristic", "games": 0}, "games should be"),
        ({**SHORT, "agent": "pacman"}, "another game"),
        ({**SHORT, "plies": 30}, "8 plies would fit"),
        ({"game": "gester"}, "did you mean 'geister'"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(FantomesError) as refusal:
        solve(**arguments)
    assert re.search(message, with_flags(refusal.value))


@pytest.mark.parametrize("phase", ["pacman", "ghost_0"])
def test_each_move_has_the_result_of_the_position_that_it_leads_to(phase):
    game, text = make_game("ludicitude"), f"phase={phase} pawns=0,20,16 open=1,5,10,22"
    state, solved = game.parse_position(text), solve(position=text)
    assert [move["action"] for move in solved["moves"]] == np.flatnonzero(game.action_mask(state)).tolist()
    for move in solved["moves"]:
        after = solve(position=game.position(game.play(state, [move["action"]])))
        rounds = None if after["rounds"] is None else after["rounds"] + (phase == "pacman")
        assert (move["winner"], move["rounds"]) == (after["winner"], rounds)
    best = [m["action"] for m in solved["moves"] if (m["winner"], m["rounds"]) == (solved["winner"], solved["rounds"])]
    chances = game.scripted("perfect").probabilities(game.observe(state), game.action_mask(state))[0]
    assert np.flatnonzero(chances).tolist() == best and chances[best] == pytest.approx(1 / len(best))
