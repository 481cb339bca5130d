"""Each example, run briefly. They train with `on_illegal="raise"`, so one that ignored a mask would fail.

An example whose library is missing is skipped, unless FANTOMES_REQUIRE_LIBRARIES is set, as `.ci/examples` does.
"""

import csv
import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

from fantomes import geister_v0, ludicitude_v0
from fantomes.geister.endgames import Endgame
from fantomes_training import evaluate, load_agent, read_metrics
from running import in_process

ROOT = Path(__file__).parent.parent
both_games = pytest.mark.parametrize("game", ["geister", "ludicitude"])


@pytest.fixture(autouse=True)
def examples_on_one_thread(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs an example in this process, and returns what it printed."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        importlib.import_module(name).main()
        return capsys.readouterr().out

    return run


def python(*arguments):
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def figure(output, name):
    return float(re.search(rf"^{name}: (\S+)$", output, re.MULTILINE)[1])


def gain(output):
    return figure(output, "after") - figure(output, "before")


def need(library):
    load = importlib.import_module if os.environ.get("FANTOMES_REQUIRE_LIBRARIES") else pytest.importorskip
    return load(library)


def test_maskable_ppo_learns_and_saves_the_model_that_it_scored(run, tmp_path):
    output = run("maskable_ppo", "--steps", 40_000, "--out", tmp_path / "model.zip")
    assert gain(output) > 0.1
    assert evaluate(tmp_path / "model.zip", "random")[0]["score"] == pytest.approx(figure(output, "after"), abs=1e-3)


def test_maskable_ppo_trains_through_subprocesses(tmp_path):
    from sb3_contrib import MaskablePPO

    arguments = ["--env", "fantomes/Ghosts-v0", "--processes", 2, "--steps", 2048, "--out", tmp_path / "model.zip"]
    python("examples/maskable_ppo.py", *arguments)
    model = MaskablePPO.load(tmp_path / "model.zip")
    assert (model.n_envs, model.num_timesteps) == (2, 2048)


def test_minari_records_a_strong_pacman(run, tmp_path, monkeypatch):
    need("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    output = run("minari_dataset", "--games", 20)
    assert figure(output, "games") == 20 and figure(output, "return") > 0.7


def test_benchmarl_plays_legal_moves_and_is_paid_the_ghosts_results(run):
    need("benchmarl")
    untrained = evaluate("random", "random", game="ludicitude", role="ghosts")[0]["score"]
    assert figure(run("benchmarl_mappo", "--steps", 1000), "return") == pytest.approx(2 * untrained - 1, abs=0.3)


def test_vector_ppo_learns(run):
    assert gain(run("vector_ppo", "--env", "fantomes/Pacman-v0", "--steps", 160_000)) > 0.1


def test_vector_ppo_leaves_out_the_steps_that_restart_a_game():
    import vector_ppo

    # A game is a set-up, one move and a restart.
    envs = gymnasium.make_vec("fantomes/Geister-v0", num_envs=4, max_plies=2)
    rollouts = vector_ppo.rollouts(envs, vector_ppo.Policy(geister_v0.layout.high, 214))
    for decisions in (next(rollouts), next(rollouts)):
        parts = geister_v0.layout.unpack(decisions.observations.numpy())
        assert parts["to_move"].all()
        assert not decisions.returns[parts["set_up"][:, 0] == 0].any()  # a draw, with nothing bootstrapped past it


def test_own_self_play_learns(run):
    assert gain(run("own_self_play", "--game", "ludicitude", "--steps", 250_000)) > 0.1


def test_own_network_learns_from_its_reward_and_logs_through_its_callback(run, tmp_path):
    assert figure(run("own_network", "--steps", 200_000, "--out", tmp_path / "run"), "score") > 0.6
    with (tmp_path / "run" / "metrics.csv").open() as metrics:
        assert any(float(row["own/pacman_pay"]) for row in csv.DictReader(metrics))


def test_fictitious_play_nears_an_equilibrium(run):
    assert figure(run("fictitious_play", "--rounds", 1000), "round 1000") < 0.1


def test_mirror_descent_nears_an_equilibrium(run):
    assert figure(run("mirror_descent", "--rounds", 400), "round 400") < 0.01


def test_psro_records_the_exploitability_of_its_populations_equilibrium(run, tmp_path):
    from psro import nash_weights

    output = run("psro", "--rounds", 2, "--steps", 4096, "--out", tmp_path)
    small = Endgame("small")
    population = [small.strategy(load_agent(each, game="geister")) for each in ("random", *tmp_path.glob("oracle-*"))]
    mixture = small.mix(population, nash_weights(small, population))
    assert min(small.value(mixture, member) - small.value(member, mixture) for member in population) > -1e-5
    logged = read_metrics(tmp_path / "curve")[-1]
    assert logged == pytest.approx({"steps": 8192, "eval/exploitability": small.exploitability(mixture)}, abs=1e-4)
    assert figure(output, "round 2") == pytest.approx(logged["eval/exploitability"], abs=1e-4)


def test_q_learning_beats_the_heuristic_without_torch():
    code = "import runpy, sys; runpy.run_path(sys.argv.pop(1), run_name='__main__'); assert 'torch' not in sys.modules"
    assert gain(python("-c", code, "examples/q_learning.py", "--games", 600)) > 0.3


def test_shaped_reward_pays_pacman_for_a_die():
    from own_network import Transition, pay_for_dice

    before, after = np.zeros((2, 2, ludicitude_v0.layout.size), np.int8)
    ludicitude_v0.layout.unpack(after)["placed"][0, 5] = 1
    step = Transition(np.array([2, 2]), before, np.array([5, 6]), after, np.zeros((2, 3)), np.zeros(2, bool))
    assert pay_for_dice(step).tolist() == [[-0.2, -0.2, 0.2], [0, 0, 0]]


def test_memory_beats_no_memory_on_the_command_line():
    arguments = ["--game", "ludicitude", "--role", "pacman", "--against", "random", "--json"]
    output = python("-m", "fantomes_training", "evaluate", "examples.memory_agent:Explorer", *arguments)
    without = evaluate("random", "random", game="ludicitude", role="pacman")
    assert json.loads(output)[0]["score"] > without[0]["score"] + 0.05


def test_memory_follows_the_id_and_not_the_row():
    from memory_agent import Explorer

    agent, rng, ids = Explorer(), np.random.default_rng(0), np.arange(50)
    observations, two_cards = np.zeros((50, ludicitude_v0.layout.size), np.int8), np.tile(np.arange(34) < 2, (50, 1))
    first = agent.act(observations, two_cards, rng, games=ids)
    second = agent.act(observations, two_cards, rng, games=ids[::-1])[::-1]
    assert (first != second).all()


def test_playout_search_beats_random_and_shows_no_enemy_colour(run):
    output = run("playout_search", "--games", 10)
    assert figure(output, "score") >= 0.7
    boards = re.findall(r"^(?:.{6}/){5}.{6}", output, re.MULTILINE)
    assert boards[-1].count("?") == 8


@pytest.mark.parametrize("side", [0, 1])
def test_playout_search_leaves_the_board_when_it_can(side):
    from playout_search import PlayoutSearch

    rows = "B...../...rb./....../....../..R.../......"
    env = geister_v0.env()
    env.reset(options={"position": f"{rows[::-1].swapcase() if side else rows} {side}"})
    seen = env.last()[0]
    assert PlayoutSearch().act(seen["observation"][None], seen["action_mask"][None], np.random.default_rng(0)) == [138]


def test_checkpoint_plays_as_opponent_and_as_torch_module(run):
    """Its moves and values are those that the agent itself gives in the same game."""
    output = run("use_checkpoint", "geister")
    agent = load_agent("geister")
    env = gymnasium.make("fantomes/Geister-v0", opponent=agent)
    seen, over = env.reset(seed=0)[0], False
    actions = {env.unwrapped.game.describe(action): action for action in range(env.action_space.n)}
    for value, move in re.findall(r"^value (\S+), plays (.*)", output, re.MULTILINE):
        (policy,), (expected,) = agent.predict(seen["observation"][None], seen["action_mask"][None])
        assert (float(value), policy[actions[move]]) == pytest.approx((expected, policy.max()), abs=0.05)
        seen, reward, over, _, _ = env.step(actions[move])
    assert over and figure(output, "result") == reward


def test_torchrl_learns(run):
    need("torchrl")
    assert gain(run("torchrl_ppo", "--steps", 2000)) > 0.08


def test_torchrl_mappo_learns_a_team_that_plays_on_the_command_line(run, tmp_path, monkeypatch):
    need("torchrl")
    monkeypatch.chdir(tmp_path)
    output = run("torchrl_mappo", "--steps", 1000)
    assert figure(output, "after") > figure(output, "random ghosts") + 0.1
    (result,) = in_process("evaluate", "torchrl_mappo:trained", "--against", "random", "--json")
    assert result["score"] == pytest.approx(figure(output, "after"), abs=1e-3)


@both_games
def test_torchrl_gives_each_agent_its_turns_and_its_result(game):
    need("torchrl")
    from torchrl_ppo import GAMES, SEEN, Network, make_actor, own_turns, play_game, wrap

    torch.manual_seed(0)
    env, layout = wrap(game), GAMES[game].layout
    played = play_game(env, make_actor(Network(layout.high, env.game.num_actions)))
    turns = own_turns(played)
    last, rewards = turns["next", "terminated"][:, 0], turns["next", "reward"][:, 0]
    assert len(turns) == len(played)
    assert rewards[last].tolist() == list(env.rewards.values())
    assert set(rewards[last].tolist()) == {-1, 1}
    assert not rewards[~last].any()
    assert torch.equal(turns["next", *SEEN][~last], turns[SEEN][1:][~last[:-1]])


def test_tianshou_learns(run):
    need("tianshou")
    assert gain(run("tianshou_ppo", "--steps", 40_000)) > 0.04


@both_games
def test_tianshou_gives_each_agent_its_turns_and_its_result(game, monkeypatch):
    need("tianshou")
    import tianshou_ppo

    monkeypatch.setattr(tianshou_ppo, "GAMES_AT_ONCE", 4)
    torch.manual_seed(0)
    steps = tianshou_ppo.play_games(tianshou_ppo.make_ppo(game)[1])
    turns = tianshou_ppo.own_turns(steps, tianshou_ppo.GAMES[game].env().possible_agents)[:]
    last = turns.terminated
    assert len(turns) == len(steps)
    assert turns.rew[last].tolist() == steps.rew[steps.done].T.ravel().tolist()
    assert {-1, 1} <= set(turns.rew[last])
    assert not turns.rew[~last].any()
    assert (turns.obs_next.agent_id[~last] == turns.obs.agent_id[~last]).all()


def test_rllib_learns_without_starting_ray(run, monkeypatch):
    ray = need("ray")
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("something tried to start Ray"))
    assert gain(run("rllib_ppo", "--steps", 10_000)) > 0.05
    assert not ray.is_initialized()
