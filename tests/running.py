"""Small real runs, in this process or another."""

import csv
import json
import os
import subprocess
import sys
import time

import yaml
from stable_baselines3.common.callbacks import BaseCallback
from typer.testing import CliRunner

from fantomes_training import train
from fantomes_training.cli import app

COMMAND = [sys.executable, "-m", "fantomes_training"]
UPDATE = 256  # steps
TINY = {
    "game": "geister",
    "total_steps": 4 * UPDATE,
    "checkpoint_every": 2 * UPDATE,
    "threads": 1,
    "network": {"width": 16, "blocks": 1},
    "ppo": {"num_envs": 32, "n_steps": 8, "batch_size": 128},
    "evaluation": {"games": 0},
}


class StopAt(BaseCallback):
    def __init__(self, steps):
        super().__init__()
        self.steps = steps

    def _on_step(self):
        return self.num_timesteps < self.steps


def train_tiny(out, overrides=None, **arguments):
    return train(TINY, out, overrides=overrides, progress=False, **arguments)


def write_config(path, **changes):
    path.write_text(yaml.safe_dump(TINY | changes))
    return path


def fantomes(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def in_process(*words):
    """A command's output, parsed if it is JSON. A user's mistake raises."""
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in words else result.stdout.strip()


def weights(run):
    return (run / "latest" / "weights.safetensors").read_bytes()


def metrics(run):
    return list(csv.DictReader((run / "metrics.csv").read_text().splitlines()))


def logged_steps(run):
    return [int(row["steps"]) for row in metrics(run)]


def saved_steps(run):
    folder = run / "checkpoints"
    return sorted(int(name[5:]) for name in (os.listdir(folder) if folder.exists() else []) if name.startswith("step-"))  # noqa: PTH208


def wait_for(condition, alive=lambda: True, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert alive() and time.monotonic() < deadline, "it never happened"
        time.sleep(0.001)
