"""A user's network goes wherever ours does, once a command line or a caller has named it."""

import json
import shutil
import sys
from functools import partial

import pytest
from typer.main import get_command

import cnn
from fantomes.errors import FantomesError
from fantomes_training import load_agent
from fantomes_training.cli import app
from running import UPDATE, in_process, train_tiny, weights, write_config

pytestmark = pytest.mark.filterwarnings("ignore:.*no effect")
NET = ("--network", "cnn:Net")
SHORT = {"total_steps": UPDATE}


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return write_config(tmp_path_factory.mktemp("own") / "tiny.yaml", ppo={"num_envs": 32, "n_steps": 8})


@pytest.fixture(scope="module")
def run(config):
    in_process("train", config, "--out", config.parent / "cnn", *NET)
    return config.parent / "cnn"


def renamed(run, folder, name):
    manifest = shutil.copytree(run / "latest", folder) / "checkpoint.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"network_name": name}))
    return folder


def test_every_command_that_loads_or_trains_takes_the_flag():
    commands = get_command(app).commands
    without = {name for name, each in commands.items() if not any("--network" in p.opts for p in each.params)}
    assert without == {"agents", "config", "report", "replay"}


def test_a_cnn_is_resumed_evaluated_exploited_and_rated_from_the_command_line(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    longer = ("train", copy, "--resume", "--set", f"total_steps={5 * UPDATE}")
    with pytest.raises(FantomesError, match="resume it with `network='cnn:Net'`"):
        in_process(*longer)
    in_process(*longer, *NET)
    assert weights(copy) != weights(run)

    assert in_process("evaluate", run, "--against", "random", "--games", 4, *NET, "--json")[0]["games"] == 4
    small = ("--set", "total_steps=64", "--set", "ppo.num_envs=8", "--set", "evaluation.games=0")
    assert in_process("exploit", run, *small, "--games", 4, *NET, "--json")["games"] == 4
    other = train_tiny(tmp_path / "wide", SHORT, network=cnn.wide)
    players = (run / "latest", other, "geister", "--network", "cnn:wide", *NET)
    rows = in_process("tournament", *players, "--games", 4, "--json")
    assert (len(rows), rows[0]["agent"]) == (3, "geister")


@pytest.mark.parametrize("first", ["builtin", "cnn:wide"])
def test_its_checkpoints_serve_in_the_pool_of_another_network(run, first, tmp_path):
    pool = {"opponent": "pool", "pool": {"agents": [str(run)], "rivals": [str(run)], "practice": 1, "whims": 1.0}}
    with pytest.raises(FantomesError, match=r"pool.agents: .* add `network='cnn:Net'`"):
        train_tiny(tmp_path / "run", SHORT | pool, network=first)
    trained = train_tiny(tmp_path / "run", SHORT | pool, network=[first, cnn.Net])
    assert isinstance(load_agent(trained, network=first).network, cnn.Net) == (first != "builtin")


def test_init_from_needs_the_same_network(run, tmp_path):
    start = SHORT | {"init_from": str(run), "opponent": str(run), "ppo.learning_rate": 1e-9}
    with pytest.raises(FantomesError, match="train that, with `network='cnn:Net'`"):
        train_tiny(tmp_path / "ours", start, network=["builtin", cnn.Net])
    trained = train_tiny(tmp_path / "own", start, network="cnn:Net")
    before, after = (load_agent(each, network="cnn:Net").network.policy.weight for each in (run, trained))
    assert (before - after).abs().max() < 1e-6


def test_a_checkpoint_gives_the_flag_to_add_and_imports_nothing(run, tmp_path):
    with pytest.raises(FantomesError, match="add `network='this:Other'`"):
        in_process("evaluate", renamed(run, tmp_path / "a", "this:Other"), *NET)
    assert "this" not in sys.modules
    with pytest.raises(FantomesError, match="add `network='cnn:Net'`"):
        load_agent(run)
    with pytest.raises(FantomesError, match="network_name"):
        load_agent(renamed(run, tmp_path / "b", "cnn:Net; echo"))


def test_a_network_that_moved_or_had_no_name_is_found_by_its_fit(run, tmp_path):
    with pytest.warns(UserWarning, match="trained with old:Net; taking cnn:Net"):
        in_process("evaluate", renamed(run, tmp_path / "moved", "old:Net"), "--games", 1, *NET)
    nameless = train_tiny(tmp_path / "nameless", SHORT, network=partial(cnn.Net, channels=4))
    in_process("evaluate", nameless, "--games", 1, "--network", "cnn:wide", *NET)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cnn", "as module:attribute"),
        ("cnn.py:Net", "such as cnn:Net for cnn.py"),
        ("cnn:Missing", "cannot load the network"),
        ("cnn:nn", "cannot make the network"),
        ("builtins:max", "not a network"),
        ("torch.nn:Linear", "returns .logits, values"),
        ("torch.nn:Embedding", "fails on geister observations"),
    ],
)
def test_what_is_no_network_is_refused(config, name, message, tmp_path):
    with pytest.raises(FantomesError, match=message):
        in_process("train", config, "--out", tmp_path / "run", "--network", name)
