"""`--ranks N`: this process is rank 0, and starts the others. They meet through a private file, not at a port."""

import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from multiprocessing.process import BaseProcess
from pathlib import Path
from pickle import PickleError

import psutil

from fantomes.errors import FantomesError
from fantomes_training.output import Interrupted, TrainingError
from fantomes_training.ppo.ranks import MEETING, LostTouch, Ranks
from fantomes_training.runs.machine import start_process

_POLL = 0.05  # seconds
_TIME_TO_EXIT = 10  # seconds that a rank gets to end and to leave its error, once rank 0 has lost touch


@contextmanager
def launched(count: int, work: Callable[[], object]) -> Iterator[Ranks]:
    """This process's `Ranks`, joined. With a `count` above 1, it first starts the others, which each do `work`."""
    with ExitStack() as stack:
        ranks = stack.enter_context(_other_ranks(count, work)) if count > 1 else Ranks.from_environment()
        with ranks.joined():
            yield ranks


@contextmanager
def _other_ranks(count: int, work: Callable[[], object]) -> Iterator[Ranks]:
    if Ranks.from_environment().count > 1:
        raise FantomesError("torchrun has started the ranks already; leave out `ranks=`")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        shared = {"WORLD_SIZE": str(count), "LOCAL_WORLD_SIZE": str(count), MEETING: str(folder / "meeting")}
        processes = {}  # by the file that each reports in, which is named after its rank
        for rank in map(str, range(1, count)):
            try:
                process = start_process(_follow, (work, folder / rank), shared | {"RANK": rank, "LOCAL_RANK": rank})
            except (TypeError, PickleError) as error:
                raise FantomesError(f"the other ranks cannot be given a copy of these arguments: {error}") from None
            stack.callback(_end, process)
            processes[folder / rank] = process

        while not all(report.exists() for report in processes):  # torch would wait ten minutes for one that failed
            _raise_if_any_failed(processes, patience=0)
            time.sleep(_POLL)
        try:
            yield Ranks(shared)
        except LostTouch:
            _raise_if_any_failed(processes, patience=_TIME_TO_EXIT)
            raise
        _raise_if_any_failed(processes, patience=None)


def _raise_if_any_failed(processes: Mapping[Path, BaseProcess], patience: float | None) -> None:
    for report, process in processes.items():
        process.join(patience)
        if process.exitcode:
            reported = report.read_text("utf-8") if report.exists() else ""
            cause = reported or f"exit code {process.exitcode}"
            raise TrainingError(f"rank {report.name} ended ({cause}); go on with `resume=True`")


def _end(process: BaseProcess) -> None:
    """By force, since a rank defers SIGTERM, and only rank 0 has anything to save."""
    if process.is_alive():
        psutil.Process(process.pid).kill()
    process.join()


def _follow(work: Callable[[], object], report: Path) -> None:
    """Another rank, which prints nothing. `report` exists once it is ready, and holds its error if it fails."""
    report.touch()
    warnings.simplefilter("ignore")
    try:
        work()
    except (Interrupted, LostTouch):
        pass
    except Exception as error:
        report.write_text(f"{type(error).__name__}: {error}", "utf-8")
        raise SystemExit(1) from None
