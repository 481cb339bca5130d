"""Keys combine in one way, whatever the route by which they come."""

import json
import shutil
from pathlib import Path

import pytest

from fantomes import FantomesError
from fantomes_training import exploit, train
from fantomes_training.config import as_stored, load_config, parse_assignments, stage_configs
from running import train_tiny

BASE = {"game": "ludicitude", "total_steps": 9, "rules": {"board": "cross"}, "ppo": {"n_steps": 5}}
BOARD = Path(__file__).parents[1] / "samples" / "board-v1.yaml"


def saved(path, keys):
    path.write_text(json.dumps(keys))
    return path


ROUTES = {
    "overrides": lambda base, keys, folder: load_config(base, keys),
    "--set": lambda base, keys, folder: load_config(
        base, parse_assignments([f"{key}={json.dumps(value)}" for key, value in keys.items()])
    ),
    "extends": lambda base, keys, folder: load_config({"extends": str(saved(folder / "parent.yaml", base)), **keys}),
    "stage": lambda base, keys, folder: stage_configs(load_config(base | {"stages": [keys]}))[0],
    "stored stage": lambda base, keys, folder: stage_configs(load_config(load_config(base | {"stages": [keys]})))[0],
    "over a stored config": lambda base, keys, folder: load_config(as_stored(load_config(base)), keys),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "keys",
    [{"ppo": {"gamma": 0.9}, "rules": {"teleport": True}}, {"ppo.gamma": 0.9, "Rules.Teleport": True}],
    ids=["nested", "dotted"],
)
def test_a_change_leaves_the_rest_of_its_section(route, keys, tmp_path):
    whole = BASE | {"rules": {"board": "cross", "teleport": True}, "ppo": {"n_steps": 5, "gamma": 0.9}}
    assert ROUTES[route](BASE, keys, tmp_path) == load_config(whole)


@pytest.mark.parametrize("route", ["overrides", "--set", "extends", "over a stored config"])
def test_a_later_key_wins_in_every_stage(route, tmp_path):
    staged = BASE | {"ppo.keep": 0.5, "stages": [{"total_steps": 7, "ppo": {"gamma": 0.1, "keep": 0.2}}, {}]}
    stages = stage_configs(ROUTES[route](staged, {"total_steps": 1024, "ppo": {"gamma": 0.9}}, tmp_path))
    assert [(each.total_steps, each.ppo.gamma, each.ppo.keep) for each in stages] == [
        (1024, 0.9, 0.2),
        (1024, 0.9, 0.5),
    ]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("pool", [{"agents": ["random"]}, {"size": 3}])
def test_pool_keys_mean_the_pool_unless_an_opponent_is_named(route, pool, tmp_path):
    assert ROUTES[route](BASE, {"pool": pool}, tmp_path).opponent == "pool"
    assert ROUTES[route](BASE | {"opponent": "self"}, {"pool": pool}, tmp_path).opponent == "self"


def test_a_stage_is_stored_with_its_boards_content_and_its_names_as_written(tmp_path):
    board = shutil.copy(BOARD, tmp_path / "mine.yaml")
    (tmp_path / "config.yaml").write_text(
        "game: ludicitude\nminutes: 1\nstages:\n  - {rules: {board: mine.yaml}, opponent: 001}"
    )
    stored = load_config(tmp_path / "config.yaml").model_dump(mode="json")
    expected = load_config(BASE, {"rules.board": str(board)}).rules
    board.unlink()
    (stage,) = stage_configs(load_config(stored))
    assert (stage.rules, stage.opponent) == (expected, "001")


def test_a_best_response_takes_sections_and_rules_as_train_does():
    small = {"total_steps": 8, "ppo": {"num_envs": 4, "n_steps": 2}, "evaluation": {"games": 0}}
    arguments = {"game": "ludicitude", "role": "ghosts", "rules": {"board": "cross"}, "games": 2, "progress": False}
    rules = exploit("random", overrides=small | {"rules": {"teleport": True}}, **arguments)["rules"]
    assert (rules["board"], rules["teleport"]) == ("cross", True)


def test_a_config_for_a_network_of_ones_own_never_trains_the_built_in_one(tmp_path):
    with pytest.raises(FantomesError, match="add `network='cnn:Net'`"):
        train_tiny(tmp_path, {"network_name": "cnn:Net"})


def test_a_retired_config_trains_into_a_folder_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small = {"total_steps": 8, "ppo": {"num_envs": 4, "n_steps": 2}, "evaluation.games": 0}
    assert train("ludicitude-hard-best", overrides=small, progress=False) == Path("runs/ludicitude-hard-best")
