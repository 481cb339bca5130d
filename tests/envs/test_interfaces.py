"""Each library's own checker, and what the interfaces promise besides."""

import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.test import api_test, seed_test
from stable_baselines3.common.env_checker import check_env as sb3_check_env
from variants import both_games, every_id, every_variant, legal, make_env, play_randomly, random_actions

import fantomes
from fantomes import FantomesError, IllegalMoveError, make_batch, make_game
from fantomes.game import ILLEGAL_MOVE
from fantomes.match import play_match
from fantomes_training import load_agent

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the checkers' advice against Dict observations


@every_variant
def test_pettingzoo_api_and_seed_tests(name, options):
    api_test(make_env(name, **options), num_cycles=100)
    seed_test(lambda: make_env(name, **options), num_cycles=30)


@every_variant
def test_gymnasium_and_sb3_checkers(name, options):
    for role in ["Geister"] if name == "geister" else ["Pacman", "Ghosts"]:
        env = gymnasium.make(f"fantomes/{role}-v0", **options)
        check_env(env.unwrapped, skip_render_check=True)
        sb3_check_env(env)


@both_games
def test_pettingzoo_registry(name):
    assert pettingzoo.make("aec", f"fantomes/{name}-v0").unwrapped.game.name == name


@every_variant
def test_spaces_are_the_same_for_all_agents_and_options(name, options):
    env, default = make_env(name, **options), make_env(name)
    for agent in env.possible_agents:
        assert env.observation_space(agent) == default.observation_space(default.possible_agents[0])


@every_variant
def test_printed_position_loads_as_the_same_position(name, options):
    env, copy, rng = make_env(name, **options), make_env(name, **options), np.random.default_rng(0)
    for seed in range(3):
        env.reset(seed=seed)
        for _ in play_randomly(env, rng, 60):
            if not env.terminations[env.agent_selection]:
                copy.reset(options={"position": env.position()})
                assert (copy.position(), legal(copy)) == (env.position(), legal(env))
                ours, loaded = (without_history(each) for each in (env, copy))
                assert data_equivalence(ours, loaded)


def without_history(env):
    """Geister's text has the board but not the moves: not their number, nor which ghost made them."""
    parts = env.layout.unpack(env.full_observation(env.agent_selection))
    history = ["plies_left", *(name for name in parts if name.startswith(("own_", "enemy_")) and parts[name].ndim == 1)]
    return {name: part for name, part in parts.items() if name not in history}


@every_variant
def test_scripted_players_play_legally_and_the_heuristic_beats_random(name, options):
    for role in ["Geister"] if name == "geister" else ["Pacman", "Ghosts"]:
        game, side = make_game(name, **options), {"Geister": None, "Ghosts": 0, "Pacman": 1}[role]
        blind, heuristic = (
            play_match(game, game.scripted(player), game.scripted("random"), side, 2000, seed=0)
            for player in ("random", "heuristic")
        )
        assert not (heuristic.final.ending == ILLEGAL_MOVE).any()
        assert heuristic.results.mean() > blind.results.mean()


@both_games
def test_waiting_mask_is_empty_and_a_finished_one_keeps_a_bit(name):
    env = make_env(name)
    env.reset(seed=0)
    assert not env.observe(env.agents[1])["action_mask"].any()
    list(play_randomly(env, np.random.default_rng(0)))
    assert [env.observe(agent)["action_mask"].sum() for agent in env.agents] == [1] * len(env.agents)


@both_games
@pytest.mark.parametrize("everyone", [True, False])
def test_agents_that_a_wrapper_truncates_take_dead_steps_and_leave(name, everyone):
    env, left = make_env(name), []
    env.reset(seed=0)
    env.truncations.update(dict.fromkeys(env.agents if everyone else [env.agent_selection], True))
    with pytest.raises(FantomesError, match="only action is None"):
        env.step(legal(env)[0])
    for agent in env.agent_iter():
        observation, *outcome, _ = env.last()
        assert observation["action_mask"].any() and outcome == [0, False, True]
        env.step(None)
        left.append(agent)
    assert left == env.possible_agents


def test_our_names_match_in_any_letter_case():
    options = {"opponent": "Random", "render_mode": "ANSI"}
    for env in (
        gymnasium.make("fantomes/Geister-v0", **options),
        gymnasium.make_vec("fantomes/Geister-v0", **options),
        fantomes.sb3.make_vec_env("Fantomes/geister-V0", **options),
        make_env("geister", render_mode="ANSI", viewer="Player_0"),
    ):
        env.reset()
        assert env.render_mode == "ansi" and "to move" in str(env.render())


def test_opponent_made_for_other_rules_warns_and_for_another_game_is_refused():
    ghosts = load_agent("ghosts")
    with pytest.warns(UserWarning, match="trained with board=pinwheel"):
        gymnasium.make("fantomes/Pacman-v0", board="cross", opponent=ghosts)
    with pytest.raises(FantomesError, match="plays ludicitude, not geister"):
        gymnasium.make("fantomes/Geister-v0", opponent=ghosts)


@both_games
def test_raise_names_the_move_and_leaves_the_game_as_it_was(name):
    env = make_env(name, on_illegal="raise")
    env.reset(seed=0)
    before = env.state()
    with pytest.raises(IllegalMoveError, match=r"_0 cannot play action 20 \((square|card) 20"):
        env.step(20)
    assert np.array_equal(env.state(), before)
    env.step(legal(env)[0])
    assert env.agent_selection == env.agents[1]


@every_variant
def test_any_illegal_action_forfeits_only_its_own_game(name, options):
    batch, rng = make_batch(name, 300, seed=0, **options), np.random.default_rng(0)
    step, game = batch.reset(), batch.game
    for _ in range(40):
        cheats = rng.random(300) < 0.1
        before, step = step, batch.step(random_actions(step.action_mask ^ cheats[:, None], rng))
        assert step.terminated[cheats].all()
        assert (step.rewards[cheats, before.player[cheats]] == -1).all()
        assert np.array_equal(step.final_state.ending == game.endings.index("illegal_move"), cheats[step.terminated])


@both_games
@pytest.mark.parametrize("action", [-1, 214, 2**63, 1.0, "3", None, True, [1, 2]])
def test_action_outside_the_space_raises(name, action):
    env = make_env(name)
    env.reset()
    with pytest.raises(FantomesError, match=r"action"):
        env.step(action)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("geister", {"max_ply": 3}, "did you mean 'max_plies'"),
        ("geister", {"max_plies": 0}, "max_plies.*greater than or equal to 1"),
        ("geister", {"max_plies": 10_001}, "max_plies.*10000"),
        ("geister", {"max_plies": True}, "max_plies.*a number"),
        ("geister", {"observability": "all"}, "observability.*'partial' or 'full'"),
        ("geister", {"render_mode": "text"}, "unknown render_mode"),
        ("ludicitude", {"teleport": True, "target": 2}, "teleport needs 3 dice"),
        ("ludicitude", {"view_radius": 1}, "view_radius"),
        ("ludicitude", {"board": "pinweel"}, "did you mean 'pinwheel'"),
        ("ludicitude", {"board": "boards/mine.yaml"}, "no such file"),
    ],
)
def test_bad_option_is_refused(name, options, cause):
    with pytest.raises(FantomesError, match=cause):
        make_env(name, **options)


@every_variant
@settings(max_examples=60, deadline=None, derandomize=True)
@given(data=st.data())
def test_any_text_is_a_playable_position_or_a_clean_error(name, options, data):
    env, rng = make_env(name, **options), np.random.default_rng(0)
    env.reset(seed=0)
    list(play_randomly(env, rng, data.draw(st.integers(0, 8))))
    text = env.position()
    start, length = data.draw(st.integers(0, min(len(text), 110))), data.draw(st.sampled_from([0, 1, 1, 2, 999]))
    junk = data.draw(st.text(max_size=5) | st.text("0123456789,-=./ BRbr", max_size=2))
    try:
        env.reset(options={"position": text[:start] + junk + text[start + length :]})
    except FantomesError as error:
        assert str(error).startswith("position")
    else:
        assert legal(env)
        assert list(play_randomly(env, rng, 10))


@both_games
def test_batch_equals_the_aec_environment(name):
    batch, env, rng = make_batch(name, 1, seed=3), make_env(name), np.random.default_rng(0)
    step = batch.reset(seed=3)
    env.reset(seed=3)
    for action in play_randomly(env, rng):
        step = batch.step([action])
        if not step.terminated[0]:
            assert batch.possible_agents[step.player[0]] == env.agent_selection
            assert np.array_equal(step.observation[0], env.last()[0]["observation"])
            assert step.final_observation.shape == (0, len(env.agents), env.layout.size)
    assert step.rewards[0].tolist() == list(env.rewards.values())
    assert step.final_observation[0].tolist() == [env.observe(agent)["observation"].tolist() for agent in env.agents]


@both_games
def test_batch_states_can_be_saved_selected_and_set(name):
    batch, rng = make_batch(name, 8, seed=0), np.random.default_rng(0)
    step = batch.reset()
    for _ in range(4):
        step = batch.step(random_actions(step.action_mask, rng))
    saved = batch.get_state()
    batch.step(random_actions(step.action_mask, rng))
    assert np.array_equal(batch.set_state(saved.select([5, 5, 2])).observation, step.observation[[5, 5, 2]])
    assert batch.num_envs == 3


def test_draw_pays_a_plain_zero():
    env = gymnasium.make("fantomes/Geister-v0", seat=0, max_plies=1)
    env.reset(seed=0)
    env.step(144)
    assert str(env.step(7)[1:4]) == "(0.0, True, False)"


def test_seat_is_fixed_or_drawn():
    def seats(**options):
        envs = gymnasium.make_vec("fantomes/Geister-v0", 200, **options)
        return envs.layout.unpack(envs.reset(seed=0)[0])["enemy"].any(axis=(1, 2)).mean()

    assert (seats(seat=0), seats(seat=1)) == (0, 1)
    assert 0.4 < seats() < 0.6


def test_loaded_position_must_have_the_learner_to_move():
    position = {"position": "pawns=0,20,3 open=8,9,21,22"}
    assert gymnasium.make("fantomes/Pacman-v0").reset(options=position)[0]["action_mask"].sum() == 4
    with pytest.raises(FantomesError, match="learner to move"):
        gymnasium.make("fantomes/Ghosts-v0").reset(options=position)


@every_id
def test_opponent_gets_one_id_per_game_and_seat(env_id):
    class Recorder:
        def __init__(self):
            self.first_sight = {}

        def act(self, observations, action_masks, rng, games=None):
            assert len(set(games)) == len(games)
            parts = envs.layout.unpack(observations)
            is_first_decision = parts["set_up" if "set_up" in parts else "phase"][:, 0]
            for game, first in zip(games.tolist(), is_first_decision, strict=True):
                assert first == (game not in self.first_sight)
                self.first_sight[game] = True
            return random_actions(action_masks, rng)

    opponent, rng = Recorder(), np.random.default_rng(0)
    envs = fantomes.sb3.make_vec_env(env_id, 16, seed=0, opponent=opponent)
    observation, finished = envs.reset(), 0
    for _ in range(200):
        observation, _, dones, _ = envs.step(random_actions(observation["action_mask"], rng))
        finished += dones.sum()
    pawns = 2 if env_id == "fantomes/Pacman-v0" else 1
    assert pawns * finished <= len(opponent.first_sight) <= pawns * (finished + 16)


def test_a_game_against_a_scripted_player_loads_nothing_heavy():
    code = (
        "import sys, fantomes, gymnasium; fantomes.geister_v0.env().reset();"
        "gymnasium.make('fantomes/Pacman-v0', opponent='Perfect').reset();"
        "print({'torch', 'pygame', 'bs4', 'fantomes_training'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@both_games
def test_recorded_playthrough(name):
    """Any change to the rules, the observations or the text shows as a difference here, and needs a new version."""
    game = make_game(name, **({} if name == "geister" else {"teleport": True, "view_radius": 3}))
    lines = (Path(__file__).parents[1] / "samples" / f"playthrough-{name}.txt").read_text().splitlines()
    state = game.parse_position(lines[0])
    for line in lines[1:]:
        state = game.play(state, [int(line.split()[0])])
        assert line.split()[1:] == ["".join(map(str, game.observe(state)[0])), *game.position(state).split()[:9]]
    assert state.ending[0] > 2
