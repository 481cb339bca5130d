"""The processes of one run. They exchange tensors and JSON, never pickles.

With one rank no method touches `torch.distributed`, which some builds of torch lack.
"""

import importlib
import json
import os
import socket
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from typing import Any, Self, TypeVar

import psutil
import safetensors.torch
import torch
import torch.distributed as dist
from torch import Tensor, nn

from fantomes.errors import FantomesError
from fantomes_training.agents.checkpoint import encode_tensors
from fantomes_training.output import TrainingError

T = TypeVar("T")
TIMEOUT = timedelta(minutes=10)  # the longest wait for another rank, which covers rank 0's evaluation and save
SILENCE = timedelta(seconds=30)  # after which another machine counts as cut off
MEETING = "FANTOMES_MEETING"  # the variable that names a file, if the ranks meet there and not at a port
_LOOPBACK = "127.0.0.1"


class LostTouch(TrainingError):
    """Another rank has ended, or cannot be reached."""


def check_ranks_can_train(device: str) -> None:
    """Refuse several ranks where torch cannot exchange their tensors."""
    if not dist.is_available():
        raise FantomesError(
            "this build of torch has no torch.distributed, so it trains on one rank; leave out `ranks=`"
        )
    kind = device.partition(":")[0]
    if kind not in ("cpu", "cuda"):
        raise FantomesError(f"several ranks cannot train on {kind}; set device to cpu or cuda, or leave out `ranks=`")


class Ranks:
    """This process's place among the ranks. Every rank must call each exchange, in the same order."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        """`environment` has the variables that `torchrun` or our launcher sets."""
        self.rank = int(environment.get("RANK", 0))
        self.count = int(environment.get("WORLD_SIZE", 1))
        self.local_rank = int(environment.get("LOCAL_RANK", 0))
        self.on_this_machine = int(environment.get("LOCAL_WORLD_SIZE", 1))
        self.leads = self.rank == 0
        self._meeting = environment.get(MEETING)
        self._nccl: Any = None  # the process group for gradients and weights, if they do not go over gloo
        self._until_left = ExitStack()
        self._has_heartbeat = False

    @classmethod
    def from_environment(cls) -> Self:
        """As this process was started. Without `torchrun` or our launcher, it is the only rank."""
        return cls(os.environ)

    @classmethod
    def alone(cls) -> Self:
        """One rank that exchanges nothing, even in a process that is also one of several."""
        return cls({})

    @contextmanager
    def joined(self) -> Iterator[None]:
        """Be connected to the other ranks."""
        with self._until_left:
            if self.count > 1 and not dist.is_initialized():
                self._join()
            yield

    def _join(self) -> None:
        # Optimisers import this. If they did so after joining, it would keep the group and its threads for ever.
        importlib.import_module("torch.distributed.nn")
        is_local = self.on_this_machine == self.count
        if is_local:
            self._until_left.enter_context(_on_loopback())
        store = self._store(is_local)
        dist.init_process_group("gloo", timeout=TIMEOUT, store=store, rank=self.rank, world_size=self.count)
        self._until_left.callback(dist.destroy_process_group)
        if not is_local:
            self._start_heartbeat(SILENCE)

    def _store(self, is_local: bool) -> Any:
        """Where the ranks meet, or None to leave that to torch. Its own store listens on every interface."""
        if self._meeting:
            return dist.FileStore(self._meeting, self.count)  # type: ignore[attr-defined]
        if not is_local or os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
            return None
        port = int(os.environ["MASTER_PORT"])
        listener = socket.create_server((_LOOPBACK, port)).detach() if self.leads else None
        return dist.TCPStore(_LOOPBACK, port, self.count, self.leads, TIMEOUT, master_listen_fd=listener)  # type: ignore[attr-defined]

    def _start_heartbeat(self, patience: timedelta) -> None:
        """Watch the other ranks from a thread, and end this rank's waits when one has gone.

        A machine that is cut off closes no socket, and NCCL does not even notice a process that has ended. Without a
        heartbeat, either would pass for a busy rank until `TIMEOUT`.
        """
        leaving = threading.Event()
        thread = threading.Thread(target=self._beat, args=(dist.new_group(timeout=patience), leaving), daemon=True)
        thread.start()
        self._has_heartbeat = True
        self._until_left.callback(thread.join)
        self._until_left.callback(leaving.set)

    def _beat(self, group: Any, leaving: threading.Event) -> None:
        anyone_leaves = torch.zeros(1)
        try:
            while not anyone_leaves:
                anyone_leaves += leaving.wait(1)
                dist.all_reduce(anyone_leaves, group=group)
        except RuntimeError:  # a wait that times out closes gloo's connections, which ends every other wait on them
            for other in set(range(self.count)) - {self.rank}:
                with suppress(RuntimeError):
                    dist.irecv(anyone_leaves, other).wait(timedelta(milliseconds=1))  # type: ignore[union-attr]
        if self._nccl is not None and not leaving.is_set():
            self._nccl.abort()

    def use(self, device: torch.device) -> None:
        """Send gradients and weights over NCCL if every rank has a GPU to itself, and otherwise over gloo."""
        self._nccl = None
        if self.count == 1:
            return
        has_gpu = device.type == "cuda" and torch.cuda.device_count() >= self.on_this_machine
        has_own_gpu = has_gpu and (self.on_this_machine == 1 or device.index == self.local_rank)
        (any_lacks_one,) = self.maximum(not (has_own_gpu and dist.is_nccl_available()))
        if any_lacks_one:
            return
        torch.cuda.set_device(device)
        self._nccl = dist.new_group(timeout=TIMEOUT, backend="nccl")
        if not self._has_heartbeat:
            self._start_heartbeat(TIMEOUT)

    @torch.no_grad()
    def average_gradients(self, parameters: Sequence[Tensor]) -> None:
        """A parameter that a rank did not use has a gradient of zero there. If no rank used it, it has none."""
        if self.count == 1:
            return
        trained = [parameter for parameter in parameters if parameter.requires_grad]
        users = torch.tensor([float(parameter.grad is not None) for parameter in trained], device=trained[0].device)
        shares = [torch.zeros_like(each) if each.grad is None else each.grad.div_(self.count) for each in trained]
        self._exchange_as_one([*shares, users], dist.all_reduce, dist.ReduceOp.SUM)
        for parameter, gradient, is_used in zip(trained, shares, users.tolist(), strict=True):
            parameter.grad = gradient if is_used else None

    @torch.no_grad()
    def follow_leader(self, network: nn.Module) -> None:
        """Take from rank 0 what would otherwise drift apart.

        That is the buffers, such as BatchNorm's statistics. Between machines it is the weights too, since processors
        of different kinds round the same step differently.
        """
        if self.count == 1:
            return
        if self.count > self.on_this_machine:
            self._exchange_as_one(list(network.parameters()), dist.broadcast, 0)
        state = network.state_dict(keep_vars=True)
        buffers = {name: tensor for name, tensor in state.items() if not isinstance(tensor, nn.Parameter)}
        if buffers:
            for name, leaders in self.tensors_from(0, buffers).items():
                buffers[name].copy_(leaders)

    def maximum(self, *values: float) -> list[float]:
        """Each value's maximum over the ranks."""
        tensor = torch.tensor(values, dtype=torch.float64)
        if self.count > 1:
            self._exchange(dist.all_reduce, tensor, dist.ReduceOp.MAX)
        return tensor.tolist()

    def from_leader(self, read: Callable[[], T]) -> T:
        """The plain data that `read` gives on rank 0, so that machines need share no disk."""
        return json.loads(self._bytes_from(0, lambda: json.dumps(read()).encode()))

    def tensors_from(self, rank: int, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """A copy, on the processor, of the tensors that `rank` passed."""
        return safetensors.torch.load(self._bytes_from(rank, lambda: encode_tensors(tensors)))

    def _bytes_from(self, rank: int, read: Callable[[], bytes]) -> bytes:
        if self.count == 1:
            return read()
        data = bytearray(read() if rank == self.rank else b"")
        size = torch.tensor(len(data))
        self._exchange(dist.broadcast, size, rank)
        if rank != self.rank:
            data = bytearray(int(size))
        self._exchange(dist.broadcast, torch.frombuffer(data, dtype=torch.uint8), rank)
        return bytes(data)

    def _exchange_as_one(self, tensors: list[Tensor], operation: Callable[..., object], argument: Any) -> None:
        """One exchange for all the tensors, in place, since each exchange costs a round trip."""
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors])
        self._exchange(operation, flat, argument, group=self._nccl)
        parts = torch.split(flat, [tensor.numel() for tensor in tensors])
        for tensor, part in zip(tensors, parts, strict=True):
            tensor.copy_(part.view_as(tensor))

    def _exchange(self, operation: Callable[..., object], *arguments: Any, group: Any = None) -> None:
        try:
            operation(*arguments, group=group)
        except RuntimeError as error:
            raise LostTouch(
                f"rank {self.rank} lost touch with another, which has ended or is cut off; "
                "the last checkpoint is intact, so go on with `resume=True`"
            ) from error


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Keep gloo and NCCL on the loopback interface. By default they listen at the machine's public address."""
    before = {name: os.environ.get(name) for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME")}
    os.environ.update(dict.fromkeys(before, _loopback_name()))
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _loopback_name() -> str:
    """Found by its address. psutil names interfaces as gloo does, which on Windows `socket` does not."""
    for name, addresses in psutil.net_if_addrs().items():
        if any(each.address == _LOOPBACK for each in addresses):
            return name
    raise FantomesError(f"several ranks need the loopback interface, and none here has the address {_LOOPBACK}")
