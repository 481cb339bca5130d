"""What makes training fast or small changes no result."""

import copy
import subprocess
import sys

import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback

import fantomes
from fantomes.agents import RandomAgent
from fantomes.geister.observation import LAYOUT
from fantomes_training.agents.trained import build_network
from fantomes_training.config import NetworkConfig, PPOConfig
from fantomes_training.networks.agent import NetworkAgent
from fantomes_training.networks.frozen import FrozenAgent, frozen
from fantomes_training.networks.network import fast_bf16, run_network
from fantomes_training.ppo.optimiser import Optimiser
from running import TINY, train_tiny

HAS_BF16 = fast_bf16(torch.device("cpu"))


def played(name, moves, count=40, **options):
    batch, rng = fantomes.make_batch(name, count, seed=0, **options), np.random.default_rng(0)
    step = batch.reset()
    for _ in range(moves):
        step = batch.step(RandomAgent().act(step.observation, step.action_mask, rng))
    return batch, step


def shaken(game, seed=0, **shape):
    """A network none of whose parts is still zero."""
    torch.manual_seed(seed)
    network = build_network(game, NetworkConfig(width=32, **shape), None).eval()
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return network


@pytest.mark.skipif(not HAS_BF16, reason="only a processor with bf16 instructions gets a copy")
@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [
        ("geister", {}, {"history": False}),
        ("geister", {}, {"move_kinds": True, "critic_sees_all": True, "memory": 16}),
        ("ludicitude", {}, {"memory": 16}),
        ("ludicitude", {"teleport": True}, {"tactics": True}),
    ],
)
@torch.no_grad()
def test_a_frozen_copy_answers_as_its_network_does(name, options, shape):
    batch, step = played(name, 25, **options)
    network = shaken(batch.game, **shape)
    twin, secrets = frozen(network, True), network.secrets_in(batch.get_state())
    ours, theirs = (run_network(each, step.observation, step.action_mask, True, secrets) for each in (network, twin))
    assert twin.is_frozen and not network.is_frozen
    torch.testing.assert_close(theirs.policy.logits, ours.policy.logits, atol=0.02, rtol=0.01)  # one place of bf16
    torch.testing.assert_close(theirs.values, ours.values, atol=0.02, rtol=0.01)


@pytest.mark.parametrize("memory", [0, 8])
def test_a_past_self_answers_with_the_weights_last_loaded_and_with_its_memory(memory):
    game = fantomes.make_game("geister")
    twin = FrozenAgent(shaken(game, memory=memory), game, False)
    for seed in (1, 2):
        plain = NetworkAgent(shaken(game, seed, memory=memory), game)
        plain.bf16, ids = False, np.arange(2) + 2 * seed
        twin.load(plain.network.state_dict())
        for moves in (0, 0, 5, 0):
            step = played("geister", moves, 2)[1]
            ours, theirs = (agent.predict(step.observation, step.action_mask, ids) for agent in (plain, twin))
            assert all(map(np.array_equal, ours, theirs))


@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_weights_that_a_callback_changes_play_from_the_next_step(tmp_path, precision):
    class Insist(BaseCallback):
        def _on_step(self):
            seen.append(set(self.locals["actions"].tolist()))
            self.model.policy.network.policy.bias[150] = 1000
            return True

    seen = []
    train_tiny(tmp_path, {"total_steps": 1, "precision": precision, "network.symmetry": False}, callbacks=[Insist()])
    assert len(seen[0]) > 1 and seen[1] == {150}


def test_geisters_secrets_are_the_colours_of_the_full_observation():
    for moves in (0, 1, 2, 31):
        batch = played("geister", moves)[0]
        full = LAYOUT.unpack(batch.game.observe(batch.get_state(), reveal=True))
        assert np.array_equal(shaken(batch.game).secrets_in(batch.get_state()), full["enemy_is_blue"])


def test_adam_and_its_stored_state_are_those_of_torchs_class():
    torch.manual_seed(0)
    ours = torch.nn.ModuleList(torch.nn.Linear(3, 3) for _ in range(3))
    theirs, config = copy.deepcopy(ours), PPOConfig(learning_rate=0.1)
    optimiser, stock = Optimiser(ours, config, False), torch.optim.Adam(theirs.parameters(), 0.1, eps=1e-6, fused=True)
    for layer in (2, 0, 2, 2):  # the others get no gradient
        for network in (ours, theirs):
            network[layer](torch.ones(3)).square().sum().backward()
        optimiser.step()
        stock.step()
        stock.zero_grad()
    state = stock.state_dict()["state"]
    expected = {f"0.{place}.{name}": tensor for place in state for name, tensor in state[place].items()}
    torch.testing.assert_close(optimiser.tensors(), expected, atol=0, rtol=0)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=0, rtol=0)


def test_a_run_does_not_load_torchs_compiler(tmp_path):
    program = f"import sys, fantomes_training as f; f.train({TINY!r}, 'run'); print('torch._dynamo' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.split()[-1] == "False"
