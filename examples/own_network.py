"""The built-in trainer with your own network, a shaped reward and a callback, on Ludicitude."""

import argparse

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor, nn

from fantomes.layout import Array
from fantomes.ludicitude_v0 import layout
from fantomes_training import evaluate, load_agent, train
from fantomes_training.ppo.rewards import Transition

DIE_BONUS = np.array([-0.2, -0.2, 0.2])  # for ghost_0, ghost_1 and pacman_0


class GatedNetwork(nn.Module):
    """Float observations in; unmasked logits and values out. The trainer applies the mask."""

    def __init__(self, observation_size: int, num_actions: int) -> None:
        super().__init__()
        self.register_buffer("high", torch.tensor(layout.high))
        self.trunk = nn.Sequential(nn.Linear(observation_size, 256), nn.GLU(), nn.LayerNorm(128))
        self.actor = nn.Linear(128, num_actions)
        self.critic = nn.Linear(128, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.trunk(observations / self.high)
        return self.actor(hidden), self.critic(hidden)[:, 0]


def pay_for_dice(step: Transition) -> Array:
    """(games, agents): the true rewards, plus a bonus for each die that Pacman places."""
    before = layout.unpack(step.observation)["placed"].sum(axis=1)
    after = layout.unpack(step.next_observation)["placed"].sum(axis=1)
    return step.rewards + np.outer(after - before, DIE_BONUS)


class LogPacmanPay(BaseCallback):
    """Adds a column to the run's metrics.csv and to TensorBoard."""

    def _on_step(self) -> bool:
        _, pacman = self.locals["rewards"].T  # one column per side
        self.logger.record_mean("own/pacman_pay", float(pacman.mean()))
        return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=150_000)
    parser.add_argument("--out", default="runs/own_network")
    args = parser.parse_args()

    ppo = {"num_envs": 256, "batch_size": 512, "learning_rate": 3e-3}
    config = {"game": "ludicitude", "total_steps": args.steps, "ppo": ppo}
    folder = train(config, args.out, network=GatedNetwork, reward=pay_for_dice, callbacks=[LogPacmanPay()])

    agent = load_agent(folder, network=GatedNetwork)
    print(f"score: {evaluate(agent, 'random')[0]['score']:.3f}")


if __name__ == "__main__":
    main()
