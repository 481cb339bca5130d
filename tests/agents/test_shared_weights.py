"""A pair of checkpoints stores its weights once."""

import json
import runpy
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from fantomes import FantomesError
from fantomes_training import load_agent, shipped, train
from fantomes_training.agents.checkpoint import Checkpoint

ROOT, WEIGHTS = Path(__file__).parents[2], "weights.safetensors"
SAMPLES = ROOT / "tests" / "samples"


def assert_has_weights(spec, holder):
    stored = {name: tensor.float() for name, tensor in load_file(holder / WEIGHTS).items()}  # some are stored halved
    torch.testing.assert_close(dict(load_agent(spec).network.state_dict()), stored)


def test_each_shipped_network_is_stored_once():
    folders = shipped.checkpoints(retired=True).values()
    stored = [Checkpoint.open(folder).hash for folder in folders if (folder / WEIGHTS).exists()]
    assert sorted(stored) == sorted({Checkpoint.open(folder).hash for folder in folders})


def test_copy_of_a_shipped_checkpoint_works_alone_even_beside_other_weights(tmp_path):
    copy = shutil.copytree(shipped.checkpoints()["ghosts"], tmp_path / "mine")
    shutil.copytree(shipped.checkpoints()["pacman-trap"], tmp_path / "pacman")
    assert_has_weights(copy, shipped.checkpoints()["pacman"])
    assert load_agent(copy).role == "ghosts"


def test_frozen_checkpoint_of_format_2_opens_and_says_what_it_lacks_once_moved(tmp_path):
    holder = SAMPLES / "run-ludicitude-v1" / "latest"
    copy = shutil.copytree(SAMPLES / "checkpoint-v2", tmp_path / "copy")
    with pytest.raises(FantomesError, match=f"copy latest/{WEIGHTS} into it"):
        load_agent(copy)
    shutil.copytree(holder, tmp_path / "latest")
    assert_has_weights(copy, holder)
    shutil.move(tmp_path / "latest" / WEIGHTS, copy)
    assert_has_weights(copy, holder)


def test_run_starts_from_shared_weights_and_keeps_its_own(tmp_path):
    config = {"game": "ludicitude", "init_from": "ghosts", "total_steps": 8, "threads": 1}
    config["network"] = load_agent("ghosts").manifest.network.model_dump()
    barely = {"ppo": {"num_envs": 4, "n_steps": 2, "learning_rate": 1e-9, "muon_learning_rate": 0}}
    run = train(config | barely | {"evaluation": {"games": 0}}, tmp_path / "run", progress=False)
    assert_has_weights(run, shipped.checkpoints()["pacman"])
    manifest = json.loads((run / "latest" / "checkpoint.json").read_text())
    assert manifest["weights_in"] is None


def test_one_call_ships_a_pair_and_none_strands_its_second_half(tmp_path, monkeypatch):
    def ship(*arguments):
        monkeypatch.setattr("sys.argv", ["ship.py", *map(str, arguments)])
        runpy.run_path(str(ROOT / "tools" / "ship.py"), run_name="__main__")

    monkeypatch.setattr(shipped, "ROOT", tmp_path)
    run = SAMPLES / "run-ludicitude-v1"
    ship(run, "pacman-new", "ghosts-new")
    assert [load_agent(name).role for name in ("pacman-new", "ghosts-new")] == ["pacman", "ghosts"]
    assert [path.parent.name for path in tmp_path.rglob("*.safetensors")] == ["pacman-new"]
    assert_has_weights("ghosts-new", run / "latest")
    with pytest.raises(SystemExit):
        ship(run, "pacman-new")
