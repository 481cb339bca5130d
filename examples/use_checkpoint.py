"""A Geister checkpoint in your own code: as an environment's opponent, and as a plain torch module."""

import argparse

import gymnasium
import torch

from fantomes_training import load_agent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spec", nargs="?", default="geister", help="a shipped name, a run or a checkpoint folder")
    args = parser.parse_args()

    agent = load_agent(args.spec, game="geister")
    env = gymnasium.make("fantomes/Geister-v0", opponent=agent, on_illegal="raise")
    network: torch.nn.Module = agent.network

    seen, _ = env.reset(seed=0)
    terminated = False
    while not terminated:
        with torch.no_grad():
            logits, values = network(torch.tensor(seen["observation"])[None].float())
        action = int(logits[0].masked_fill(torch.tensor(seen["action_mask"] == 0), -torch.inf).argmax())
        print(f"value {values.item():+.2f}, plays {env.unwrapped.game.describe(action)}")
        seen, reward, terminated, _, _ = env.step(action)
    print(f"result: {reward:+.0f}")


if __name__ == "__main__":
    main()
