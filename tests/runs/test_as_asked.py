"""What was asked for is what is trained, and the stored files say what was."""

import json
import shutil

import numpy as np
import pytest
import torch
from torch import nn

from fantomes import FantomesError, make_batch
from fantomes_training import evaluate, load_agent, tournament, train
from fantomes_training.config import load_config
from fantomes_training.networks.inference import NetworkAgent
from fantomes_training.output import TrainingError
from running import UPDATE, StopAt, logged_steps, saved_steps, train_tiny, weights

pytestmark = pytest.mark.filterwarnings("ignore:.*no effect")


class Linear(nn.Module):
    def __init__(self, size, actions):
        super().__init__()
        self.layer = nn.Linear(size, actions + 1)

    def forward(self, observations):
        outputs = self.layer(observations)
        return outputs[:, 1:], outputs[:, 0]


def pay_five(transition):
    return transition.rewards + 5


def test_a_pool_member_plays_only_its_role(tmp_path, monkeypatch):
    seats, act = {"ghosts": set(), "pacman": set(), None: set()}, NetworkAgent.act

    def watched(agent, observations, masks, rng, games=None):
        seats[agent.role].update((games % 3).tolist())
        return act(agent, observations, masks, rng, games)

    monkeypatch.setattr(NetworkAgent, "act", watched)
    train_tiny(tmp_path, {"game": "ludicitude", "pool": {"agents": ["ghosts", "pacman"], "share": 1}})
    assert seats == {"ghosts": {0, 1}, "pacman": {2}, None: {0, 1, 2}}


def test_a_shaped_return_is_learned_beyond_one(tmp_path):
    keys = {"total_steps": 16 * UPDATE, "ppo": {"gamma": 0.01, "learning_rate": 0.02}, "opponent": "random"}
    run = train_tiny(tmp_path / "run", keys, reward=pay_five, callbacks=StopAt(UPDATE))
    agent, step = load_agent(train(run, resume=True, reward=pay_five, progress=False)), make_batch("geister").reset()
    assert agent.predict(step.observation, step.action_mask)[1] == pytest.approx(5, abs=1)
    bounded = train_tiny(tmp_path / "bounded", {"total_steps": 1, "network.value_bound": 1}, reward=pay_five)
    assert [load_config(each).network.value_bound for each in (run, bounded)] == [None, 1]


@pytest.mark.parametrize("threads", [1, 3])
def test_omp_num_threads_is_the_default(tmp_path, monkeypatch, threads):
    used = set()
    monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
    torch.set_num_threads(threads)  # as torch does with the variable when it loads
    try:
        train_tiny(
            tmp_path, {"threads": None, "total_steps": 1}, callbacks=lambda *_: used.add(torch.get_num_threads())
        )
    finally:
        torch.set_num_threads(1)
    assert used == {threads}


def test_the_config_of_a_resumed_run_of_stages_trains_what_the_run_did(tmp_path):
    keys = {"total_steps": 2 * UPDATE, "stages": [{}, {"ppo.gamma": 0.9}]}
    run = train_tiny(tmp_path / "run", keys)
    for steps in (3 * UPDATE, UPDATE):  # the second is spent already
        train(run, overrides={"total_steps": steps}, resume=True, progress=False)
    again = train(run / "config.yaml", tmp_path / "again", progress=False)
    for each in (run, again):
        assert [logged_steps(each / f"stage-{number}")[-1] for number in (1, 2)] == [2 * UPDATE, 3 * UPDATE]
    assert load_config(run / "stage-2").total_steps == 3 * UPDATE


@pytest.mark.parametrize("lost", ["stage-2", "stage-2/checkpoints stage-2/latest stage-2/best"])
@pytest.mark.parametrize("given", [{"reward": pay_five}, {"network": Linear}, {"opponent": "random"}], ids=min)
def test_a_run_of_stages_needs_its_code_again_before_a_stage_has_a_checkpoint(tmp_path, lost, given):
    run = train_tiny(tmp_path, {"total_steps": UPDATE, "stages": [{}, {}]}, **given)
    whole = weights(run / "stage-2")
    for folder in lost.split():
        shutil.rmtree(run / folder)
    with pytest.raises(FantomesError, match="resume it"):
        train(run, resume=True, progress=False)
    assert weights(train(run, resume=True, progress=False, **given) / "stage-2") == whole


def test_a_resume_refuses_another_reward_or_an_object_with_other_weights(tmp_path, geister_run):
    run = train_tiny(tmp_path, reward=pay_five, opponent=load_agent(geister_run))
    with pytest.raises(FantomesError, match="started with the reward pay_five, not <lambda>"):
        train(run, resume=True, reward=lambda transition: transition.rewards, opponent=load_agent(geister_run))
    for other in (load_agent(run), load_agent(geister_run, temperature=0)):
        with pytest.raises(FantomesError, match="other weights or settings"):
            train(run, resume=True, reward=pay_five, opponent=other)


def test_the_best_weights_survive_the_loss_of_their_trainers_state(tmp_path):
    run = train_tiny(tmp_path, {"total_steps": 6 * UPDATE, "keep_checkpoints": 1, "evaluation.games": 2})
    shutil.rmtree(run / "best")
    best = shutil.copytree(run / "latest", run / "best") / "checkpoint.json"
    best.write_text(json.dumps(json.loads(best.read_text()) | {"score": 2.0, "steps": UPDATE}))
    kept = weights(run)
    for file in (*run.glob("checkpoints/*/trainer.safetensors"), run / "best" / "trainer.safetensors"):
        file.unlink()
    train(run, overrides={"total_steps": 10 * UPDATE}, resume=True, progress=False)
    assert (run / "best" / "weights.safetensors").read_bytes() == kept != weights(run)


def test_a_resume_goes_on_from_latest_if_its_numbered_copy_was_deleted(tmp_path):
    kept = weights(run := train_tiny(tmp_path))
    shutil.rmtree(run / "checkpoints" / f"step-{4 * UPDATE:012}")
    train(run, resume=True, progress=False, callbacks=lambda *_: pytest.fail("it trained again"))
    assert weights(run) == kept


def test_a_network_in_channels_last_resumes_exactly(tmp_path):
    class Convolving(Linear):
        def __init__(self, size, actions):
            super().__init__(size, actions)
            self.convolution = nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)

        def forward(self, observations):
            logits, values = super().forward(observations)
            return logits, values + self.convolution(observations[:, :108].view(-1, 3, 6, 6)).mean(dim=(1, 2, 3))

    keys = {"precision": "fp32"}
    train_tiny(tmp_path / "resumed", keys, network=Convolving, callbacks=StopAt(UPDATE))
    runs = (train_tiny(tmp_path / name, keys, network=Convolving, resume=True) for name in ("resumed", "whole"))
    assert len(set(map(weights, runs))) == 1


def test_a_module_is_told_the_version_that_its_weights_have(tmp_path):
    class Versioned(Linear):
        _version = 2

        def _load_from_state_dict(self, state, prefix, metadata, *arguments):
            told.append(metadata.get("version"))
            super()._load_from_state_dict(state, prefix, metadata, *arguments)

    told, keys = [], {"opponent": "pool"}
    train_tiny(tmp_path, keys, network=Versioned, callbacks=StopAt(UPDATE))
    train_tiny(tmp_path, keys, network=Versioned, resume=True)
    Versioned._version = 3
    load_agent(tmp_path, network=Versioned)
    assert set(told) == {2}


def test_a_last_update_that_leaves_a_network_of_nan_outputs_fails_the_run(tmp_path):
    class Fragile(Linear):
        def __init__(self, size, actions):
            super().__init__(size, actions)
            self.root = nn.Parameter(torch.tensor(1e-9))

        def forward(self, observations):
            logits, values = super().forward(observations)
            return logits * self.root.sqrt(), values * 0 + 9 + self.root

    keys = {"total_steps": 1, "ppo.batch_size": UPDATE, "ppo.vf_coef": 1000, "precision": "fp32"}
    with pytest.raises(TrainingError, match="output is not finite"):
        train_tiny(tmp_path, keys, network=Fragile)
    assert saved_steps(tmp_path) == []


def test_a_network_of_nan_outputs_gets_no_score(geister_run):
    agent = load_agent(geister_run)
    agent.network.policy.bias.data[:] = np.nan
    with pytest.raises(FantomesError, match="outputs NaN"):
        evaluate(agent, games=2)


def test_one_role_trains_against_each_agent_of_a_pool_and_meets_the_other_role_in_a_tournament(tmp_path):
    seats, keys = set(), {"game": "ludicitude", "total_steps": 2 * UPDATE}

    def watch(local, _):
        versus = local["env"].versus
        seats.update(versus.states.player.tolist())
        assert set(versus.opponent.choose(3 * versus.numbers)) == {1, 2}  # never the past self
        return True

    pacman = train_tiny(tmp_path / "p", keys | {"role": "pacman", "pool.agents": ["random", "ghosts"]}, callbacks=watch)
    ghosts = train_tiny(tmp_path / "g", keys | {"role": "ghosts", "pool.agents": ["random", "heuristic"]})
    assert seats == {2}
    assert [row["role"] for row in tournament([pacman, ghosts], games=2)] == ["ghosts", "pacman"]
    with pytest.raises(FantomesError, match="pacman plays only pacman, the learner's role; remove it"):
        train_tiny(tmp_path / "bad", keys | {"role": "pacman", "pool.agents": ["random", "pacman"]})
