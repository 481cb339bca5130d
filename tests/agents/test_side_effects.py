"""An agent sees only its own seat, and the caller's objects, files and global state stay as they were."""

import random
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

import cnn
from fantomes import FantomesError, make_game
from fantomes.agents import RandomAgent
from fantomes_training import evaluate, exploit, export, load_agent, save_agent, solve, tournament
from fantomes_training.agents.specs import read_spec
from running import train_tiny


class Spy:
    """Notes every observation that it is given."""

    has_beliefs = True

    def __init__(self):
        self.played, self.asked = set(), set()

    def act(self, observations, action_masks, rng, games=None):
        self.played.update(row.tobytes() for row in observations)
        return RandomAgent().act(observations, action_masks, rng)

    def beliefs(self, observations):
        self.asked.update(row.tobytes() for row in observations)
        return np.full((len(observations), 8), 0.5)


def test_a_users_beliefs_are_asked_only_from_its_own_seat():
    spy = Spy()
    (result,) = evaluate(spy, "random", game="geister", rules={"max_plies": 20}, games=4)
    assert spy.asked
    assert spy.asked <= spy.played
    assert result["bluff"]["enemy_colours_by_belief"] == pytest.approx(np.log(2))
    assert "own_colours_by_belief" not in result["bluff"]


def test_a_built_in_network_is_asked_from_both_seats():
    (result,) = evaluate("search:geister@budget=0", "random", games=2)
    assert result["bluff"].keys() >= {"own_colours_by_belief", "enemy_colours_by_belief"}


class Counter:
    """Learns in `act`, and has no `finish`. The class keeps the most games that one object has seen."""

    learns = True
    most = 0

    def __init__(self):
        self.games = set()

    def act(self, observations, action_masks, rng, games=None):
        self.games.update(games.tolist())
        Counter.most = max(Counter.most, len(self.games))
        return action_masks.argmax(axis=1)


SHORT = {"game": "geister", "rules": {"max_plies": 4}, "games": 30}
SMALL_RUN = {"total_steps": 8, "network.width": 8, "ppo.num_envs": 4, "ppo.n_steps": 2, "evaluation.games": 2}
ROUTES = {
    "evaluate": lambda agent: evaluate(agent, "random", match_length=10, **SHORT),
    "opponent": lambda agent: evaluate("random", agent, match_length=10, **SHORT),
    "tournament": lambda agent: tournament([agent, "random"], match_length=10, **SHORT),
    "endgame": lambda agent: evaluate(agent, "random", game="geister", rules={"endgame": "small"}, games=2),
    "solve": lambda agent: solve(agent=agent, position="B...../...rb./....../....../..R.../...... 0", plies=2, games=9),
    "exploit": lambda agent: exploit(agent, overrides=SMALL_RUN, **SHORT),
}


@pytest.mark.parametrize("route", ROUTES)
def test_measuring_an_agent_that_learns_leaves_the_callers_object_as_it_was(route, monkeypatch):
    monkeypatch.setattr(Counter, "most", 0)
    agent = Counter()
    ROUTES[route](agent)
    assert not agent.games
    assert Counter.most == 10 or route in ("endgame", "solve", "exploit")


def draws():
    return random.random(), np.random.rand(), torch.rand(()).item()  # noqa: NPY002


def seed_all():
    random.seed(1)
    np.random.seed(1)  # noqa: NPY002
    torch.manual_seed(1)


def test_loading_and_saving_agents_leaves_the_global_generators_as_they_were(tmp_path):
    env = gymnasium.make("fantomes/Geister-v0")
    MaskablePPO("MultiInputPolicy", env, policy_kwargs={"net_arch": [8]}, seed=3).save(tmp_path / "old.zip")
    seed_all()
    expected = draws()
    for call in (
        lambda: gymnasium.make("fantomes/Geister-v0", opponent=tmp_path / "old.zip"),
        lambda: gymnasium.make("fantomes/Geister-v0", opponent="geister"),
        lambda: save_agent(load_agent("pacman"), tmp_path / "saved"),
    ):
        seed_all()
        call()
        assert draws() == expected
    assert_takes_an_empty_batch(load_agent(tmp_path / "old.zip"), make_game("geister"))


def test_export_keeps_a_file_that_it_did_not_write(tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"another tool's")
    with pytest.raises(FantomesError, match="is not an exported agent"):
        export("pacman", tmp_path / "model.onnx")
    assert (tmp_path / "model.onnx").read_bytes() == b"another tool's"


FORKING = """
import gymnasium, torch, fantomes
torch.set_num_threads(2)
envs = gymnasium.make_vec("fantomes/Geister-v0", 2, vectorization_mode="async", opponent="geister", seat=1)
envs.reset_async(seed=0)
try:
    envs.reset_wait(timeout=60)
finally:
    envs.close(terminate=True)
assert torch.get_num_threads() == 2
"""


def test_forked_workers_play_a_trained_opponent_when_torch_has_two_threads():
    subprocess.run([sys.executable, "-c", FORKING], check=True, timeout=240)


def compile_whole(network):
    return torch.compile(network, backend="eager")


def compile_part(network):
    name, part = next(network.named_children())
    setattr(network, name, compile_whole(part))
    return network


def trace(network):
    return torch.jit.trace(network, torch.zeros(2, make_game("geister").layout.size))


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    return train_tiny(tmp_path_factory.mktemp("own") / "run", {"total_steps": 1}, network=cnn.Net)


@pytest.mark.filterwarnings("ignore:.*no effect", "ignore:.*torch.jit.trace")
@pytest.mark.parametrize("wrap", [compile_whole, compile_part, trace, torch.nn.DataParallel])
def test_a_wrapped_network_is_saved_as_the_plain_one(wrap, own_run, tmp_path):
    for name, spec, network in (("shipped", "geister", None), ("own", own_run, cnn.Net)):
        agent = load_agent(spec, network=network)
        agent.network = wrap(agent.network)
        saved = load_agent(save_agent(agent, tmp_path / name), network=network)
        assert len({read_spec(each).fingerprint("geister") for each in (spec, agent, saved)}) == 1


def test_a_compiled_built_in_network_keeps_its_beliefs_and_its_noise():
    agent = load_agent("geister-wary")
    before = evaluate(agent, "random", games=4)
    agent.network = compile_whole(agent.network)
    assert evaluate(agent, "random", games=4) == before


@pytest.mark.parametrize(
    "spec",
    [
        *("geister", "geister-wary", "adaptive:geister", "search:adaptive:geister", "pacman-teleport", "search:pacman"),
        *("team:ghosts,heuristic", "runner", "bluffer", "perfect", "search:heuristic", "team:random,random"),
    ],
)
def test_an_empty_batch_gives_empty_results(spec):
    agent = load_agent(spec)
    game = agent.game or make_game("geister" if spec in ("runner", "bluffer") else "ludicitude")
    assert_takes_an_empty_batch(agent, game)


def assert_takes_an_empty_batch(agent, game):
    observations, masks = np.zeros((0, game.layout.size), np.int8), np.zeros((0, game.num_actions), np.int8)
    assert agent.act(observations, masks, np.random.default_rng(0), games=np.zeros(0, np.int64)).shape == (0,)
    if agent.has_values:
        assert [each.shape for each in agent.predict(observations, masks)] == [masks.shape, (0,)]
    if agent.has_probabilities:
        assert agent.probabilities(observations, masks).shape == masks.shape
    if agent.has_beliefs:
        assert agent.beliefs(observations).shape == (0, 8)
