"""The processes of one run. They exchange tensors and JSON, never pickles. Alone, every collective does nothing."""

import json
import os
import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from typing import Any, TypeVar

import safetensors.torch
import torch
import torch.distributed as dist
import torch.distributed.nn  # optimisers import it; done after joining, that keeps the group and its threads for ever
from torch import Tensor
from torch.distributed import FileStore, TCPStore  # type: ignore[attr-defined]

from fantomes_training.agents.checkpoint import encode_tensors
from fantomes_training.output import TrainingError

T = TypeVar("T")
TIMEOUT = timedelta(minutes=10)  # the longest wait for another rank, which covers rank 0's evaluation and save
SILENCE = timedelta(seconds=30)  # after which another machine counts as cut off
MEETING = "FANTOMES_MEETING"  # the variable that names a file, if the ranks meet there and not at a port


class LostTouch(TrainingError):
    """Another rank has ended, or cannot be reached."""


class Ranks:
    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        """`environment` is as `torchrun` or the launcher sets it."""
        self.rank, self.count = int(environment.get("RANK", 0)), int(environment.get("WORLD_SIZE", 1))
        self.on_this_machine = int(environment.get("LOCAL_WORLD_SIZE", 1))
        self.local_rank = int(environment.get("LOCAL_RANK", 0))
        self.leads, self._meeting = self.rank == 0, environment.get(MEETING)
        self._weights_group: Any = None  # by default, that of gloo

    @contextmanager
    def joined(self) -> Iterator[None]:
        if self.count == 1 or dist.is_initialized():
            yield
            return
        with ExitStack() as stack:
            store: Any = FileStore(self._meeting, self.count) if self._meeting else None
            if is_local := self.on_this_machine == self.count:
                stack.enter_context(_on_loopback())
                if store is None and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True":
                    store = self._loopback_store(int(os.environ["MASTER_PORT"]))
            dist.init_process_group("gloo", timeout=TIMEOUT, store=store, rank=self.rank, world_size=self.count)
            stack.callback(dist.destroy_process_group)
            if not is_local:
                stack.enter_context(self._heartbeat())
            yield

    def _loopback_store(self, port: int) -> TCPStore:
        """Where the ranks meet. Left to itself, torch's store listens on every interface."""
        listener = socket.create_server(("127.0.0.1", port)).detach() if self.leads else None
        return TCPStore("127.0.0.1", port, self.count, self.leads, TIMEOUT, master_listen_fd=listener)

    @contextmanager
    def _heartbeat(self) -> Iterator[None]:
        """A machine that is cut off closes no socket, so it would pass for a busy one until `TIMEOUT`."""
        group, leaving = dist.new_group(timeout=SILENCE), threading.Event()

        def beat() -> None:
            anyone_leaves = torch.zeros(1)
            try:
                while not anyone_leaves:
                    anyone_leaves += leaving.wait(1)
                    dist.all_reduce(anyone_leaves, group=group)
            except RuntimeError:  # a wait that times out closes gloo's connections, which ends every other wait
                for other in set(range(self.count)) - {self.rank}:
                    with suppress(RuntimeError):
                        dist.irecv(anyone_leaves, other).wait(timedelta(milliseconds=1))  # type: ignore[union-attr]

        (heart := threading.Thread(target=beat, daemon=True)).start()
        try:
            yield
        finally:
            leaving.set()
            heart.join()

    def use(self, device: torch.device) -> None:
        """Gradients and weights go over NCCL if every rank has a GPU to itself. Every rank must call this together."""
        has_gpu = device.type == "cuda" and torch.cuda.device_count() >= self.on_this_machine
        has_its_own = has_gpu and (self.on_this_machine == 1 or device.index == self.local_rank)
        self._weights_group = None
        if self.count > 1 and not self.maximum(not (has_its_own and dist.is_nccl_available()))[0]:
            torch.cuda.set_device(device)
            self._weights_group = dist.new_group(timeout=TIMEOUT, backend="nccl")

    def _collect(self, operation: Callable[..., object], *arguments: Any, group: Any = None) -> None:
        try:
            if self.count > 1:
                operation(*arguments, group=group)
        except RuntimeError as error:
            raise LostTouch(
                f"rank {self.rank} lost touch with another, which has ended or is cut off; "
                "the last checkpoint is intact, so go on with `resume=True`"
            ) from error

    @torch.no_grad()
    def _as_one(self, tensors: list[Tensor], operation: Callable[..., object], argument: Any) -> None:
        """One exchange for all the tensors, since each costs a round trip."""
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors])
        self._collect(operation, flat, argument, group=self._weights_group)
        for tensor, part in zip(tensors, flat.split([each.numel() for each in tensors]), strict=True):  # type: ignore[no-untyped-call]
            tensor.copy_(part.view_as(tensor))

    def average_gradients(self, parameters: Iterable[Tensor]) -> None:
        if self.count > 1:
            shares = [parameter.grad.div_(self.count) for parameter in parameters if parameter.grad is not None]
            self._as_one(shares, dist.all_reduce, dist.ReduceOp.SUM)

    def follow_leader(self, parameters: Iterable[Tensor]) -> None:
        """Machines of different kinds round the same step differently, so their weights would drift apart."""
        if self.count > self.on_this_machine:
            self._as_one(list(parameters), dist.broadcast, 0)

    def maximum(self, *values: float) -> list[float]:
        """Each value's maximum over the ranks."""
        tensor = torch.tensor(values, dtype=torch.float64)
        self._collect(dist.all_reduce, tensor, dist.ReduceOp.MAX)
        return tensor.tolist()

    def from_leader(self, read: Callable[[], T]) -> T:
        """The plain data that `read` gives on rank 0, so that machines need share no disk."""
        return json.loads(self._bytes_from(0, lambda: json.dumps(read()).encode()))

    def tensors_from(self, rank: int, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Those that this `rank` gave."""
        return safetensors.torch.load(self._bytes_from(rank, lambda: encode_tensors(tensors)))

    def _bytes_from(self, rank: int, read: Callable[[], bytes]) -> bytes:
        data = bytearray(read() if rank == self.rank else b"")
        self._collect(dist.broadcast, size := torch.tensor(len(data)), rank)
        data = data or bytearray(int(size))
        self._collect(dist.broadcast, torch.frombuffer(data, dtype=torch.uint8), rank)
        return bytes(data)


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Left to themselves, gloo and NCCL listen at the machine's public address."""
    loopback = next(name for _, name in socket.if_nameindex() if name.lower().startswith("lo"))
    before = {name: os.environ.get(name) for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME")}
    os.environ.update(dict.fromkeys(before, loopback))
    try:
        yield
    finally:
        for name, value in before.items():
            del os.environ[name]
            os.environ.update({} if value is None else {name: value})
