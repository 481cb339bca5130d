"""Faults that users of similar projects report, each ruled out for both games.

Hidden information has `test_hidden_information.py`; the simplex check and old checkpoints are with the trainer's tests.
"""

import copy
import os
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv
from variants import both_games, every_id, make_env, play_randomly, random_actions, start_at

import fantomes


@both_games
def test_loser_is_paid_when_the_game_ends_on_the_other_sides_move(name):
    position, action, expected = {
        "geister": ("B....R/....../..rb../....../....../...... 0", 138, {"player_0": 1, "player_1": -1}),
        "ludicitude": ("pawns=20,20,7 open=8,21,22 placed=9", 8, {"ghost_0": -1, "ghost_1": -1, "pacman_0": 1}),
    }[name]
    env, paid = start_at(name, position), {}
    env.step(action)
    for agent in env.agent_iter():
        paid[agent] = env.last()[1]
        env.step(None)
    assert paid == expected


@pytest.mark.parametrize(
    ("env_id", "position", "action"),
    [
        ("fantomes/Geister-v0", ".....r/....../....../..BR../....../b..... 0", 14),
        ("fantomes/Pacman-v0", "pawns=0,20,3 open=8,9,21,22", 1),
    ],
)
def test_learner_is_paid_when_the_opponents_reply_wins(env_id, position, action):
    env = gymnasium.make(env_id)
    env.reset(seed=0, options={"position": position})
    assert env.step(action)[1:4] == (-1.0, True, False)


@every_id
def test_vector_environments_keep_the_last_observation_and_the_ending(env_id):
    single, vector = gymnasium.make(env_id), gymnasium.make_vec(env_id, 1)
    sb3, rng = fantomes.sb3.make_vec_env(env_id, 1, seed=5), np.random.default_rng(0)
    observation, done, length = single.reset(seed=5)[0], False, 0
    vector.reset(seed=5)
    sb3.reset()
    while not done:
        action, length = random_actions(observation["action_mask"], rng), length + 1
        observation, reward, done, _, info = single.step(action)
        batched, (restarted, rewards, dones, infos) = vector.step(action[None]), sb3.step(action[None])
    for last in (infos[0]["terminal_observation"]["observation"], batched[0]["observation"][0]):
        assert np.array_equal(last, observation["observation"])
    assert infos[0]["ending"] == batched[4]["ending"][0] == info["ending"] > 2
    del infos[0]["episode"]["t"]
    assert (rewards[0], dones[0], infos[0]["episode"]) == (batched[1][0], batched[2][0], {"r": reward, "l": length})
    after = vector.step(np.array([0]))
    assert (after[1][0], after[2][0]) == (0, False)
    part = "set_up" if env_id == "fantomes/Geister-v0" else "phase"  # its first entry marks a game's first decision
    starts = [int(vector.layout.unpack(seen)[part].flat[0]) for seen in (observation, after[0], restarted)]
    assert starts == [0, 1, 1]


@both_games
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copy_taken_mid_game_goes_on_identically_and_apart(name, clone):
    env = make_env(name)
    env.reset(seed=0)
    list(play_randomly(env, np.random.default_rng(0), 4))
    twin, before = clone(env), env.state()
    actions = list(play_randomly(twin, np.random.default_rng(1)))
    assert np.array_equal(env.state(), before)
    assert list(play_randomly(env, np.random.default_rng(1))) == actions
    env.reset()
    twin.reset()
    assert np.array_equal(env.state(), twin.state())


@every_id
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copied_gymnasium_environment_has_the_same_opponent(env_id, clone):
    env, rng = gymnasium.make(env_id, opponent="random"), np.random.default_rng(0)
    observation, done = env.reset(seed=0)[0], False
    twin = clone(env)
    while not done:
        action = random_actions(observation["action_mask"], rng)
        observation, _, done, _, _ = env.step(action)
        assert np.array_equal(twin.step(action)[0]["observation"], observation["observation"])


def fingerprint():
    total = []
    for env_id in ("fantomes/Geister-v0", "fantomes/Pacman-v0"):
        envs = gymnasium.make_vec(env_id, 8)
        observation = envs.reset(seed=7)[0]
        for _ in range(40):
            observation = envs.step(observation["action_mask"].argmax(axis=1))[0]
        total += np.flatnonzero(observation["observation"]).tolist()
    return total


def test_same_seed_gives_the_same_game_in_another_process():
    command = [sys.executable, "-c", "import test_known_faults as t; print(t.fingerprint())"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parent, env=os.environ | {"PYTHONHASHSEED": "5"})
    assert printed.decode().strip() == str(fingerprint())


def test_second_geister_player_sees_the_board_turned_round():
    first = start_at("geister", "r...../..b.../....../....../.R..../B....B 0").observe("player_0")
    second = start_at("geister", "b....b/....r./....../....../...B../.....R 1").observe("player_1")
    assert all(np.array_equal(first[key], second[key]) for key in first)
    parts = fantomes.geister_v0.layout.unpack(second)
    assert [np.flatnonzero(parts[name]).tolist() for name in ("own_blue", "own_red", "enemy")] == [
        [0, 5],
        [7],
        [26, 30],
    ]


def test_each_ludicitude_agent_is_told_which_pawn_it_is():
    env = start_at("ludicitude", "pawns=1,20,3 open=8,9,21,22")
    for agent, card in zip(env.agents, (1, 20, 3), strict=True):
        parts = env.layout.unpack(env.observe(agent))
        assert parts[["ghost_0", "ghost_1", "pacman"][parts["agent"].argmax()]].argmax() == card


@both_games
def test_reset_after_an_illegal_move_is_clean(name):
    env, fresh = make_env(name), make_env(name)
    env.reset(seed=0)
    env.step(20)
    assert env.infos[env.agents[0]]["illegal_move"]
    env.step(None)
    for each in (env, fresh):
        each.reset(seed=1)
    for field in ("agents", "agent_selection", "rewards", "terminations", "infos"):
        assert getattr(env, field) == getattr(fresh, field)
    assert list(play_randomly(env, np.random.default_rng(0))) == list(play_randomly(fresh, np.random.default_rng(0)))


@both_games
def test_drawing_needs_no_display(name, monkeypatch):
    for variable in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(variable, raising=False)
    frames = {}
    for mode in ("ansi", "rgb_array", "human"):
        env = make_env(name, render_mode=mode)
        env.reset(seed=0)
        frames[mode] = env.render()
        env.close()
    assert "_0 to move" in frames["ansi"]
    assert frames["rgb_array"].std() > 0
    assert frames["human"] is None


@every_id
def test_masks_are_never_stale_after_a_restart(env_id):
    vector, sb3 = gymnasium.make_vec(env_id, 64), fantomes.sb3.make_vec_env(env_id, 64, seed=0)
    rng, finished = np.random.default_rng(0), 0
    vector.reset(seed=0)
    sb3.reset()
    for _ in range(60):
        observation, _, done, _, info = vector.step(random_actions(vector.action_masks(), rng))
        assert not info["illegal_move"].any()
        assert np.array_equal(observation["action_mask"], vector.action_masks())
        observation, _, dones, infos = sb3.step(random_actions(get_action_masks(sb3), rng))
        assert not any(info["illegal_move"] for info in infos)
        assert np.array_equal(observation["action_mask"], get_action_masks(sb3))
        finished += min(done.sum(), dones.sum())
    assert finished > 20


@pytest.mark.parametrize("env_id", ["fantomes:fantomes/Geister-v0", "fantomes:fantomes/Ghosts-v0"])
def test_masks_cross_subproc_vec_env(env_id):
    envs, rng = make_vec_env(env_id, 2, seed=0, vec_env_cls=SubprocVecEnv), np.random.default_rng(0)
    try:
        observation = envs.reset()
        assert is_masking_supported(envs)
        for _ in range(50):
            assert np.array_equal(get_action_masks(envs), observation["action_mask"])
            observation = envs.step(random_actions(observation["action_mask"], rng))[0]
    finally:
        envs.close()


@both_games
def test_stored_arrays_never_change_and_changing_them_does_no_harm(name):
    env_id = "fantomes/Geister-v0" if name == "geister" else "fantomes/Ghosts-v0"
    batch, vector = fantomes.make_batch(name, 4, seed=0), gymnasium.make_vec(env_id, 4)
    rng, kept = np.random.default_rng(0), []
    step, observation = batch.reset(), vector.reset(seed=0)[0]
    for _ in range(100):
        actions = [random_actions(masks, rng) for masks in (step.action_mask, observation["action_mask"])]
        arrays = [step.observation, step.action_mask, step.player, step.rewards, *observation.values()]
        for array in arrays:
            array[:] = 0
        kept += arrays
        step, (observation, _, _, _, info) = batch.step(actions[0]), vector.step(actions[1])
        assert not info["illegal_move"].any()
        assert step.final_state is None or (step.final_state.ending != 2).all()
    assert not any(array.any() for array in kept)
