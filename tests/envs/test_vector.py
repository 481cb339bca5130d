"""Both vector environments, method by method, against `DummyVecEnv` and `SyncVectorEnv` over the single one."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_util import make_vec_env as make_dummy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecNormalize
from variants import random_actions

from fantomes import FantomesError
from fantomes.sb3 import make_vec_env

GEISTER, PACMAN = "fantomes/Geister-v0", "fantomes/Pacman-v0"
POSITIONS = [{"position": f"pawns=0,20,{card} open=8,9,21,22"} for card in (3, 5, 3)]
ILLEGAL_IN_THE_FIRST = np.array([0, 144, 144])


class FirstMove:
    """With this opponent and a fixed seat Geister has no chance in it, so one generator or many play alike."""

    def act(self, observations, action_masks, rng, games=None):
        return action_masks.argmax(axis=1)


NO_CHANCE = {"opponent": FirstMove(), "seat": 1, "max_plies": 12, "render_mode": "ansi"}


def sb3_pair(env_id=GEISTER, **options):
    options = options or NO_CHANCE
    return make_vec_env(env_id, 3, **options), make_dummy(lambda: gymnasium.make(env_id, **options), 3)


def gymnasium_pair(mode=AutoresetMode.NEXT_STEP):
    sync = gymnasium.make_vec(GEISTER, 3, "sync", {"autoreset_mode": mode}, **NO_CHANCE)
    return gymnasium.make_vec(GEISTER, 3, autoreset_mode=mode, **NO_CHANCE), sync


def plain(value):
    if isinstance(value, dict):
        return {key: "a time" if key == "t" else plain(each) for key, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list | tuple | np.ndarray) else value


def alike(pair, ask):
    ours, theirs = map(ask, pair)
    assert plain(ours) == plain(theirs)
    return ours


def some_illegal(observation, rng):
    return np.where(rng.random(3) < 0.1, 0, random_actions(observation["action_mask"], rng))


def test_sb3_steps_as_dummy_vec_env_does():
    pair, rng, finished = sb3_pair(), np.random.default_rng(0), 0
    observation = alike(pair, lambda env: env.reset())
    for _ in range(30):
        actions = some_illegal(observation, rng)
        observation, _, dones, _ = alike(pair, lambda env, actions=actions: env.step(actions))
        alike(pair, lambda env: (env.reset_infos, env.env_method("action_masks"), env.env_method("render")))
        finished += dones.sum()
    assert finished > 10


@pytest.mark.parametrize("options", [POSITIONS, POSITIONS[1]])
def test_sb3_gives_each_game_its_own_options_once(options):
    pair = sb3_pair(PACMAN, opponent="random")
    for env in pair:
        env.set_options(options)
    loaded = [pair[0].layout.unpack(env.reset())["pacman"].argmax(axis=1).tolist() for env in pair]
    assert loaded[0] == loaded[1] == ([3, 5, 3] if options is POSITIONS else [5, 5, 5])
    assert not pair[0].layout.unpack(pair[0].reset())["pacman"].any()


def test_sb3_options_of_another_length():
    env = make_vec_env(PACMAN, 3)
    with pytest.raises(FantomesError, match="each of the 3 games, not 2"):
        env.set_options(POSITIONS[:2])
    env.set_options(POSITIONS[1:] * 2)  # as in `DummyVecEnv`, the spare one is not used
    assert env.layout.unpack(env.reset())["pacman"].argmax(axis=1).tolist() == [5, 3, 5]


@pytest.mark.parametrize(
    "ask",
    [
        lambda env: env.seed(4),
        lambda env: (env.metadata["render_fps"], env.render_mode, env.get_attr("render_mode", [0, 2])),
        lambda env: (env.env_is_wrapped(Monitor), env.env_is_wrapped(gymnasium.wrappers.TimeLimit, 1)),
        lambda env: [env.has_attr(name) for name in ("action_masks", "layout", "nothing")],
        lambda env: (env.env_method("action_masks", indices=-1), env.get_attr("action_masks", 0)[0]()),
        lambda env: (env.set_attr("level", 1), env.set_attr("level", 2, [1]), env.get_attr("level")),
        lambda env: (env.set_attr("level", 2, 0), env.has_attr("level"), env.get_attr("level", 0)),
        lambda env: env.env_method("get_wrapper_attr", "action_space"),
    ],
)
def test_sb3_answers_as_dummy_vec_env_does(ask):
    pair = sb3_pair()
    alike(pair, lambda env: (env.reset(), env.step(ILLEGAL_IN_THE_FIRST)))
    alike(pair, ask)


def test_evaluate_policy_gives_true_returns_under_vec_normalize():
    env = VecNormalize(make_vec_env(PACMAN, 4, seed=0), norm_obs=False)
    returns, _ = evaluate_policy(MaskablePPO("MultiInputPolicy", env, seed=0), env, 8, return_episode_rewards=True)
    assert -1 in returns and set(returns) <= {-1, 0, 1}


def test_sb3_make_vec_env_takes_sb3s_spelling_or_says_why_not():
    assert make_vec_env(f"fantomes:{PACMAN}", env_kwargs={"board": "cross"}).game.options.board == "cross"
    with pytest.raises(FantomesError, match=r"monitor_dir.*VecMonitor"):
        make_vec_env(PACMAN, monitor_dir="logs")
    with pytest.raises(FantomesError, match=r"call reset"):
        make_vec_env(PACMAN).step(np.array([12]))


@pytest.mark.parametrize("mode", AutoresetMode)
def test_gymnasium_steps_as_sync_vector_env_does(mode):
    pair, rng, finished = gymnasium_pair(mode), np.random.default_rng(0), 0
    pair = [RecordEpisodeStatistics(env) for env in pair] if mode is not AutoresetMode.DISABLED else pair
    observation, _ = alike(pair, lambda env: env.reset(seed=0))
    for _ in range(30):
        actions = some_illegal(observation, rng)
        observation, _, done, _, _ = alike(pair, lambda env, actions=actions: env.step(actions))
        if mode is AutoresetMode.DISABLED and done.any():
            with pytest.raises(FantomesError, match="reset_mask"):
                pair[0].step(actions)
            observation, _ = alike(pair, lambda env, done=done: env.reset(options={"reset_mask": done}))
        alike(pair, lambda env: (env.unwrapped.call("action_masks"), env.render(), env.metadata["autoreset_mode"]))
        finished += done.sum()
    assert finished > 10


@pytest.mark.parametrize(
    "ask",
    [
        lambda env: env.reset(options={"reset_mask": np.array([False, True, False])}),
        lambda env: env.reset(
            options={
                "reset_mask": np.array([True, False, True]),
                "position": "B....R/....../..rb../....../....../...... 1",
            }
        ),
        lambda env: env.reset(seed=[None] * 3),
        lambda env: (env.get_attr("action_space"), env.get_attr("render_mode"), env.call("render")),
        lambda env: (
            env.set_attr("level", [1, 2, 3]),
            env.get_attr("level"),
            env.set_attr("level", 4),
            env.call("level"),
        ),
    ],
)
def test_gymnasium_answers_as_sync_vector_env_does(ask):
    pair = gymnasium_pair()
    alike(pair, lambda env: (env.reset(), env.step(ILLEGAL_IN_THE_FIRST)))
    alike(pair, ask)
    alike(pair, lambda env: env.step(np.array([144, 7, 7])))


def test_list_of_seeds_repeats_the_batch():
    env = gymnasium.make_vec(PACMAN, 3)
    assert data_equivalence(env.reset(seed=[5, 6, 7]), env.reset(seed=5))
    with pytest.warns(UserWarning, match="share one random generator"):
        first, again, other = (env.reset(seed=[5, 1, last]) for last in (9, 9, 8))
    assert data_equivalence(first, again) and not data_equivalence(first, other)


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda env: env.reset(seed=[1, 2]), "each of the 3 games"),
        (lambda env: env.reset(seed=-1), "seed should be"),
        (lambda env: env.reset(options={"reset_mask": [0, 2]}), "one bool for each"),
        (lambda env: env.reset(options={"reset_mask": [0, 1, 2]}), "one bool for each"),
        (lambda env: env.reset(options={"reset_mask": [True, False, True]}), "first reset"),
        (lambda env: env.set_attr("level", [1, 2]), "each of the 3 games"),
        (lambda env: gymnasium.make_vec(PACMAN, max_episode_steps=5), "never truncates"),
        (lambda env: gymnasium.make_vec(PACMAN, autoreset_mode="never"), "unknown autoreset_mode"),
    ],
)
def test_gymnasium_names_the_cause(ask, cause):
    with pytest.raises(FantomesError, match=cause):
        ask(gymnasium.make_vec(PACMAN, 3))


def test_method_of_the_whole_batch_is_not_called_once_per_game():
    for call in (gymnasium.make_vec(PACMAN, 3).call, make_vec_env(PACMAN, 3).env_method):
        with pytest.raises(AttributeError, match="one batch"):
            call("reset")
