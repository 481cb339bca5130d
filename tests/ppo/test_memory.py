"""PPO learns through time."""

import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback

import cnn
from fantomes import FantomesError, make_batch
from fantomes.registry import GAMES
from fantomes_training import evaluate, load_agent
from fantomes_training.config import load_config
from fantomes_training.ppo.learner import minibatches
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.runs.assembly import assemble
from fantomes_training.runs.user_code import UserCode
from running import TINY, UPDATE, train_tiny, weights
from toy_games import Cue

pytestmark = pytest.mark.filterwarnings("ignore:.*no effect")
MEMORY = {"network.memory": 64}


@pytest.mark.parametrize(
    ("settings", "network", "score"),
    [
        ({"network.memory": 16}, None, 1),
        ({"network.memory": 16, "ppo.keep": 0.25, "ppo.batch_size": 136}, None, 1),
        ({}, cnn.Recurrent, 1),
        ({}, None, 0.5),
    ],
)
def test_a_cue_is_repeated_eight_turns_later_only_with_memory(settings, network, score, tmp_path, monkeypatch):
    monkeypatch.setitem(GAMES, "cue", Cue)
    ppo = {"num_envs": 64, "n_steps": 17, "batch_size": 544, "learning_rate": 0.01, "gae_lambda": 0}
    config = {"game": "cue", "total_steps": 40_000, "checkpoint_every": 40_000, "temperature": 0, "ppo": ppo}
    agent = load_agent(
        train_tiny(tmp_path, config | settings | {"precision": "fp32"}, network=network), network=network
    )
    result = evaluate(agent, "random", games=2000)[0]["score_as"]["first"]
    assert result == pytest.approx(score, abs=0.049)


@pytest.mark.parametrize("keep", [1, 0.2])
@pytest.mark.parametrize(("game", "network"), [("geister", None), ("ludicitude", None), ("ludicitude", cnn.Recurrent)])
def test_minibatches_give_each_kept_decision_once_and_as_it_was_in_play(game, network, keep):
    config = load_config(TINY, {"game": game, "precision": "fp32", "opponent": "pool", "ppo.n_steps": 24, **MEMORY})
    code, rng = UserCode.read(network), np.random.default_rng(0)
    torch.manual_seed(0)
    ppo, _ = assemble(config, code, code.read_agents(config, {}), torch.device("cpu"), Ranks.alone())
    ppo.versus.rng = rng
    ppo.versus.reset()
    for _ in range(2):  # the second rollout begins in the middle of games
        ppo.play()
    rollout, dealt = ppo.rollout, []
    rows = rng.permutation(rollout.actions.size)[: round(keep * rollout.actions.size)]
    for places, recurrent in minibatches(rollout, rows, 5, rng):
        batch = rollout.take(rows[places])
        values = ppo.learner.predict(batch.observations, batch.masks, batch.privileged, recurrent).values
        np.testing.assert_allclose(values.detach(), batch.returns - batch.advantages, atol=1e-5)
        dealt.append(places)
    assert sorted(np.concatenate(dealt)) == list(range(len(rows)))
    assert np.ptp(list(map(len, dealt))) <= 1

    ids, blank = rollout.ids.ravel(), ~rollout.memories.any(axis=2).ravel()
    first_turns = np.isin(np.arange(len(ids)), np.unique(ids, return_index=True)[1])
    new_games = ids // len(ppo.versus.game.agents) > (rollout.ids[0] // len(ppo.versus.game.agents)).max()
    assert (blank == first_turns)[new_games].all() and not blank[: config.ppo.num_envs].all()


class StopOnce(BaseCallback):
    def _on_step(self):
        return self.num_timesteps != 2 * UPDATE


@pytest.mark.parametrize("game", ["geister", "ludicitude"])
def test_a_run_resumes_to_identical_weights_though_its_opponents_remember_too(game, tmp_path):
    settings = {"game": game, **MEMORY}
    other = str(train_tiny(tmp_path / "other", settings | {"total_steps": UPDATE}))
    pool = {"agents": [other], "rivals": [other], "practice": 1, "whims": 1.0, "share": 0.8}
    team = {"opponent": f"team:{other},{other}", "role": "pacman"}
    settings |= {"ppo.keep": 0.5} | ({"opponent": "pool", "pool": pool} if game == "geister" else team)
    train_tiny(tmp_path / "stopped", settings, callbacks=[StopOnce()])
    halfway = weights(tmp_path / "stopped")
    resumed = train_tiny(tmp_path / "stopped", settings, resume=True)
    assert halfway != weights(resumed) == weights(train_tiny(tmp_path / "whole", settings))


@pytest.mark.parametrize("game", ["geister", "ludicitude"])
def test_a_memory_that_is_added_keeps_the_play_and_cannot_be_taken_away(game, request, tmp_path):
    plain = request.getfixturevalue(f"{game}_run")
    still = {"game": game, "total_steps": UPDATE, "ppo.learning_rate": 1e-12, "ppo.muon_learning_rate": 0}
    grown = train_tiny(tmp_path / "grown", still | MEMORY | {"init_from": str(plain)})
    seen = torch.tensor(make_batch(game, num_envs=8, seed=0).reset().observation)
    torch.testing.assert_close(load_agent(grown).network(seen, torch.randn(8, 64))[:2], load_agent(plain).network(seen))
    with pytest.raises(FantomesError, match=r"has a memory of 64, so it needs network\.memory: 64"):
        train_tiny(tmp_path / "shrunk", still | {"init_from": str(grown)})
