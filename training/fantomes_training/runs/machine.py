"""What a run needs of its machine: memory, threads, a device and a disk, and the signals that stop it."""

import errno
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import loky
import psutil

from fantomes.errors import FantomesError, brief
from fantomes.game import Game
from fantomes_training.config import Config
from fantomes_training.output import TrainingError

if TYPE_CHECKING:
    import torch

    from fantomes_training.ppo.ranks import Ranks

_BASE_MEMORY = 500 * 2**20  # Python and torch
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_needed(config: Config, game: Game[Any]) -> int:
    """A bound in bytes for one rank: the rollout, the weights with their copies, and a minibatch's activations."""
    ppo, network, row = config.ppo, config.network, game.layout.size + game.num_actions
    decisions, layers = ppo.num_envs * ppo.n_steps, 2 * network.blocks + 2
    weights = network.width * (layers * network.width + row) * (12 + 4 * config.pool.size * (config.opponent == "pool"))
    activations = max(min(ppo.batch_size, decisions), ppo.num_envs) * (2 * layers * network.width + 8 * row)
    return _BASE_MEMORY + decisions * (2 * row + 68 * network.memory) + 4 * (weights + activations)


def memory_limit() -> float:
    """80% of the machine's, or of its container's, in bytes."""
    installed = psutil.virtual_memory().total
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        installed = min(installed, int(limit))
    return 0.8 * installed


def check_memory(config: Config, game: Game[Any], ranks: int) -> None:
    if (needed := memory_needed(config, game) * ranks) > (limit := memory_limit()):
        raise FantomesError(
            f"this config needs about {needed / 2**30:,.1f} GiB of memory, over the limit of 80% of this machine's "
            f"{limit / 0.8 / 2**30:.1f} GiB; lower ppo.num_envs, ppo.n_steps, ppo.batch_size or network.width"
        )


def thread_count(config: Config, ranks: "Ranks") -> int:
    import torch

    allowed = torch.get_num_threads()  # by `OMP_NUM_THREADS`, by the caller, or by the machine
    is_chosen = "OMP_NUM_THREADS" in os.environ
    return config.threads or (allowed if is_chosen else min(8, allowed, loky.cpu_count() // ranks.on_this_machine or 1))


def find_device(name: str, ranks: "Ranks") -> "torch.device":
    import torch  # not above, since a sweep asks about the machine and itself trains nothing

    if name == "cuda" and (gpus := torch.cuda.device_count()):  # a machine's ranks spread over its GPUs
        name = f"cuda:{ranks.local_rank % gpus}"
    try:
        return torch.zeros(1, device=name).add(1).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError):
        raise FantomesError(f"device: {brief(name)} is not available to this torch; use cpu") from None


@contextmanager
def deferred_signals(acknowledged: bool) -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM in a list, to be acted on between two updates."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        if acknowledged and not received:
            with suppress(OSError):  # not through `print`, which this may have interrupted
                os.write(2, b"\nstopping: finishing this update, then saving\n")
        received.append(number)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def explained_disk_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise TrainingError(
                f"cannot write to {folder}: the disk is full ({error.strerror}). "
                "The last checkpoint is intact; free some space and go on with `resume=True`"
            ) from error
        if error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
            raise FantomesError(f"cannot write to {folder}: {error.strerror}; choose another `out=`") from error
        raise
