"""TorchRL's MAPPO on the Parallel environment: two ghosts that each see for themselves, and one central critic.

It saves the team in the working folder, where `fantomes evaluate examples.torchrl_mappo:trained` plays it.
"""

import argparse

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tensordict.nn import InteractionType, TensorDictModule
from torch import Tensor, nn
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives.multiagent import MAPPOLoss

from fantomes import ludicitude_v0, make_game
from fantomes.layout import Array
from fantomes_training import evaluate

GAME = make_game("ludicitude")
PARTS = ludicitude_v0.layout.slices
FILE = "mappo.safetensors"
ROLLOUT = 256
MINIBATCHES = 2
EPOCHS = 4
DISTANCES = 6
AT_DISTANCE = (torch.tensor(GAME.board.distance)[..., None] == torch.arange(DISTANCES)).float()
FEATURES = 3 * DISTANCES


def describe_cards(observations: Tensor) -> Tensor:
    """(..., 24, FEATURES): how far each card is from Pacman, from the other ghost and from the objectives.

    The wrapper steps one game at a time, so samples are costly. These features let all cards share one network.
    """
    part = {name: observations[..., entries].float() for name, entries in PARTS.items()}
    partner = torch.where(part["agent"][..., :1] == 1, part["ghost_1"], part["ghost_0"])
    sources = torch.stack([part["pacman_last_seen"], partner, part["open"]], dim=-1)
    return torch.einsum("...sk,scd->...ckd", sources, AT_DISTANCE).flatten(-2)


class Ghosts(nn.Module):
    """Both ghosts' policy, and an agent for `evaluate`."""

    game = GAME
    role = "ghosts"

    def __init__(self) -> None:
        super().__init__()
        self.score = MLP(FEATURES, 1, num_cells=[32], activation_class=nn.ReLU)

    def forward(self, observations: Tensor) -> Tensor:
        logits = self.score(describe_cards(observations))[..., 0]
        return nn.functional.pad(logits, (0, GAME.num_actions - logits.shape[-1]))  # ghosts pick no key

    @torch.no_grad()
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        logits = np.where(action_masks, self(torch.tensor(observations)).numpy(), -np.inf)
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


class Critic(nn.Module):
    """One value for the team, from `state()`. Its first part is ghost_0's observation with nothing hidden."""

    def __init__(self) -> None:
        super().__init__()
        self.value = MLP(3 * FEATURES, 1, num_cells=[64], activation_class=nn.ReLU)

    def forward(self, states: Tensor) -> Tensor:
        pawns = torch.stack([states[..., PARTS[name]] for name in ("ghost_0", "ghost_1", "pacman")], dim=-2)
        value = self.value((pawns.float() @ describe_cards(states)).flatten(-2))
        return torch.stack([value, value], dim=-2)


def trained() -> Ghosts:
    ghosts = Ghosts()
    ghosts.load_state_dict(load_file(FILE))
    return ghosts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opponent", default="random", help="the scripted Pacman")
    parser.add_argument("--steps", type=int, default=6000)
    args = parser.parse_args()
    torch.manual_seed(0)

    # The wrapper stacks ghost_0 and ghost_1 in a group that it names "ghost".
    team = ludicitude_v0.parallel_env(args.opponent, on_illegal="raise")
    env = PettingZooWrapper(team, use_mask=True, return_state=True, seed=0)
    ghosts = Ghosts()
    actor = ProbabilisticActor(
        TensorDictModule(ghosts, in_keys=[("ghost", "observation", "observation")], out_keys=[("ghost", "logits")]),
        in_keys={"logits": ("ghost", "logits"), "mask": ("ghost", "action_mask")},
        out_keys=[env.action_key],
        distribution_class=MaskedCategorical,
        default_interaction_type=InteractionType.RANDOM,
        return_log_prob=True,
    )
    mappo = MAPPOLoss(actor, TensorDictModule(Critic(), in_keys=["state"], out_keys=[("ghost", "state_value")]))
    mappo.set_keys(
        action=env.action_key,
        sample_log_prob=("ghost", "action_log_prob"),
        **{key: ("ghost", key) for key in ("reward", "done", "terminated")},
        value=("ghost", "state_value"),
    )
    mappo.make_value_estimator(gamma=0.95, lmbda=0.7)
    optimiser = torch.optim.Adam(mappo.parameters(), lr=1e-2)

    print(f"random ghosts: {evaluate('random', args.opponent, game=GAME.name, role='ghosts')[0]['score']:.3f}")
    print(f"before: {evaluate(ghosts, args.opponent)[0]['score']:.3f}")
    for _ in range(0, args.steps, ROLLOUT):
        with torch.no_grad():
            steps = mappo.value_estimator(env.rollout(ROLLOUT, actor, break_when_any_done=False))
        for _ in range(EPOCHS):
            for rows in torch.randperm(ROLLOUT).tensor_split(MINIBATCHES):
                losses = mappo(steps[rows])
                optimiser.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
                optimiser.step()
    save_file(ghosts.state_dict(), FILE)
    print(f"after: {evaluate(ghosts, args.opponent)[0]['score']:.3f}")


if __name__ == "__main__":
    main()
