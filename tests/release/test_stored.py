"""What a release stored opens in every later one, and a run resumes. A release wrote each sample, once."""

import importlib
import json
import runpy
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from fantomes import FantomesError
from fantomes.replay import read_replays
from fantomes_training import evaluate, exploit, load_agent, read_metrics, shipped, sweep, train
from fantomes_training.agents.specs import pinned, read_spec
from fantomes_training.config import load_config
from fantomes_training.migrations import _past
from fantomes_training.reports.table import summarise
from running import UPDATE, in_process, logged_steps, train_tiny, weights

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "samples"
MOVES = json.loads((SAMPLES / "shipped-moves-v1.json").read_text())
CONFIGS_OF_E35F9AF = [
    *("demo", "exploit-geister", "exploit-ludicitude", "geister", "ludicitude"),
    *(f"geister-{name}" for name in ["best", "styles", "league", "long", "novice", "practice", "rival", "rivals"]),
    *(f"geister-{name}" for name in ["runner", "sparring"]),
    *(f"ludicitude-{name}" for name in ["cross", "fog", "hard", "pool", "solver", "teleport", "trap"]),
    *(f"ludicitude-{name}-best" for name in ["cross", "hard", "teleport"]),
]


@pytest.fixture
def sample(tmp_path, monkeypatch):
    return lambda name: monkeypatch.chdir(shutil.copytree(SAMPLES / name, tmp_path / name))


@pytest.fixture
def ship(tmp_path, monkeypatch):
    """Gives shipped names new weights, in a copy of the package's data."""
    for folder in ("checkpoints", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / "package" / folder)
    monkeypatch.setattr(shipped, "ROOT", tmp_path / "package")

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["ship.py", *map(str, arguments)])
        runpy.run_path(str(ROOT / "tools" / "ship.py"), run_name="__main__")

    return run


def moves(agent):
    """The actions of two seeded games in which `agent` plays every seat, in fp32."""
    agent.bf16, game, rng, played = False, agent.game, np.random.default_rng(0), []
    states = game.deal(2, rng)
    for _ in range(30):
        ids = np.arange(2) * len(game.agents) + states.player
        actions = agent.act(game.observe(states), game.action_mask(states), rng, games=ids)
        states = game.play(states, actions)
        played += actions.tolist()
    return played


def assert_weights(run, file, network=None):
    found = dict(load_agent(run, network=network).network.state_dict())
    torch.testing.assert_close(found, load_file(file), atol=1e-4, rtol=0)


def shaped(transition):
    return transition.rewards * 0.5


@pytest.mark.parametrize("name", MOVES)
def test_the_weights_of_the_first_release_are_found_by_their_hash_and_choose_the_same_moves(name):
    assert moves(load_agent(pinned(name, _past()["weights"]["4cbd1f9"][name]))) == MOVES[name]


def test_every_released_name_still_ships_and_its_weights_do_too():
    for name, released in _past()["weights"]["e35f9af"].items():
        assert name in shipped.checkpoints(retired=True)
        assert list(read_spec(pinned(name, released)).weights.values()) == [released]


@pytest.mark.parametrize("name", CONFIGS_OF_E35F9AF)
def test_a_config_that_extends_a_released_name_opens(name):
    assert load_config({"extends": name, "seed": 7}).game in name.replace("demo", "geister")


def test_a_config_of_format_1_that_extends_geister_keeps_its_single_stage():
    config = load_config({"format_version": 1, "extends": "geister"})
    assert (config.stages, config.total_steps, config.ppo.n_steps) == ((), 200_000_000, 64)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("origin-v1", {"overrides": {"total_steps": 384}, "reward": shaped}),
        ("network-v3", {"overrides": {"total_steps": 384}, "network": "cnn:Net"}),
        ("endgame-v4", {"overrides": {"total_steps": 384}}),
        ("adaptive-v4", {"overrides": {"total_steps": 384}}),
        ("recurrent-v1", {"overrides": {"total_steps": 384}}),
        ("shipped-opponent-v1", {"overrides": {"total_steps": 384}}),
        ("stages-v1", {}),
    ],
)
def test_a_released_run_resumes_to_the_weights_that_its_release_reached(sample, name, arguments):
    sample(name)
    assert summarise("run")
    run = train("run", resume=True, progress=False, **arguments)
    assert_weights(run, "resumed.safetensors", arguments.get("network"))
    assert summarise("run")[-1]["steps"] == [384 if arguments else 128]


@pytest.mark.filterwarnings("error")
def test_a_released_run_with_a_loss_resumes_with_the_state_of_that_loss(sample, monkeypatch):
    sample("loss-v4")
    monkeypatch.syspath_prepend(Path.cwd())
    loss = partial(importlib.import_module("pull").Pull, coef=2.0)
    assert summarise("run")
    run = train("run", overrides={"total_steps": 768}, loss=loss, resume=True, progress=False)
    assert_weights(run, "resumed.safetensors")
    assert [row["train/own/updates"] for row in read_metrics(run)] == [0, 1, 2, 3, 4, 5]


def test_a_released_run_of_two_ranks_resumes_on_two(sample):
    sample("ranks-v4")
    assert summarise("run")
    run = train("run", overrides={"total_steps": 1024}, ranks=2, resume=True, progress=False)
    assert_weights(run, "resumed.safetensors")


@pytest.mark.filterwarnings("error")
def test_a_released_sweep_with_a_loss_resumes_its_stopped_run(sample):
    sample("sweep-loss-v1")
    assert len(summarise("sweep")) == 2
    with pytest.raises(FantomesError, match="loss"):
        sweep("sweep", resume=True, progress=False)
    rows = sweep("sweep", loss="pull:Pull", jobs=1, resume=True, progress=False)
    assert [row["state"] for row in rows] == ["finished", "finished"]
    assert_weights("sweep/ppo.gamma=0.99+seed=0", "resumed.safetensors")


@pytest.mark.filterwarnings("error")
def test_a_released_run_resumes_with_its_loss_options_and_its_buffer_of_refutations(sample):
    sample("run-v5")
    assert summarise("run")
    run = train("run", overrides={"total_steps": 640}, loss="pull:Pull", resume=True, progress=False)
    assert_weights(run, "resumed.safetensors")


@pytest.mark.filterwarnings("error")
def test_a_released_sweep_over_loss_options_trains_its_missing_run(sample):
    sample("sweep-v2")
    sweep("sweep", loss="pull:Pull", jobs=1, resume=True, progress=False)
    assert_weights("sweep/loss_options.coef=2.0+seed=0", "resumed.safetensors")
    assert len(summarise("sweep")) == 2


def test_a_checkpoint_from_a_released_save_agent_chooses_the_same_moves():
    expected = json.loads((SAMPLES / "saved-agent-v4" / "expected.json").read_text())
    assert moves(load_agent(SAMPLES / "saved-agent-v4" / "agent")) == expected["moves"]


def test_a_replay_that_the_released_page_saved_plays_to_its_end():
    (replay,) = read_replays(SAMPLES / "page-replay-v1.json")
    assert list(replay.players) == ["person", "geister"]
    assert replay.states()[-1].winner.tolist() == [1]


def test_a_released_run_with_a_league_plays_and_goes_on_as_it_would_have(sample):
    """The optimisers' state is keyed by the order of the parameters, so the weights would show a change in it."""
    sample("league-v1")
    assert moves(load_agent("run")) == json.loads(Path("expected.json").read_text())["moves"]
    before = Path("run/metrics.csv").read_text().splitlines()
    run = train("run", overrides={"total_steps": 1024}, resume=True, progress=False)
    assert_weights(run, "weights-at-1024.safetensors")
    after = (run / "metrics.csv").read_text().splitlines()
    assert len(after) == 9
    assert [new[: len(old)] for old, new in zip(before, after, strict=False)] == before
    assert not any(run.glob("metrics-*.csv"))


def test_a_released_best_response_resumes_against_its_agent_alone(sample):
    sample("exploit-v1")
    small = {"network": {"width": 8, "blocks": 1}, "ppo": {"num_envs": 16, "n_steps": 8}, "evaluation.games": 2}
    arguments = {"out": "run", "resume": True, "games": 2, "overrides": small | {"total_steps": 256}}
    with pytest.raises(FantomesError, match="started with the opponent pacman, not heuristic"):
        exploit("heuristic", game="ludicitude", role="pacman", **arguments)
    assert [point["steps"] for point in exploit("pacman", **arguments)["curve"]] == [128, 256]


def test_the_zip_of_a_released_callback_plays():
    assert_weights(SAMPLES / "callback-zip" / "model.zip", SAMPLES / "callback-zip" / "weights.safetensors")


def test_a_run_of_the_first_release_starts_from_the_weights_that_its_name_had(sample):
    sample("shipped-opponent-v1")
    shutil.rmtree("run/checkpoints"), shutil.rmtree("run/latest"), shutil.rmtree("run/best")
    config = Path("run/config.yaml")
    keys = {"init_from: null": "init_from: geister", "width: 8": "width: 320", "blocks: 1": "blocks: 2"}
    keys |= {"move_kinds: false": "move_kinds: true", "learning_rate: 0.001": "learning_rate: 1e-12"}
    for old, new in (keys | {"muon_learning_rate: 0.01": "muon_learning_rate: 0"}).items():
        config.write_text(config.read_text().replace(old, new))
    classic = shipped.checkpoints(retired=True)["geister-classic"] / "weights.safetensors"
    assert_weights(train("run", "copy", progress=False), classic)
    assert_weights(train("run", resume=True, progress=False), classic)


def test_what_was_stored_against_a_name_keeps_its_weights_when_the_name_gets_others(ship, sample):
    sample("origin-v1")
    lone = shutil.copytree(SAMPLES / "lone-ghosts" / "ghosts-teleport", "lone")
    keys = {"game": "ludicitude", "rules.teleport": True, "role": "pacman", "evaluation.opponent": "ghosts-teleport"}
    keys |= {"total_steps": UPDATE, "stages": [{"opponent": "random"}, {"opponent": "team:ghosts-teleport,random"}]}
    keys |= {"opponent": "random"}
    unbroken, before = train_tiny("unbroken", keys), evaluate(lone, "random", games=4)[0]["weights"]
    train_tiny("stopped", keys)
    shutil.rmtree("stopped/stage-2")

    ship("run", "pacman-teleport", "ghosts-teleport")
    assert read_spec("ghosts-teleport").weights["ghosts-teleport"] not in before.values()
    assert evaluate(lone, "random", games=4)[0]["weights"] == before
    assert weights(train("stopped", resume=True, progress=False) / "stage-2") == weights(unbroken / "stage-2")
    run = train("run", overrides={"total_steps": 384}, reward=shaped, resume=True, progress=False)
    assert_weights(run, "resumed.safetensors")
    assert logged_steps(run) == [128, 256, 384]


def test_retired_weights_load_by_name_but_are_not_offered():
    assert load_agent("ghosts-teleport-classic").role == "ghosts"
    with pytest.raises(FantomesError, match="choose from") as refusal:
        load_agent("zzz")
    assert "classic" not in str(refusal.value) + in_process("config")
