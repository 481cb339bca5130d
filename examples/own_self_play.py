"""A self-play algorithm of your own on `make_batch`: actor-critic, with one network in every seat."""

import argparse

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from fantomes import make_batch
from fantomes.layout import Array
from fantomes_training import evaluate

GAMES = 128
HORIZON = 8
GAMMA = 0.99
LAMBDA = 0.9
ENTROPY_BONUS = 0.01


class Policy(nn.Module):
    def __init__(self, high: Array, num_actions: int) -> None:
        super().__init__()
        self.high = torch.tensor(high)
        self.trunk = nn.Sequential(nn.Linear(len(high), 128), nn.ReLU())
        self.actor = nn.Linear(128, num_actions)
        self.critic = nn.Linear(128, 1)

    def forward(self, observations: Array, masks: Array) -> tuple[Categorical, Tensor]:
        """The policy, and the value for the player to move."""
        hidden = self.trunk(torch.tensor(observations) / self.high)
        logits = self.actor(hidden).masked_fill(torch.tensor(masks == 0), -1e9)
        return Categorical(logits=logits, validate_args=False), self.critic(hidden)[:, 0]

    @torch.no_grad()
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        logits = self(observations, action_masks)[0].logits.numpy()
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", choices=["geister", "ludicitude"], default="geister")
    parser.add_argument("--steps", type=int, default=200_000)
    args = parser.parse_args()
    torch.manual_seed(0)

    batch = make_batch(args.game, num_envs=GAMES, seed=0, on_illegal="raise")
    policy = Policy(batch.layout.high, batch.game.num_actions)
    optimiser = torch.optim.Adam(policy.parameters(), lr=3e-3)
    # The games are zero-sum, so returns are kept as the first agent's, and turned to the mover's by its sign.
    signs = torch.tensor(np.where(batch.game.sides == batch.game.sides[0], 1.0, -1.0), dtype=torch.float32)

    print(f"before: {evaluate(policy, 'random', game=args.game)[0]['score']:.3f}")
    step = batch.reset()
    for _ in range(0, args.steps, GAMES * HORIZON):
        moves = []
        for _ in range(HORIZON):
            distribution, values = policy(step.observation, step.action_mask)
            actions = distribution.sample()
            sign = signs[step.player]
            step = batch.step(actions.numpy())
            moves.append((distribution, actions, values, sign, step))

        next_return = signs[step.player] * policy(step.observation, step.action_mask)[1].detach()
        loss = torch.zeros(())
        for distribution, actions, values, sign, after in reversed(moves):
            returns = torch.tensor(after.rewards[:, 0]) + GAMMA * next_return * torch.tensor(~after.terminated)
            advantages = sign * returns - values
            objective = advantages.detach() * distribution.log_prob(actions) + ENTROPY_BONUS * distribution.entropy()
            loss += (advantages**2 / 2 - objective).mean()
            next_return = LAMBDA * returns + (1 - LAMBDA) * sign * values.detach()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    print(f"after: {evaluate(policy, 'random', game=args.game)[0]['score']:.3f}")


if __name__ == "__main__":
    main()
