"""`--ranks N`: this process is rank 0, and starts the others. They meet through a private file, not at a port."""

import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.process import BaseProcess
from pathlib import Path
from pickle import PickleError

import psutil
from loky.backend import get_context

from fantomes.errors import FantomesError
from fantomes_training.output import Interrupted, TrainingError
from fantomes_training.ppo.ranks import MEETING, LostTouch, Ranks


@contextmanager
def launched(count: int, work: Callable[[], object]) -> Iterator[Ranks]:
    """This process's `Ranks`, joined. With a `count` above 1, it first starts the others, which each do `work`."""
    with ExitStack() as stack:
        ranks = stack.enter_context(_others(count, work)) if count > 1 else Ranks()
        with ranks.joined():
            yield ranks


@contextmanager
def _others(count: int, work: Callable[[], object]) -> Iterator[Ranks]:
    if Ranks().count > 1:
        raise FantomesError("torchrun has started the ranks already; leave out `ranks=`")
    with ExitStack() as stack:
        folder, others = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        shared = {"WORLD_SIZE": str(count), "LOCAL_WORLD_SIZE": str(count), MEETING: str(folder / "meeting")}
        for rank in map(str, range(1, count)):
            environment = shared | {"RANK": rank, "LOCAL_RANK": rank}
            process = get_context("loky").Process(target=_follow, args=(work, folder / rank), env=environment)
            try:
                process.start()
            except (TypeError, PickleError) as error:
                raise FantomesError(f"the other ranks cannot be given a copy of these arguments: {error}") from None
            stack.callback(_end, process)
            others[folder / rank] = process

        def check(patience: float | None) -> None:
            for report, process in others.items():
                process.join(patience)
                if process.exitcode:
                    cause = (report.read_text("utf-8") if report.exists() else "") or f"exit code {process.exitcode}"
                    raise TrainingError(f"rank {report.name} ended ({cause}); go on with `resume=True`")

        while not all(report.exists() for report in others):  # torch would wait ten minutes for one that failed
            check(0)
            time.sleep(0.05)
        try:
            yield Ranks(shared)
        except LostTouch:
            check(10)
            raise
        check(None)


def _end(process: BaseProcess) -> None:
    """By force, since a rank puts SIGTERM off, and only rank 0 has anything to save."""
    if process.is_alive():
        psutil.Process(process.pid).kill()
    process.join()


def _follow(work: Callable[[], object], report: Path) -> None:
    """Rank 0 does the talking. This rank's `report` exists once it is ready, and holds the cause if it fails."""
    report.touch()
    warnings.simplefilter("ignore")
    try:
        work()
    except (Interrupted, LostTouch):
        pass
    except Exception as error:
        report.write_text(f"{type(error).__name__}: {error}", "utf-8")
        raise SystemExit(1) from None
