"""The processes of one run, as `torchrun` starts them. Alone, every collective here does nothing."""

import os
import socket
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar, cast

import torch
import torch.distributed as dist
from torch.distributed import TCPStore  # type: ignore[attr-defined]

from fantomes_training.output import TrainingError

T = TypeVar("T")
TIMEOUT = timedelta(minutes=10)  # the longest wait for another rank, which covers rank 0's evaluation and save


class Ranks:
    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        self.rank, self.count = int(environment.get("RANK", 0)), int(environment.get("WORLD_SIZE", 1))
        self.on_this_machine = int(environment.get("LOCAL_WORLD_SIZE", 1))
        self.local_rank = int(environment.get("LOCAL_RANK", 0))
        self.leads = self.rank == 0

    @contextmanager
    def joined(self) -> Iterator[None]:
        if self.count == 1 or dist.is_initialized():
            yield
            return
        store = None
        if self.on_this_machine == self.count:
            loopback = next(name for _, name in socket.if_nameindex() if name.lower().startswith("lo"))
            os.environ.setdefault("GLOO_SOCKET_IFNAME", loopback)
            if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True":
                store = self._loopback_store(int(os.environ["MASTER_PORT"]))
        dist.init_process_group("gloo", timeout=TIMEOUT, store=store, rank=self.rank, world_size=self.count)
        try:
            yield
        finally:
            dist.destroy_process_group()

    def _loopback_store(self, port: int) -> TCPStore:
        """Where the ranks meet. Left to itself, torch's store listens on every interface."""
        listener = socket.create_server(("127.0.0.1", port)).detach() if self.leads else None
        return TCPStore("127.0.0.1", port, self.count, self.leads, TIMEOUT, master_listen_fd=listener)

    def _collect(self, operation: Callable[..., object], *arguments: Any) -> None:
        try:
            operation(*arguments)
        except RuntimeError as error:
            raise TrainingError(f"rank {self.rank} lost touch with another; go on with --resume") from error

    def average_gradients(self, parameters: Iterable[torch.Tensor]) -> None:
        if self.count > 1:
            gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
            flat = torch.cat([gradient.reshape(-1) for gradient in gradients]) / self.count
            self._collect(dist.all_reduce, flat)
            for gradient, mean in zip(gradients, torch.split(flat, [g.numel() for g in gradients]), strict=True):
                gradient.copy_(mean.view_as(gradient))

    def maximum(self, *values: float) -> list[float]:
        """Each value's maximum over the ranks."""
        tensor = torch.tensor(values, dtype=torch.float64)
        if self.count > 1:
            self._collect(dist.all_reduce, tensor, dist.ReduceOp.MAX)
        return tensor.tolist()

    def gather(self, value: T) -> list[T]:
        """Every rank's value, in rank order."""
        values = [value] * self.count
        if self.count > 1:
            self._collect(dist.all_gather_object, values, value)
        return values

    def from_leader(self, read: Callable[[], T]) -> T:
        """What `read` gives on rank 0, so that machines need share no disk."""
        return cast(T, self.gather(read() if self.leads else None)[0])
