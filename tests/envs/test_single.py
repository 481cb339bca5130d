"""One game runs on Python's integers and a batch on numpy's arrays. Both must play the same games."""

import copy
import json
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_equal
from variants import OWN_BOARD, VARIANTS, both_games, every_id, make_env, random_actions

import fantomes
from fantomes import FantomesError, make_batch, make_game
from fantomes.single import SingleGame

GEISTER_OPTIONS = st.fixed_dictionaries(
    {"max_plies": st.sampled_from([1, 2, 9, 60, 300]), "observability": st.sampled_from(["partial", "full"])},
    optional={"endgame": st.sampled_from(["small", "large", "B...../....../....Rb/....../...r../...... 1"])},
)
LUDICITUDE_OPTIONS = st.fixed_dictionaries(
    {
        "board": st.sampled_from(["pinwheel", "cross", OWN_BOARD]),
        "teleport": st.booleans(),
        "capture": st.sampled_from(["contact", "trap"]),
        "view_radius": st.sampled_from([None, 2, 3]),
        "hidden_objectives": st.booleans(),
        "max_rounds": st.sampled_from([1, 4, 30]),
    },
    optional={"target": st.just(3)},
)
GAMES = st.tuples(st.just("geister"), GEISTER_OPTIONS) | st.tuples(st.just("ludicitude"), LUDICITUDE_OPTIONS)


def assert_same_arrays(first, second):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(GAMES, st.integers(0, 10**6))
def test_one_game_equals_its_row_of_a_batch(name_and_options, seed):
    """The rows are played by the heuristic, at random, and at random with an illegal move now and then."""
    name, options = name_and_options
    game = make_game(name, **options)
    single = SingleGame(game)
    heuristic = game.scripted("heuristic")
    rng = np.random.default_rng(seed)
    batch = game.deal(3, rng)
    states = [batch.select(row).as_single() for row in range(3)]
    for _ in range(100):
        masks = game.action_mask(batch)
        assert_same_arrays(masks, [single.action_mask(state, single.legal(state)) for state in states])
        assert game.rewards(batch).tolist() == [single.rewards(state) for state in states]
        for seat in (None, *range(len(game.agents))):
            reveal = bool(rng.integers(2))
            observations = game.observe(batch, None if seat is None else np.full(3, seat), reveal=reveal)
            assert_same_arrays(observations, [single.observe(state, seat, reveal) for state in states])
        if batch.ending.all():
            break
        actions = random_actions(masks, rng)
        actions[0] = heuristic.act(game.observe(batch), masks, rng)[0]
        if rng.random() < 0.05:
            actions[2] = rng.integers(game.num_actions)
        batch = game.play(batch, actions)
        for row, action in enumerate(actions.tolist()):
            states[row] = single.play(states[row], action, single.legal(states[row]))
            assert_same_arrays(vars(batch.select(row)).values(), vars(single.as_batch(states[row])).values())


@settings(max_examples=20, deadline=None, derandomize=True)
@given(GAMES, st.integers(0, 10**6))
def test_one_game_is_dealt_as_a_batch_of_one_is(name_and_options, seed):
    name, options = name_and_options
    game = make_game(name, **options)
    single = SingleGame(game)
    first = np.random.default_rng(seed)
    second = np.random.default_rng(seed)
    for _ in range(20):
        assert_same_arrays(vars(game.deal(1, first)).values(), vars(single.as_batch(single.start(second))).values())


@every_id
@pytest.mark.parametrize("opponent", ["random", "heuristic"])
def test_the_single_environment_plays_as_a_vector_of_one(env_id, opponent):
    options = {"max_plies": 30} if "Geister" in env_id else {"teleport": True, "view_radius": 2}
    env = gymnasium.make(env_id, opponent=opponent, **options)
    envs = gymnasium.make_vec(env_id, 1, opponent=opponent, autoreset_mode="Disabled", **options)
    rng = np.random.default_rng(0)
    for game in range(6):
        seed = None if game else 0
        observation = env.reset(seed=seed)[0]
        observations = envs.reset(seed=seed)[0]
        terminated = False
        while not terminated:
            assert_equal(observation, {key: rows[0] for key, rows in observations.items()})
            action = random_actions(observation["action_mask"], rng)
            observation, reward, terminated, _, info = env.step(action)
            observations, rewards, terminations, _, infos = envs.step(action[None])
            assert (reward, terminated, info["ending"]) == (rewards[0], terminations[0], infos["ending"][0])


@both_games
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_stepping_a_copy_leaves_the_original_as_it_was(name, duplicate):
    env = make_env(name)
    env.reset(seed=0)
    batch = make_batch(name, 2, seed=0)
    step = batch.reset()
    for _ in range(5):
        action = env.last()[0]["action_mask"].argmax()
        before = (env.state(), env.information_state(env.agents[0]))
        twin = duplicate(env)
        twin.step(action)
        assert_equal((env.state(), env.information_state(env.agents[0])), before)
        env.step(action)
        assert_equal(env.state(), twin.state())

        actions = step.action_mask.argmax(axis=1)
        states = batch.get_state()
        twin_step = duplicate(batch).step(actions)
        assert_equal(vars(batch.get_state()), vars(states))
        step = batch.step(actions)
        assert_equal(step.observation, twin_step.observation)


def seeded_moves(variant, player, count):
    """The moves of a scripted player against itself, in the first of `count` games."""
    name, options = VARIANTS[variant]
    batch = make_batch(name, count, seed=0, **options)
    agent = batch.game.scripted(player)
    rng = np.random.default_rng(0)
    step = batch.reset()
    moves = []
    for _ in range(120):
        actions = agent.act(step.observation, step.action_mask, rng)
        moves.append(int(actions[0]))
        step = batch.step(actions)
    return moves


SCRIPTED_MOVES = json.loads((Path(__file__).parents[1] / "samples" / "scripted-moves-v1.json").read_text())


@pytest.mark.parametrize("case", SCRIPTED_MOVES)
def test_scripted_players_make_the_moves_that_were_recorded_with_an_earlier_release(case):
    variant, player, count = case.split()
    assert seeded_moves(variant, player, int(count)) == SCRIPTED_MOVES[case]


# The first mover leaves at once if the ghost on the corner is blue, which it is in half of the deals.
AT_THE_EXIT = {"endgame": "B...../....../....Rb/....../...r../...... 0", "max_plies": 1, "seat": 1}


class Leaver:
    """It leaves if it can, and notes the results that it is told."""

    def __init__(self):
        self.results = []

    def act(self, observations, action_masks, rng, games=None):
        return np.where(action_masks[:, 138], 138, action_masks.argmax(axis=1))

    def finish(self, observations, rewards, games):
        self.results += rewards.tolist()


def single_results(opponent, options):
    env = gymnasium.make("fantomes/Geister-v0", opponent=opponent, **options)
    results = []
    for seed in range(200):
        observation, info = env.reset(seed=seed)
        assert info["ending"] == 0
        terminated = False
        while not terminated:
            observation, reward, terminated, _, info = env.step(observation["action_mask"].argmax())
        assert info["ending"] != 0 and not info["illegal_move"]
        results.append(reward)
    with pytest.raises(FantomesError, match="call reset"):
        env.step(0)
    return results


def vector_results(envs, observations):
    """The result of each game's first episode."""
    results = {}
    for _ in range(3):
        observations, rewards, terminated, *_ = envs.step(observations["action_mask"].argmax(axis=1))
        assert not rewards[~terminated].any()
        for row in np.flatnonzero(terminated):
            results.setdefault(row, rewards[row])
    return list(results.values())


@pytest.mark.parametrize("max_plies", [1, 2])
@pytest.mark.parametrize("route", ["single", "NextStep", "SameStep", "sb3"])
def test_a_game_that_the_opponent_ends_at_once_counts(route, max_plies):
    opponent = Leaver()
    options = AT_THE_EXIT | {"max_plies": max_plies}
    if route == "single":
        results = single_results(opponent, options)
        assert opponent.results == [-result for result in results]
    elif route == "sb3":
        envs = fantomes.sb3.make_vec_env("fantomes/Geister-v0", 200, seed=0, opponent=opponent, **options)
        results = vector_results(envs, envs.reset())
    else:
        envs = gymnasium.make_vec("fantomes/Geister-v0", 200, opponent=opponent, autoreset_mode=route, **options)
        results = vector_results(envs, envs.reset(seed=0)[0])
    assert len(results) == 200
    assert results.count(-1) == pytest.approx(100, abs=25)
    assert opponent.results.count(1) >= results.count(-1)
