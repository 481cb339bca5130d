"""The ghost team as a Parallel environment."""

import copy
import pickle

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import parallel_api_test, parallel_seed_test
from pettingzoo.utils import turn_based_aec_to_parallel
from variants import VARIANTS, make_env, random_actions

from fantomes import FantomesError, IllegalMoveError, ludicitude_v0
from fantomes.agents import RandomAgent
from fantomes.ludicitude_v0 import parallel_env

RULES = {name: options for name, (game, options) in VARIANTS.items() if game == "ludicitude"}
all_rules = pytest.mark.parametrize("options", RULES.values(), ids=RULES)
GHOSTS = ["ghost_0", "ghost_1"]


class Noting(RandomAgent):
    def __init__(self):
        self.moves = []

    def act(self, observations, action_masks, rng, games=None):
        self.moves.append(int(super().act(observations, action_masks, rng)[0]))
        return np.array(self.moves[-1:])


def choose(observations, rng):
    return {ghost: random_actions(seen["action_mask"], rng) for ghost, seen in observations.items()}


def facing(ghost_0, ghost_1, pacman, **options):
    """An environment with the pawns on these cards and the ghosts to move, and what its reset returned."""
    game = ludicitude_v0.env(**options).game
    state = game.start(1, np.random.default_rng(0), {"objectives": [2, 3, 4, 9]})
    for action in (ghost_0, ghost_1, 16, pacman):
        state = game.step(state, np.array([action]))
    env = parallel_env(**options)
    return env, env.reset(seed=0, options={"position": game.position(state)})


@all_rules
@pytest.mark.filterwarnings("error")
def test_pettingzoo_accepts_it(options):
    parallel_api_test(parallel_env(**options))
    parallel_seed_test(lambda: parallel_env(**options))


@all_rules
def test_it_is_the_aec_game_with_the_same_moves_and_shows_no_more(options):
    pacman, rng = Noting(), np.random.default_rng(0)
    env, aec = parallel_env(pacman, **options), ludicitude_v0.env(**options)
    for seed in range(6):
        observations, infos = env.reset(seed=seed)
        aec.reset(seed=seed)
        while True:
            assert np.array_equal(env.state(), aec.state())
            assert env.state_space.contains(env.state())
            for ghost, seen in observations.items():
                assert np.array_equal(seen["observation"], aec.full_observation(ghost) * aec.observation_mask(ghost))
                assert data_equivalence(infos[ghost], {"action_mask": seen["action_mask"]})
                assert env.ending() == aec.infos[ghost]["ending"]
            if not env.agents:
                break
            actions = choose(observations, rng)
            for ghost in GHOSTS:
                if not aec.terminations[ghost]:
                    assert np.array_equal(observations[ghost]["action_mask"], aec.observe(ghost)["action_mask"])
                    aec.step(actions[ghost])
            observations, rewards, terminations, truncations, infos = env.step(actions)
            while pacman.moves:
                aec.step(pacman.moves.pop(0))
            for ours, theirs in (
                (rewards, aec.rewards),
                (terminations, aec.terminations),
                (truncations, aec.truncations),
            ):
                assert ours == {ghost: theirs[ghost] for ghost in GHOSTS}


def test_only_the_state_shows_where_an_unseen_pacman_went():
    (one, shown), (other, shown_too) = (facing(0, 1, card, view_radius=2, capture="trap") for card in (15, 17))
    assert data_equivalence(shown, shown_too)
    assert not np.array_equal(one.state(), other.state())


def test_ghosts_may_step_onto_the_same_card():
    env, _ = facing(0, 2, 17)
    parts = env.layout.unpack(env.step({"ghost_0": 1, "ghost_1": 1})[0]["ghost_1"])
    assert parts["ghost_0"][1] == parts["ghost_1"][1] == 1


def test_second_ghost_keeps_its_moves_when_the_first_can_catch_and_its_action_is_then_ignored():
    env, (observations, _) = facing(18, 20, 17)
    assert np.flatnonzero(observations["ghost_1"]["action_mask"]).tolist() == [21, 23]
    assert env.step({"ghost_0": 17, "ghost_1": 5})[1] == dict.fromkeys(GHOSTS, 1.0)


@pytest.mark.parametrize("culprit", GHOSTS)
def test_illegal_move_forfeits_for_the_team_or_raises_and_changes_nothing(culprit):
    actions = {"ghost_0": 1, "ghost_1": 21, culprit: 9}
    env, _ = facing(0, 20, 17)
    assert env.step(actions)[1] == dict.fromkeys(GHOSTS, -1.0)
    assert env.game.endings[env.ending()] == "illegal_move"
    env, _ = facing(0, 20, 17, on_illegal="raise")
    before = env.position()
    with pytest.raises(IllegalMoveError, match=culprit):
        env.step(actions)
    assert env.position() == before


def test_mistakes_are_named_and_leave_the_game_as_it_was():
    for call in (parallel_env().state, lambda: parallel_env().step({})):
        with pytest.raises(FantomesError, match="call reset"):
            call()
    env, _ = facing(0, 20, 17)
    before, halfway = env.position(), env.game.step(env.game.parse_position(env.position()), np.array([1]))
    for actions, cause in (({"ghost_0": 1}, "one action each"), ({"ghost_0": 1, "ghost_1": 34}, "outside")):
        with pytest.raises(FantomesError, match=cause):
            env.step(actions)
    with pytest.raises(FantomesError, match="must have ghost_0 to move"):
        env.reset(options={"position": env.game.position(halfway)})
    assert env.position() == before


def test_copies_go_on_identically():
    env, (observations, _) = facing(0, 20, 17, render_mode="ansi")
    twins, rng = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))], np.random.default_rng(0)
    while env.agents:
        actions = choose(observations, rng)
        observations, *_ = outcome = env.step(actions)
        assert all(data_equivalence(twin.step(actions), outcome) and twin.render() == env.render() for twin in twins)


@pytest.mark.parametrize("name", ["geister", "ludicitude"])
def test_pettingzoos_turn_based_wrapper_gives_a_parallel_view_of_a_whole_game(name):
    env, rng = turn_based_aec_to_parallel(make_env(name, on_illegal="raise")), np.random.default_rng(0)
    observations, _ = env.reset(seed=0)
    while env.agents:
        assert sum(seen["action_mask"].any() for seen in observations.values()) == 1
        observations, rewards, *_ = env.step(choose(observations, rng))
    assert set(rewards.values()) == {-1, 1}
