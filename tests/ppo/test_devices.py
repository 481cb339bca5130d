"""What can be known of the path that a GPU takes, without one."""

import math

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import cnn
from fantomes_training.config import load_config
from fantomes_training.networks import arrays
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.rivals import Rival
from fantomes_training.runs.assembly import assemble
from fantomes_training.runs.user_code import UserCode
from running import TINY, UPDATE, StopAt, metrics, train_tiny, weights

LEGAL = 77  # actions in a batch on the meta device
GEISTER = {"network.move_kinds": True, "network.critic_sees_all": True, "ppo.magnet_coef": 0.1}
TELEPORT = {"game": "ludicitude", "rules.teleport": True, "network.tactics": True}
POOL = {"opponent": "pool", "pool": {"every": UPDATE, "share": 0.5}, "hunch": 1.0, "evaluation.games": 4}
CASES = {
    "geister": (GEISTER | POOL, None),
    "memory": ({"network.memory": 64, "ppo.keep": 0.5}, None),
    "teleport": (TELEPORT, None),
    "solver": ({"game": "ludicitude", "ppo.solver_coef": 1, "ppo.num_envs": 8, "ppo.n_steps": 32}, None),
    "own": ({"game": "ludicitude"}, cnn.Recurrent),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.filterwarnings("ignore:.*no effect")
def test_tensors_train_as_numpy_does_and_either_resumes_the_other(case, tmp_path, monkeypatch):
    settings, network = CASES[case]
    settings = settings | {"precision": "fp32", "total_steps": 3 * UPDATE}
    plain = train_tiny(tmp_path / "plain", settings, network=network)
    for stop, in_numpy in enumerate([(), ("cpu",), ()], 1):
        monkeypatch.setattr(arrays, "NUMPY_DEVICES", in_numpy)
        moved = train_tiny(tmp_path / "moved", settings, network=network, resume=True, callbacks=StopAt(stop * UPDATE))
    for ours, theirs in zip(metrics(moved), metrics(plain), strict=True):
        for name in ("train/value_loss", "train/entropy", "train/grad_norm"):
            assert float(ours[name]) == pytest.approx(float(theirs[name]), rel=1e-3)


def test_no_stale_bf16_weights_are_played_with(tmp_path):
    """A rollout keeps autocast's copies, unless code of the user's runs in it."""
    layer, outputs = torch.nn.Linear(1, 1), set()

    def reward(step):
        layer.bias.data += 1
        with torch.autocast("cpu", torch.bfloat16):
            outputs.add(layer(torch.zeros(1)).item())
        return step.rewards

    settings = POOL | {"precision": "bf16", "network.value_bound": 1}
    kept, fresh = train_tiny(tmp_path / "kept", settings), train_tiny(tmp_path / "fresh", settings, reward=reward)
    assert (weights(kept) == weights(fresh), len(outputs)) == (True, 4 * TINY["ppo"]["n_steps"])


class Traffic(TorchDispatchMode):
    """Lists what crosses to and from the `meta` device, and fails on mixed devices, as a GPU would.

    That device holds no numbers, so whatever is read from it is made up.
    """

    def __init__(self):
        super().__init__()
        self.up, self.down = [], []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, operator.overloadpacket.__name__
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        on_host = [each for each in tensors if not each.is_meta and each.ndim]
        if name == "_to_copy" and kwargs.get("device", args[0].device) != args[0].device:
            (self.down if args[0].is_meta else self.up).append((args[0].dtype, *args[0].shape))
            return torch.zeros_like(args[0], device=kwargs["device"], dtype=kwargs.get("dtype"))
        if name == "_local_scalar_dense" and args[0].is_meta:
            return 0.0
        if name == "nonzero" and args[0].is_meta:
            return args[0].new_zeros(LEGAL, args[0].ndim, dtype=torch.int64)
        if on_host and any(each.is_meta for each in tensors):
            assert name == "index" and args[0].is_meta, f"{operator} mixes devices"
            self.up += [(each.dtype, *each.shape) for each in on_host]
        return operator(*args, **kwargs)


@pytest.mark.parametrize(("settings", "network"), [(GEISTER, None), (TELEPORT, None), ({}, cnn.Net)])
def test_observations_go_up_and_actions_come_down(settings, network, monkeypatch):
    adam, config, code = torch.optim.Adam, load_config(TINY, settings), UserCode.read(network)
    monkeypatch.setattr(torch.optim, "Adam", lambda *args, fused, **keys: adam(*args, **keys))  # meta has no fused one
    ppo, _ = assemble(config, code, code.read_agents(config, {}), torch.device("meta"), Ranks.alone())
    ppo.learner.add_losses(None)
    ppo.versus.reset()
    games, steps, batch, game = config.ppo.num_envs, config.ppo.n_steps, config.ppo.batch_size, ppo.versus.game

    with Traffic() as playing:
        ppo.play()
    seen = {(torch.int8, games, size) for size in (game.layout.size, game.num_actions, 8)}  # 8: the hidden colours
    assert set(playing.up) <= seen | {(torch.float32, LEGAL)}  # and the noise to sample with
    numbers_read = sum(math.prod(shape) for _, *shape in playing.down)
    assert numbers_read <= games * (2 * steps + 1)  # an action and a value for each decision, and the last values

    with Traffic() as learning:
        ppo.learner.update(ppo.rollout, np.random.default_rng(0))
    assert learning.down == []
    assert {tuple(shape) for _, *shape in learning.up} == {(batch,), (64,)}  # row numbers, advantages and returns


@pytest.mark.filterwarnings("ignore:.*no effect")
def test_a_rival_with_a_users_recurrent_network_learns_on_its_device(tmp_path, monkeypatch):
    """A rival keeps its decisions in numpy. With `ppo.keep` below 1, it also feeds the dropped ones to its network."""
    first = train_tiny(tmp_path, {"game": "ludicitude", "total_steps": UPDATE, "ppo.keep": 0.5}, network=cnn.Recurrent)
    config = load_config(
        TINY, {"game": "ludicitude", "precision": "fp32", "pool": {"rivals": [str(first)], "share": 1}}
    )
    code = UserCode.read(["builtin", cnn.Recurrent])
    ppo, _ = assemble(config, code, code.read_agents(config, {}), torch.device("cpu"), Ranks.alone())
    ppo.versus.reset()
    _, results = ppo.play()
    (rival,) = (agent for agent in ppo.versus.opponent.walk() if isinstance(agent, Rival))
    rival.learner.network.to("meta")
    rival.learner.device = torch.device("meta")
    monkeypatch.setattr(rival.learner.optimiser, "step", lambda rate_share: None)  # meta has no fused Adam
    with Traffic():
        rival.learn(results, np.random.default_rng(0))
    assert all(parameter.grad.is_meta for parameter in rival.learner.network.parameters())
