import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from fantomes import FantomesError, make_game
from fantomes_training import evaluate, load_agent, shipped, train
from fantomes_training.config import load_config, stage_configs
from running import logged_steps

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def folder(geister_run, tmp_path):
    return shutil.copytree(geister_run / "latest", tmp_path / "copy")


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("weights.safetensors", lambda data: data[:1000], "weights.safetensors is cut short"),
        ("weights.safetensors", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "weights.safetensors is corrupted"),
        ("checkpoint.json", lambda data: data[:200], "checkpoint.json is cut short"),
        ("checkpoint.json", lambda data: b"", "checkpoint.json is cut short"),
        ("checkpoint.json", lambda data: data.replace(b":", b";"), "checkpoint.json is corrupted"),
    ],
)
def test_damaged_checkpoint_says_how(folder, name, damage, cause):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(FantomesError, match=cause):
        load_agent(folder)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 99, "novelty": 1}, "format 99 is newer"),
        ({"weights_in": "../elsewhere"}, "weights_in"),
        ({"game": "chess"}, "another game, 'chess'"),
        ({"rules_version": 1}, "rules version 1"),
        ({"layout": {"board": [6, 6]}}, "another observation layout"),
        ({"network": {"width": 8192, "blocks": 64}}, "another network"),
        ({"role": "referee"}, "role"),
        ({"network": None}, "a network of its own"),
    ],
)
def test_foreign_checkpoint_is_refused_by_name(folder, changes, cause):
    (folder / "checkpoint.json").write_text(json.dumps(json.loads((folder / "checkpoint.json").read_text()) | changes))
    with pytest.raises(FantomesError, match=cause):
        load_agent(folder)


def test_checkpoint_for_another_game_is_refused(folder):
    with pytest.raises(FantomesError, match="another game: geister, not ludicitude"):
        load_agent(folder, game="ludicitude")
    with pytest.raises(FantomesError, match="plays geister, not ludicitude"):
        gymnasium.make("fantomes/Pacman-v0", opponent=load_agent(folder))


def test_other_options_are_allowed_with_a_warning(ludicitude_run):
    with pytest.warns(UserWarning, match="trained with board=pinwheel"):
        assert evaluate(ludicitude_run, "random", rules={"board": "cross"}, games=4)[0]["games"] == 4


@pytest.mark.parametrize("game", ["geister", "ludicitude"])
def test_frozen_run_of_format_1_plays_as_it_did_and_resumes(tmp_path, game):
    run = shutil.copytree(SAMPLES / f"run-{game}-v1", tmp_path / "run")
    agent, expected = load_agent(run), json.loads((SAMPLES / f"run-{game}-v1.json").read_text())
    agent.bf16, state = False, agent.game.parse_position(expected["position"])
    policy, value = agent.predict(agent.game.observe(state), agent.game.action_mask(state))
    assert [*policy[policy > 0], *value] == pytest.approx(expected["policy_and_value"], abs=1e-4)
    assert logged_steps(train(run, overrides={"total_steps": 48}, resume=True, progress=False)) == [16, 32, 48]


def test_frozen_board_and_config_of_format_1_open():
    assert make_game("ludicitude", board=SAMPLES / "board-v1.yaml").board.links == ((3, 12), (9, 16), (14, 20))
    assert load_config(SAMPLES / "run-ludicitude-v1" / "config.yaml").pool.agents == ("random",)


def stored_manifest(name):
    return json.loads((shipped.checkpoints()[name] / "checkpoint.json").read_text())


def test_every_offered_checkpoint_came_from_a_shipped_config():
    recipes = [load_config(config, {"threads": 1}) for config in shipped.configs()]

    def has_a_recipe(name):
        made_by = load_config(stored_manifest(name)["config"], {"threads": 1})
        run = str(made_by.init_from).rpartition("/")[0]  # a stage starts from the one before, in a folder of any name
        last_stages = [
            stage_configs(recipe)[-1].model_copy(update={"init_from": f"{run}/stage-{len(recipe.stages) - 1}"})
            for recipe in recipes
            if recipe.stages
        ]
        return made_by in [*recipes, *last_stages]

    assert [name for name in shipped.checkpoints() if not has_a_recipe(name)] == []


@pytest.mark.parametrize("name", shipped.configs())
def test_a_shipped_config_meets_only_offered_agents(name):
    """With the test above, every offered checkpoint has a chain of shipped configs that starts from random weights."""
    config = load_config(name)
    specs = {spec for stage in stage_configs(config) or [config] for _, spec in stage.named_agents()}
    retired = shipped.checkpoints(retired=True).keys() - shipped.checkpoints().keys()
    assert not specs & retired


@pytest.mark.parametrize("name", shipped.checkpoints())
def test_shipped_checkpoint_is_small_and_plays_well(name):
    manifest = stored_manifest(name)
    assert manifest["files"]["weights.safetensors"]["bytes"] < (5e6 if name.startswith("geister") else 3e6)
    agent = load_agent(name)
    ours, scripted = (
        evaluate(player, "heuristic", game=agent.game.name, role=agent.role, rules=agent.game.settings(), games=300)[0]
        for player in (agent, "heuristic")
    )
    assert ours["score"] >= scripted["score"]
    assert "illegal_move" not in ours["endings"]["losses"]


def test_default_ludicitude_checkpoints_keep_the_value():
    assert (
        np.min([evaluate(name, "perfect", games=1000, seed=9)[0]["value_kept"] for name in ("pacman", "ghosts")])
        >= 0.97
    )


def test_geister_checkpoint_stops_a_rush():
    assert evaluate("geister", "runner", games=300)[0]["score"] > 0.75


def test_geister_checkpoint_seldom_loses_to_random_play():
    assert evaluate("geister", "random", games=2000)[0]["score"] > 0.98
