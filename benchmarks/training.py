"""Training speed on one core: against stock MaskablePPO, the share of matrix products, and two ranks against one.

    python benchmarks/training.py [--to-score | --ranks N] [--tiny]

`--to-score` instead times a run from nothing to a score of 0.75 against `heuristic`.
`--ranks N` only sets N ranks against one.
`--tiny` uses a few games, to check that the benchmark runs. Its figures mean nothing.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import fantomes
from fantomes_training import train
from fantomes_training.config import NetworkConfig, PPOConfig
from fantomes_training.games.geister.network import GeisterNetwork
from fantomes_training.runs.metrics import read_metrics

TINY = {"num_envs": 64, "n_steps": 2, "batch_size": 64}
UPDATES = 6
PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm")
SCORE = 0.75


class SameNetwork(BaseFeaturesExtractor):
    """The built-in network up to its heads, which SB3 supplies."""

    def __init__(self, space: Any) -> None:
        super().__init__(space, NetworkConfig().width)
        self.network = GeisterNetwork(fantomes.make_game("geister"), NetworkConfig())

    def forward(self, observations: dict[str, torch.Tensor]) -> torch.Tensor:
        features, symmetry = self.network.features(observations["observation"].to(torch.int8).numpy())
        return self.network.trunk(features, symmetry, None)


def changed(ppo: PPOConfig) -> dict[str, Any]:
    """The config keys that `--tiny` has set, if any."""
    return {f"ppo.{key}": value for key, value in ppo.model_dump(exclude_unset=True).items()}


def stock_speed(ppo: PPOConfig) -> float:
    """Steps a second of MaskablePPO with our network and batch sizes."""
    torch.set_num_threads(1)
    envs = make_vec_env("fantomes/Geister-v0", 64, seed=0, env_kwargs={"opponent": "random"})
    steps = ppo.num_envs * ppo.n_steps
    policy = {"features_extractor_class": SameNetwork, "net_arch": []}
    settings = {"n_steps": steps // 64, "batch_size": ppo.batch_size, "n_epochs": ppo.n_epochs}
    model = MaskablePPO("MultiInputPolicy", envs, policy_kwargs=policy, **settings)
    started = time.perf_counter()
    model.learn(steps)
    return steps / (time.perf_counter() - started)


def our_speed(ppo: PPOConfig, ranks: int, threads: int, *settings: str) -> float:
    """The median over the updates of a short run of `fantomes train`."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "benchmark.yaml")
        run = Path(folder, "run")
        steps = UPDATES * ranks * ppo.num_envs * ppo.n_steps
        lines = ["game: geister", f"total_steps: {steps}", f"threads: {threads}", *settings]
        config.write_text("\n".join([*lines, *(f"{key}: {value}" for key, value in changed(ppo).items())]))
        command = [sys.executable, "-m", "fantomes_training", "train", config, "--out", run, f"--ranks={ranks}"]
        subprocess.run([*command, "--set", "evaluation.games=0"], check=True, capture_output=True)
        return statistics.median(row["time/steps_per_second"] for row in read_metrics(run))


def share_of_products(ppo: PPOConfig) -> float:
    """Of the time of three updates of `fantomes train geister-plain`."""
    steps = 3 * ppo.num_envs * changed(ppo).get("ppo.n_steps", 64)
    settings = {"total_steps": steps, "evaluation.games": 0} | changed(ppo)
    with tempfile.TemporaryDirectory() as folder:
        with torch.profiler.profile() as profile:
            run = train("geister-plain", folder, overrides=settings, progress=False)
        seconds = read_metrics(run)[-1]["time/seconds"]
    microseconds = sum(event.self_cpu_time_total for event in profile.key_averages() if event.key in PRODUCTS)
    return microseconds / 1e6 / seconds


class StopAtScore(BaseCallback):
    def _on_rollout_start(self) -> None:
        rows = read_metrics(Path(str(self.logger.dir)))
        self.reached = next((row for row in rows if row.get("eval/score", 0) >= SCORE), None)

    def _on_step(self) -> bool:
        return self.reached is None


def time_to_score(tiny: bool) -> str:
    """The schedules are those of 8 million steps. The time includes an evaluation of 500 games every half million."""
    settings = {"total_steps": 8_000_000, "checkpoint_every": 500_000, "network.width": 256, "network.move_kinds": True}
    settings["ppo.n_steps"] = 32
    if tiny:
        settings |= changed(PPOConfig(**TINY)) | {"total_steps": 256, "evaluation.games": 2}
    with tempfile.TemporaryDirectory() as folder:
        stop = StopAtScore()
        run = train("geister-plain", folder, overrides=settings, callbacks=[stop])
        row = stop.reached or read_metrics(run)[-1]
    return f"{row['eval/score']:.3f} against heuristic after {row['steps']:,.0f} steps and {row['time/seconds']:.0f} s"


def main(ppo: PPOConfig) -> None:
    stock = stock_speed(ppo)
    fixed = our_speed(ppo, 1, 1, "opponent: random")
    print(f"stock MaskablePPO against random, one core  {stock:8,.0f} steps/s")
    print(f"fantomes train against random, one core     {fixed:8,.0f} steps/s  {fixed / stock:.2f}× stock")
    one = our_speed(ppo, 1, 1)
    print(f"self-play, one rank of one thread           {one:8,.0f} steps/s")
    for name, speed in (
        ("network.memory=64", our_speed(ppo, 1, 1, "network: {memory: 64}")),
        ("one rank of two threads", our_speed(ppo, 1, 2)),
        ("two ranks of one thread", our_speed(ppo, 2, 1)),
    ):
        print(f"self-play, {name:33}{speed:8,.0f} steps/s  {speed / one:.2f}× one thread")
    print(f"matrix products: {share_of_products(ppo):.0%} of the time of `fantomes train geister-plain`")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--to-score", action="store_true")
    parser.add_argument("--ranks", type=int, metavar="N")
    parser.add_argument("--tiny", action="store_true")
    arguments = parser.parse_args()
    ppo = PPOConfig(**TINY) if arguments.tiny else PPOConfig()
    if arguments.to_score:
        print(time_to_score(arguments.tiny))
    elif arguments.ranks:
        one = our_speed(ppo, 1, 1)
        several = our_speed(ppo, arguments.ranks, 1)
        print(f"one rank {one:,.0f} steps/s, {arguments.ranks} ranks {several:,.0f} steps/s  {several / one:.2f}×")
    else:
        main(ppo)
