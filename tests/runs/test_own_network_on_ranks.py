"""A user's network trains on several ranks as it does alone."""

import os
import shutil

import pytest
import torch
from safetensors.torch import load_file
from stable_baselines3.common.callbacks import BaseCallback
from torch import nn

from running import UPDATE, train_tiny, weights

SETTINGS = {"game": "ludicitude", "precision": "fp32", "total_steps": 8 * UPDATE, "checkpoint_every": 4 * UPDATE}


class Awkward(nn.Module):
    """It has running statistics, noise, a head for each rank, and a head that nobody uses. All heads have one size."""

    def __init__(self, size, actions):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(size, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.1))
        self.heads = nn.ModuleList(nn.Linear(16, actions + 1) for _ in range(3))
        for head in self.heads:
            nn.init.zeros_(head.bias)

    def forward(self, observations):
        outputs = self.heads[int(os.environ.get("RANK", 0))](self.body(observations))
        return outputs[:, 1:], outputs[:, 0]


class Snapshot(BaseCallback):
    """Saves each rank's last network. It also asks for another learning rate on each rank."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def _on_training_start(self):
        self.model.learning_rate = 0.01 if "RANK" in os.environ else 0.001

    def _on_step(self):
        return True

    def _on_training_end(self):
        torch.save(self.model.policy.network.state_dict(), self.folder / f"{os.environ.get('RANK', 0)}.pt")


@pytest.mark.filterwarnings("ignore:.*no effect")
def test_ranks_keep_one_network_and_resume_exactly(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "random.py").write_text("raise SystemExit('a file in the working folder was run')")
    arguments = {"network": Awkward, "callbacks": Snapshot(tmp_path), "ranks": 2}
    whole = train_tiny(tmp_path / "whole", SETTINGS, **arguments)
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    saved = load_file(whole / "latest" / "weights.safetensors")
    assert [bool(saved[f"heads.{head}.bias"].any()) for head in range(3)] == [True, True, False]

    stopped = shutil.copytree(whole, tmp_path / "stopped")
    for folder in (stopped / "latest", stopped / "best", max((stopped / "checkpoints").glob("step-*"))):
        shutil.rmtree(folder, ignore_errors=True)
    assert [path.name.lstrip("step-0") for path in stopped.glob("checkpoints/step-*")] == [str(4 * UPDATE)]
    assert weights(train_tiny(stopped, SETTINGS, resume=True, **arguments)) == weights(whole)
