"""What makes training fast or small changes no result."""

import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback

import fantomes
from fantomes.agents import RandomAgent
from fantomes.geister.observation import LAYOUT
from fantomes_training.agents.trained import build_network
from fantomes_training.config import NetworkConfig
from running import train_tiny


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


def test_geisters_privileged_state_is_the_colours_of_the_full_observation():
    for moves in (0, 1, 2, 31):
        batch = played("geister", moves)[0]
        full = LAYOUT.unpack(batch.game.observe(batch.get_state(), reveal=True))
        assert np.array_equal(shaken(batch.game).privileged_in(batch.get_state()), full["enemy_is_blue"])
