"""An agent keeps its game, rules and role by whatever route it arrives, and a result says what it measured."""

import json

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.callbacks import CheckpointCallback, LogEveryNTimesteps
from stable_baselines3.common.vec_env import VecNormalize

import fantomes
from fantomes import FantomesError
from fantomes_training import evaluate, exploit, load_agent, tournament
from fantomes_training.agents.specs import read_spec
from running import UPDATE, train_tiny

SETTING = {"agent", "game", "rules", "seed", "version"}


def figures(agent, **arguments):
    (result,) = evaluate(agent, "random", games=20, **arguments)
    return {key: value for key, value in result.items() if key != "agent"} | {"weights": [*result["weights"].values()]}


def test_an_agent_from_a_module_or_as_an_object_plays_under_its_own_rules(tmp_path, monkeypatch):
    code = "from fantomes_training import load_agent\ndef shipped():\n    return load_agent('pacman-fog')"
    (tmp_path / "with_fog.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    assert figures("with_fog:shipped", game="ludicitude") == figures(load_agent("pacman-fog")) == figures("pacman-fog")
    assert figures("pacman-fog")["rules"]["view_radius"] == 2
    with pytest.warns(UserWarning, match="view_radius"):
        figures("with_fog:shipped", rules={"view_radius": 3})
    with pytest.raises(FantomesError, match="plays ludicitude, not geister"):
        figures("with_fog:shipped", game="geister")


def test_every_result_says_what_it_measured_and_is_json():
    numbers = {"game": "geister", "rules": {"max_plies": np.int64(9)}, "games": np.int64(3), "seed": np.int64(5)}
    small = {"total_steps": 8, "network.width": 8, "ppo.num_envs": 4, "ppo.n_steps": 2, "evaluation.games": 2}
    results = [
        *evaluate("random", **numbers),
        *tournament(["random", "runner"], **numbers),
        exploit("random", overrides=small, progress=False, **numbers),
    ]
    for result in json.loads(json.dumps(results)):
        assert result.keys() >= SETTING
        assert (result["game"], result["rules"]["max_plies"], result["seed"]) == ("geister", 9, 5)


def stock_model(env):
    return MaskablePPO("MultiInputPolicy", env, n_steps=8, batch_size=32, n_epochs=1, seed=0).learn(32)


def test_a_zip_keeps_its_role_and_rules_when_it_is_saved_again(tmp_path):
    stock_model(fantomes.sb3.make_vec_env("fantomes/Ghosts-v0", n_envs=4, board="cross")).save(tmp_path / "a.zip")
    MaskablePPO.load(tmp_path / "a.zip").save(tmp_path / "b.zip")
    result = figures(tmp_path / "b.zip")
    assert (list(result["score_as"]), result["rules"]["board"]) == (["ghosts"], "cross")


def test_a_zip_trained_under_vec_normalize_plays_through_its_normaliser_or_is_refused(tmp_path):
    env = VecNormalize(fantomes.sb3.make_vec_env("fantomes/Geister-v0", n_envs=4), norm_obs_keys=["observation"])
    model = stock_model(env)
    model.policy.action_net.weight.data *= 1e6  # it all but always plays its favourite
    model.save(tmp_path / "model.zip")
    with pytest.raises(FantomesError, match=r"VecNormalize.*model\.pkl"):
        load_agent(tmp_path / "model.zip")
    env.save(tmp_path / "model.pkl")
    games = fantomes.make_batch("geister", num_envs=30, seed=0)
    step, rng = games.reset(), np.random.default_rng(0)
    for _ in range(6):
        step = games.step(games.game.scripted("random").act(step.observation, step.action_mask, rng))
    seen = env.normalize_obs({"observation": step.observation, "action_mask": step.action_mask})
    expected, _ = model.predict(seen, action_masks=step.action_mask, deterministic=True)
    assert load_agent(tmp_path / "model.zip").act(step.observation, step.action_mask, rng).tolist() == expected.tolist()


def test_sb3s_callbacks_run_and_what_they_save_plays_as_the_run_does(tmp_path):
    judged_in = fantomes.sb3.make_vec_env("fantomes/Pacman-v0", n_envs=2, board="cross")
    callbacks = [
        CheckpointCallback(8, tmp_path / "saved"),
        MaskableEvalCallback(judged_in, eval_freq=8, n_eval_episodes=2, best_model_save_path=tmp_path, verbose=0),
        LogEveryNTimesteps(UPDATE),
    ]
    keys = {"game": "ludicitude", "rules.board": "cross", "role": "pacman", "opponent": "random"}
    train_tiny(tmp_path / "run", keys | {"checkpoint_every": UPDATE}, callbacks=callbacks)
    # A callback saves during a rollout, so with the weights of the update before.
    saved, same = f"saved/rl_model_{3 * UPDATE}_steps.zip", f"run/checkpoints/step-{2 * UPDATE:012}"
    assert figures(tmp_path / saved) == figures(tmp_path / same)
    assert figures(tmp_path / "best_model.zip")["rules"]["board"] == "cross"


def test_init_from_refuses_what_the_weights_cannot_survive(geister_run, tmp_path):
    for key, value in (("symmetry", False), ("width", 32), ("critic_sees_all", True)):
        with pytest.raises(FantomesError, match=f"init_from: .*network.{key}"):
            train_tiny(tmp_path / key, {"init_from": str(geister_run), f"network.{key}": value})
    with pytest.warns(UserWarning, match="network.value_bound=1.0"):
        train_tiny(tmp_path / "bound", {"init_from": str(geister_run), "network.value_bound": 2, "total_steps": 1})


@pytest.mark.parametrize("name", ["ppo_lr0.001", "plain"])
def test_a_model_is_found_by_the_name_that_it_was_saved_under(tmp_path, name):
    stock_model(fantomes.sb3.make_vec_env("fantomes/Geister-v0", n_envs=4)).save(tmp_path / name)
    assert figures(str(tmp_path / name))["games"] == 20
    with pytest.raises(FantomesError, match="would run code"):
        train_tiny(tmp_path / "run", {"opponent": str(tmp_path / name)})


def test_weights_have_one_hash_by_any_route():
    hashes = [set(read_spec(spec).weights.values()) for spec in ("pacman", "search:pacman", load_agent("ghosts"))]
    assert hashes[0] == hashes[1] == hashes[2] != set(read_spec("pacman-trap").weights.values())
    assert len(hashes[0]) == 1


@pytest.mark.parametrize("network", [torch.nn.Linear(1, 1), 3, {"width": 8}], ids=lambda value: type(value).__name__)
def test_what_cannot_make_a_network_is_named(network, tmp_path):
    for call in (load_agent, exploit, lambda _, network: train_tiny(tmp_path, network=network)):
        with pytest.raises(FantomesError, match="network is a class or a function"):
            call("pacman", network=network)


@pytest.mark.parametrize("arguments", [{"role": "Pacman"}, {"rules": {"board": "cross"}}], ids=min)
def test_a_role_or_a_rule_that_only_one_game_has_names_the_game(arguments):
    assert figures("heuristic", **arguments)["game"] == figures("search:random", **arguments)["game"] == "ludicitude"
