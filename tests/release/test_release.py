"""The two promises: programs written against a release keep working, and what it stored still opens.

The samples were written by release 0.1.0, and are never written again.
"""

import json
import shutil
from pathlib import Path

import pytest
import surface
import torch
from safetensors.torch import load_file

from fantomes import make_batch
from fantomes_training import load_agent, train
from fantomes_training.config import load_config

SAMPLES = Path(__file__).parents[1] / "samples"
RELEASED = json.loads((SAMPLES / "surface-0.1.0.json").read_text())
# Where a shipped name got better weights, the name of its released ones.
WEIGHTS_NOW_NAMED = {name: f"{name}-classic" for name in ("geister", "pacman-teleport", "ghosts-teleport")}


def takes_the_same_calls(released, now):
    """Positions, names and defaults are kept, and whatever is new is optional."""
    positional = [parameter for parameter in released if parameter[1].startswith("POSITIONAL")]
    added = [parameter for parameter in now if parameter not in released]
    return (
        now[: len(positional)] == positional
        and all(parameter in now for parameter in released)
        and all(default != "required" or kind.startswith("VAR") for _, kind, default in added)
    )


@pytest.mark.parametrize("kind", ["functions", "methods"])
def test_released_names_take_the_same_calls(kind):
    now = getattr(surface, kind)()
    assert [name for name, released in RELEASED[kind].items() if not takes_the_same_calls(released, now[name])] == []


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_released_commands_keep_their_flags_and_require_no_new_one(command):
    released, now = RELEASED["commands"][command], surface.commands()[command]
    assert {flag: now.get(flag) for flag in released} == released
    assert [flag for flag, (required, _) in now.items() if required and flag not in released] == []


def part_of(now, released):
    if not isinstance(released, dict):
        return now
    return {key: part_of(now[key], value) for key, value in released.items()}


@pytest.mark.parametrize("name", RELEASED["configs"])
def test_released_configs_keep_their_names_keys_and_values(name):
    released = RELEASED["configs"][name]
    assert part_of(load_config(name).model_dump(mode="json"), released) == released
    assert load_config(released) == load_config(name)


@pytest.mark.parametrize("name", RELEASED["moves"])
def test_released_checkpoints_keep_their_names_and_their_weights_choose_the_same_moves(name):
    """`geister-wary` also depends on the random tables of hunches and whims."""
    released = load_agent(WEIGHTS_NOW_NAMED.get(name, name))
    assert load_agent(name).game.settings() == released.game.settings()
    assert surface.moves(released) == RELEASED["moves"][name]


@pytest.mark.parametrize("game", RELEASED["state_fields"])
def test_fields_of_states_keep_their_names_because_runs_store_them(game):
    assert list(vars(make_batch(game).get_state())) == RELEASED["state_fields"][game]


@pytest.mark.parametrize(("game", "opponent"), [("geister", "heuristic"), ("ludicitude", "perfect")])
def test_released_metric_columns_are_still_logged(game, opponent, tmp_path):
    small = {"network.width": 8, "ppo.num_envs": 8, "ppo.n_steps": 200, "evaluation.games": 20}
    config = {"game": game, "total_steps": 1, "threads": 1, "evaluation": {"opponent": opponent}}
    columns = (train(config, tmp_path, overrides=small, progress=False) / "metrics.csv").read_text().splitlines()[0]
    released = json.loads((SAMPLES / "metric-columns-0.1.0.json").read_text())[game]
    assert set(released) - set(columns.split(",")) == set()


def test_released_run_with_a_league_and_hunches_plays_and_goes_on_as_it_would_have(tmp_path, monkeypatch):
    """The optimisers' state is keyed by the order of the parameters, so the weights would show a change in it."""
    monkeypatch.chdir(shutil.copytree(SAMPLES / "league-v1", tmp_path / "league"))
    assert surface.moves(load_agent("run")) == json.loads(Path("expected.json").read_text())["moves"]
    before = Path("run/metrics.csv").read_text().splitlines()
    run = train("run", overrides={"total_steps": 1024}, resume=True, progress=False)
    expected = load_file("weights-at-1024.safetensors")
    torch.testing.assert_close(load_file(run / "latest" / "weights.safetensors"), expected, atol=1e-4, rtol=0)
    after = (run / "metrics.csv").read_text().splitlines()
    assert len(after) == 9
    assert [new[: len(old)] for old, new in zip(before, after, strict=False)] == before


def test_a_config_that_starts_from_a_name_whose_network_has_changed_takes_its_released_weights(tmp_path):
    config = {"game": "ludicitude", "rules.teleport": True, "init_from": "pacman-teleport", "total_steps": 8}
    barely = {"ppo.num_envs": 4, "ppo.n_steps": 2, "ppo.learning_rate": 1e-9, "ppo.muon_learning_rate": 0}
    with pytest.warns(UserWarning, match="taking pacman-teleport-classic"):
        run = train(config, tmp_path, overrides=barely | {"evaluation.games": 0, "temperature": 0}, progress=False)
    assert surface.moves(load_agent(run)) == RELEASED["moves"]["pacman-teleport"]
