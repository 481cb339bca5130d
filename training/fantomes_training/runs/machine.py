"""What a run needs of its machine: memory, threads, a device, processes and a disk, and the signals that stop it.

Functions import torch when they are called, since a sweep's own process asks about the machine but trains nothing.
"""

import errno
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import TYPE_CHECKING, Any

import loky
import psutil
from loky.backend import get_context

from fantomes.errors import FantomesError, brief
from fantomes.game import Game
from fantomes_training.config import Config
from fantomes_training.output import TrainingError

if TYPE_CHECKING:
    import torch

    from fantomes_training.ppo.ranks import Ranks

_BASE_MEMORY = 500 * 2**20  # Python and torch
_USABLE_SHARE = 0.8
_MOST_THREADS = 8
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_needed(config: Config, game: Game[Any]) -> int:
    """A bound in bytes for one rank: the rollout, the weights with their copies, and a minibatch's activations."""
    ppo, network = config.ppo, config.network
    row = game.layout.size + game.num_actions
    decisions = ppo.num_envs * ppo.n_steps
    layers = 2 * network.blocks + 2
    rollout_bytes = decisions * (2 * row + 68 * network.memory)
    past_selves = config.pool.size if config.opponent == "pool" else 0
    weights = network.width * (layers * network.width + row) * (12 + 4 * past_selves)
    largest_batch = max(min(ppo.batch_size, decisions), ppo.num_envs)
    activations = largest_batch * (2 * layers * network.width + 8 * row)
    return _BASE_MEMORY + rollout_bytes + 4 * (weights + activations)


def memory_limit() -> float:
    """The bytes that training may use: a share of the machine's memory, or of its container's."""
    installed = psutil.virtual_memory().total
    container = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    if container.isdigit():
        installed = min(installed, int(container))
    return _USABLE_SHARE * installed


def check_memory(config: Config, game: Game[Any], ranks: int) -> None:
    needed = memory_needed(config, game) * ranks
    limit = memory_limit()
    if needed > limit:
        raise FantomesError(
            f"this config needs about {needed / 2**30:,.1f} GiB of memory, over the limit of {_USABLE_SHARE:.0%} of "
            f"this machine's {limit / _USABLE_SHARE / 2**30:.1f} GiB; "
            "lower ppo.num_envs, ppo.n_steps, ppo.batch_size or network.width"
        )


def thread_count(config: Config, ranks: "Ranks") -> int:
    import torch

    if config.threads:
        return config.threads
    allowed = torch.get_num_threads()  # by `OMP_NUM_THREADS`, by the caller, or by the machine
    if "OMP_NUM_THREADS" in os.environ:
        return allowed
    share_of_cores = max(1, loky.cpu_count() // ranks.on_this_machine)
    return min(_MOST_THREADS, allowed, share_of_cores)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def find_device(name: str, ranks: "Ranks") -> "torch.device":
    """The device of this name, if it works. The ranks of a machine spread over its GPUs."""
    import torch

    if name == "cuda" and torch.cuda.device_count():
        name = f"cuda:{ranks.local_rank % torch.cuda.device_count()}"
    try:
        return torch.zeros(1, device=name).add(1).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError):
        raise FantomesError(f"device: {brief(name)} is not available to this torch; use cpu") from None


@contextmanager
def seeded(seed: int, device: "torch.device") -> Iterator[None]:
    """Seed torch's generators for the processor and for `device`, and put them back afterwards.

    `torch.manual_seed` would also reseed every other device.
    """
    import torch

    accelerators = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(accelerators, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        for accelerator in accelerators:
            state = torch.Generator(accelerator).manual_seed(seed).get_state()
            torch.get_device_module(accelerator).set_rng_state(state, accelerator)
        yield


def start_process(target: Callable[..., None], arguments: tuple[Any, ...], variables: Mapping[str, str]) -> BaseProcess:
    """Run `target` in a new process, with these environment variables added.

    The process is loky's, since `multiprocessing` would run a caller's script again and could not take a notebook's
    network. `PYTHONSAFEPATH` keeps a file in the working folder, such as `random.py`, from replacing a module.
    """
    process: BaseProcess = get_context("loky").Process(
        target=target, args=arguments, env={"PYTHONSAFEPATH": "1", **variables}
    )
    process.start()
    return process


@contextmanager
def deferred_signals(acknowledged: bool) -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM in a list, to be acted on between two updates."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        if acknowledged and not received:
            with suppress(OSError):  # not through `print`, which this may have interrupted
                os.write(2, b"\nstopping: finishing this update, then saving\n")
        received.append(number)

    can_handle = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if can_handle else ()
    handlers = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def explained_disk_errors(folder: Path) -> Iterator[None]:
    """Turn a full or read-only disk into an error that says what to do."""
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
