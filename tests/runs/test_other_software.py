"""Other machines, platforms and builds of torch, as far as this machine can stand in for them."""

import os
import socket
import subprocess
import sys
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch
import torch.distributed as dist
from safetensors.torch import load_file
from stable_baselines3.common.callbacks import ProgressBarCallback

from fantomes import FantomesError
from fantomes_training.networks.inference import fast_bf16
from fantomes_training.ppo import ranks
from fantomes_training.ppo.state import RandomState
from running import TINY, UPDATE, logged_steps, train_tiny, wait_for

WITHOUT_DISTRIBUTED = f"""
import torch, torch._dynamo
for name in ("FileStore", "TCPStore", "is_initialized", "init_process_group", "ReduceOp", "broadcast", "all_reduce"):
    delattr(torch.distributed, name)
del torch._C._c10d_init
from fantomes_training import train
print(train({TINY}, "one", progress=False))
train({TINY}, "two", ranks=2, progress=False)
"""


@pytest.mark.parametrize(
    "settings",
    [{"network.move_kinds": True}, {"game": "ludicitude", "rules.teleport": True, "network.tactics": True}],
    ids=["belief", "critic"],
)
def test_every_weight_that_trains_in_fp32_trains_in_bf16(tmp_path, settings):
    """On torch 2.9 and 2.10, autocast's cache cut off a head that was first used under `no_grad`."""
    trained = {}
    for precision in ("fp32", "bf16"):
        run = train_tiny(tmp_path / precision, settings | {"precision": precision, "total_steps": UPDATE})
        state = load_file(run / "latest" / "trainer.safetensors")
        trained[precision] = {name for name, tensor in state.items() if "optimiser" in name and tensor.any()}
    assert trained["bf16"] == trained["fp32"] != set()


@pytest.mark.parametrize(("major", "is_native"), [(7, False), (8, True)], ids=["T4", "A100"])
def test_auto_precision_is_bf16_only_on_a_gpu_that_does_not_emulate_it(monkeypatch, major, is_native):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: SimpleNamespace(major=major))
    monkeypatch.setattr(torch.cuda, "_check_bf16_tensor_supported", lambda device: True)
    assert fast_bf16(torch.device("cuda:0")) == is_native


def test_a_checkpoint_has_the_generator_of_a_gpu(monkeypatch):
    generator = torch.Generator()  # stands in for the GPU's
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda device: generator.get_state())
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, device: generator.set_state(state))
    part = RandomState(np.random.default_rng(0), torch.device("cuda:0"))
    saved = part.state_dict()
    first = torch.rand(4, generator=generator)
    part.load_state_dict(saved)
    assert torch.equal(torch.rand(4, generator=generator), first)


def test_a_failed_heartbeat_aborts_nccl_which_would_go_on_waiting(monkeypatch):
    def time_out(*arguments, **keywords):
        raise RuntimeError("timed out")

    aborted = []
    monkeypatch.setattr(dist, "new_group", lambda timeout: None)
    monkeypatch.setattr(dist, "all_reduce", time_out)
    monkeypatch.setattr(dist, "irecv", time_out)
    monkeypatch.setattr(dist, "is_initialized", lambda: True)
    group = ranks.Ranks({"WORLD_SIZE": "2"})
    group._nccl = SimpleNamespace(abort=lambda: aborted.append(True))
    with group.joined():
        group._start_heartbeat(timedelta(seconds=1))
        wait_for(lambda: aborted, seconds=30)


def test_the_loopback_interface_is_found_under_its_windows_name(monkeypatch):
    addresses = {"Ethernet": "192.0.2.1", "Loopback Pseudo-Interface 1": "127.0.0.1"}
    interfaces = {name: [SimpleNamespace(address=address)] for name, address in addresses.items()}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: interfaces)
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(5, "ethernet_32768"), (1, "loopback_0")])
    with ranks._on_loopback():
        assert os.environ["GLOO_SOCKET_IFNAME"] == "Loopback Pseudo-Interface 1"


def test_a_torch_without_distributed_trains_on_one_rank_and_refuses_two(tmp_path):
    done = subprocess.run([sys.executable, "-c", WITHOUT_DISTRIBUTED], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == "one", done.stderr
    assert "FantomesError: this build of torch has no torch.distributed" in done.stderr


@pytest.mark.parametrize("settings", [{"device": "mps"}, {"stages": [{"seed": 1}, {"device": "mps:0"}]}])
def test_ranks_on_mps_are_refused_by_name(tmp_path, settings):
    with pytest.raises(FantomesError, match="several ranks cannot train on mps"):
        train_tiny(tmp_path / "run", settings, ranks=2)
    assert not (tmp_path / "run").exists()


def test_sb3s_progress_bar_follows_a_budget_in_minutes(tmp_path):
    bar = ProgressBarCallback()
    run = train_tiny(tmp_path, {"total_steps": None, "minutes": 0.002}, callbacks=bar)
    assert bar.pbar.n == bar.pbar.total == logged_steps(run)[-1]
