"""TorchRL's PPO on an AEC environment. One network plays every agent."""

import argparse

import numpy as np
import torch
from tensordict import TensorDict
from tensordict.nn import InteractionType, TensorDictModule
from torch import Tensor, nn
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from fantomes import geister_v0, ludicitude_v0, make_game
from fantomes.layout import Array
from fantomes_training import evaluate

GAMES = {"geister": geister_v0, "ludicitude": ludicitude_v0}
ROLLOUT = 512
MINIBATCHES = 4
EPOCHS = 4
SEEN = ("observation", "observation")


class Network(nn.Module):
    def __init__(self, high: Array, outputs: int) -> None:
        super().__init__()
        self.high = torch.tensor(high)
        self.layers = MLP(len(high), outputs, num_cells=[128], activation_class=nn.ReLU)

    def forward(self, observations: Tensor) -> Tensor:
        return self.layers(observations / self.high)

    @torch.no_grad()
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        logits = np.where(action_masks, self(torch.tensor(observations)).numpy(), -np.inf)
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


class CardNetwork(Network):
    """Ludicitude: scores each card by how far it is from Pacman, from the ghosts and from the objectives.

    The wrapper steps one game at a time, so samples are costly. All cards therefore share one small network.
    """

    def __init__(self, high: Array, outputs: int) -> None:
        nn.Module.__init__(self)
        distances = torch.tensor(make_game("ludicitude").board.distance)
        self.at_distance = (distances[..., None] == torch.arange(6)).float()
        self.outputs = outputs
        self.layers = MLP(3 * 6, 3, num_cells=[32], activation_class=nn.ReLU)  # a score for each agent

    def forward(self, observations: Tensor) -> Tensor:
        part = {name: observations[..., entries].float() for name, entries in ludicitude_v0.layout.slices.items()}
        sources = torch.stack([part["pacman"], part["ghost_0"] + part["ghost_1"], part["open"]], dim=-1)
        scores = self.layers(torch.einsum("...sk,scd->...ckd", sources, self.at_distance).flatten(-2))
        logits = (scores * part["agent"][..., None, :]).sum(dim=-1)
        return nn.functional.pad(logits, (0, self.outputs - logits.shape[-1]))


def wrap(game: str) -> PettingZooWrapper:
    env = GAMES[game].env(on_illegal="raise")
    return PettingZooWrapper(env, use_mask=True, group_map={"agents": env.possible_agents}, seed=0)


def own_turns(game: TensorDict) -> TensorDict:
    """A whole game as one episode per agent, end to end.

    TorchRL records every agent at every step, and `mask` says who moved. An agent's next state is its next turn, and
    its last turn gets the result, whoever ended the game.
    """
    episodes = []
    for seat, result in enumerate(game["next", "agents", "reward"][-1]):
        steps = game["agents"][:, seat]
        turns = steps[steps["mask"]].select(SEEN, "action_mask", "action", "action_log_prob")
        last = (torch.arange(len(turns)) == len(turns) - 1)[:, None]
        turns["next"] = {SEEN: turns[SEEN].roll(-1, 0), "reward": result * last, "done": last, "terminated": last}
        episodes.append(turns)
    return torch.cat(episodes)


def make_actor(network: Network) -> ProbabilisticActor:
    return ProbabilisticActor(
        TensorDictModule(network, in_keys=[SEEN], out_keys=["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        default_interaction_type=InteractionType.RANDOM,
        return_log_prob=True,
    )


@torch.no_grad()
def play_game(env: PettingZooWrapper, actor: ProbabilisticActor) -> TensorDict:
    # TorchRL passes a function the whole step only if its argument is named `td` or `tensordict`.
    return env.rollout(1000, lambda td: td.set("agents", actor(td["agents"])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", choices=GAMES, default="ludicitude")
    parser.add_argument("--steps", type=int, default=6000)
    args = parser.parse_args()
    torch.manual_seed(0)

    env = wrap(args.game)
    high = GAMES[args.game].layout.high
    kind = CardNetwork if args.game == "ludicitude" else Network
    network = kind(high, env.observation_spec["agents", "action_mask"].shape[-1])
    actor = make_actor(network)
    critic = TensorDictModule(Network(high, 1), in_keys=[SEEN], out_keys=["state_value"])
    add_advantages = GAE(gamma=0.99, lmbda=0.9, value_network=critic)
    ppo = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimiser = torch.optim.Adam(ppo.parameters(), lr=5e-3)

    print(f"before: {evaluate(network, 'random', game=args.game)[0]['score']:.3f}")
    steps = 0
    while steps < args.steps:
        games: list[TensorDict] = []
        while sum(map(len, games)) < min(ROLLOUT, args.steps):
            games.append(own_turns(play_game(env, actor)))
        with torch.no_grad():
            turns = add_advantages(torch.cat(games))
        steps += len(turns)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(turns)).tensor_split(MINIBATCHES):
                losses = ppo(turns[rows])
                optimiser.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
                optimiser.step()
    print(f"after: {evaluate(network, 'random', game=args.game)[0]['score']:.3f}")


if __name__ == "__main__":
    main()
