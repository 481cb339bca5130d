"""A job's process. It trains the runs that `Job` sends, and dies as soon as the sweep's process has gone."""

import os
import pickle
import queue
import signal
import sys
import threading
import traceback
import warnings
from contextlib import suppress
from typing import Any, BinaryIO


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    orders: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, orders), daemon=True).start()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a user's network prints is no reply

    def ask(*message: Any) -> Any:
        with suppress(BrokenPipeError):
            pickle.dump(message, replies)
            replies.flush()
        return orders.get()

    warnings.showwarning = lambda message, *_, **__: ask("warning", str(message))
    warnings.filterwarnings("ignore", ".* no effect ")  # the sweep has warned of the keys that none of its runs reads
    order = orders.get()
    while True:
        order = ask(*_train(ask, *order))


def _listen(source: BinaryIO, orders: "queue.SimpleQueue[Any]") -> None:
    try:
        while True:
            orders.put(pickle.load(source))
    finally:
        os._exit(0)


def _train(ask: Any, keys: dict[str, Any], overrides: dict[str, Any], folder: str, networks: bytes) -> tuple[Any, ...]:
    from fantomes.errors import FantomesError
    from fantomes_training.config import load_config
    from fantomes_training.errors import Interrupted, TrainingError
    from fantomes_training.runs.training import train
    from fantomes_training.sweeps.watching import Pruned, Watcher

    try:
        watcher = Watcher(load_config(keys, overrides), lambda share, score: ask("update", share, score))
        own = pickle.loads(networks)
        train(keys, folder, overrides=overrides, resume=True, network=own, callbacks=[watcher], progress=False)
    except Pruned:
        pass
    except Interrupted as stop:
        return "interrupted", stop.signal_number
    except (FantomesError, TrainingError) as error:
        return "no disk" if isinstance(error.__cause__, OSError) else "ended", str(error)
    except Exception as error:
        traceback.print_exc()
        return "ended", f"{type(error).__name__}: {error}"
    finally:
        sys.stdout.flush()
    return "ended", None


if __name__ == "__main__":
    main()
