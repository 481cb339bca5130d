"""Stable-Baselines3's callbacks work as its own `learn` makes them work."""

import subprocess
import sys

import numpy as np
import pytest
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.callbacks import BaseCallback, StopTrainingOnMaxEpisodes

import fantomes
from fantomes import FantomesError
from fantomes_training import load_agent
from running import TINY, UPDATE, logged_steps, metrics, train_tiny, weights


class Set(BaseCallback):
    def __init__(self, **settings):
        super().__init__()
        self.settings = settings

    def _on_training_start(self):
        vars(self.model).update(self.settings)

    def _on_step(self):
        return True


@pytest.mark.parametrize(
    ("settings", "keys"),
    [
        ({}, {}),
        ({"ent_coef": 0.5}, {"ppo.ent_coef": 0.5, "ppo.final_ent_coef": 0.5}),
        ({"gamma": 0.5, "vf_coef": 3, "n_epochs": 2}, {"ppo": {"gamma": 0.5, "vf_coef": 3, "n_epochs": 2}}),
        ({"clip_range": lambda remaining: 0.001}, {"ppo.clip_range": 0.001}),
    ],
)
def test_a_setting_that_a_callback_changes_trains_as_the_config_key_does(tmp_path, settings, keys):
    changed = train_tiny(tmp_path / "callback", callbacks=Set(**settings))
    assert weights(changed) == weights(train_tiny(tmp_path / "key", keys, callbacks=None))


@pytest.mark.parametrize("settings", [{"learning_rate": 0.25}, {"lr_schedule": lambda remaining: 0.25}])
def test_a_callbacks_learning_rate_replaces_the_schedule(tmp_path, settings):
    assert {row["train/learning_rate"] for row in metrics(train_tiny(tmp_path, callbacks=Set(**settings)))} == {"0.25"}


def test_a_setting_that_cannot_change_is_refused(tmp_path):
    with pytest.raises(FantomesError, match=r"model\.target_kl"):
        train_tiny(tmp_path, callbacks=Set(target_kl=0.01))


def test_a_function_is_a_callback_and_sees_what_learn_would_show_it(tmp_path):
    episodes, models = [], []

    def watch(variables, _):
        assert variables["new_obs"]["observation"].shape[0] == len(variables["values"]) == len(variables["infos"]) == 32
        assert ["episode" in info for info in variables["infos"]] == variables["dones"].tolist()
        episodes.extend(info["episode"] for info in variables["infos"] if "episode" in info)
        models.append(variables["self"])
        return variables["self"].num_timesteps < 2 * UPDATE

    keys = {"game": "ludicitude", "role": "ghosts", "opponent": "heuristic"}
    run = train_tiny(tmp_path, keys, callbacks=watch)
    rows = [row for row in metrics(run) if row["games/finished"]]
    assert logged_steps(run) == [UPDATE, 2 * UPDATE]
    assert list(models[-1].ep_info_buffer) == episodes[-100:]
    assert len(episodes) == sum(int(row["games/finished"]) for row in rows) > 5
    losses = sum(round(int(row["games/finished"]) * float(row["games/objectives"])) for row in rows)
    assert [episode["r"] for episode in episodes].count(-1) == losses


def test_a_stock_callback_counts_episodes(tmp_path):
    run = train_tiny(tmp_path, {"rules.max_plies": 2}, callbacks=StopTrainingOnMaxEpisodes(3))
    assert logged_steps(run) == [UPDATE, 2 * UPDATE]  # two games in each environment for each update


def test_text_that_a_callback_records_changes_no_number(tmp_path):
    def record(variables, _):
        variables["self"].logger.record("mine/pair", "3,4", exclude="tensorboard")
        variables["self"].logger.record("mine/number", np.float32(123.456))
        return True

    train_tiny(tmp_path, callbacks=record)
    rows = metrics(train_tiny(tmp_path, {"total_steps": 5 * UPDATE}, callbacks=record, resume=True))
    assert {(row["mine/pair"], row["mine/number"]) for row in rows} == {("3,4", "123.456")}
    assert not any(tmp_path.glob("metrics-*.csv"))


@pytest.mark.parametrize("environment", ["Pacman", "Ghosts"])
def test_sb3s_evaluation_carries_a_memory_for_each_seat(tmp_path, environment):
    models, rng, turns = [], np.random.default_rng(0), []
    keys = {"game": "ludicitude", "network.memory": 8, "total_steps": UPDATE, "temperature": 0, "precision": "fp32"}
    agent = load_agent(train_tiny(tmp_path, keys, callbacks=lambda names, _: not models.append(names["self"])))
    agent.bf16, env = False, fantomes.sb3.make_vec_env(f"fantomes/{environment}-v0", seed=0, opponent="random")
    layout, games, shown = agent.game.layout, [0], [env.reset()]
    env.seed(0)

    def compare(names, _):
        seen = shown.pop()
        shown.append(names["observations"])  # by now the next ones
        seat = layout.unpack(seen["observation"])["agent"].argmax(axis=1)
        agent.act(seen["observation"], seen["action_mask"], rng, games=3 * games[0] + seat)
        np.testing.assert_allclose(models[0].policy._states[0, seat], agent.memory.read(3 * games[0] + seat), atol=1e-5)
        games[0] += int(names["done"])
        turns.append(seat)

    evaluate_policy(models[0], env, 3, callback=compare)
    assert len(turns) > 6
    with pytest.raises(FantomesError, match="has memory"):
        models[0].predict(env.reset())


def test_a_run_without_callbacks_does_not_load_sb3(tmp_path):
    program = f"import sys, fantomes_training as f; f.train({TINY!r}, 'run'); print('stable_baselines3' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.split()[-1] == "False"
